"""Trains many runs: as populations where they differ only in numbers, and on every device."""

import concurrent.futures
import contextlib
import dataclasses
import functools
import itertools
import math
import os
import queue
import threading
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from tqdm import tqdm

from jaxsent import files
from jaxsent.applied.inference import checkpoint
from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.inference.trained import check_process
from jaxsent.corpora import loading
from jaxsent.errors import JaxsentError, TrainingError, log
from jaxsent.experiments import identity, tuning, workdir
from jaxsent.experiments.job import Job, make_job
from jaxsent.experiments.plan import Plan, ignored_settings, make_plan
from jaxsent.experiments.runs import Callback, Run, train_together, without_epoch_lines
from jaxsent.files import PathLike
from jaxsent.model_types import model_type_for
from jaxsent.settings import Config, OptimiserSettings, names_in
from jaxsent.training.step import Hyperparameters, Loss

NUMBERS = ("seed", *Hyperparameters._fields)  # The runs of a population may differ in these.

_MOST_CORES = 8
# What a run needs of a device's memory: so many times its parameters, and so many bytes more.
_TIMES_PARAMETERS, _MORE_BYTES = 12, 16_000_000


class Entry(NamedTuple):
    """One run of a study, and its work directory."""

    plan: Plan
    folder: Path

    def model(self) -> Model:
        """Read the trained model back from its checkpoint."""
        return as_model(load(self.folder))

    def metrics(self) -> Mapping[str, Any]:
        """Read the metrics of the epoch that was kept."""
        return checkpoint.read_index(self.folder)["metrics"]

    def error(self) -> str | None:
        """Read why the run stopped, if it diverged."""
        return files.read_text(path) if (path := self.folder / files.ERROR).exists() else None


