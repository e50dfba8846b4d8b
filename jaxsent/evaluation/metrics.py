"""Accuracy and ranking loss. Every figure is a mean over all its examples, never over batches."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.models.parts import Verdict
from jaxsent.text.examples import UNLABELLED, Example, Label, all_labels, polarities, root_positions

Metrics = dict[str, float | None]


def measure(examples: Sequence[Example], verdict: Verdict, labels: Sequence[Label] = ()) -> Metrics:
    """Compares a verdict for each of the examples' labels with that label.

    Returns:
      `count`, `accuracy`, `ranking_loss`, `log_loss`, `calibration_error` and `binary_root` of the
      whole examples that have a label; and for trees `fine_all`, `fine_root` and `binary_all`.
      Accuracies are percentages. Ranking loss is in the units of `labels` if they are numbers. A
      figure that has nothing to count is None, as `fine_*` is with two levels.
    """
    gold = all_labels(examples)
    levels = verdict.log_probabilities.shape[1]
    labelled = gold != UNLABELLED
    roots = np.zeros(len(gold), bool)
    roots[root_positions(examples)] = True
    right = 100.0 * (verdict.label == gold)
    confidence = 100 * np.exp(verdict.log_probabilities[np.arange(len(gold)), verdict.label])
    values = np.array(
        labels if labels and all(isinstance(x, int) for x in labels) else range(levels)
    )
    polarity = polarities(levels)[gold]
    polar = labelled & (polarity != UNLABELLED)
    right_side = 100.0 * (is_positive(verdict.log_probabilities) == polarity)
    metrics: Metrics = {
        "count": int((roots & labelled).sum()),
        "accuracy": mean(right, roots & labelled),
        "ranking_loss": mean(np.abs(values[verdict.label] - values[gold]), roots & labelled),
        "log_loss": mean(-verdict.log_probabilities[np.arange(len(gold)), gold], roots & labelled),
        "calibration_error": _calibration_error(
            confidence[roots & labelled], right[roots & labelled]
        ),
    }
    if all(example.children is None for example in examples):
        return metrics | {"binary_root": mean(right_side, polar)}

    fine = labelled & (levels > 2)
    return metrics | {
        "fine_all": mean(right, fine),
        "fine_root": mean(right, fine & roots),
        "binary_all": mean(right_side, polar),
        "binary_root": mean(right_side, polar & roots),
    }


def measure_brackets(gold: Sequence[Example], parsed: Sequence[Example]) -> Metrics:
    """The percentage of gold phrases found, without single words and whole sentences.

    Both trees are binary, so this is precision and F1 as well as recall.
    """
    found = []
    for true, tree in zip(gold, parsed, strict=True):
        spans = set(tree.spans())
        found += [span in spans for span in true.spans()[len(true.words) : -1]]
    return {"count": len(gold), "brackets": 100 * float(np.mean(found)) if found else None}


def _calibration_error(
    confidence: Float[np.ndarray, " n"], right: Float[np.ndarray, " n"]
) -> float | None:
    """The mean gap between confidence and accuracy, in points, over ten bins of confidence."""
    gaps = np.bincount(np.digitize(confidence, range(10, 100, 10)), confidence - right)
    return float(np.abs(gaps).sum() / len(right)) if len(right) else None


def is_positive(log_probabilities: Float[np.ndarray, "nodes levels"]) -> Bool[np.ndarray, " nodes"]:
    """Whether the positive levels hold more of the probability than the negative ones."""
    negative, positive = _by_side(log_probabilities).T
    return positive > negative


def as_polarities(verdict: Verdict) -> Verdict:
    """A two-class verdict: negative or positive, given that it is not neutral."""
    sides = _by_side(verdict.log_probabilities)
    total = np.logaddexp.reduce(sides, axis=1, keepdims=True)
    return Verdict(sides.argmax(axis=1), verdict.score, sides - total)


def _by_side(log_probabilities: Float[np.ndarray, "nodes levels"]) -> Float[np.ndarray, "nodes 2"]:
    sides = polarities(log_probabilities.shape[1])
    return np.stack([np.logaddexp.reduce(log_probabilities[:, sides == s], 1) for s in (0, 1)], 1)


def mean(
    values: Float[np.ndarray, " n"] | Int[np.ndarray, " n"], chosen: Bool[np.ndarray, " n"]
) -> float | None:
    """The mean of the chosen values, if there are any."""
    return float(values[chosen].mean(dtype=np.float64)) if chosen.any() else None
