"""Words to trees, and the scoring of examples that may need a tree first."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np
from jaxtyping import Array, Int
from tqdm import tqdm

from jaxsent.batching.batches import Batch
from jaxsent.inference import bundled, scoring
from jaxsent.inference.trained import Trained
from jaxsent.models import network
from jaxsent.models.kinds import Kind, kind_for
from jaxsent.models.network import Network
from jaxsent.models.parser import best_splits
from jaxsent.models.parts import Params
from jaxsent.text.examples import Example, all_labels, balanced, from_nested, root_positions
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import Vocabulary


@functools.partial(jax.jit, static_argnums=0)
def decode_batch(net: Network, params: Params, batch: Batch) -> Int[Array, "count length length"]:
    """The splits of the trees that have the most right brackets in expectation."""
    sentences, length = batch.layout.words.shape
    scores = network.predict(net, params, batch).score
    return jax.vmap(best_splits)(scores.reshape(sentences, length, length))


def parse(parser: Trained | None, texts: Sequence[Example]) -> list[Example]:
    """Each text as a tree with its label at the root, by `parser` or else the bundled one.

    Sentences are parsed apart, and joined in a balanced tree. A tree is returned as it is.
    """
    sentences = [
        Example(text.words[start:end])
        for text in texts
        if text.children is None
        for start, end in text.sentence_spans()
    ]
    nested = iter(_parse_sentences(parser, sentences))

    def joined(text: Example) -> Example:
        tree = from_nested(balanced([next(nested) for _ in text.sentence_spans()]))
        return dataclasses.replace(tree, labels=tree.labels[:-1] + text.labels, breaks=text.breaks)

    return [joined(text) if text.children is None else text for text in texts]


def prepare(
    kind: Kind,
    vocabulary: Vocabulary,
    vectors: Vectors | None,
    examples: Sequence[Example],
    parser: Trained | None = None,
) -> scoring.Prepared:
    """`scoring.prepare` for any examples: a tree model scores a text as the root of its parse."""
    if not kind.reads_trees:
        return scoring.prepare(kind, vocabulary, vectors, examples)
    trees = parse(parser, examples)
    prepared = scoring.prepare(kind, vocabulary, vectors, trees)
    # Each example's labels are the last of its tree's.
    shifts = root_positions(trees) - root_positions(examples)
    sizes = [len(example.labels) for example in examples]
    asked = np.arange(len(all_labels(examples))) + np.repeat(shifts, sizes)
    return prepared._replace(order=prepared.order[asked])


def _parse_sentences(parser: Trained | None, sentences: Sequence[Example]) -> list[Any]:
    """Each sentence as nested pairs."""
    # One or two words have only one tree. A blank is one unknown word.
    nested: list[Any] = [balanced(s.words or [""]) if len(s.words) < 3 else None for s in sentences]
    if not (longer := [i for i, tree in enumerate(nested) if tree is None]):
        return nested
    parser = parser or bundled.parser()
    kind = kind_for(parser.config)
    batches = scoring.pack_all(
        kind, parser.vocabulary, parser.vectors, [sentences[i] for i in longer]
    )
    with tqdm(desc="parsing", total=len(longer), delay=3, leave=False, disable=None) as bar:
        # The device decodes one batch while the next is packed.
        started = ((n, decode_batch(kind.network, parser.params, p.batch)) for n, _, p in batches)
        current = next(started, None)
        while current is not None:
            (numbers, splits), current = current, next(started, None)
            for number, chart in zip(numbers, np.asarray(splits), strict=False):
                words = sentences[longer[number]].words
                nested[longer[number]] = _follow(chart, words, 0, len(words))
            bar.update(len(numbers))
    return nested


def _follow(
    splits: Int[np.ndarray, "length length"], words: Sequence[str], first: int, size: int
) -> Any:
    if size == 1:
        return words[first]
    left = splits.item(size - 1, first)
    return _follow(splits, words, first, left), _follow(splits, words, first + left, size - left)
