"""Computes metrics. Each is a mean over all its examples, and never a mean of batches."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int, Real

from jaxsent.applied.text.examples import UNLABELLED, Example, Label, all_labels, is_whole
from jaxsent.batching.batches import Tensor
from jaxsent.errors import JaxsentError, log
from jaxsent.models.parts import HeadOutput
from jaxsent.scales import signs

Metrics = dict[str, float | None]
BY_EXAMPLE = ("accuracy", "ranking_loss", "log_loss", "fine_all", "binary_all", "binary_root")

_NEVER = -100  # The log-probability of neutral, for a model that has no such label.


def measure(
    examples: Sequence[Example], output: HeadOutput, labels: Sequence[Label] = ()
) -> Metrics:
    """Compare the prediction for each of the examples' labels with that label.

    Returns:
      `count`, `accuracy`, `ranking_loss`, `log_loss`, `calibration_error`, `macro_f1`, `spearman`
      and `binary_root` of the whole examples that have a label; and for trees `fine_all`,
      `fine_root` and `binary_all`. Accuracies are percentages. Ranking loss is in the units of
      `labels` if they are numbers. A figure that has nothing to count is None, as `fine_*` is
      with two levels, and as those that need an order are if the scores are NaN.
    """
    by_node, gold = _by_node(examples, output, labels), all_labels(examples)
    means = {name: mean(*pair) for name, pair in by_node.items()}
    right, whole = by_node["accuracy"]
    confidence = 100 * np.exp(output.log_probabilities[np.arange(len(gold)), output.label])
    counts = confusion(gold[whole], output.label[whole], output.log_probabilities.shape[1])
    f1 = [figures["f1"] for figures in by_class(counts) if figures["f1"] is not None]
    metrics: Metrics = {
        "count": int(whole.sum()),
        **{name: means.pop(name) for name in ("accuracy", "ranking_loss", "log_loss")},
        "calibration_error": _calibration_error(confidence[whole], right[whole]),
        "macro_f1": float(np.mean(f1)) if f1 else None,
        "spearman": spearman(output.score[whole], gold[whole]) if _has_order(output) else None,
    }
    has_trees = any(example.children is not None for example in examples)
    return metrics | (means if has_trees else {"binary_root": means["binary_root"]})


def by_example(
    metric: str, examples: Sequence[Example], output: HeadOutput, labels: Sequence[Label]
) -> Float[np.ndarray, " counted"]:
    """Return a value for each example that the metric counts. Their mean is the metric."""
    values, chosen = _by_node(examples, output, labels)[metric]
    if not chosen.any():
        raise JaxsentError(f"the data holds nothing that {metric} counts")
    owners = np.repeat(np.arange(len(examples)), [len(e.labels) for e in examples])[chosen]
    sizes, overall = np.bincount(owners), values[chosen].mean(dtype=np.float64)
    # A large tree counts for more, but its size alone is no evidence.
    excess = np.bincount(owners, values[chosen] - overall)[sizes > 0]
    return overall + excess / sizes[sizes > 0].mean()


def _by_node(
    examples: Sequence[Example], output: HeadOutput, labels: Sequence[Label]
) -> dict[str, tuple[Float[np.ndarray, " nodes"], Bool[np.ndarray, " nodes"]]]:
    """For each metric that is a mean, return every label's value and whether it counts."""
    gold, levels = all_labels(examples), output.log_probabilities.shape[1]
    labelled, has_order = gold != UNLABELLED, _has_order(output)
    whole = labelled & is_whole(examples)
    numeric = labels and all(isinstance(label, int) for label in labels)
    values, sign = np.array(labels if numeric else range(levels)), signs(levels)[gold]
    right = 100.0 * (output.label == gold)
    negative, positive = _by_sign(output.log_probabilities, (-1, 1)).T
    right_sign = 100.0 * ((positive > negative) == (sign > 0))
    return {
        "accuracy": (right, whole),
        "ranking_loss": (np.abs(values[output.label] - values[gold]), whole & has_order),
        "log_loss": (-output.log_probabilities[np.arange(len(gold)), gold], whole),
        "fine_all": (right, labelled & (levels > 2)),
        "fine_root": (right, whole & (levels > 2)),
        "binary_all": (right_sign, labelled & (sign != 0) & has_order),
        "binary_root": (right_sign, whole & (sign != 0) & has_order),
    }


def _has_order(output: HeadOutput) -> bool:
    return not np.isnan(output.score).any()


def measure_brackets(gold: Sequence[Example], parsed: Sequence[Example]) -> Metrics:
    """Return the percentage of gold constituents found, without words and whole sentences.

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
    """Return the expected calibration error, in points, over ten bins of confidence."""
    gaps = np.bincount(np.digitize(confidence, range(10, 100, 10)), confidence - right)
    return float(np.abs(gaps).sum() / len(right)) if len(right) else None


def confusion(
    gold: Int[np.ndarray, " n"], found: Int[Tensor, " n"], levels: int
) -> Int[np.ndarray, "levels levels"]:
    """Count examples by their gold label (rows) and predicted label (columns)."""
    return np.bincount(gold * levels + found, minlength=levels**2).reshape(levels, levels)


def by_class(counts: Int[np.ndarray, "levels levels"]) -> list[Metrics]:
    """Return each label's precision, recall and F1 in percent, and how many examples have it."""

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


def warn_if_one_class(examples: Sequence[Example], name: str) -> None:
    """Warn if all the labels are the same, since always giving that answer then scores 100."""
    if len({label for example in examples for label in example.labels} - {UNLABELLED}) == 1:
        log.warning("%s has one class only, so its accuracy and F1 say little", name)


def spearman(a: Float[Tensor, " n"], b: Float[np.ndarray, " n"]) -> float | None:
    """Return the rank correlation, unless either is constant. scipy.stats is slow to import."""

    def ranks(values: Tensor) -> np.ndarray:
        _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
        return (np.cumsum(counts) - counts / 2)[places]

    both_vary = len(a) and np.ptp(a) and np.ptp(b)
    return float(np.corrcoef(ranks(a), ranks(b))[0, 1]) if both_vary else None


def by_polarity(output: HeadOutput, count: int) -> HeadOutput:
    """Merge the levels into three polarities, or into two, given that it is not neutral."""
    merged = _by_sign(output.log_probabilities, signs(count).tolist())
    merged -= np.logaddexp.reduce(merged, axis=1, keepdims=True)
    return HeadOutput(merged.argmax(axis=1), output.score, np.maximum(merged, _NEVER))


def _by_sign(
    log_probabilities: Float[Tensor, "nodes levels"], wanted: Sequence[int]
) -> Float[np.ndarray, "nodes wanted"]:
    """Return the log-probability of each polarity in `wanted`."""
    own = signs(log_probabilities.shape[1])
    return np.stack([np.logaddexp.reduce(log_probabilities[:, own == s], 1) for s in wanted], 1)


def over_runs(runs: Sequence[Mapping[str, float | None]]) -> dict[str, Any]:
    """Return the mean of each metric, with its "spread" and its value in each of the "runs"."""
    values = {name: [run[name] for run in runs] for name in runs[0]}
    known = {name: np.array(column) for name, column in values.items() if None not in column}
    return {name: float(known[name].mean()) if name in known else None for name in values} | {
        "spread": {name: float(a.std(ddof=1)) for name, a in known.items() if len(a) > 1},
        "runs": values,
    }


def mean(values: Real[Tensor, " n"], chosen: Bool[np.ndarray, " n"]) -> float | None:
    """Return the mean of the chosen values, if there are any."""
    return float(values[chosen].mean(dtype=np.float64)) if chosen.any() else None
