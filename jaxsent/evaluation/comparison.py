"""`jaxsent.compare`: groups of runs side by side, with a paired test."""

import dataclasses
import logging
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsent.config import READING
from jaxsent.corpora import loading, scales
from jaxsent.errors import JaxsentError
from jaxsent.evaluation.evaluate import judged, read_for
from jaxsent.evaluation.metrics import BY_EXAMPLE, by_example
from jaxsent.evaluation.significance import paired
from jaxsent.files import PathLike
from jaxsent.inference.checkpoint import INDEX
from jaxsent.inference.model import Model, find, load
from jaxsent.report.document import Report, Section, number

_COLUMNS = ("label_column", "labels", *READING)
_MOST_NAMED = 3  # Settings in a group's name.

_log = logging.getLogger(__name__)


class Run(NamedTuple):
    """A model, and what the user called it or its sweep."""

    model: Model
    name: str


def compare(
    runs: Sequence[Any],
    data: loading.Data,
    *,
    metric: str = "",
    split: str = "test",
    data_dir: PathLike | None = None,
    **reading: Any,
) -> Report:
    """Measures groups of runs on the same data, and tests each against the first.

    Args:
      runs: models, work directories or folders of a sweep. Those that differ only in seed or fold
        are a group. A list among them is a group of its own.
      data: as for `jaxsent.evaluate`.
      metric: "accuracy", "ranking_loss", "log_loss", "fine_all", "binary_all" or "binary_root".
        By default it is ranking loss if the first model has an ordered logit, or else accuracy.
      split: as for `jaxsent.evaluate`, and so are the rest.
      data_dir: where named corpora are kept.
      **reading: how a table is read.
    """
    if unknown := reading.keys() - set(_COLUMNS):
        raise JaxsentError(f"{unknown.pop()!r} is not one of {', '.join(_COLUMNS)}")
    groups = _grouped([runs] if isinstance(runs, str | os.PathLike | Model) else runs)
    if (metric := metric or _usual_metric(groups[0][0].model)) not in BY_EXAMPLE:
        raise JaxsentError(f"--metric must be one of {', '.join(BY_EXAMPLE)}, not {metric!r}")
    reading |= {"labels": scales.as_flag(reading.get("labels", ""))}
    data = list(data) if hasattr(data, "__next__") else data
    corpora: dict[Any, Any] = {}
    measured, counts = [], set()
    for group in groups:
        by_fold: dict[Any, list[Float[np.ndarray, " examples"]]] = {}
        for model, _ in group:
            made = model.config
            key = made.fold, made.fold_by, made.neutral, model.labels, model.vocabulary.respell
            corpus = corpora[key] = corpora.get(key) or read_for(
                model, data, split, data_dir, **reading
            )
            examples, verdict, scale = judged(model, corpus, split)
            counts.add(len(scale))
            fold = key[:3] if loading.has_folds(data) else None
            by_fold.setdefault(fold, []).append(by_example(metric, examples, verdict, scale))
        measured.append(by_fold)
    if len(counts) > 1 and not metric.startswith("binary"):
        raise JaxsentError("the models have different numbers of labels; use --metric=binary_root")
    return _report(metric, _names(groups), measured)


def _usual_metric(model: Model) -> str:
    return "ranking_loss" if model.architecture.network.head.ordinal else "accuracy"


def _opened(given: Any) -> list[Run]:
    if isinstance(given, Model):
        return [Run(given, "")]
    if isinstance(given, list | tuple):
        return [run for part in given for run in _opened(part)]
    if not isinstance(given, str | os.PathLike):
        raise JaxsentError(f"a run is a sentiment model or a folder, not a {type(given).__name__}")
    inside = [] if (find(given) / INDEX).exists() else sorted(find(given).glob(f"*/{INDEX}"))
    models = [load(path.parent) for path in inside] or [load(given)]
    return [Run(run.model, os.fspath(given)) for run in _opened(models)]


def _grouped(runs: Sequence[Any]) -> list[list[Run]]:
    opened = [_opened(given) for given in runs]
    if not opened or not all(opened):
        raise JaxsentError("name the runs to compare")
    groups: dict[Any, list[Run]] = {}
    for place, (given, own) in enumerate(zip(runs, opened, strict=True)):
        for run in own:
            settings = dataclasses.replace(run.model.config, seed=0, fold=0)
            groups.setdefault(place if isinstance(given, list | tuple) else settings, []).append(
                run
            )
    if len(groups) == 1 and len(opened) > 1:
        _log.info("These runs have the same settings, so each is taken as a group of its own")
        return opened
    return list(groups.values())


def _names(groups: Sequence[Sequence[Run]]) -> list[str]:
    """What the user called them if that tells them apart, and otherwise their settings."""
    called = [{run.name for run in group} for group in groups]
    if all(len(names) == 1 and called.count(names) == 1 and "" not in names for names in called):
        return [min(names) for names in called]
    settings = [vars(group[0].model.config) for group in groups]
    varied = [
        k for k in settings[0] if k not in ("seed", "fold") and len({s[k] for s in settings}) > 1
    ]
    for shown in (["model"], varied[:_MOST_NAMED], varied):
        names = [" ".join(f"{k}={s[k]}" for k in shown).removeprefix("model=") for s in settings]
        if len(set(names)) == len(names):
            return names
    return [f"{s['model']} {place}" for place, s in enumerate(settings, start=1)]


def _report(
    metric: str, names: Sequence[str], measured: Sequence[dict[Any, list[np.ndarray]]]
) -> Report:
    folds = list(measured[0])
    if any(set(group) != set(folds) for group in measured):
        raise JaxsentError(
            "the groups were not trained on the same folds, so they cannot be paired"
        )
    if len(folds) > 1:
        values = [np.array([[np.mean(group[fold]) for fold in folds]]) for group in measured]
    else:
        values = [np.array(group[folds[0]]) for group in measured]
    if len({own.shape[1] for own in values}) > 1:
        raise JaxsentError("the models do not read the same examples from this data")
    data: dict[str, Any] = {"metric": metric, "paired_over": "folds" if folds[1:] else "examples"}
    data |= {"count": values[0].shape[1], "groups": [], "comparisons": []}
    digits = 4 if metric.endswith("loss") else 2
    rows = [["runs", "n", metric, "difference", "95% interval", "p"]]
    for name, group, own in zip(names, measured, values, strict=True):
        each = [float(run.mean()) for runs in group.values() for run in runs]
        mean, spread = float(own.mean()), float(np.std(each, ddof=1)) if each[1:] else None
        data["groups"].append({"name": name, "mean": mean, "spread": spread, "runs": each})
        figure = number(mean, digits) + ("" if spread is None else f" ± {number(spread, digits)}")
        cells = ["", "", ""]
        if own is not values[0]:
            test = paired(values[0], own)
            data["comparisons"].append({"name": name, "against": names[0], **test})
            interval = " to ".join(f"{end:+.{digits}f}" for end in test["interval"] or ())
            p_value = "-" if test["p_value"] is None else f"{test['p_value']:.2g}"
            cells = [f"{test['difference']:+.{digits}f}", interval, p_value]
        rows.append([name, str(len(each)), figure, *cells])
    note = (
        f"Mean ± standard deviation over the runs. Each difference is from the first row, by a "
        f"t-test paired over {data['count']:,} {data['paired_over']}."
    )
    return Report(data, [Section("", rows, note)])
