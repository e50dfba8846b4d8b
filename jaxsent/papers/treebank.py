"""Reproduces Socher et al. (2013): the table of accuracies, and the analyses around it."""

import itertools
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxsent.applied.inference.model import Model, as_model, load, pipeline_of
from jaxsent.applied.report.document import Report, Section, by_model, figure, marked, marks, number
from jaxsent.applied.significance import paired
from jaxsent.applied.text.examples import PARSED, SHAPES
from jaxsent.corpora.corpus import Corpus
from jaxsent.experiments.configs import shipped_configs
from jaxsent.experiments.evaluation import analysis, probes, references
from jaxsent.experiments.evaluation.evaluate import outcome_on
from jaxsent.experiments.evaluation.metrics import by_example, measure, over_runs
from jaxsent.experiments.study import Entry
from jaxsent.files import PathLike
from jaxsent.model_types import reads, registered_cells
from jaxsent.papers.study import PaperStudy

METRICS = ("fine_all", "fine_root", "binary_all", "binary_root")
PAPER = {
    "naive_bayes": (67.2, 41.0, 82.6, 81.8),
    "svm": (64.3, 40.7, 84.6, 79.4),
    "bigram_naive_bayes": (71.0, 41.9, 82.7, 83.1),
    "vector_average_linear": (73.3, 32.7, 85.1, 80.1),
    "vector_average": (73.3, 32.7, 85.1, 80.1),
    "rnn_plain": (79.0, 43.2, 86.1, 82.4),
    "rnn": (79.0, 43.2, 86.1, 82.4),
    "mvrnn_plain": (78.7, 44.4, 86.8, 82.9),
    "mvrnn": (78.7, 44.4, 86.8, 82.9),
    "rntn_paper": (80.7, 45.7, 87.6, 85.4),
    "rntn_plain": (80.7, 45.7, 87.6, 85.4),
    "rntn": (80.7, 45.7, 87.6, 85.4),
}
ROWS = (*references.RULES, *PAPER)
# Given only when they are asked for.
FURTHER = ("lifted", "vector_average_encoder_roots", "vector_average_encoder", "tree_lstm_encoder")
PRETRAINED = (
    "matrix_space_vectors",
    "matrix_space_vectors_softmax",
    "rntn_vectors",
    "tree_lstm_ordinal",
    "tree_lstm",
)

FROM_ROOTS = ("rntn_roots", "tree_lstm_roots")  # The rows that ask whether the tree matters.
_OF_ROOTS = METRICS[1::2]


def _runs(study: PaperStudy, row: str, seeds: int, *, binary: bool) -> list[Entry]:
    """Return a row's runs: one for each seed, unless its fitting draws no random numbers."""
    name = f"sst_{row}_binary" if binary else f"sst_{row}"
    if name not in shipped_configs() and row not in registered_cells():
        return []  # With two classes, the two heads are the same model.
    is_seeded = reads(study.named(name).plan.config, "seed")
    return [study.named(name, seed=seed) for seed in range(seeds if is_seeded else 1)]


def reproduce(study: PaperStudy, rows: Sequence[str], seeds: int) -> Report:
    """Train a five-class and a two-class model for each row and seed, and test them."""
    corpus = study.corpus(study.named("sst_rntn"))
    pairs = {
        row: [_runs(study, row, seeds, binary=binary) for binary in (False, True)]
        for row in rows
        if row not in references.RULES
    }
    study.train_all([run for row in pairs.values() for own in row for run in own], "treebank")

    data: dict[str, Any] = {
        "seeds": seeds,
        "rows": {},
        "labels_by_length": analysis.labels_by_length(corpus.splits["train"], corpus.levels),
        "models": {},
    }
    for row in rows:
        if row in references.RULES:
            data["rows"][row] = over_runs([references.measure_rule(row, corpus)])
        else:
            data["rows"][row], data["models"][row] = _score(corpus, *pairs[row])
            data["rows"][row]["paper"] = dict(zip(METRICS, PAPER.get(row, ()), strict=False))
    return Report(data, _sections(data), _records=by_model(data["rows"]))


