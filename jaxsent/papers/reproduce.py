"""One call for each of the papers' tables."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxsent import files
from jaxsent.config import FOLDS
from jaxsent.errors import JaxsentError
from jaxsent.models.model_types import registered_cells
from jaxsent.papers import composition, domains, matrix_space, treebank
from jaxsent.report.document import Report
from jaxsent.training.study import Study

TABLES = {
    "matrix_space": matrix_space.ROWS,
    "treebank": treebank.ROWS,
    "composition": composition.ROWS,
    "domains": domains.ROWS,
}
# The fields of `Config` that may be set for every run of a table.
SETTINGS = (
    *("data", "dim", "epochs", "gradients", "vectors", "cell"),
    *("neutral", "fold_by", "rounds", "iterations", "solver", "float64", "encoding"),
)
PRETRAINED = {
    "matrix_space": matrix_space.PRETRAINED,
    "treebank": treebank.PRETRAINED,
    "composition": treebank.PRETRAINED,
    "domains": (),
}
FURTHER = {
    "matrix_space": matrix_space.FURTHER,
    "treebank": treebank.FURTHER,
    "composition": treebank.FURTHER,
}
DEFAULT_WORKDIR = "runs/reproduce"


def reproduce(
    table: str,
    *,
    workdir: files.PathLike = DEFAULT_WORKDIR,
    rows: Sequence[str] | None = None,
    pretrained: bool = False,
    folds: int = FOLDS,
    seeds: int | None = None,
    checkpoints: Sequence[files.PathLike] = (),
    workers: int | None = None,
    data_dir: files.PathLike | None = None,
    **settings: Any,
) -> Report:
    """Trains and scores the models of a table. Runs that `workdir` already holds are reused.

    Args:
      table: "matrix_space", "treebank", "composition" or "domains".
      workdir: holds the runs, and the report as TABLE.txt, TABLE.json and TABLE.md.
      rows: which of the table's rows, or registered cells; by default all of the paper's.
      pretrained: adds the rows that use pretrained vectors.
      folds: for matrix_space, how many of the ten folds.
      seeds: how many seeds; by default two for matrix_space's random start, and otherwise five.
      checkpoints: for composition or domains, saved models to measure in place of ours.
      workers: how many runs train at once; by default one more than the cores or accelerators.
      data_dir: where named corpora are kept.
      **settings: data, dim, epochs, gradients, vectors, cell, neutral, fold_by, rounds,
        iterations, solver or float64, for every run.
    """
    if table not in TABLES:
        raise JaxsentError(f"there is no table {table!r}; the tables are {', '.join(TABLES)}")
    own = [name for name in registered_cells() if table != "domains"]
    for noun, given, known in (
        ("row", rows or (), (*TABLES[table], *PRETRAINED[table], *FURTHER.get(table, ()), *own)),
        ("setting", settings, SETTINGS),
    ):
        if unknown := [name for name in given if name not in known]:
            raise JaxsentError(f"{table} has no {noun} {unknown[0]!r}; it has {', '.join(known)}")
    seeds = seeds if seeds is not None else 2 if table == "matrix_space" else 5
    if not 1 <= folds <= FOLDS or seeds < 1:
        raise JaxsentError(f"--folds must be from 1 to {FOLDS}, and --seeds at least 1")
    if checkpoints and table != "domains" and (table != "composition" or rows or pretrained):
        raise JaxsentError("checkpoints take the place of --rows, and only for composition")

    study = Study(Path(workdir).expanduser(), data_dir, settings, workers, tested=True)
    rows = list(dict.fromkeys([*(rows or TABLES[table]), *PRETRAINED[table] * pretrained]))
    if table == "matrix_space":
        report = matrix_space.reproduce(study, rows, folds, seeds)
    elif table == "treebank":
        report = treebank.reproduce(study, rows, seeds)
    elif table == "domains":
        report = domains.reproduce(rows, checkpoints, data_dir)
    else:
        report = composition.reproduce(study, rows, seeds, checkpoints)

    study.folder.mkdir(parents=True, exist_ok=True)
    for suffix, format in {"txt": "text", "json": "json", "md": "markdown"}.items():
        with files.replacing(study.folder / f"{table}.{suffix}") as file:
            file.write(report.render(format).encode() + b"\n")
    return report
