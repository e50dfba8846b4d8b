"""The contrast and negation probes, for saved models or for the treebank table's own."""

import os
from collections.abc import Sequence
from typing import Any

from jaxsent.evaluation import probes
from jaxsent.evaluation.metrics import over_runs
from jaxsent.files import PathLike
from jaxsent.inference.model import Model, load
from jaxsent.papers import treebank
from jaxsent.report.document import Report, Section, figure, marked, marks
from jaxsent.training.study import Study

ROWS = tuple(treebank.PAPER)


def reproduce(
    study: Study, rows: Sequence[str], seeds: int, checkpoints: Sequence[PathLike]
) -> Report:
    """Probes each of `checkpoints` or, if there are none, each row's five-class models."""
    models = {os.fspath(path): load(path) for path in checkpoints}
    corpus = study.corpus(study.config("sst_rntn"))
    cases = probes.find_cases(corpus.splits["test"], corpus.levels)

    def summary(group: Sequence[Model]) -> dict[str, Any]:
        figures = [probes.probe(model, cases, corpus.levels) for model in group]
        return over_runs(figures) | {"vectors": group[0].config.vectors}

    results = {name: summary([model]) for name, model in models.items()}
    if not checkpoints:
        runs = {row: treebank.runs(study, row, seeds, binary=False) for row in rows}
        study.train([config for configs in runs.values() for config in configs], "composition")
        for row, configs in runs.items():
            results[row] = summary([study.load(config) for config in configs])

    data: dict[str, Any] = {
        "counts": {name: len(found.nodes) for name, found in cases.items()},
        "rows": results,
    }
    table = [
        ["model", *cases],
        ["(cases)", *map(str, data["counts"].values())],
        *(
            [marked(name, row), *(figure(row, case) for case in cases)]
            for name, row in data["rows"].items()
        ),
    ]
    note = (
        "The treebank_ columns and but come from the test trees. The other two are model-labelled "
        "pairs of sentences. None is the paper's own set."
    )
    return Report(
        data, [Section("Composition probes: cases right (%)", table, note + marks(results))]
    )
