"""Reproduces Tables 2 and 3 of Yessenalina and Cardie (2011), by their protocol."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jaxsent.applied.report.document import Report, Section, by_model, figure, marked, marks, number
from jaxsent.applied.significance import paired
from jaxsent.errors import JaxsentError
from jaxsent.experiments.evaluation.evaluate import outcome_on
from jaxsent.experiments.evaluation.metrics import measure, over_runs
from jaxsent.experiments.study import Entry
from jaxsent.papers.study import PaperStudy

PAPER = {
    "prank": 0.7808,
    "bag_of_words": 0.6665,
    "matrix_space_random": 0.7417,
    "matrix_space": 0.6375,
}
BASELINES = ("bag_of_words", "bag_of_words_by_ranking_loss")
ROWS = (*PAPER, BASELINES[1])
PRETRAINED = ("bag_of_words_vectors", "matrix_space_vectors")
_ORDERS = ("lifted_in_word_order", "lifted_by_dependencies")
FURTHER = ("lifted", *_ORDERS, "tree_lstm")  # Given only when they are asked for.
_SWEPT = (*BASELINES, "matrix_space", "matrix_space_random")
# Each model, and those that it is held against.
COMPARISONS = {
    "matrix_space": BASELINES,
    "matrix_space_vectors": PRETRAINED[:1],
    "lifted_by_dependencies": ("lifted_in_word_order", "lifted"),
}

LAMBDAS = tuple(10.0**power for power in range(-4, 5))
SHRINKS = (0.1, 0.5, 0.9)
TABLE_3 = {  # The paper's scores: matrix-space, bag of words.
    "not": (-0.83, -0.42),
    "very": (0.23, 0.04),
    "good": (2.81, 1.51),
    "very good": (3.53, 1.55),
    "not good": (-0.16, 1.09),
    "not very good": (0.66, 1.13),
    "bad": (-1.67, -1.42),
    "very bad": (-2.01, -1.38),
    "not bad": (-0.54, -1.85),
    "not very bad": (-1.36, -1.80),
}
ORDERINGS = (
    ("good", "very good"),
    ("very bad", "bad"),  # As in the paper's table; its text has this one backwards.
    ("not good", "good"),
    ("bad", "not bad"),
    ("not good", "not very good"),
    ("not very bad", "not bad"),
)

Candidate = tuple[Entry, ...]  # One setting, on each fold.


def reproduce(study: PaperStudy, rows: Sequence[str], folds: int, seeds: int) -> Report:
    """Choose each row's settings on the validation folds, and only then score the test folds."""

    def on_folds(name: str, **settings: object) -> Candidate:
        return tuple(study.named(name, fold=fold, **settings) for fold in range(folds))

    grids: dict[str, list[Candidate]] = {}
    chosen: dict[str, Candidate] = {}

    def choose(metrics: dict[str, str]) -> None:
        study.train_all(
            [c for row in metrics for grid in grids[row] for c in grid], ", ".join(metrics)
        )
        for row, metric in metrics.items():
            chosen[row] = min(grids[row], key=lambda grid: _validation(grid, metric))

    bags = [on_folds("mpqa_bag_of_words", l2_words=strength) for strength in LAMBDAS]
    study.corpus(bags[0][0])  # Data with no test split is refused before any training.
    grids |= dict.fromkeys(BASELINES, bags)
    grids |= {row: [on_folds(f"mpqa_{row}")] for row in rows if row not in _SWEPT + _ORDERS}
    if "lifted_in_word_order" in rows:
        grids["lifted_in_word_order"] = [on_folds("mpqa_lifted", trees="left")]
    if "lifted_by_dependencies" in rows:
        parsed = [study.dependencies(f"mpqa-{fold}") for fold in range(folds)]
        if not parsed[0].exists():
            raise JaxsentError(f"{parsed[0]} is missing; launch/dependencies.py writes it")
        grids["lifted_by_dependencies"] = [
            tuple(study.named("mpqa_lifted", data=f) for f in parsed)
        ]
    if {*BASELINES, "matrix_space"} & set(rows):
        choose(dict(zip(BASELINES, ("log_loss", "ranking_loss"), strict=True)))
        strength = chosen["bag_of_words"][0].plan.config.l2_words
        grids["matrix_space"] = [
            on_folds("mpqa_matrix_space", shrink=h, l2_words=strength) for h in SHRINKS
        ]
    grids["matrix_space_random"] = [
        on_folds("mpqa_matrix_space_random", shrink=h, seed=seed)
        for h in SHRINKS
        for seed in range(seeds)
    ]
    if rest := [row for row in rows if row not in BASELINES]:
        choose(dict.fromkeys(rest, "log_loss"))

    data: dict[str, Any] = {"folds": folds, "rows": {}}
    for row in rows:
        data["rows"][row] = _row(study, chosen[row], grids[row], PAPER.get(row))
    data["comparisons"] = {
        row: {"model": ours} | _compare(data["rows"][ours], data["rows"][row])
        for ours, baselines in COMPARISONS.items()
        for row in baselines
        if {row, ours} <= set(rows)
    }
    data["phrases"], data["orderings"] = {}, {}
    for column, row in enumerate(("matrix_space", "bag_of_words")):
        if row in rows:
            data["phrases"][row], data["orderings"][row] = _table_3(chosen[row], column)
    return Report(data, _sections(data), _records=by_model(data["rows"]))


