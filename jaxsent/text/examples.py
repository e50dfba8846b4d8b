"""Phrases and trees: the two kinds of example that every model is trained and tested on."""

import dataclasses
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

Label = int | str  # As the user knows it. Inside an `Example`, a label is a place on the scale.

UNLABELLED = -1
MAX_WORDS = 100_000  # In one text or tree.
MAX_DEPTH = 10_000


@dataclasses.dataclass(frozen=True, slots=True)
class Example:
    """A phrase with one label or, if it has `children`, a binary tree with one at each node.

    A tree's nodes are numbered words first, then inner nodes, each after its children. So the
    last label is that of the whole, for a tree as for a phrase. A text of several
    sentences has `breaks`: the first word of each sentence after the first. `terms` has the
    first word, the end and the label of each term towards which the text takes a side.
    """

    words: tuple[str, ...]
    labels: tuple[int, ...] = (UNLABELLED,)
    children: tuple[tuple[int, int], ...] | None = None
    breaks: tuple[int, ...] = ()
    terms: tuple[tuple[int, int, int], ...] = ()

    def relabelled(self, new: Callable[[int], int]) -> "Example":
        """With each label passed through `new`."""
        terms = tuple((first, end, new(label)) for first, end, label in self.terms)
        return Example(self.words, tuple(map(new, self.labels)), self.children, self.breaks, terms)

    def spans(self) -> list[tuple[int, int]]:
        """For each label, the range of words that it is about."""
        if self.children is None:
            return [(0, len(self.words))]
        spans = [(i, i + 1) for i in range(len(self.words))]
        for left, right in self.children:
            spans.append((spans[left][0], spans[right][1]))
        return spans

    def sentence_spans(self) -> list[tuple[int, int]]:
        """For each sentence, the range of its words."""
        return list(itertools.pairwise((0, *self.breaks, len(self.words))))

    def phrases(self) -> list["Example"]:
        """For each label, its words as a phrase of their own."""
        return [
            Example(self.words[start:end], (label,))
            for (start, end), label in zip(self.spans(), self.labels, strict=True)
        ]


def from_nested(nested: Any) -> Example:
    """The unlabelled tree of a word or of nested pairs, such as ("not", ("very", "good"))."""
    words: list[str] = []
    inner: list[tuple[int, int]] = []
    _visit(nested, words, inner)
    return numbered_tree(words, inner, {})


def _visit(part: Any, words: list[str], inner: list[tuple[int, int]]) -> int:
    """Appends the nodes of `part`, and names its root as `numbered_tree` expects."""
    if isinstance(part, str):
        words.append(part)
        return len(words) - 1
    inner.append((_visit(part[0], words, inner), _visit(part[1], words, inner)))
    return ~(len(inner) - 1)


def numbered_tree(
    words: Sequence[str], children: Sequence[Sequence[int]], labels: Mapping[int, int]
) -> Example:
    """A tree from nodes that were named before its words were counted: word i, or inner node ~j."""
    count = len(words) + len(children)
    number = [*range(len(words)), *reversed(range(len(words), count))]  # ~j counts from the end.
    in_order = [UNLABELLED] * count
    for node, label in labels.items():
        in_order[number[node]] = label
    pairs = [(number[left], number[right]) for left, right in children]
    return Example(tuple(words), tuple(in_order), tuple(pairs))


def right_branching(parts: Sequence[Any]) -> Any:
    """Nested pairs: a (b (c d))."""
    return parts[0] if len(parts) == 1 else (parts[0], right_branching(parts[1:]))


def all_labels(examples: Sequence[Example]) -> Int[np.ndarray, " nodes"]:
    """Every example's labels, end to end."""
    return np.array([label for example in examples for label in example.labels], np.int32)


def root_positions(examples: Sequence[Example]) -> Int[np.ndarray, " examples"]:
    """Where in `all_labels` each whole example's label is."""
    return np.cumsum([len(example.labels) for example in examples]) - 1


def flatten(examples: Sequence[Example], unit: str) -> list[Example]:
    """The labelled `sentences`, distinct `phrases` or `nodes` of trees. Phrases are all kept."""
    if unit == "sentences":
        phrases = [Example(example.words, example.labels[-1:]) for example in examples]
    else:
        phrases = [phrase for example in examples for phrase in example.phrases()]
    if unit == "phrases" and any(example.children is not None for example in examples):
        phrases = list(dict.fromkeys(phrases))
    return [phrase for phrase in phrases if phrase.labels[0] != UNLABELLED]
