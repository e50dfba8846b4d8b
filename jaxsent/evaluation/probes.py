"""Does a model compose? Contrast with "but", and negation. docs/results.md states the rules."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.corpora.negations import written_pairs
from jaxsent.evaluation.metrics import Metrics, mean
from jaxsent.inference.model import Model
from jaxsent.inference.predicting import verdicts
from jaxsent.models.parts import HeadOutput
from jaxsent.text.examples import UNLABELLED, Example, all_labels, root_positions

_NEGATORS = ("not", "n't", "never", "no")
_PUNCTUATION = (",", ";", ":", "--", "-", ".", "...", "!", "?")


class Cases(NamedTuple):
    """Trees, and for each case the places of its nodes in `all_labels(trees)`."""

    trees: Sequence[Example]
    nodes: Int[np.ndarray, "cases roles"]


def find_cases(trees: Sequence[Example], levels: int) -> dict[str, Cases]:
    """The written pairs, and the contrasts and negations among labelled `trees`."""
    gold = all_labels(trees)
    firsts = (root_positions(trees) + 1 - [len(tree.labels) for tree in trees]).tolist()
    contrasts, negations = (
        np.array([np.add(n, at) for t, at in zip(trees, firsts, strict=True) for n in find(t)], int)
        for find in (_contrasts, _negations)
    )
    contrasts, negations = (
        nodes[(gold[nodes] != UNLABELLED).all(axis=1)]
        for nodes in (contrasts.reshape(-1, 3), negations.reshape(-1, 2))
    )
    x, y, _ = _sides(gold[contrasts], levels).T
    plain, negated = gold[negations].T
    flipped = (_sides(plain, levels) > 0) & (_sides(negated, levels) < 0)
    softened = (_sides(plain, levels) < 0) & (negated > plain)

    cases = {"but": Cases(trees, contrasts[x != y])}
    for name, found in {"negated_positives": flipped, "negated_negatives": softened}.items():
        written = [tree for pair in written_pairs(name) for tree in pair]
        cases[name] = Cases(written, root_positions(written).reshape(-1, 2))
        cases[f"treebank_{name}"] = Cases(trees, negations[found])
    return cases


def probe(model: Model, cases: dict[str, Cases], levels: int) -> Metrics:
    """The percentage of each set of cases that the model gets right."""
    by_trees: dict[int, HeadOutput] = {}
    figures: Metrics = {}
    for name, (trees, nodes) in cases.items():
        if id(trees) not in by_trees:
            by_trees[id(trees)] = verdicts(model, trees)
        verdict = by_trees[id(trees)]
        sides = _sides(verdict.label[nodes], len(model.labels))
        if name == "but":
            right = (sides == _sides(all_labels(trees)[nodes], levels)).all(axis=1)
        elif name.endswith("positives"):
            right = (sides[:, 0] > 0) & (sides[:, 1] < 0)
        else:
            # The margin keeps rounding from passing for a change.
            right = verdict.score[nodes[:, 1]] > verdict.score[nodes[:, 0]] + 1e-5
        figures[name] = mean(100.0 * right, np.ones(len(right), bool))
    return figures


def _sides(labels: Int[np.ndarray, "*shape"], levels: int) -> Int[np.ndarray, "*shape"]:
    """−1, 0 or 1 for negative, neutral or positive."""
    return np.sign(2 * labels - (levels - 1))


def _contrasts(tree: Example) -> Iterator[tuple[int, int, int]]:
    """(X, Y, parent): the lowest node with words on both sides of a "but", and those sides.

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
    """(phrase, parent), where the phrase's sibling is at most two words that end in a negator."""
    spans = tree.spans()
    for parent, (left, right) in enumerate(tree.children or (), start=len(tree.words)):
        start, end = spans[left]
        if end - start <= 2 and tree.words[end - 1].lower() in _NEGATORS:
            yield right, parent
