"""Figures for notebooks. They need matplotlib, which the `notebooks` extra installs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib import colormaps
from matplotlib.figure import Figure

from jaxsent.inference.prediction import ScoredText
from jaxsent.text.examples import Label

_SENTIMENT = colormaps["RdBu"]


def _colour(label: int, levels: int) -> Any:
    return _SENTIMENT(0.15 + 0.7 * label / (levels - 1))


def plane(
    matrices: Mapping[str, Float[np.ndarray, "3 3"]], points: Mapping[str, Float[np.ndarray, " 3"]]
) -> Figure:
    """For each affine matrix, an arrow from each named point to where the matrix takes it."""
    figure = Figure(figsize=(4.5 * len(matrices), 4.2), layout="constrained")
    panels = figure.subplots(1, len(matrices), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (word, matrix) in zip(panels, matrices.items(), strict=True):
        for name, point in points.items():
            start, end = (tuple(p[:2].tolist()) for p in (point, matrix @ point))
            [line] = axes.plot(*zip(start, end, strict=True), "o", markevery=[0])
            axes.annotate(
                "", end, start, arrowprops={"arrowstyle": "->", "color": line.get_color()}
            )
            axes.annotate(name, start, (4, 4), textcoords="offset points", parse_math=False)
        axes.set_title(f'What "{word}" does', parse_math=False)
        axes.grid(alpha=0.3)
    return figure


def scale(cuts: Sequence[float], predictions: Sequence[ScoredText]) -> Figure:
    """Scores against the thresholds that divide them into labels."""
    ordered = sorted(predictions, key=lambda prediction: prediction.score)
    scores = [prediction.score for prediction in ordered]
    figure = Figure(figsize=(7, 1 + 0.3 * len(ordered)), layout="constrained")
    axes = figure.subplots()
    edges = [min(*scores, *cuts) - 1, *cuts, max(*scores, *cuts) + 1]
    for label in range(len(cuts) + 1):
        axes.axvspan(*edges[label : label + 2], color=_colour(label, len(cuts) + 1), alpha=0.6)
    axes.plot(scores, range(len(ordered)), "ko")
    axes.set_yticks(range(len(ordered)), [p.text for p in ordered], parse_math=False)
    axes.set(xlabel="score ξ", xlim=(edges[0], edges[-1]))
    return figure


def confusion(labels: Sequence[Label], counts: Sequence[Sequence[int]]) -> Figure:
    """Counts by true and predicted label, shaded by their share of each true label."""
    shares = np.divide(counts, np.maximum(np.sum(counts, axis=1, keepdims=True), 1))
    figure = Figure(figsize=(4.2, 4), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.55 else "black"
        axes.text(column, row, str(counts[row][column]), ha="center", va="center", color=colour)
    for set_ticks in axes.set_xticks, axes.set_yticks:
        set_ticks(range(len(labels)), list(map(str, labels)), parse_math=False)
    axes.set(xlabel="predicted", ylabel="true")
    return figure


def accuracy_by_length(report: Mapping[str, Any]) -> Figure:
    """A line for each model in the data of the treebank's report."""
    lengths = list(report["labels_by_length"])
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.subplots()
    for name, model in report["models"].items():
        accuracies = np.array([model["accuracy_by_length"][n] for n in lengths], float)
        axes.plot(lengths, accuracies, "o-", label=name)
    axes.set(xlabel="words in the phrase", ylabel="five-class accuracy (%)")
    axes.legend()
    return figure
