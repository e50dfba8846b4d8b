"""Trains many models side by side, in folders that a later call picks up again."""

import concurrent.futures
import functools
import itertools
import os
import queue
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
from tqdm import tqdm

from jaxsent.applied.inference import checkpoint
from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.config import Config
from jaxsent.corpora import loading
from jaxsent.errors import JaxsentError, TrainingError, log
from jaxsent.experiments.epochs import without_epoch_lines
from jaxsent.experiments.flagfiles import configure
from jaxsent.experiments.plan import Plan, make_plan
from jaxsent.experiments.train import train
from jaxsent.experiments.workdir import is_finished
from jaxsent.files import PathLike

_MOST_WORKERS = 8


class Run(NamedTuple):
    """One run of a study, and its work directory."""

    plan: Plan
    folder: Path

    def model(self) -> Model:
        """Read the trained model back from its checkpoint."""
        return as_model(load(self.folder))

    def metrics(self) -> Mapping[str, Any]:
        """Read the metrics of the epoch that was kept."""
        return checkpoint.read_index(self.folder)["metrics"]


class Study:
    """A folder of runs, each named by its settings and by everything that it reads.

    Args:
      folder: holds a work directory for each run.
      data_dir: where named corpora are kept.
      workers: how many runs train at once, each on one device.
    """

    def __init__(self, folder: PathLike, data_dir: PathLike | None, workers: int | None) -> None:
        if workers is not None and workers < 1:
            raise JaxsentError("--workers must be at least 1")
        self.folder, self.data_dir, self._workers = Path(folder).expanduser(), data_dir, workers
        # The runs share their data, and each warning about them is given once.
        self._read = functools.cache(loading.load_training)
        self._warn, self._inform = functools.cache(log.warning), functools.cache(log.info)

    def run(self, config: PathLike | Config | None, settings: Mapping[str, object]) -> Run:
        """Plan a run as `train` would. Its settings must be values that flags can hold."""
        configure(config, **settings)  # It refuses an object, such as a DataFrame or an optimiser.
        plan = make_plan(
            config, settings, self.data_dir, read=self._read, warn=self._warn, inform=self._inform
        )
        return Run(plan, self.folder / f"{plan.config.model}-{plan.identity()[:12]}")

    def train(self, runs: Sequence[Run], title: str) -> None:
        """Train those of the runs that have not finished before."""
        distinct = {run.folder: run for run in runs}.values()
        pending = [run for run in distinct if not is_finished(run.folder)]
        done = len(distinct) - len(pending)
        log.info("%s: %d runs, %d already in %s", title, len(distinct), done, self.folder)
        with tqdm(desc=title, total=len(distinct), initial=done, leave=False, disable=None) as bar:
            for count, _ in enumerate(self._train_each(pending), start=done + 1):
                bar.update()
                if bar.disable:
                    log.info("%s: %d of %d", title, count, len(distinct))

    def _train_each(self, runs: Sequence[Run]) -> Iterator[None]:
        """Train in threads, which share compiled programs, and yield as each run ends."""
        devices = jax.local_devices()
        places = len(devices) if jax.default_backend() != "cpu" else _cores()
        # The extra one fills the gaps that the others leave while they pack batches or save.
        workers = self._workers or (min(places, _MOST_WORKERS) + 1 if places > 1 else 1)
        free: queue.SimpleQueue[jax.Device] = queue.SimpleQueue()
        for device in itertools.islice(itertools.cycle(devices), workers):
            free.put(device)
        stopping = threading.Event()

        def stop_if_asked(model: object = None) -> None:
            if stopping.is_set():
                raise concurrent.futures.CancelledError

        def train_one(run: Run) -> None:
            device = free.get()
            try:
                stop_if_asked()
                with jax.default_device(device):
                    train(run.plan, workdir=run.folder, callback=stop_if_asked)
            except TrainingError as error:
                raise TrainingError(f"{run.folder}: {error}") from None
            finally:
                free.put(device)

        with without_epoch_lines(), concurrent.futures.ThreadPoolExecutor(workers) as pool:
            try:
                futures = [pool.submit(train_one, run) for run in runs]
                yield from (done.result() for done in concurrent.futures.as_completed(futures))
            finally:  # After an error or an interruption, the others stop at the end of an epoch.
                stopping.set()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
