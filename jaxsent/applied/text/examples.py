"""The labelled phrases, trees and aspects that every model is trained and tested on."""

import bisect
import dataclasses
import itertools
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

Label = int | str  # As the user knows it. Inside an `Example`, a label is a row of `Targets`.
Span = tuple[int, int]  # A start and an end, in words or in characters.

UNLABELLED = -1
MAX_WORDS = 100_000  # In one text or tree.
MAX_DEPTH = 10_000

PARSED = "parsed"  # The gold tree or the parser's, which is no fixed shape.
# Where each shape splits the words from a start to an end.
SHAPES: dict[str, Callable[[int, int, random.Random], int]] = {
    "balanced": lambda start, end, rng: (start + end) // 2,
    "left": lambda start, end, rng: end - 1,
    "right": lambda start, end, rng: start + 1,
    "random": lambda start, end, rng: rng.randrange(start + 1, end),
}


class Origin(NamedTuple):
    """The row of a table that a label came from: its table, number, text and any aspect term."""

    source: str
    row: int
    text: str
    term: str = ""


@dataclasses.dataclass(frozen=True, slots=True)
class Example:
    """Some words, with a label on each of some spans of them.

    A phrase has one label, a tree has one for each node, and a text with aspects has one for each
    aspect term. `spans` says which words each label is about.

    Attributes:
      children: the two children of each inner node, if it is a binary tree. Nodes are numbered
        words first, then inner nodes, each after its children. So the root is the last.
      breaks: the first word of each sentence after the first.
      aspects: the words of each aspect term.
      origins: where each label came from, if that was a table.
    """

    words: tuple[str, ...]
    labels: tuple[int, ...] = (UNLABELLED,)
    children: tuple[tuple[int, int], ...] | None = None
    breaks: tuple[int, ...] = ()
    aspects: tuple[Span, ...] = ()
    origins: tuple[Origin, ...] = dataclasses.field(default=(), repr=False, compare=False)

    @property
    def label(self) -> int:
        """The label that stands for the example: that of the whole, or of the first aspect."""
        return self.labels[0 if self.aspects else -1]

    def spans(self) -> list[Span]:
        """Return the range of words that each label is about."""
        if self.aspects or self.children is None:
            return list(self.aspects) or [(0, len(self.words))]
        return self.node_spans([(i, i + 1) for i in range(len(self.words))])

    def node_spans(self, word_spans: Sequence[Span]) -> list[Span]:
        """Return the span of each node, given that of each word in any unit."""
        spans = list(word_spans)
        for left, right in self.children or ():
            spans.append((spans[left][0], spans[right][1]))
        return spans

    def height(self) -> int:
        """Return the number of inner nodes on a tree's longest path."""
        heights = [0] * len(self.words)
        for left, right in self.children or ():
            heights.append(1 + max(heights[left], heights[right]))
        return heights[-1]

    def node_labels(self) -> Sequence[int]:
        """Return a label for each node of a tree. An aspect's label goes on each of its words."""
        if not self.aspects:
            return self.labels
        labels = [UNLABELLED] * (2 * len(self.words) - 1)
        for (start, end), label in zip(self.aspects, self.labels, strict=True):
            labels[start:end] = [label] * (end - start)
        return labels

    def sentence_spans(self) -> list[Span]:
        """Return the range of each sentence's words."""
        return list(itertools.pairwise((0, *self.breaks, len(self.words))))

    def phrases(self) -> list["Example"]:
        """Return the words of each label as a phrase of their own."""
        return [
            Example(self.words[start:end], (label,))
            for (start, end), label in zip(self.spans(), self.labels, strict=True)
        ]


