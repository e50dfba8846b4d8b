"""Probes composition by contrast with "but" and by negation. docs/results.md has the rules."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.inference.model import Model, pipeline_of
from jaxsent.applied.text.examples import UNLABELLED, Example, all_labels, root_positions
from jaxsent.corpora.demo import written_pairs
from jaxsent.experiments.evaluation.metrics import Metrics, percent
from jaxsent.scales import signs

_NEGATORS = ("not", "n't", "never", "no")
_PUNCTUATION = (",", ";", ":", "--", "-", ".", "...", "!", "?")


class Cases(NamedTuple):
    """Trees, and for each case the places of its nodes in `all_labels(trees)`."""

    trees: Sequence[Example]
    nodes: Int[np.ndarray, "cases roles"]


def find_cases(trees: Sequence[Example], levels: int) -> dict[str, Cases]:
    """Return the written pairs, and the contrasts and negations among labelled `trees`."""
    gold = all_labels(trees)
    firsts = (root_positions(trees) + 1 - [len(tree.labels) for tree in trees]).tolist()

    def labelled(find: Callable[[Example], Iterator[tuple[int, ...]]], roles: int) -> np.ndarray:
        found = [np.add(case, at) for t, at in zip(trees, firsts, strict=True) for case in find(t)]
        nodes = np.array(found, int).reshape(-1, roles)
        return nodes[(gold[nodes] != UNLABELLED).all(axis=1)]

    contrasts, negations = labelled(_contrasts, 3), labelled(_negations, 2)
    x, y, _ = signs(levels)[gold[contrasts]].T
    plain, negated = gold[negations].T
    flipped = (signs(levels)[plain] > 0) & (signs(levels)[negated] < 0)
    softened = (signs(levels)[plain] < 0) & (negated > plain)

    cases = {"but": Cases(trees, contrasts[x != y])}
    for name, found in {"negated_positives": flipped, "negated_negatives": softened}.items():
        written = [tree for pair in written_pairs(name) for tree in pair]
        cases[name] = Cases(written, root_positions(written).reshape(-1, 2))
        cases[f"treebank_{name}"] = Cases(trees, negations[found])
    return cases


def probe(model: Model, cases: dict[str, Cases], levels: int) -> Metrics:
    """Return the percentage of each set of cases that the model gets right."""
    figures: Metrics = {}
    for name, (trees, nodes) in cases.items():
        output = pipeline_of(model).outputs(trees)
        predicted = signs(len(model.labels))[output.label[nodes]]
        if name == "but":
            right = (predicted == signs(levels)[all_labels(trees)[nodes]]).all(axis=1)
        elif name.endswith("positives"):
            right = (predicted[:, 0] > 0) & (predicted[:, 1] < 0)
        else:
            # The margin keeps rounding from passing for a change.
            right = output.score[nodes[:, 1]] > output.score[nodes[:, 0]] + 1e-5
        figures[name] = percent(right)
    return figures


def _contrasts(tree: Example) -> Iterator[tuple[int, int, int]]:
    """Yield (X, Y, parent) for each "X but Y", where the parent is the lowest node over both.

    Punctuation at the end of X and either end of Y may be left out, and each must be a node.
    """
    spans = tree.spans()
    node_at = {span: node for node, span in enumerate(spans)}

    def is_mark(at: int) -> bool:
        return tree.words[at] in _PUNCTUATION

    def longest_node(start: int, end: int) -> int | None:
        while start < end and (start, end) not in node_at and (is_mark(start) or is_mark(end - 1)):
            start, end = (start, end - 1) if is_mark(end - 1) else (start + 1, end)
        return node_at.get((start, end))

    for but in (at for at, word in enumerate(tree.words) if word.lower() == "but"):
        for parent, (start, end) in enumerate(spans):  # Each node comes after those inside it.
            sides = range(start, but), range(but + 1, end)
            if start < but < end and all(not all(map(is_mark, side)) for side in sides):
                x, y = (longest_node(side.start, side.stop) for side in sides)
                if x is not None and y is not None:
                    yield x, y, parent
                break


def _negations(tree: Example) -> Iterator[tuple[int, int]]:
    """Yield (phrase, parent) where the sibling is at most two words that end in a negator."""
    spans = tree.spans()
    for parent, (left, right) in enumerate(tree.children or (), start=len(tree.words)):
        start, end = spans[left]
        if end - start <= 2 and tree.words[end - 1].lower() in _NEGATORS:
            yield right, parent
