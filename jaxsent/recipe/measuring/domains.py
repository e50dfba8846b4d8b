"""Measures a model on the domains of everyday English, beside VADER and DistilBERT."""

from collections.abc import Sequence

import numpy as np

from jaxsent.applied.report.document import Report, Section, by_measure, number
from jaxsent.experiments.evaluation.evaluate import evaluate
from jaxsent.experiments.evaluation.metrics import Metrics, spearman
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.measuring import peers

_MOST_ROWS = 1500
_FIGURES = ("accuracy", "macro_f1", "calibration_error")


def reproduce(
    rows: Sequence[str],
    checkpoints: Sequence[PathLike],
    data_dir: PathLike | None,
    split: str = "test",
) -> Report:
    """Measure `checkpoints`, or else the bundled model, and those peers that are installed."""
    scales = {name: everyday.scale_of(name) for name in everyday.TEN + everyday.MORE}
    sets = {name: everyday.rows(data_dir, name, split)[:_MOST_ROWS] for name in scales}
    models = peers.models(rows, checkpoints)
    results: dict[str, dict[str, Metrics]] = {}  # By model, metric and domain.
    for name, model in models.items():
        figures = {
            domain: evaluate(model, pairs, labels=scales[domain]) for domain, pairs in sets.items()
        }
        results[name] = {
            metric: _with_mean({domain: own[metric] for domain, own in figures.items()})
            for metric in ("spearman", *_FIGURES)
        }
    for name, read in peers.installed(rows).items():
        found = {
            domain: spearman(read([t for t, _ in pairs]).scores, np.array([y for _, y in pairs]))
            for domain, pairs in sets.items()
        }
        results[name] = {"spearman": _with_mean(found)}

    def grid(columns: dict[str, Metrics], digits: int) -> list[list[str]]:
        lines = (
            [d, *(number(own[d], digits) for own in columns.values())]
            for d in [*everyday.TEN, "mean", *everyday.MORE]
        )
        return [["domain", *columns], *lines]

    correlations = {name: row["spearman"] for name, row in results.items()}
    note = f"On the first {_MOST_ROWS:,} {split} rows of each. The mean is of the ten above it."
    sections = [Section("Spearman's correlation of score and label", grid(correlations, 3), note)]
    for name in models:
        own = grid({metric: results[name][metric] for metric in _FIGURES}, 1)
        sections.append(Section(f"{name}, on each domain's own scale", own))
    return Report(
        {"counts": {d: len(pairs) for d, pairs in sets.items()}, "rows": results},
        sections,
        _records=by_measure("domain", correlations),
    )


def _with_mean(figures: Metrics) -> Metrics:
    return figures | {"mean": float(np.mean([figures[name] or 0 for name in everyday.TEN]))}