def _score(
    corpus: Corpus, five_class: Sequence[Entry], two_class: Sequence[Entry]
) -> tuple[dict[str, object], dict[str, object]]:
    """Return a row of the results, and the analyses of its five-class models."""
    figures, by_length, confusions, probabilities = [], [], [], []
    for run, twin in itertools.zip_longest(five_class, two_class):
        trees, output, _ = outcome_on(run.model(), corpus, "test")
        fine = measure(trees, output)
        binary = measure(*outcome_on(twin.model(), corpus, "test")) if twin else {}
        figures.append(
            {m: fine[m] for m in (*METRICS[:2], "ranking_loss", "calibration_error")}
            | {m: binary.get(m) for m in METRICS[2:]}
            | {f"five_class_{m}": fine[m] for m in METRICS[2:]}
        )
        probabilities.append(np.exp(output.log_probabilities))
        by_length.append(analysis.accuracy_by_length(trees, output))
        confusions.append(analysis.confusion(trees, output))
    dev = corpus.splits["dev"]
    together = np.log(np.maximum(np.mean(probabilities, axis=0), 1e-30))
    ensemble = measure(trees, output._replace(label=together.argmax(1), log_probabilities=together))
    row = over_runs(figures) | {"ensemble": {m: ensemble[m] for m in METRICS}}
    config = five_class[0].plan.config
    return row | {"vectors": config.vectors or config.encoder}, {
        "accuracy_by_length": over_runs(by_length),
        "confusion": {
            k: np.sum([c[k] for c in confusions], axis=0).tolist() for k in confusions[0]
        },
        "extreme_phrases": analysis.extreme_phrases(
            dev, pipeline_of(five_class[0].model()).outputs(dev)
        ),
    }


def _sections(data: dict[str, Any]) -> list[Section]:
    rows, models, shares = data["rows"], data["models"], data["labels_by_length"]
    levels = [str(level) for level in range(len(shares["1"]))]
    sections = [
        Section(
            "Accuracy on the test trees",
            [
                ["model", *METRICS],
                *([marked(n, r), *(figure(r, m) for m in METRICS)] for n, r in rows.items()),
            ],
            f"Mean ± standard deviation over {data['seeds']} seeds, with the paper's figure in "
            "brackets. Binary figures leave out neutral nodes and come from a two-class model."
            + marks(rows),
        ),
        Section(
            "Labels by phrase length in the training trees (%)",
            [["words", *levels], *([n, *map(number, row)] for n, row in shares.items())],
        ),
    ]
    if not models:
        return sections

    digits = {
        "five_class_binary_all": 1,
        "five_class_binary_root": 1,
        "ranking_loss": 3,
        "calibration_error": 1,
    }
    by_length = {name: model["accuracy_by_length"] for name, model in models.items()}
    name, model = list(models.items())[-1]
    extremes = model["extreme_phrases"]
    return [
        *sections,
        Section(
            "More figures of the five-class models",
            [
                ["model", *(name.removeprefix("five_class_") for name in digits)],
                *(
                    [marked(n, rows[n]), *(figure(rows[n], *d) for d in digits.items())]
                    for n in models
                ),
            ],
            "Binary figures compare positive with negative probability. The last two are of roots.",
        ),
        Section(
            "The five-class models of all seeds together",
            [
                ["model", *METRICS],
                *([marked(n, rows[n]), *map(number, rows[n]["ensemble"].values())] for n in models),
            ],
            "Their probabilities are averaged.",
        ),
        Section(
            "Five-class accuracy by phrase length",
            [
                ["model", *shares],
                *([n, *(number(r[k]) for k in shares)] for n, r in by_length.items()),
            ],
        ),
        *(
            Section(
                f"Confusions of {name} ({nodes}), summed over seeds",
                [
                    ["true / predicted", *levels],
                    *([str(k), *map(str, r)] for k, r in enumerate(counts)),
                ],
            )
            for nodes, counts in model["confusion"].items()
        ),
        *(
            Section(
                f"The most {polarity} phrases of the dev trees for {name}, seed 0",
                [
                    ["phrase", "words"],
                    *([p, n] for n in extremes for p in extremes[n][polarity][:3]),
                ],
            )
            for polarity in ("positive", "negative")
        ),
    ]


def composition(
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
        by_row = {row: _runs(study, row, seeds, binary=False) for row in rows}
        study.train_all([run for own in by_row.values() for run in own], "composition")
        results = {row: summary([run.model() for run in own]) for row, own in by_row.items()}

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


def by_shape(study: PaperStudy, rows: Sequence[str], seeds: int) -> Report:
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
        results[f"{row}, {shape}"] = over_runs([{m: f[m] for m in _OF_ROOTS} for f in figures]) | {
            "p_value": test.get("p_value")
        }
    lines = (
        [
            name,
            *(figure(own, m) for m in _OF_ROOTS),
            f"{own['p_value']:.2g}" if own["p_value"] else "",
        ]
        for name, own in results.items()
    )
    section = Section(
        "Accuracy on the test sentences, by the shape of their trees",
        [["model, trees", *_OF_ROOTS, "p"], *lines],
        f"Mean ± standard deviation over {seeds} seeds. p tests fine_root against the parse.",
    )
    return Report({"seeds": seeds, "rows": results}, [section], _records=by_model(results))