def from_spans(words: Sequence[str], spans: Iterable[Span], labels: Mapping[Span, int]) -> Example:
    """Return the binary tree that has these ranges of words as its phrases, below the whole."""
    nodes, children = [(i, i + 1) for i in range(len(words))], []
    inner = {*spans, (0, len(words))}.difference(nodes)
    # The largest node so far that starts at each word, and that ends at it.
    starting, ending = list(range(len(words))), list(range(len(words)))
    for start, end in sorted(inner, key=lambda span: (span[1], -span[0])):
        children.append((starting[start], ending[end - 1]))
        starting[start] = ending[end - 1] = len(nodes)
        nodes.append((start, end))
    in_order = tuple(labels.get(span, UNLABELLED) for span in nodes)
    return Example(tuple(words), in_order, tuple(children))


def joined(left: Example, right: Example) -> Example:
    """Return one tree of two, which become sentences under an unlabelled root."""
    shift = len(left.words)
    spans = left.spans() + [(shift + start, shift + end) for start, end in right.spans()]
    labels = dict(zip(spans, left.labels + right.labels, strict=True))
    breaks = (*left.breaks, shift, *(shift + first for first in right.breaks))
    return dataclasses.replace(from_spans(left.words + right.words, spans, labels), breaks=breaks)


def spaced(words: Sequence[str]) -> list[Span]:
    """Return the characters of each word, when they are joined by spaces."""
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    return [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]


def all_labels(examples: Sequence[Example]) -> Int[np.ndarray, " labels"]:
    """Return the labels of all the examples, end to end."""
    return np.array([label for example in examples for label in example.labels], np.int32)


def root_positions(examples: Sequence[Example]) -> Int[np.ndarray, " examples"]:
    """Return the position in `all_labels` of each example's last label: a tree's root."""
    return np.cumsum([len(example.labels) for example in examples], dtype=int) - 1


def is_whole(examples: Sequence[Example]) -> Bool[np.ndarray, " labels"]:
    """Mark the entries of `all_labels` that are of a whole text or of an aspect."""
    whole = np.repeat([bool(e.aspects) for e in examples], [len(e.labels) for e in examples])
    whole[root_positions(examples)] = True
    return whole


def flatten(examples: Sequence[Example], unit: str) -> list[Example]:
    """Return the labelled "sentences", distinct "phrases" or "nodes" of trees, each as a phrase.

    Examples that are phrases already are all kept, even if they repeat.
    """
    if unit == "sentences":
        phrases = [Example(example.words, (example.label,)) for example in examples]
    else:
        phrases = [phrase for example in examples for phrase in example.phrases()]
    if unit == "phrases" and any(example.children is not None for example in examples):
        phrases = list(dict.fromkeys(phrases))
    return [phrase for phrase in phrases if phrase.label != UNLABELLED]


def reshaped(text: Example, shape: str) -> Example:
    """Return a text or a tree with each sentence in one of `SHAPES`.

    A node has a label only if the text had one for the same words. Sentences are joined in a
    balanced tree, as after parsing. A random tree is seeded by the words, so it never changes.

    >>> reshaped(Example(("not", "very", "good")), "left").spans()[3:]
    [(0, 2), (0, 3)]
    """
    words = text.words or ("",)
    rng, breaks = random.Random(ascii(words)), text.breaks
    phrases, waiting = [], [(0, len(words))]
    while waiting:
        phrases.append(waiting.pop())
        start, end = phrases[-1]
        if end - start > 1:
            inside = breaks[bisect.bisect(breaks, start) : bisect.bisect_left(breaks, end)]
            middle = inside[(len(inside) - 1) // 2] if inside else SHAPES[shape](start, end, rng)
            waiting += [(start, middle), (middle, end)]
    given = dict(zip(text.spans() if text.words else [(0, 1)], text.labels, strict=True))
    tree = from_spans(words, phrases, given)
    labels = text.labels if text.aspects else tree.labels
    return dataclasses.replace(text, words=words, labels=labels, children=tree.children)


def with_root_label(text: Example) -> Example:
    """Return a tree with no label but that of its root."""
    labels = text.labels if text.aspects else (UNLABELLED,) * (len(text.labels) - 1) + (text.label,)
    return dataclasses.replace(text, labels=labels)
