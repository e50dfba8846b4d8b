"""Renders the figures of `train`, `evaluate`, `compare` and `gradcheck` as reports."""

from collections.abc import Sequence
from typing import Any

from jaxsent.applied.report.document import Record, Report, Section, figure, with_spread
from jaxsent.applied.report.grids import shortened

_OF_A_SWEEP = ("dev_accuracy", "dev_ranking_loss", "dev_fine_all", "dev_brackets", "epoch")


def training(metrics: Record, instead: Sequence[Sequence[str]] = ()) -> Report:
    """Show the kept epoch's figures on dev, or the rows `instead`, and any of cross-validation."""
    columns = {f"epoch {metrics['epoch']}": _prefixed(metrics, "dev_")}
    for title, prefix in ("untuned", "untuned_"), ("majority class", "majority_"):
        columns |= {title: own} if (own := _prefixed(metrics, prefix)) else {}
    rows = [
        [name, *(_shown(name, column.get(name)) for column in columns.values())]
        for name, value in _prefixed(metrics, "dev_").items()
        if value is not None
    ]
    too_few = [["There were too few examples to hold any out; pass --dev_data."]]
    sections = [Section("", instead or ([["dev", *columns], *rows] if rows else too_few))]
    if folds := _prefixed(metrics, "cv_"):
        header = [f"{len(folds['runs']['accuracy'])} folds", "mean ± spread"]
        sections.append(Section("", [header, *([n, figure(folds, n, 3)] for n in folds["runs"])]))
    return Report(metrics, sections, _scalars(metrics))


def sweep(runs: Sequence[Record], swept: Sequence[str], settings: Sequence[Record]) -> Report:
    """Show each run's folder, `swept` settings and figures on dev, and then each setting's mean."""
    names = [name for name in _OF_A_SWEEP if any(run.get(name) is not None for run in runs)]
    rows = [
        [*(str(run[n]) for n in ("workdir", *swept)), *(_shown(n, run.get(n)) for n in names)]
        for run in runs
    ]
    header = ["workdir", *swept, *names]
    sections = [Section("", [header, *rows])]
    if errors := [[run["workdir"], run["error"]] for run in runs if run["error"]]:
        sections.append(Section("Runs that stopped", [["workdir", "error"], *errors], prose=True))
    on_dev = [name for name in names if name != "epoch"]
    means = [["setting", "runs", *on_dev]]
    for own in settings:
        of_all = f" of {own['count'] + own['errors']}" if own["errors"] else ""
        figures = (figure(own, name, _digits(name)) if own["count"] else "" for name in on_dev)
        means.append([own["setting"] or "all", f"{own['count']}{of_all}", *figures])
    sections.append(Section("Mean ± standard deviation over seeds, best first", means))
    records = [{name: run.get(name) for name in (*header, "error")} for run in runs]
    return Report({"runs": runs, "settings": settings}, sections, records)


def evaluation(figures: Record) -> Report:
    """Show the metrics and, unless they are a parser's, the confusion matrix and each class.

    If errors are listed, they are the main table.
    """
    rows = [[k, _shown(k, v)] for k, v in figures.items() if isinstance(v, int | float)]
    sections = [Section("", rows)]
    if classes := figures.get("classes"):
        counts = [[k, *map(str, row)] for k, row in zip(classes, figures["confusion"], strict=True)]
        by_class = [[k, *(_shown(*pair) for pair in own.items())] for k, own in classes.items()]
        sections += [
            Section("", [["true / predicted", *classes], *counts]),
            Section("", [["label", "precision", "recall", "f1", "count"], *by_class]),
        ]
    if "errors" not in figures:
        return Report(figures, sections, _scalars(figures))
    errors = figures["errors"]
    header = ["row", "label", "predicted", "probability", "text"]
    header[1:1] = [name for name in ("source", "term") if errors and name in errors[0]]
    rows = [[shortened(_shown(name, error[name]), 110) for name in header] for error in errors]
    note = "The probability is the one that the model gives the row's label."
    listed = Section("The worst errors", [header, *rows], note if errors else "None.", prose=True)
    return Report(figures, [*sections, listed] if errors else [listed, *sections], errors)


def comparison(data: Record) -> Report:
    """Show each group of runs, and the test of its difference from the first."""
    digits = _digits(data["metric"])
    rows, records = [["runs", "n", data["metric"], "difference", "95% interval", "p", "Holm p"]], []
    tests: list[Record] = [{}, *data["comparisons"]]  # The first group has none.
    for group, test in zip(data["groups"], tests, strict=True):
        count, interval = len(group["runs"]), test.get("interval") or ()
        p_values = {key: test.get(key) for key in ("p_value", "p_value_holm")}
        cells = [
            with_spread(group["mean"], group["spread"], digits),
            f"{test['difference']:+.{digits}f}" if test else "",
            " to ".join(f"{end:+.{digits}f}" for end in interval),
            *("" if not test else "-" if p is None else f"{p:.2g}" for p in p_values.values()),
        ]
        rows.append([group["name"], str(count), *cells])
        low, high = interval or (None, None)
        gap = {"difference": test.get("difference"), "low": low, "high": high}
        records.append({**group, "runs": count, **gap, **p_values})
    note = (
        "Mean ± standard deviation over the runs. Each difference is from the first row, by a "
        f"t-test paired over {data['count']:,} {data['paired_over']}. Holm p is corrected for the "
        "number of these tests."
    )
    return Report(data, [Section("", rows, note)], records)


def gradient_checks(result: Record, tolerance: float) -> Report:
    """Show the largest error of each gradient over all its inputs."""
    errors: dict[tuple[str, str], list[tuple[float, float]]] = {}
    for check in result["checks"]:
        own = errors.setdefault((check["model"], check["parameter"]), [])
        own.append((check["against_autodiff"], check["against_differences"]))
    unchecked = {note.partition(":")[0] for note in result["unchecked"]}
    rows = [["gradient", "inputs", "against jax.grad", "against differences", ""]]
    for (model, parameter), own in errors.items():
        worst = [max(column) for column in zip(*own, strict=True)]
        has_no_rule = model.split("+")[0] in unchecked and parameter.startswith(("shared", "words"))
        status = "MISMATCH" if max(worst) >= tolerance else "no rule" if has_no_rule else "ok"
        rows.append([f"{model}  {parameter}", str(len(own)), *(f"{e:.1e}" for e in worst), status])
    return Report(result, [Section("", rows, ". ".join(result["unchecked"]))], result["checks"])


def _scalars(figures: Record) -> list[Record]:
    """Return the figures that are single numbers, as a table of one row."""
    return [{name: value for name, value in figures.items() if isinstance(value, int | float)}]


def _prefixed(metrics: Record, prefix: str) -> dict[str, Any]:
    return {k.removeprefix(prefix): v for k, v in metrics.items() if k.startswith(prefix)}


def _shown(name: str, value: object) -> str:
    """Write a figure to the digits that suit its name."""
    if isinstance(value, float):
        return f"{value:.2g}" if name == "probability" else f"{value:.{_digits(name)}f}"
    return "" if value is None else str(value)


def _digits(name: str) -> int:
    return 4 if name.endswith(("loss", "spearman")) else 2
