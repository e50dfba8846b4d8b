"""Accuracy and ranking loss. Every figure is a mean over all its examples, never over batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.corpora.targets import sides
from jaxsent.errors import JaxsentError
from jaxsent.inference.prediction import polarities
from jaxsent.models.parts import HeadOutput
from jaxsent.text.examples import UNLABELLED, Example, Label, all_labels, root_positions

Metrics = dict[str, float | None]
BY_EXAMPLE = ("accuracy", "ranking_loss", "log_loss", "fine_all", "binary_all", "binary_root")

_NEVER = -100  # The log-probability of neutral, for a model that has no such label.


def measure(
    examples: Sequence[Example], verdict: HeadOutput, labels: Sequence[Label] = ()
) -> Metrics:
    """Compares a verdict for each of the examples' labels with that label.

    Returns:
      `count`, `accuracy`, `ranking_loss`, `log_loss`, `calibration_error`, `macro_f1`, `spearman`
      and `binary_root` of the whole examples that have a label; and for trees `fine_all`,
      `fine_root` and `binary_all`. Accuracies are percentages. Ranking loss is in the units of
      `labels` if they are numbers. A figure that has nothing to count is None, as `fine_*` is
      with two levels.
    """
    by_node, gold = _by_node(examples, verdict, labels), all_labels(examples)
    means, (right, whole) = (
        {name: mean(*pair) for name, pair in by_node.items()},
        by_node["accuracy"],
    )
    confidence = 100 * np.exp(verdict.log_probabilities[np.arange(len(gold)), verdict.label])
    counts = confusion(gold[whole], verdict.label[whole], verdict.log_probabilities.shape[1])
    f1 = [figures["f1"] for figures in by_class(counts) if figures["f1"] is not None]
    metrics: Metrics = {
        "count": int(whole.sum()),
        **{name: means.pop(name) for name in ("accuracy", "ranking_loss", "log_loss")},
        "calibration_error": _calibration_error(confidence[whole], right[whole]),
        "macro_f1": float(np.mean(f1)) if f1 else None,
        "spearman": spearman(verdict.score[whole], gold[whole]),
    }
    has_trees = any(example.children is not None for example in examples)
    return metrics | (means if has_trees else {"binary_root": means["binary_root"]})


def by_example(
    metric: str, examples: Sequence[Example], verdict: HeadOutput, labels: Sequence[Label]
) -> Float[np.ndarray, " counted"]:
    """A value for each example that the metric counts. Their mean is the metric."""
    values, chosen = _by_node(examples, verdict, labels)[metric]
    if not chosen.any():
        raise JaxsentError(f"the data holds nothing that {metric} counts")
    owners = np.repeat(np.arange(len(examples)), [len(e.labels) for e in examples])[chosen]
    sizes, overall = np.bincount(owners), values[chosen].mean(dtype=np.float64)
    # A large tree counts for more, but its size alone is no evidence.
    excess = np.bincount(owners, values[chosen] - overall)[sizes > 0]
    return overall + excess / sizes[sizes > 0].mean()


def _by_node(
    examples: Sequence[Example], verdict: HeadOutput, labels: Sequence[Label]
) -> dict[str, tuple[Float[np.ndarray, " nodes"], Bool[np.ndarray, " nodes"]]]:
    """For each metric that is a mean, every node's value and whether it counts."""
    gold, levels = all_labels(examples), verdict.log_probabilities.shape[1]
    labelled, whole = gold != UNLABELLED, np.zeros(len(gold), bool)
    whole[root_positions(examples)] = True
    whole &= labelled
    numeric = labels and all(isinstance(label, int) for label in labels)
    values, side = np.array(labels if numeric else range(levels)), sides(levels)[gold]
    right = 100.0 * (verdict.label == gold)
    right_side = 100.0 * (is_positive(verdict.log_probabilities) == (side > 0))
    return {
        "accuracy": (right, whole),
        "ranking_loss": (np.abs(values[verdict.label] - values[gold]), whole),
        "log_loss": (-verdict.log_probabilities[np.arange(len(gold)), gold], whole),
        "fine_all": (right, labelled & (levels > 2)),
        "fine_root": (right, whole & (levels > 2)),
        "binary_all": (right_side, labelled & (side != 0)),
        "binary_root": (right_side, whole & (side != 0)),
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


def confusion(
    gold: Int[np.ndarray, " n"], found: Int[np.ndarray, " n"], levels: int
) -> Int[np.ndarray, "levels levels"]:
    """Counts by true label (rows) and predicted label (columns)."""
    return np.bincount(gold * levels + found, minlength=levels**2).reshape(levels, levels)


def by_class(counts: Int[np.ndarray, "levels levels"]) -> list[Metrics]:
    """Each label's precision, recall and F1 in percent, and how many examples have it."""

    def share(part: int, whole: int) -> float | None:
        return 100 * part / whole if whole else None

    columns = (a.tolist() for a in (np.diag(counts), counts.sum(axis=0), counts.sum(axis=1)))
    return [
        {
            "precision": share(right, said),
            "recall": share(right, true),
            "f1": share(2 * right, said + true),
            "count": true,
        }
        for right, said, true in zip(*columns, strict=True)
    ]


def spearman(a: Float[np.ndarray, " n"], b: Float[np.ndarray, " n"]) -> float | None:
    """The correlation of ranks, unless either is constant. scipy.stats takes a second to import."""

    def ranks(values: np.ndarray) -> np.ndarray:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(counts) - counts / 2)[places]

    return (
        float(np.corrcoef(ranks(a), ranks(b))[0, 1]) if len(a) and np.ptp(a) and np.ptp(b) else None
    )


def is_positive(log_probabilities: Float[np.ndarray, "nodes levels"]) -> Bool[np.ndarray, " nodes"]:
    """Whether the positive levels hold more of the probability than the negative ones."""
    negative, positive = _by_side(log_probabilities, (-1, 1)).T
    return positive > negative


def by_sides(verdict: HeadOutput, count: int) -> HeadOutput:
    """A verdict of two sides, given that it is not neutral, or of three, which is its polarity."""
    found = _by_side(verdict.log_probabilities, sides(count).tolist())
    found -= np.logaddexp.reduce(found, axis=1, keepdims=True)
    labels = found.argmax(axis=1) if count == 2 else polarities(np.exp(verdict.log_probabilities))
    return HeadOutput(labels, verdict.score, np.maximum(found, _NEVER))


def _by_side(
    log_probabilities: Float[np.ndarray, "nodes levels"], wanted: Sequence[int]
) -> Float[np.ndarray, "nodes sides"]:
    own = sides(log_probabilities.shape[1])
    return np.stack([np.logaddexp.reduce(log_probabilities[:, own == s], 1) for s in wanted], 1)


def over_runs(runs: Sequence[Mapping[str, float | None]]) -> dict[str, Any]:
    """Each metric's mean; under "spread", its standard deviation; and under "runs", its values."""
    values = {name: [run[name] for run in runs] for name in runs[0]}
    known = {name: np.array(column) for name, column in values.items() if None not in column}
    return {name: float(known[name].mean()) if name in known else None for name in values} | {
        "spread": {name: float(a.std(ddof=1)) for name, a in known.items() if len(a) > 1},
        "runs": values,
    }


def mean(
    values: Float[np.ndarray, " n"] | Int[np.ndarray, " n"], chosen: Bool[np.ndarray, " n"]
) -> float | None:
    """The mean of the chosen values, if there are any."""
    return float(values[chosen].mean(dtype=np.float64)) if chosen.any() else None
