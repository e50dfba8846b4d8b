"""Gives a text a tree of a fixed shape, to ask whether its parse matters."""

import itertools
import random
from collections.abc import Callable

from jaxsent.applied.text.examples import UNLABELLED, Example, Span, numbered_tree

PARSED = "parsed"  # The gold tree or the parser's, which is no fixed shape.
# Where each shape splits the words from a start to an end.
SHAPES: dict[str, Callable[[int, int, random.Random], int]] = {
    "balanced": lambda start, end, rng: (start + end) // 2,
    "left": lambda start, end, rng: end - 1,
    "right": lambda start, end, rng: start + 1,
    "random": lambda start, end, rng: rng.randrange(start + 1, end),
}


def reshaped(text: Example, shape: str) -> Example:
    """Return a text or a tree with each sentence in one of `SHAPES`.

    A node has a label only if the text had one for the same words. Sentences are joined in a
    balanced tree, as after parsing. A random tree is seeded by the words, so it never changes.

    >>> reshaped(Example(("not", "very", "good")), "left").spans()[3:]
    [(0, 2), (0, 3)]
    """
    words = text.words or ("",)
    rng, edges = random.Random(ascii(words)), [0, *text.breaks, len(words)]
    place = {edge: i for i, edge in enumerate(edges)}
    splits: dict[Span, int] = {}
    waiting = [(0, len(words))]
    while waiting:
        start, end = waiting.pop()
        if end - start > 1:
            sentences = place[end] - place[start] if start in place and end in place else 1
            is_joined = sentences > 1
            middle = (
                edges[place[start] + sentences // 2]
                if is_joined
                else SHAPES[shape](start, end, rng)
            )
            splits[start, end] = middle
            waiting += [(start, middle), (middle, end)]

    inner = list(reversed(splits))  # Each comes after its parts.
    names = {(i, i + 1): i for i in range(len(words))} | dict(zip(inner, itertools.count(-1, -1)))
    children = [(names[a, splits[a, b]], names[splits[a, b], b]) for a, b in inner]
    given = zip(text.spans() if text.words else [(0, 1)], text.labels, strict=True)
    kept = {names[span]: label for span, label in given if span in names}
    tree = numbered_tree(words, children, kept)
    labels = text.labels if text.aspects else tree.labels
    return Example(words, labels, tree.children, text.breaks, text.aspects, text.origins)


def with_root_label(text: Example) -> Example:
    """Return a tree with no label but that of its root."""
    labels = text.labels if text.aspects else (UNLABELLED,) * (len(text.labels) - 1) + (text.label,)
    return Example(text.words, labels, text.children, text.breaks, text.aspects, text.origins)
