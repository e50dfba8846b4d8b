"""Asks whether the tree matters, by training each cell on the parse and on fixed shapes."""

from collections.abc import Sequence

import numpy as np

from jaxsent.applied.report.document import Report, Section, by_model, figure
from jaxsent.applied.significance import paired
from jaxsent.applied.text.examples import PARSED, SHAPES
from jaxsent.experiments.evaluation.evaluate import outcome_on
from jaxsent.experiments.evaluation.metrics import by_example, measure, over_runs
from jaxsent.papers.study import PaperStudy

ROWS = ("rntn_roots", "tree_lstm_roots")
_METRICS = ("fine_root", "binary_root")


def reproduce(study: PaperStudy, rows: Sequence[str], seeds: int) -> Report:
    """Train each row on each shape, from root labels alone so that all have equal supervision."""
    shapes: dict[str, dict[str, object]] = {shape: {"trees": shape} for shape in (PARSED, *SHAPES)}
    if study.dependencies("sst").exists():
        shapes["dependency"] = {"data": study.dependencies("sst")}
    runs = {
        (row, shape): [
            study.named(f"sst_{row}", train_on="sentences", seed=seed, **settings)
            for seed in range(seeds)
        ]
        for row in rows
        for shape, settings in shapes.items()
    }
    study.train_all([run for own in runs.values() for run in own], "trees")

    results, by_sentence = {}, {}
    for (row, shape), own in runs.items():
        outcomes = [outcome_on(run.model(), study.corpus(run), "test") for run in own]
        figures = [measure(*outcome) for outcome in outcomes]
        by_sentence[row, shape] = np.array([by_example("accuracy", *each) for each in outcomes])
        test = {} if shape == PARSED else paired(by_sentence[row, PARSED], by_sentence[row, shape])
        results[f"{row}, {shape}"] = over_runs([{m: f[m] for m in _METRICS} for f in figures]) | {
            "p_value": test.get("p_value")
        }
    lines = (
        [
            name,
            *(figure(own, m) for m in _METRICS),
            f"{own['p_value']:.2g}" if own["p_value"] else "",
        ]
        for name, own in results.items()
    )
    section = Section(
        "Accuracy on the test sentences, by the shape of their trees",
        [["model, trees", *_METRICS, "p"], *lines],
        f"Mean ± standard deviation over {seeds} seeds. p tests fine_root against the parse.",
    )
    return Report({"seeds": seeds, "rows": results}, [section], _records=by_model(results))
