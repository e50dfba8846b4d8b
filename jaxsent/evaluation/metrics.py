"""Accuracy and ranking loss. Every figure is a mean over all its examples, never over batches."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.data.examples import UNLABELLED, Example, all_labels, polarities, root_positions
from jaxsent.models.parts import Verdict

Metrics = dict[str, float | None]


def measure(examples: Sequence[Example], verdict: Verdict) -> Metrics:
    """Compares a verdict for each of the examples' labels with that label.

    Returns:
      `count`, `accuracy`, `ranking_loss`, `log_loss` and `calibration_error` of the whole
      examples that have a label; and for trees `fine_all`, `fine_root`, `binary_all` and
      `binary_root`. Accuracies are percentages. A figure that has nothing to count is None, as
      `fine_*` is with two levels.
    """
    gold = all_labels(examples)
    levels = verdict.log_probabilities.shape[1]
    labelled = gold != UNLABELLED
    roots = np.zeros(len(gold), bool)
    roots[root_positions(examples)] = True
    right = 100.0 * (verdict.label == gold)
    confidence = 100 * np.exp(verdict.log_probabilities[np.arange(len(gold)), verdict.label])
    metrics: Metrics = {
        "count": int((roots & labelled).sum()),
        "accuracy": mean(right, roots & labelled),
        "ranking_loss": mean(np.abs(verdict.label - gold), roots & labelled),
        "log_loss": mean(-verdict.log_probabilities[np.arange(len(gold)), gold], roots & labelled),
        "calibration_error": _calibration_error(
            confidence[roots & labelled], right[roots & labelled]
        ),
    }
    if all(example.children is None for example in examples):
        return metrics

    fine = labelled & (levels > 2)
    polarity = polarities(levels)[gold]
    polar = labelled & (polarity != UNLABELLED)
    right_side = 100.0 * (is_positive(verdict.log_probabilities) == polarity)
    return metrics | {
        "fine_all": mean(right, fine),
        "fine_root": mean(right, fine & roots),
        "binary_all": mean(right_side, polar),
        "binary_root": mean(right_side, polar & roots),
    }


def _calibration_error(
    confidence: Float[np.ndarray, " n"], right: Float[np.ndarray, " n"]
) -> float | None:
    """The mean gap between confidence and accuracy, in points, over ten bins of confidence."""
    gaps = np.bincount(np.digitize(confidence, range(10, 100, 10)), confidence - right)
    return float(np.abs(gaps).sum() / len(right)) if len(right) else None


def is_positive(log_probabilities: Float[np.ndarray, "nodes levels"]) -> Bool[np.ndarray, " nodes"]:
    """Whether the positive levels hold more of the probability than the negative ones."""
    sides = polarities(log_probabilities.shape[1])
    negative, positive = (np.logaddexp.reduce(log_probabilities[:, sides == s], 1) for s in (0, 1))
    return positive > negative


def mean(
    values: Float[np.ndarray, " n"] | Int[np.ndarray, " n"], chosen: Bool[np.ndarray, " n"]
) -> float | None:
    """The mean of the chosen values, if there are any."""
    return float(values[chosen].mean(dtype=np.float64)) if chosen.any() else None
