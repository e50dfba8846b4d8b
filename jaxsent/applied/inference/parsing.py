"""Parses texts into binary constituency trees."""

import functools
import itertools
from collections.abc import Iterator, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Int
from tqdm import tqdm

from jaxsent.applied.inference.precision import precise
from jaxsent.applied.inference.trained import Trained, scorer_of
from jaxsent.applied.text.examples import UNLABELLED, Example
from jaxsent.applied.text.shapes import PARSED, reshaped
from jaxsent.batching.batches import Batch
from jaxsent.models import network
from jaxsent.models.network import Network
from jaxsent.models.parser import best_splits
from jaxsent.models.parts import Params

_FOLLOWED_AT_ONCE = 32  # Batches.

# Inner nodes, each as its first word, the first word of its right child, and its end.
InnerNodes = Int[np.ndarray, "3 inner"]


@functools.partial(jax.jit, static_argnums=0)
@precise
def decode_batch(net: Network, params: Params, batch: Batch) -> Int[Array, "count length length"]:
    """Return the splits of the trees that have the most right brackets in expectation."""
    sentences, length = batch.layout.words.shape
    outputs = network.outputs(net, network.for_batch(params, batch), batch) + params.head[None]
    scores = jnp.tanh((outputs[:, 1] - outputs[:, 0]) / 2)  # The chance for, less that against.
    return best_splits(scores.reshape(sentences, length, length), batch.layout.lengths.max())


def trees_of(texts: Sequence[Example], shape: str, parser: Trained) -> list[Example]:
    """Return the trees that a model reads: given or parsed ones, or those of a fixed shape."""
    return parse(parser, texts) if shape == PARSED else [reshaped(text, shape) for text in texts]


def parse(parser: Trained, texts: Sequence[Example]) -> list[Example]:
    """Return each text as a tree, with the text's label at the root. A tree is left as it is.

    Sentences are parsed apart, and joined in a balanced tree. A blank is one unknown word.
    """
    raw = [text for text in texts if text.children is None]
    if not raw:
        return list(texts)
    # The texts' words are numbered end to end, so that all their nodes fit a few arrays.
    sizes = np.array([len(text.words) or 1 for text in raw])
    firsts = np.cumsum(sizes) - sizes
    sentences, starts, joins = [], [], []
    for text, first in zip(raw, firsts.tolist(), strict=True):
        spans = text.sentence_spans()
        for start, end in spans:
            if end - start == 2:
                joins.append((first + start, first + start + 1, first + end))
            elif end - start > 2:
                sentences.append(Example(text.words[start:end]))
                starts.append(first + start)
        joins += _balanced([first + start for start, _ in spans] + [first + len(text.words)])
    found = [np.array(joins, int).reshape(-1, 3).T, *_decoded(parser, sentences, np.array(starts))]
    children = zip(*_children(np.hstack(found), firsts, sizes).T.tolist(), strict=True)

    def as_tree(text: Example) -> Example:
        words = text.words or ("",)
        labels = text.labels if text.aspects else (UNLABELLED,) * (2 * len(words) - 2) + text.labels
        pairs = tuple(itertools.islice(children, len(words) - 1))
        return Example(words, labels, pairs, text.breaks, text.aspects)

    return [as_tree(text) if text.children is None else text for text in texts]


def _balanced(edges: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    """Yield the nodes that join the stretches between `edges`, as in (a b) (c d)."""
    if middle := (len(edges) - 1) // 2:
        yield edges[0], edges[middle], edges[-1]
        yield from _balanced(edges[: middle + 1])
        yield from _balanced(edges[middle:])


def _decoded(
    parser: Trained, sentences: Sequence[Example], starts: Int[np.ndarray, " sentences"]
) -> Iterator[InnerNodes]:
    """Yield the inner nodes of the sentences' best trees, given where each sentence starts."""
    scorer = scorer_of(parser)
    groups = scorer.pack(sentences) if sentences else ()
    with tqdm(desc="parsing", total=len(sentences), delay=3, leave=False, disable=None) as bar:
        results = scorer.run(decode_batch, groups)
        while some := list(itertools.islice(results, _FOLLOWED_AT_ONCE)):
            numbers = np.concatenate([group.numbers for group, _ in some])
            sizes = np.array([len(sentences[number].words) for number in numbers.tolist()])
            charts = [splits[: len(group.numbers)] for group, splits in some]
            yield from follow(charts, sizes, starts[numbers])
            bar.update(len(numbers))


def follow(
    charts: Sequence[Int[np.ndarray, "count length length"]],
    sizes: Int[np.ndarray, " sentences"],
    starts: Int[np.ndarray, " sentences"],
) -> Iterator[InnerNodes]:
    """Follow CKY's splits from the roots down, and yield the nodes of one depth at a time.

    `charts` has the splits of the sentences in turn, a batch at a time.
    """
    splits = np.concatenate([chart.ravel() for chart in charts])
    widths = np.repeat([chart.shape[2] for chart in charts], list(map(len, charts)))
    corners = np.cumsum(widths**2) - widths**2
    which, first = np.arange(len(sizes)), np.zeros(len(sizes), int)
    while len(which):
        left = splits[corners[which] + (sizes - 1) * widths[which] + first]
        yield starts[which] + np.array([first, first + left, first + sizes])
        sizes, first = np.concatenate([left, sizes - left]), np.concatenate([first, first + left])
        is_inner = sizes > 1
        which, first, sizes = np.tile(which, 2)[is_inner], first[is_inner], sizes[is_inner]


def _children(
    spans: InnerNodes, firsts: Int[np.ndarray, " texts"], sizes: Int[np.ndarray, " texts"]
) -> Int[np.ndarray, "inner 2"]:
    """Return every text's `Example.children`, end to end. Each node follows its parts."""
    total = int(sizes.sum())
    keys = spans[2] * total - spans[0]  # By end, and then the shorter first.
    order = np.argsort(keys)
    (start, middle, end), keys = spans[:, order], keys[order]
    text = np.repeat(np.arange(len(sizes)), sizes - 1)
    words_before, nodes_before = firsts[text], firsts[text] - text

    def number(start: np.ndarray, end: np.ndarray) -> np.ndarray:
        inner = np.searchsorted(keys, end * total - start) - nodes_before + sizes[text]
        return np.where(end - start == 1, start - words_before, inner)

    return np.column_stack([number(start, middle), number(middle, end)])
