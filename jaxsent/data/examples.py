"""Phrases and trees: the two kinds of example that every model is trained and tested on."""

import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

UNLABELLED = -1
MAX_WORDS = 10_000  # In one phrase or tree, at any depth.


@dataclasses.dataclass(frozen=True, slots=True)
class Example:
    """A phrase with one label or, if it has `children`, a binary tree with one at each node.

    A tree's nodes are numbered words first, then inner nodes, each after its children. So the
    last label is that of the whole, for a tree as for a phrase.
    """

    words: tuple[str, ...]
    labels: tuple[int, ...] = (UNLABELLED,)
    children: tuple[tuple[int, int], ...] | None = None

    def spans(self) -> list[tuple[int, int]]:
        """For each label, the range of words that it is about."""
        if self.children is None:
            return [(0, len(self.words))]
        spans = [(i, i + 1) for i in range(len(self.words))]
        for left, right in self.children:
            spans.append((spans[left][0], spans[right][1]))
        return spans

    def phrases(self) -> list["Example"]:
        """For each label, its words as a phrase of their own."""
        return [
            Example(self.words[start:end], (label,))
            for (start, end), label in zip(self.spans(), self.labels, strict=True)
        ]


def all_labels(examples: Sequence[Example]) -> Int[np.ndarray, " nodes"]:
    """Every example's labels, end to end."""
    return np.array([label for example in examples for label in example.labels], np.int32)


def root_positions(examples: Sequence[Example]) -> Int[np.ndarray, " examples"]:
    """Where in `all_labels` each whole example's label is."""
    return np.cumsum([len(example.labels) for example in examples]) - 1


def polarities(levels: int) -> Int[np.ndarray, " levels"]:
    """Each level as 0 (negative), 1 (positive) or, for the middle one, `UNLABELLED`."""
    side = 2 * np.arange(levels) - (levels - 1)
    return np.where(side == 0, UNLABELLED, side > 0)


def to_binary(examples: Sequence[Example], levels: int) -> list[Example]:
    """The same examples labelled by polarity."""
    polarity = dict(enumerate(polarities(levels).tolist())) | {UNLABELLED: UNLABELLED}
    return [
        dataclasses.replace(example, labels=tuple(polarity[label] for label in example.labels))
        for example in examples
    ]


def flatten(examples: Sequence[Example], unit: str) -> list[Example]:
    """The labelled `sentences`, distinct `phrases` or `nodes` of trees. Phrases stay as they are."""
    if unit == "sentences":
        phrases = [Example(example.words, example.labels[-1:]) for example in examples]
    else:
        phrases = [phrase for example in examples for phrase in example.phrases()]
    if unit == "phrases" and any(example.children is not None for example in examples):
        phrases = list(dict.fromkeys(phrases))
    return [phrase for phrase in phrases if phrase.labels[0] != UNLABELLED]