class Study:
    """A folder of runs, each named by its settings and by everything that it reads.

    Args:
      folder: holds a work directory for each run.
      data_dir: where named corpora are kept.
      workers: how many runs train at once.
      loss: the user's own, for every run.
    """

    def __init__(
        self,
        folder: PathLike,
        data_dir: PathLike | None,
        workers: int | None,
        loss: Loss | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise JaxsentError("--workers must be at least 1")
        self.folder, self.data_dir = Path(folder).expanduser(), data_dir
        self._workers, self._loss = workers, loss
        self._plans: dict[Hashable, tuple[Plan, object]] = {}
        self._corpora: dict[Hashable, Any] = {}
        self._warn = functools.cache(log.warning)  # Each warning is given once.

    def run(self, config: PathLike | Config | None, settings: Mapping[str, Any]) -> Entry:
        """Plan a run as `train` would. Runs that differ only in numbers share that work."""
        numbers = {name: value for name, value in settings.items() if name in NUMBERS}
        key: Any = config, *((name, name in numbers or _key(x)) for name, x in settings.items())
        if key not in self._plans:
            plan = make_plan(
                config, settings, self.data_dir, loss=self._loss, read=self._read, warn=self._warn
            )
            self._plans[key] = plan, settings  # Which keeps alive the objects that the key names.
        plan = self._plans[key][0]
        plan = dataclasses.replace(plan, config=dataclasses.replace(plan.config, **numbers))
        if ignored := ignored_settings(plan.config):
            self._warn("%s ignores %s", plan.config.model, ", ".join(f"--{n}" for n in ignored))
        own = "" if plan.is_repeatable else f"own{list(self._plans).index(key)}-"
        digest = identity.digest(plan.config, plan.inputs)
        return Entry(plan, self.folder / f"{plan.config.model}-{own}{digest[:12]}")

    def _read(self, *arguments: Hashable, **in_memory: Any) -> Any:
        key = *arguments, *map(id, in_memory.values())
        if key not in self._corpora:
            self._corpora[key] = loading.load_training(*arguments, **in_memory), in_memory  # type: ignore[arg-type]
        return self._corpora[key][0]

    def train(self, entries: Sequence[Entry], title: str, callback: Callback | None = None) -> None:
        """Train those of the runs that have not ended before. One that diverges gets its error."""

        def has_ended(plan: Plan, folder: Path) -> bool:
            is_over = (folder / files.ERROR).exists() or workdir.is_finished(folder)
            return plan.is_repeatable and is_over

        distinct = {entry.folder: entry for entry in entries}.values()
        runs = [Run(*entry) for entry in distinct if not has_ended(*entry)]
        ended = len(distinct) - len(runs)
        log.info("%s: %d runs, %d already in %s", title, len(distinct), ended, self.folder)
        for run in train_side_by_side(runs, title, self._workers, callback):
            run.kept, run.leaves = None, ()  # It is on disk, and a thousand would fill the memory.
            if run.error and run.folder:
                run.folder.mkdir(parents=True, exist_ok=True)
                files.write(run.folder / files.ERROR, run.error.encode(errors="replace"))

    def train_all(self, entries: Sequence[Entry], title: str) -> None:
        """Do what `train` does, and raise the error of the first run that diverged."""
        self.train(entries, title)
        for entry in filter(Entry.error, entries):
            raise TrainingError(f"{entry.folder}: {entry.error()}")


def _key(value: object) -> Hashable:
    return value if isinstance(value, str | int | float | Path) else id(value)


def train_side_by_side(
    runs: Sequence[Run], title: str, workers: int | None = None, callback: Callback | None = None
) -> Iterator[Run]:
    """Train some runs, and yield each when its part of a population has ended.

    Each accelerator, or each of a CPU's cores, takes one part at a time. It needs a thread for
    that, since JAX runs a thread's programs one after another.
    """
    check_process()
    devices = jax.local_devices()
    places = len(devices) if jax.default_backend() != "cpu" else min(_cores(), _MOST_CORES)
    places = min(places, workers or places) if jax.process_count() == 1 else 1
    free: queue.SimpleQueue[jax.Device] = queue.SimpleQueue()
    for device in itertools.islice(itertools.cycle(devices), places):
        free.put(device)
    stopping = threading.Event()

    def train(job: Job, part: Sequence[Run]) -> Sequence[Run]:
        device = free.get()
        try:
            with jax.default_device(device):
                _train_or_halve(job, part, callback, stopping)
            return part
        finally:
            free.put(device)

    bar = tqdm(desc=title, total=len(runs), leave=False, disable=None)
    parts, count = _parts(runs, places, workers), 0
    with bar, without_epoch_lines(), concurrent.futures.ThreadPoolExecutor(places) as threads:
        try:
            # One more part waits than there are places, so that a thread never does.
            started = {threads.submit(train, *part) for part in itertools.islice(parts, places + 1)}
            while started:
                ended = next(concurrent.futures.as_completed(started))
                started.remove(ended)
                yield from ended.result()
                started |= {threads.submit(train, *part) for part in itertools.islice(parts, 1)}
                count += len(ended.result())
                bar.update(len(ended.result()))
                if bar.disable:
                    log.info("%s: %d of %d", title, count, len(runs))
        finally:  # After an error or an interruption, the others stop at the end of an epoch.
            stopping.set()


def _parts(
    runs: Sequence[Run], places: int, workers: int | None
) -> Iterator[tuple[Job, Sequence[Run]]]:
    """Yield each population in parts that fit in a device's memory, each with its job."""
    of_the_job = [name for name in names_in(Config) if name not in names_in(OptimiserSettings)]

    def job_of(run: Run) -> Hashable:
        saved = workdir.resumable(run.folder, run.plan) if run.folder else None
        settings = (getattr(run.plan.config, name) for name in (*of_the_job, "start"))
        return id(run.plan.corpus), len(saved.history) if saved else 0, *settings

    def population_of(run: Run) -> Hashable:
        others = tuple(x for name, x in vars(run.plan.config).items() if name not in NUMBERS)
        return others, id(run.plan.optimizer), bool(run.plan.config.averaging)

    for alike in _grouped(runs, job_of):
        alike[0].restore()
        job = make_job(alike[0].plan, alike[0].kept)
        for own in _grouped(alike, population_of):
            size = min(_most_runs(job, own[0].plan, places, workers), math.ceil(len(own) / places))
            size = math.ceil(len(own) / math.ceil(len(own) / size))
            yield from ((job, own[first : first + size]) for first in range(0, len(own), size))


def _grouped(runs: Iterable[Run], key: Callable[[Run], Hashable]) -> Iterable[list[Run]]:
    groups: dict[Hashable, list[Run]] = {}
    for run in runs:
        groups.setdefault(key(run), []).append(run)
    return groups.values()


def _most_runs(job: Job, plan: Plan, places: int, workers: int | None) -> int:
    """Return how many runs to give one program. A core is as quick with one as with many."""
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit")
    has_steps = model_type_for(plan.config).fit == "minibatches"
    if not has_steps or job.model.encoder or not (memory or workers):
        return 1
    memory = memory or os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") // 2 // places
    of_params = sum(array.nbytes for array in jax.tree.leaves(job.first_params(0)))
    each = _TIMES_PARAMETERS * of_params + _MORE_BYTES
    return max(1, min(memory // each, math.ceil(workers / places) if workers else memory))


def _train_or_halve(
    job: Job, runs: Sequence[Run], callback: Callback | None, stopping: threading.Event
) -> None:
    """Train a part of a population. If it runs out of memory, train its halves in turn."""
    first = runs[0].folder
    try:
        with workdir.locked(first) if first else contextlib.nullcontext():
            for run in runs:
                run.restore()
                run.plan = tuning.prepared(run.plan)
            train_together(job, runs, callback, stopping.is_set)
        return
    except jax.errors.JaxRuntimeError as error:
        if "RESOURCE_EXHAUSTED" not in str(error) or len(runs) == 1:
            raise
    left = [run for run in runs if not run.has_ended]
    for half in filter(None, (left[: len(left) // 2], left[len(left) // 2 :])):
        _train_or_halve(job, half, callback, stopping)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
