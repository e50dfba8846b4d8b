"""`jaxsent.sweep`, which trains many seeds and settings, and ranks the settings on dev."""

import dataclasses
import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxsent import files
from jaxsent.applied.inference import checkpoint
from jaxsent.errors import JaxsentError
from jaxsent.experiments.configs import parsed_setting
from jaxsent.experiments.evaluation.metrics import over_runs
from jaxsent.experiments.runs import Callback
from jaxsent.experiments.study import Study
from jaxsent.files import PathLike
from jaxsent.settings import Config, type_of
from jaxsent.training.population import merit
from jaxsent.training.step import Loss

Point = dict[str, Any]

_MOST_RUNS = 100_000
_TYPES = {field.name: type_of(field) for field in dataclasses.fields(Config)}


def sweep(
    config: PathLike | Config | None,
    over: Mapping[str, Iterable[object]] | Sequence[Mapping[str, object]],
    *,
    workdir: PathLike,
    workers: int | None = None,
    data_dir: PathLike | None = None,
    trials: int = 0,
    loss: Loss | None = None,
    callback: Callback | None = None,
    **settings: Any,
) -> list[dict[str, Any]]:
    """Train a model for each of some settings. Runs that differ only in numbers share a program.

    Args:
      config: as for `jaxsent.train`.
      over: fields of `Config` and their values, of which every combination is trained, such as
        {"seed": range(5)}; or a list with the settings of each run. Values may also be a string as
        `--sweep` takes it: "1,2", the range "0..127", or "0.01~0.3" to draw from.
      workdir: holds a work directory for each run. Finished runs are reused, and others resumed.
      workers: how many train at once; by default one for each core, or all that fit an accelerator.
      data_dir: where named corpora are kept.
      trials: how many times to draw the values that are given with "~". They are log-uniform, and
        the `seed` decides them.
      loss: as for `jaxsent.train`.
      callback: likewise. It is called for every run, perhaps from several threads.
      **settings: for every run, as for `jaxsent.train`.

    Returns:
      For each run: its values, its `workdir`, the metrics of the epoch that was kept, and `error`.
      That is None unless the run diverged, and then it has no metrics.
    """
    points = _points(over, trials, settings.get("seed", 0))
    study = Study(workdir, data_dir, workers, loss)
    runs = [study.run(config, settings | point) for point in points]
    lines = (
        f"{run.folder.name}\t{named(point)}\n" for point, run in zip(points, runs, strict=True)
    )
    study.folder.mkdir(parents=True, exist_ok=True)
    files.write(study.folder / files.SWEEP, "".join(lines).encode(errors="replace"))
    study.train(runs, "sweep", callback)
    found = [{"error": error} if (error := run.error()) else run.metrics() for run in runs]
    names = [name for metrics in found for name in metrics if name != "error"]
    blank = dict.fromkeys([*names, "error"])
    return [
        {**point, "workdir": str(run.folder), **blank, **metrics}
        for point, run, metrics in zip(points, runs, found, strict=True)
    ]


def named(point: Mapping[str, object]) -> str:
    """Write some settings on one line."""
    plain = str | int | float | np.generic | os.PathLike
    return " ".join(f"{name}={x if isinstance(x, plain) else 'own'}" for name, x in point.items())


def by_setting(runs: Sequence[Mapping[str, Any]], swept: Sequence[str]) -> list[dict[str, Any]]:
    """Return the mean and the spread on dev of each setting over its seeds and folds, best first.

    Settings are ranked as epochs are. One under which a run diverged comes after the others.
    """
    groups: dict[str, list[Mapping[str, Any]]] = {}
    for run in runs:
        setting = named({name: run[name] for name in swept if name not in ("seed", "fold")})
        groups.setdefault(setting, []).append(run)
    rows = [_summary(setting, own) for setting, own in groups.items()]
    return [row for _, row in sorted(rows, key=lambda ranked: ranked[0])]


def _summary(setting: str, runs: Sequence[Mapping[str, Any]]) -> tuple[tuple[float, float], Point]:
    """Return what ranks a setting, which is its share of errors and then its merit, and its row."""
    ended = [run for run in runs if not run["error"]]
    row: Point = {"setting": setting, "count": len(ended), "errors": len(runs) - len(ended)}
    if not ended:
        return (1, 0), row
    names = [name for name in ended[0] if name.startswith("dev_")]
    row |= over_runs([{name: run[name] for name in names} for run in ended])
    head = checkpoint.read_index(Path(ended[0]["workdir"]))["architecture"]["head"]
    means = {name.removeprefix("dev_"): row[name] or 0 for name in names}
    return (row["errors"] / len(runs), -merit(head == "ordered_logit", means)), row


def _points(over: object, trials: int, seed: int) -> list[Point]:
    """Return the settings of each run."""
    if isinstance(over, Sequence) and all(isinstance(point, Mapping) for point in over):
        drawn, points = {}, list(map(dict, over))
    elif isinstance(over, Mapping):
        numeric = {name: x for name, x in over.items() if _TYPES.get(name) in (int, float)}
        drawn = {name: x for name, x in numeric.items() if isinstance(x, str) and "~" in x}
        grid = {name: _values(name, x) for name, x in over.items() if name not in drawn}
        if math.prod(map(len, grid.values())) * max(trials, 1) > _MOST_RUNS:
            raise JaxsentError(f"a sweep may have at most {_MOST_RUNS:,} runs")
        shares = np.random.RandomState(seed).rand(max(trials, 1), len(drawn)).tolist()
        points = [
            {name: _drawn(name, drawn[name], share) for name, share in zip(drawn, own, strict=True)}
            | dict(zip(grid, values, strict=True))
            for own in shares
            for values in itertools.product(*grid.values())
        ]
    else:
        raise JaxsentError("a sweep is over a dict of settings' values, or a list of dicts")
    if bool(drawn) != bool(trials) or trials < 0:
        raise JaxsentError(
            "a random search needs --trials=N and values such as --sweep=l2=0.001~0.1"
        )
    if not points:
        raise JaxsentError("every setting of a sweep needs at least one value")
    return points


def _values(name: str, given: Any) -> Sequence[object]:
    """Return a setting's values, which may be written as `--sweep` has them."""
    if not isinstance(given, Iterable):
        raise JaxsentError(f"a sweep needs a list of values for {name}, not {given!r}")
    if not isinstance(given, str):
        return list(itertools.islice(given, _MOST_RUNS + 1))
    values: list[object] = []
    for part in given.split(","):
        if _TYPES.get(name) is not str and (ends := re.fullmatch(r"\s*(\d+)\.\.(\d+)\s*", part)):
            if int(ends[1]) > int(ends[2]):
                raise JaxsentError(f"--sweep={name}={part}: a range runs upwards")
            values += range(int(ends[1]), int(ends[2]) + 1)[: _MOST_RUNS + 1]
        else:
            values.append(parsed_setting(name, part))
    return values


def _drawn(name: str, given: str, share: float) -> float:
    """Return the value that lies some share of the way through a range, on a log scale."""
    low, high = (parsed_setting(name, end) for end in given.split("~", 1))
    if not 0 < low < high < math.inf:
        raise JaxsentError(f"--sweep={name}={given}: the ends must be above 0, the lower first")
    value = low * (high / low) ** share
    return round(value) if _TYPES[name] is int else min(max(float(f"{value:.3g}"), low), high)
