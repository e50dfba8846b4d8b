"""`jaxsent.sweep`, which trains seeds and settings side by side."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from jaxsent import files
from jaxsent.config import Config
from jaxsent.errors import JaxsentError
from jaxsent.experiments.study import Study
from jaxsent.files import PathLike


def sweep(
    config: PathLike | Config | None,
    over: Mapping[str, Sequence[object]],
    *,
    workdir: PathLike,
    workers: int | None = None,
    data_dir: PathLike | None = None,
    **settings: object,
) -> list[dict[str, Any]]:
    """Train a model for each combination of values, in one process that compiles once.

    Args:
      config: as for `jaxsent.train`.
      over: fields of `Config` and their values, such as {"seed": range(5)}.
      workdir: holds a work directory for each run. Finished runs are reused, and others resumed.
      workers: how many train at once; by default one more than there are cores or accelerators.
      data_dir: where named corpora are kept.
      **settings: fields of `Config` for every run.

    Returns:
      For each run: its values, its `workdir`, and the metrics of the epoch that was kept.
    """
    points = [dict(zip(over, values, strict=True)) for values in itertools.product(*over.values())]
    if not points:
        raise JaxsentError("every setting of a sweep needs at least one value")
    study = Study(workdir, data_dir, workers)
    runs = [study.run(config, settings | point) for point in points]
    lines = (
        f"{run.folder.name}\t{' '.join(f'{name}={value}' for name, value in point.items())}\n"
        for point, run in zip(points, runs, strict=True)
    )
    study.folder.mkdir(parents=True, exist_ok=True)
    files.write(study.folder / files.SWEEP, "".join(lines).encode(errors="replace"))
    study.train(runs, "sweep")
    return [
        {**point, "workdir": str(run.folder), **run.metrics()}
        for point, run in zip(points, runs, strict=True)
    ]
