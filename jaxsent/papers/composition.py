"""The contrast and negation probes, for saved models or for the treebank table's own."""

import os
from collections.abc import Sequence

from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.report.document import Report, Section, by_model, figure, marked, marks
from jaxsent.experiments.evaluation import probes
from jaxsent.experiments.evaluation.metrics import over_runs
from jaxsent.files import PathLike
from jaxsent.papers import treebank
from jaxsent.papers.study import PaperStudy


def reproduce(
    study: PaperStudy, rows: Sequence[str], seeds: int, checkpoints: Sequence[PathLike]
) -> Report:
    """Probe each of `checkpoints` or, if there are none, each row's five-class models."""
    models = {os.fspath(path): as_model(load(path)) for path in checkpoints}
    corpus = study.corpus(study.named("sst_rntn"))
    cases = probes.find_cases(corpus.splits["test"], corpus.levels)

    def summary(group: Sequence[Model]) -> dict[str, object]:
        figures = [probes.probe(model, cases, corpus.levels) for model in group]
        return over_runs(figures) | {"vectors": group[0].config.vectors or group[0].config.encoder}

    results = {name: summary([model]) for name, model in models.items()}
    if not checkpoints:
        runs = {row: treebank.runs(study, row, seeds, binary=False) for row in rows}
        study.train_all([run for own in runs.values() for run in own], "composition")
        results = {row: summary([run.model() for run in own]) for row, own in runs.items()}

    counts = {name: len(found.nodes) for name, found in cases.items()}
    grid = [
        ["model", *cases],
        ["(cases)", *map(str, counts.values())],
        *(
            [marked(name, row), *(figure(row, case) for case in cases)]
            for name, row in results.items()
        ),
    ]
    note = (
        "The treebank_ columns and but come from the test trees. The other two are model-labelled "
        "pairs of sentences. None is the paper's own set."
    )
    return Report(
        {"counts": counts, "rows": results},
        [Section("Composition probes: cases right (%)", grid, note + marks(results))],
        _records=by_model(results),
    )
