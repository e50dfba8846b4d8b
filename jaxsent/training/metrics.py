"""The figures that a model is measured by. The same code runs in NumPy and in a JAX program.

Each figure is a sum and what to divide it by. So it is a mean over all its examples, and is exact
if it counts them. It has no value if there is nothing to count.
"""

from typing import Any, NamedTuple

from jaxtyping import Bool, Int, Real

from jaxsent.batching.dataset import Tensor
from jaxsent.models.parts import HeadOutput

Tallies = dict[str, tuple[Any, Any]]


class Gold(NamedTuple):
    """The right answers.

    Attributes:
      levels: of each node or phrase, or −1 if it has no label.
      whole: the indices of those that are labelled, and are whole texts or aspects.
      values: the number that each level stands for in the ranking loss; None if there is no order.
    """

    levels: Int[Tensor, " nodes"]
    whole: Int[Tensor, " texts"]
    values: Real[Tensor, " levels"] | None


def by_node(
    levels: Int[Tensor, " nodes"], output: HeadOutput, values: Real[Tensor, " levels"] | None
) -> dict[str, tuple[Real[Tensor, " nodes"], Bool[Tensor, " nodes"]]]:
    """For each figure that is a mean, return what every node scores, and whether it counts."""
    xp: Any = output.label.__array_namespace__()
    log_p, labelled = output.log_probabilities.astype(float), levels >= 0
    count, has_order = log_p.shape[1], values is not None
    values = xp.arange(count) if values is None else values
    signs = xp.sign(2 * xp.arange(count) - (count - 1))
    polar = xp.where(signs[None] != 0, log_p, -xp.inf)
    is_positive = (xp.exp(polar - polar.max(axis=1, keepdims=True)) * signs[None]).sum(axis=1) > 0
    right, right_sign = output.label == levels, is_positive == (signs[levels] > 0)
    return {
        "accuracy": (100.0 * right, labelled),
        "ranking_loss": (abs(values[output.label] - values[levels]), labelled & has_order),
        "log_loss": (-log_p[xp.arange(len(log_p)), levels], labelled),
        "fine": (100.0 * right, labelled & (count > 2)),
        "binary": (100.0 * right_sign, labelled & (signs[levels] != 0) & has_order),
    }


def tally(gold: Gold, output: HeadOutput) -> Tallies:
    """Compare a prediction for each node with its label. Accuracies are percentages."""
    xp: Any = output.label.__array_namespace__()
    levels, whole = gold.levels[gold.whole], at_nodes(output, gold.whole)
    of_all, of_whole = (
        {
            name: (xp.where(counts, scores, 0).sum(), counts.sum())
            for name, (scores, counts) in by_node(*own, gold.values).items()
        }
        for own in ((gold.levels, output), (levels, whole))
    )
    return {
        "count": (len(levels), 1),
        **{name: of_whole[name] for name in ("accuracy", "ranking_loss", "log_loss")},
        "calibration_error": _calibration_error(xp, levels, whole),
        "macro_f1": _macro_f1(xp, levels, whole),
        "spearman": (0, 0) if gold.values is None else rank_correlation(whole.score, levels),
        "fine_all": of_all["fine"],
        "fine_root": of_whole["fine"],
        "binary_all": of_all["binary"],
        "binary_root": of_whole["binary"],
    }


def at_nodes(output: HeadOutput, nodes: Int[Tensor, "answers ..."]) -> HeadOutput:
    """Return the predictions for some nodes.

    An aspect has a row of nodes, padded with −1, and gets the mean of their probabilities.
    """
    if nodes.ndim == 1:
        return HeadOutput(*(array[nodes] for array in output))
    xp: Any = output.label.__array_namespace__()
    shares = (nodes >= 0) / (nodes >= 0).sum(axis=1, keepdims=True)
    means = (shares[:, :, None] * xp.exp(output.log_probabilities)[nodes]).sum(axis=1)
    return HeadOutput(means.argmax(1), means[:, -1] - means[:, 0], xp.log(means.clip(1e-30)))


def rank_correlation(a: Real[Tensor, " n"], b: Real[Tensor, " n"]) -> tuple[Any, Any]:
    """Return Spearman's correlation as a fraction. Equal values share their ranks."""
    xp: Any = a.__array_namespace__()

    def centred_ranks(values: Tensor) -> Any:
        in_order = xp.sort(values)
        ends = (xp.searchsorted(in_order, values, side=side) for side in ("left", "right"))
        return (sum(ends) - len(values)) / max(len(values), 1)

    x, y = centred_ranks(a), centred_ranks(b)
    return (x * y).sum(), xp.sqrt((x * x).sum() * (y * y).sum())


def _calibration_error(xp: Any, levels: Int[Tensor, " n"], output: HeadOutput) -> tuple[Any, Any]:
    """Return the expected calibration error, in points, over ten bins of confidence."""
    confidence = xp.exp(
        output.log_probabilities[xp.arange(len(levels)), output.label].astype(float)
    )
    in_bin = xp.floor(10 * confidence).clip(0, 9)[:, None] == xp.arange(10)[None]
    gaps = (in_bin * (confidence - (output.label == levels))[:, None]).sum(axis=0)
    return 100 * abs(gaps).sum(), len(levels)


def _macro_f1(xp: Any, levels: Int[Tensor, " n"], output: HeadOutput) -> tuple[Any, Any]:
    """Return the mean F1 of the levels that are ever right or predicted."""
    classes = xp.arange(output.log_probabilities.shape[1])[None]
    true, said = levels[:, None] == classes, output.label[:, None] == classes
    either = true.sum(axis=0) + said.sum(axis=0)
    return (200 * (true & said).sum(axis=0) / either.clip(1)).sum(), (either > 0).sum()
