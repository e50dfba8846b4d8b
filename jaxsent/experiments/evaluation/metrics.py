"""Computes metrics. Each is a mean over all its examples, and never a mean of batches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.applied.text.examples import UNLABELLED, Example, Label, all_labels, is_whole
from jaxsent.batching.dataset import Tensor
from jaxsent.errors import JaxsentError, log
from jaxsent.models.parts import HeadOutput
from jaxsent.scales import signs
from jaxsent.training.metrics import Gold, Tallies, by_node, tally

Metrics = dict[str, float | None]
BY_EXAMPLE = ("accuracy", "ranking_loss", "log_loss", "fine_all", "binary_all", "binary_root")

_OF_TREES = ("fine_all", "fine_root", "binary_all")
_IN_ORDER = (
    *("count", "accuracy", "ranking_loss", "log_loss", "calibration_error", "macro_f1", "spearman"),
    *(*_OF_TREES, "binary_root", "brackets"),
)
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
    tallies = tally(_gold_for(examples, output, labels), output)
    return as_figures(tallies, any(example.children is not None for example in examples))


def gold_of(examples: Sequence[Example], labels: Sequence[Label], has_order: bool) -> Gold:
    """Return the examples' labels as arrays. Those that are numbers stand for themselves."""
    levels = all_labels(examples)
    are_numbers = all(isinstance(label, int) for label in labels)
    values = np.array(labels if are_numbers else range(len(labels)), float)
    whole = np.flatnonzero(is_whole(examples) & (levels != UNLABELLED))
    return Gold(levels, whole, values if has_order else None)


def _gold_for(examples: Sequence[Example], output: HeadOutput, labels: Sequence[Label]) -> Gold:
    scale = labels or range(output.log_probabilities.shape[1])
    return gold_of(examples, scale, not np.isnan(output.score).any())


def as_figures(tallies: Tallies, has_trees: bool = True) -> Metrics:
    """Work out the fractions. Only trees have the figures of all nodes."""
    figures: Metrics = {
        name: float(a) / float(b) if b else None for name, (a, b) in tallies.items()
    }
    figures["count"] = int(tallies["count"][0])
    shown = [name for name in _IN_ORDER if has_trees or name not in _OF_TREES]
    return {name: figures[name] for name in shown if name in figures}


def by_example(
    metric: str, examples: Sequence[Example], output: HeadOutput, labels: Sequence[Label]
) -> Float[np.ndarray, " counted"]:
    """Return a value for each example that the metric counts. Their mean is the metric."""
    gold = _gold_for(examples, output, labels)
    name = metric.removesuffix("_all").removesuffix("_root")
    values, chosen = by_node(gold.levels, output, gold.values)[name]
    chosen = chosen if metric.endswith("_all") else chosen & is_whole(examples)
    if not chosen.any():
        raise JaxsentError(f"the data holds nothing that {metric} counts")
    owners = np.repeat(np.arange(len(examples)), [len(e.labels) for e in examples])[chosen]
    sizes, overall = np.bincount(owners), values[chosen].mean(dtype=np.float64)
    # A large tree counts for more, but its size alone is no evidence.
    excess = np.bincount(owners, values[chosen] - overall)[sizes > 0]
    return overall + excess / sizes[sizes > 0].mean()


def by_class(counts: Int[np.ndarray, "levels levels"]) -> Iterator[Metrics]:
    """Yield each label's precision, recall and F1 in percent, and how many examples have it."""
    for right, said, true in np.transpose([np.diag(counts), counts.sum(0), counts.sum(1)]).tolist():
        wholes = {"precision": said, "recall": true, "f1": (said + true) / 2}
        yield {k: 100 * right / n if n else None for k, n in wholes.items()} | {"count": true}


def warn_if_one_class(examples: Sequence[Example], name: str) -> None:
    """Warn if all the labels are the same, since always giving that answer then scores 100."""
    if len({label for example in examples for label in example.labels} - {UNLABELLED}) == 1:
        log.warning("%s has one class only, so its accuracy and F1 say little", name)


def by_polarity(output: HeadOutput, count: int) -> HeadOutput:
    """Merge the levels into three polarities, or into two, given that it is not neutral."""
    log_p, own = output.log_probabilities, signs(output.log_probabilities.shape[1])
    merged = np.column_stack([np.logaddexp.reduce(log_p[:, own == s], 1) for s in signs(count)])
    merged -= np.logaddexp.reduce(merged, axis=1, keepdims=True)
    return HeadOutput(merged.argmax(axis=1), output.score, np.maximum(merged, _NEVER))


def over_runs(runs: Sequence[Mapping[str, float | None]]) -> dict[str, Any]:
    """Return the mean of each metric, with its "spread" and its value in each of the "runs"."""
    values = {name: [run[name] for run in runs] for name in runs[0]}
    known = {name: np.array(column) for name, column in values.items() if None not in column}
    return {name: float(known[name].mean()) if name in known else None for name in values} | {
        "spread": {name: float(a.std(ddof=1)) for name, a in known.items() if len(a) > 1},
        "runs": values,
    }


def percent(are_right: Bool[Tensor, " n"]) -> float | None:
    """Return the percentage of the answers that are right, if there are any."""
    return 100 * float(np.mean(are_right)) if len(are_right) else None
