"""`jaxsent.reproduce`, which trains and prints one of the papers' tables of results."""

from collections.abc import Sequence

from jaxsent import files
from jaxsent.applied.report.document import Report
from jaxsent.errors import JaxsentError
from jaxsent.model_types import registered_cells
from jaxsent.papers import matrix_space, treebank
from jaxsent.papers.study import PaperStudy
from jaxsent.recipe import measuring
from jaxsent.settings import FOLDS, flag_values

# For each: the paper's rows, those with pretrained vectors, and those given only on request.
TABLES = {
    "matrix_space": (matrix_space.ROWS, matrix_space.PRETRAINED, matrix_space.FURTHER),
    "treebank": (treebank.ROWS, treebank.PRETRAINED, treebank.FURTHER),
    "trees": (treebank.FROM_ROOTS, (), ()),
    "composition": (tuple(treebank.PAPER), treebank.PRETRAINED, treebank.FURTHER),
    **dict.fromkeys(measuring.TABLES, (measuring.ROWS, (), ())),
}
# The fields of `Config` that may be set for every run of a table.
SETTINGS = (
    *("data", "dim", "epochs", "gradients", "vectors", "cell"),
    *("neutral", "fold_by", "rounds", "iterations", "solver", "float64", "encoding"),
)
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
    **settings: object,
) -> Report:
    """Train and test the models of a paper's table. Runs that `workdir` holds are reused.

    Args:
      table: "matrix_space", "treebank", "trees", "composition", "domains", "frames" or "tasks".
      workdir: holds the runs, and the report as TABLE.txt, TABLE.json and TABLE.md.
      rows: which of the table's rows, or registered cells; by default all of the paper's.
      pretrained: adds the rows that use pretrained vectors.
      folds: for matrix_space, how many of the ten folds.
      seeds: how many seeds; by default two for matrix_space's random start, three for trees, and
        otherwise five.
      checkpoints: saved models to measure in place of ours, in the last four tables.
      workers: how many runs train at once; as for `jaxsent.sweep`.
      data_dir: where named corpora are kept.
      **settings: data, dim, epochs, gradients, vectors, cell, neutral, fold_by, rounds,
        iterations, solver or float64, for every run.
    """
    if table not in TABLES:
        raise JaxsentError(f"there is no table {table!r}; the tables are {', '.join(TABLES)}")
    usual, with_vectors, further = TABLES[table]
    trains = table not in measuring.TABLES
    known = *usual, *with_vectors, *further, *(registered_cells() if trains else ())
    if unknown := [row for row in rows or () if row not in known]:
        raise JaxsentError(f"{table} has no row {unknown[0]!r}; it has {', '.join(known)}")
    seeds = seeds if seeds is not None else {"matrix_space": 2, "trees": 3}.get(table, 5)
    if not 1 <= folds <= FOLDS or seeds < 1:
        raise JaxsentError(f"--folds must be from 1 to {FOLDS}, and --seeds at least 1")
    if checkpoints and trains and (table != "composition" or rows or pretrained):
        raise JaxsentError("checkpoints take the place of --rows, and only for composition")

    study = PaperStudy(workdir, data_dir, workers, flag_values(settings, SETTINGS))
    rows = list(dict.fromkeys([*(rows or usual), *(with_vectors if pretrained else ())]))
    if table == "matrix_space":
        report = matrix_space.reproduce(study, rows, folds, seeds)
    elif table == "treebank":
        report = treebank.reproduce(study, rows, seeds)
    elif table == "trees":
        report = treebank.by_shape(study, rows, seeds)
    elif table in measuring.TABLES:
        report = measuring.TABLES[table](measuring.readers(rows, checkpoints), data_dir)
    else:
        report = treebank.composition(study, rows, seeds, checkpoints)

    study.folder.mkdir(parents=True, exist_ok=True)
    for suffix, format in {"txt": "text", "json": "json", "md": "markdown"}.items():
        files.write(study.folder / f"{table}.{suffix}", report.render(format).encode() + b"\n")
    return report
