"""Parses texts into binary constituency trees."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import numpy as np
from jaxtyping import Int
from tqdm import tqdm

from jaxsent.applied.inference import buckets
from jaxsent.applied.inference.scoring import parse_batch
from jaxsent.applied.inference.trained import Trained, scorer_of
from jaxsent.applied.text.examples import PARSED, UNLABELLED, Example, reshaped

Result = TypeVar("Result")


def trees_of(texts: Sequence[Example], shape: str, parser: Trained) -> list[Example]:
    """Return the trees that a model reads: given or parsed ones, or those of a fixed shape."""
    return parse(parser, texts) if shape == PARSED else [reshaped(text, shape) for text in texts]


def parse(parser: Trained, texts: Sequence[Example]) -> list[Example]:
    """Return each text as a tree, with the text's label at the root. A tree is left as it is.

    Sentences are parsed apart, and joined in a balanced tree. A blank is one unknown word.
    """

    def start(some: Sequence[Example]) -> Callable[[], list[Example]]:
        scorer = scorer_of(parser)
        structure = parse_batch(scorer.network, *scorer.sentences(some))
        return lambda: as_trees(some, np.asarray(structure))

    raw = [text for text in texts if text.children is None]
    trees = itertools.chain.from_iterable(over_batches(start, raw, "parsing"))
    return [next(trees) if text.children is None else text for text in texts]


def as_trees(texts: Sequence[Example], structure: Int[np.ndarray, "nodes _"]) -> list[Example]:
    """Give texts the inner nodes that the parser found for them."""
    children = zip(*structure.T[:2].tolist(), strict=True)

    def as_tree(text: Example) -> Example:
        words = text.words or ("",)
        missing = 0 if text.aspects else 2 * len(words) - 1 - len(text.labels)
        labels = (UNLABELLED,) * missing + text.labels
        pairs = tuple(itertools.islice(children, len(words) - 1))
        return Example(words, labels, pairs, text.breaks, text.aspects)

    return list(map(as_tree, texts))


def over_batches(
    start: Callable[[Sequence[Example]], Callable[[], Result]], texts: Sequence[Example], title: str
) -> list[Result]:
    """Return the result of `start` on each batch of some texts. Long work shows its progress."""
    batches = list(buckets.in_batches(texts))
    shown = tqdm(batches, title, delay=3, leave=False, disable=None) if batches[1:] else batches
    return list(one_behind(map(start, shown)))


def one_behind(started: Iterable[Callable[[], Result]]) -> Iterator[Result]:
    """Yield each result once the next has been started, so that the device works meanwhile."""
    waiting = None
    for following in started:
        if waiting:
            yield waiting()
        waiting = following
    if waiting:
        yield waiting()
