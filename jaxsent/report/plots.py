"""Figures for notebooks. They need matplotlib, which the `notebooks` extra installs."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib import colormaps
from matplotlib.figure import Figure

from jaxsent.data.predictions import Prediction
from jaxsent.report.predictions import as_tree

_SENTIMENT = colormaps["RdBu"]


def _colour(label: int, levels: int) -> Any:
    return _SENTIMENT(0.15 + 0.7 * label / (levels - 1))


def tree(prediction: Prediction) -> Figure:
    """The phrases as a tree, from red (negative) to blue (positive), each with its label."""
    example = as_tree(prediction)
    points = [(float(i), 0.0) for i in range(len(example.words))]
    figure = Figure(figsize=(1 + 0.8 * len(points), 3.2), layout="constrained")
    axes = figure.subplots()
    for pair in example.children or ():
        (x1, y1), (x2, y2) = (points[child] for child in pair)
        points.append(((x1 + x2) / 2, max(y1, y2) + 1))
        axes.plot([x1, points[-1][0], x2], [y1, points[-1][1], y2], color="0.6", zorder=0)
    for point, label in zip(points, example.labels, strict=True):
        colour = _colour(label, len(prediction.probabilities))
        axes.scatter(*point, s=330, color=colour, edgecolor="0.3")
        axes.annotate(str(label), point, ha="center", va="center")
    axes.set_xticks(range(len(example.words)), example.words, parse_math=False)
    axes.set(yticks=[], frame_on=False)
    axes.tick_params(length=0)
    axes.margins(0.1, 0.12)
    return figure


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


def scale(cuts: Sequence[float], predictions: Sequence[Prediction]) -> Figure:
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