def _validation(candidate: Candidate, metric: str) -> float:
    return float(np.mean([run.metrics()[f"dev_{metric}"] for run in candidate]))


def _row(
    study: PaperStudy, best: Candidate, grid: Sequence[Candidate], paper: float | None
) -> dict[str, object]:
    """Test the `best` candidate, and list the validation figures of the whole grid."""

    def swept(candidate: Candidate) -> dict[str, float]:
        names = ("l2_words", "shrink", "seed")
        varied = [n for n in names if len({getattr(other[0].plan.config, n) for other in grid}) > 1]
        return {name: getattr(candidate[0].plan.config, name) for name in varied}

    tests = [measure(*outcome_on(run.model(), study.corpus(run), "test")) for run in best]
    metrics = ("ranking_loss", "log_loss")
    return over_runs([{m: test[m] for m in ("ranking_loss", "accuracy")} for test in tests]) | {
        "paper": {"ranking_loss": paper},
        "vectors": best[0].plan.config.vectors,
        "settings": swept(best),
        "validation": [swept(c) | {m: _validation(c, m) for m in metrics} for c in grid],
    }


def _compare(ours: dict[str, Any], baseline: dict[str, Any]) -> dict[str, object]:
    """Run a two-sided t-test of two rows, paired by fold."""
    a, b = (np.array([row["runs"]["ranking_loss"]]) for row in (ours, baseline))
    test = paired(a, b)
    return {"gain": test["difference"], "folds_won": int((b > a).sum()), "p_value": test["p_value"]}


def _table_3(best: Candidate, column: int) -> tuple[dict[str, object], dict[str, int]]:
    """Return each phrase's score over the folds, and in how many folds each ordering holds."""
    folds = [{p.text: p.score or 0.0 for p in run.model().predict(list(TABLE_3))} for run in best]
    paper = {phrase: scores[column] for phrase, scores in TABLE_3.items()}
    held = {f"{a} < {b}": sum(fold[a] < fold[b] for fold in folds) for a, b in ORDERINGS}
    return over_runs(folds) | {"paper": paper}, held


def _sections(data: dict[str, Any]) -> list[Section]:
    def grid(
        corner: str, names: Sequence[str], by: dict[str, object], cell: Callable[..., str]
    ) -> list[list[str]]:
        return [[corner, *by], *([name, *(cell(c, name) for c in by.values())] for name in names)]

    folds = data["folds"]
    results = [["model", "ranking loss", "chosen on validation"]] + [
        [
            marked(name, row),
            figure(row, "ranking_loss", 4),
            " ".join(f"{k}={v:g}" for k, v in row["settings"].items()),
        ]
        for name, row in data["rows"].items()
    ]
    note = "Mean ± standard deviation over the folds, with the paper's figure in brackets."
    sections = [
        Section(f"Table 2: ranking loss on {folds} test folds", results, note + marks(data["rows"]))
    ]
    if data["comparisons"]:
        gains = [["models", "gain", "folds won", "p"]] + [
            [
                f"{c['model']} against {name}",
                number(c["gain"], 4),
                str(c["folds_won"]),
                number(c["p_value"], 5),
            ]
            for name, c in data["comparisons"].items()
        ]
        sections.append(Section("Paired t-test", gains, "The paper's gain is 0.0290, p < 0.001."))
    if data["phrases"]:
        scores = grid("phrase", list(TABLE_3), data["phrases"], lambda c, p: figure(c, p, 2))
        names = [f"{a} < {b}" for a, b in ORDERINGS]
        held = grid("ordering", names, data["orderings"], lambda c, name: str(c[name]))
        sections.append(Section("Table 3: scores", scores))
        sections.append(Section(f"Folds, of {folds}, in which each ordering holds", held))
    return sections
