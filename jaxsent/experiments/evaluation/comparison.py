"""`jaxsent.compare`, which sets groups of runs side by side with a paired test."""

import os
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsent.applied.inference.labelled import read_for
from jaxsent.applied.inference.locations import INDEX, find
from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.report import results
from jaxsent.applied.report.document import Report
from jaxsent.applied.significance import holm, paired
from jaxsent.corpora import loading
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.evaluation.evaluate import outcome_on
from jaxsent.experiments.evaluation.metrics import BY_EXAMPLE, by_example
from jaxsent.files import PathLike, runs_in

Runs = Model | PathLike | Sequence["Runs"]
# For each fold, or for None if there are no folds: each run's value of the metric on each example.
_Measured = dict[Hashable, list[Float[np.ndarray, " examples"]]]
Run = tuple[Model, str]  # A model, and what the user called it or its sweep.

_MOST_NAMED = 3  # Settings in a group's name.


def compare(
    runs: Runs,
    data: loading.Data,
    *,
    metric: str = "",
    split: str = "test",
    data_dir: PathLike | None = None,
    **reading: object,
) -> Report:
    """Measure groups of runs on the same data, and test each group against the first.

    Args:
      runs: models, work directories or folders of a sweep. Those that differ in nothing but their
        seed or fold are a group. A list among them is a group of its own.
      data: as for `jaxsent.evaluate`.
      metric: "accuracy", "ranking_loss", "log_loss", "fine_all", "binary_all" or "binary_root".
        By default it is ranking loss if the first model has an ordered logit, or else accuracy.
      split: as for `jaxsent.evaluate`, and so are the rest.
      data_dir: where named corpora are kept.
      **reading: how a table is read.
    """
    groups = _grouped([runs] if isinstance(runs, str | os.PathLike | Model) else runs)
    first, _ = groups[0][0]
    metric = metric or ("ranking_loss" if first.architecture.network.head.ordinal else "accuracy")
    if metric not in BY_EXAMPLE:
        raise JaxsentError(f"--metric must be one of {', '.join(BY_EXAMPLE)}, not {metric!r}")
    data = list(data) if isinstance(data, Iterator) else data
    corpora: dict[Hashable, Corpus] = {}
    measured: list[_Measured] = [{} for _ in groups]
    scale_lengths = set()
    for group, by_fold in zip(groups, measured, strict=True):
        for model, _ in group:
            made = model.config
            fold = (made.fold, made.fold_by, made.neutral) if loading.has_folds(data) else None
            key = fold, model.labels, model.vocabulary.respell, model.architecture.ordered
            if key not in corpora:
                corpora[key] = read_for(model, data, split, data_dir, reading)
            outcome = outcome_on(model, corpora[key], split)
            scale_lengths.add(len(outcome.labels))
            by_fold.setdefault(fold, []).append(by_example(metric, *outcome))
    if len(scale_lengths) > 1 and not metric.startswith("binary"):
        raise JaxsentError("the models have different numbers of labels; use --metric=binary_root")
    return results.comparison(_figures(metric, _names(groups), measured))


def _opened(given: Runs) -> list[Run]:
    """Return the runs that one argument stands for."""
    if isinstance(given, list | tuple):
        return [run for part in given for run in _opened(part)]
    if not isinstance(given, str | os.PathLike):
        return [(as_model(given), "")]
    models = [load(folder) for folder in runs_in(find(given), INDEX)] or [load(given)]
    return [(as_model(model), os.fspath(given)) for model in models]


def _grouped(arguments: Sequence[Runs]) -> list[list[Run]]:
    """Pool the seeds and folds of each experiment, and the runs of each list."""
    opened = [_opened(given) for given in arguments]
    if not opened or not all(opened):
        raise JaxsentError("name the runs to compare")
    groups: list[list[Run]] = []
    pools: list[list[Run]] = []  # Those groups that the user did not list.
    for given, runs in zip(arguments, opened, strict=True):
        if isinstance(given, list | tuple):
            groups.append(runs)
            continue
        for model, name in runs:
            pool = next((p for p in pools if all(_are_seeds(model, other) for other, _ in p)), [])
            if not pool:
                groups.append(pool)
                pools.append(pool)
            pool.append((model, name))
    if len(groups) == 1 and len(opened) > 1:
        log.info("These runs differ only in their seeds, so each is taken as a group of its own")
        return opened
    return groups


def _are_seeds(a: Model, b: Model) -> bool:
    """Say whether two models come from different seeds or folds of one experiment."""
    experiments = {(m._experiment, m.parser.digest, m.labels, m.neutral_odds) for m in (a, b)}
    draws = {(m.config.seed, m.config.fold) for m in (a, b)}
    return bool(a._experiment) and len(experiments) == 1 and len(draws) == 2


def _names(groups: Sequence[Sequence[Run]]) -> list[str]:
    """Name groups as the user did if that tells them apart, and otherwise by their settings."""
    called = [{name for _, name in group} for group in groups]
    if all(len(names) == 1 and called.count(names) == 1 and "" not in names for names in called):
        return [min(names) for names in called]
    settings = [vars(model.config) for (model, _), *_ in groups]
    varied = [
        k for k in settings[0] if k not in ("seed", "fold") and len({s[k] for s in settings}) > 1
    ]
    for shown in (["model"], varied[:_MOST_NAMED], varied):
        names = [" ".join(f"{k}={s[k]}" for k in shown).removeprefix("model=") for s in settings]
        if len(set(names)) == len(names):
            return names
    return [f"{s['model']} {place}" for place, s in enumerate(settings, start=1)]


def _figures(metric: str, names: Sequence[str], measured: Sequence[_Measured]) -> dict[str, Any]:
    """Return each group's mean and spread, and its paired test against the first."""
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
    by_run = [[float(run.mean()) for runs in group.values() for run in runs] for group in measured]
    tests = [paired(values[0], own) for own in values[1:]]
    corrected = holm([test["p_value"] for test in tests])
    return {
        "metric": metric,
        "paired_over": "folds" if len(folds) > 1 else "examples",
        "count": values[0].shape[1],
        "groups": [
            {
                "name": name,
                "runs": runs,
                "mean": float(own.mean()),
                "spread": float(np.std(runs, ddof=1)) if len(runs) > 1 else None,
            }
            for name, own, runs in zip(names, values, by_run, strict=True)
        ],
        "comparisons": [
            {"name": name, "against": names[0], **test, "p_value_holm": p_value}
            for name, test, p_value in zip(names[1:], tests, corrected, strict=True)
        ],
    }
