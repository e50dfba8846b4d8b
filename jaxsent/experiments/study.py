"""Trains many models, side by side, in folders that a later call picks up again."""

import concurrent.futures
import contextlib
import dataclasses
import logging
import logging.handlers
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from jaxsent.config import Config
from jaxsent.data import corpus as corpora
from jaxsent.data import files
from jaxsent.errors import JaxsentError, TrainingError
from jaxsent.inference import checkpoint
from jaxsent.inference.model import Model
from jaxsent.training import run, workdir
from jaxsent.training.flagfiles import configure

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Study:
    """A folder of runs, each named by its settings and its data.

    Attributes:
      settings: fields of `Config` that override those of every run.
      workers: how many processes train at once. Each keeps its compiled programs between runs.
    """

    folder: Path
    data_dir: files.PathLike | None
    settings: Mapping[str, Any]
    workers: int
    _corpora: dict[Any, corpora.Corpus] = dataclasses.field(default_factory=dict, init=False)

    def config(self, name: str, **settings: Any) -> Config:
        """A shipped config, under the study's settings and then these."""
        shared = dict(self.settings)
        if not configure(name).vectors:  # Other vectors are only for the rows that have some.
            shared.pop("vectors", None)
        return configure(name, **shared | settings)

    def corpus(self, config: Config) -> corpora.Corpus:
        """All three splits of the config's data, read once."""
        key = config.data, config.fold, config.fold_by, config.neutral
        if key not in self._corpora:
            corpus = corpora.load(config, corpora.SPLITS, self.data_dir)
            if missing := [name for name in corpora.SPLITS if not corpus.splits.get(name)]:
                raise JaxsentError(f"{config.data} has no {' or '.join(missing)} split")
            self._corpora[key] = corpus
        return self._corpora[key]

    def path(self, config: Config) -> Path:
        """The work directory of a run."""
        # Defaults are left out, so that a release with a new setting finds the same runs.
        changed = dataclasses.asdict(config).items() - dataclasses.asdict(Config()).items()
        identity = repr(sorted(changed)) + self.corpus(config).checksum
        return self.folder / f"{config.model}-{files.checksum([identity.encode()])[:12]}"

    def load(self, config: Config) -> Model:
        """A trained model, read back from its checkpoint."""
        return checkpoint.load(self.path(config))

    def dev_metrics(self, config: Config) -> Mapping[str, Any]:
        """A trained model's line of `metrics.jsonl`."""
        return checkpoint.read_index(self.path(config))["metrics"]

    def train(self, configs: Sequence[Config], title: str) -> None:
        """Trains those of `configs` that have not finished before."""
        distinct = list(dict.fromkeys(configs))
        pending = [config for config in distinct if not workdir.is_finished(self.path(config))]
        done = len(distinct) - len(pending)
        _log.info("%s: %d runs, %d already in %s", title, len(distinct), done, self.folder)
        with tqdm(desc=title, total=len(distinct), initial=done, leave=False, disable=None) as bar:
            for count, _ in enumerate(self._train_each(pending), start=done + 1):
                bar.update()
                if bar.disable:
                    _log.info("%s: %d of %d", title, count, len(distinct))

    def _train_each(self, configs: Sequence[Config]) -> Iterator[None]:
        if min(self.workers, len(configs)) <= 1:
            yield from map(self._train_one, configs)
            return
        others = set(multiprocessing.active_children())
        with concurrent.futures.ProcessPoolExecutor(
            min(self.workers, len(configs)),
            multiprocessing.get_context("spawn"),  # JAX does not survive a fork.
            _start_worker,
            (dataclasses.replace(self),),
        ) as pool:
            futures = [pool.submit(_train_in_worker, config) for config in configs]
            try:
                for future in concurrent.futures.as_completed(futures):
                    for warning in future.result():
                        _log.warning("%s", warning)
                    yield
            except concurrent.futures.BrokenExecutor:
                raise JaxsentError(
                    "a worker was killed, perhaps for want of memory; try fewer --workers"
                ) from None
            finally:  # After an error or an interruption, do not wait for the other runs.
                for worker in set(multiprocessing.active_children()) - others:
                    worker.terminate()

    def _train_one(self, config: Config) -> None:
        folder = self.path(config)
        with workdir.locked(folder), _without_epoch_lines():
            try:
                run.fit(config, self.corpus(config), folder)
            except TrainingError as error:
                raise TrainingError(f"{folder}: {error}") from None


def summarise(runs: Sequence[Mapping[str, float | None]]) -> dict[str, Any]:
    """Each metric's mean; under "spread", its standard deviation; and under "runs", its values."""
    values = {name: [run[name] for run in runs] for name in runs[0]}
    known = {name: np.array(column) for name, column in values.items() if None not in column}
    return {name: float(known[name].mean()) if name in known else None for name in values} | {
        "spread": {name: float(a.std(ddof=1)) for name, a in known.items() if len(a) > 1},
        "runs": values,
    }


@contextlib.contextmanager
def _without_epoch_lines() -> Iterator[None]:
    log = logging.getLogger(run.__name__)
    level = log.level
    log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        log.setLevel(level)


_worker_study: Study


def _start_worker(study: Study) -> None:
    global _worker_study
    _worker_study = study
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The parent deals with it.
    # The parent shows the progress, and has already warned of anything about the data.
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """A worker that outlived a killed parent would keep its folder locked."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _train_in_worker(config: Config) -> list[str]:
    """Returns the run's warnings, such as that of a stalled solver."""
    log, kept = logging.getLogger("jaxsent.training"), logging.handlers.BufferingHandler(10**6)
    log.addHandler(kept)
    try:
        _worker_study._train_one(config)
    finally:
        log.removeHandler(kept)
    return [f"{_worker_study.path(config)}: {record.getMessage()}" for record in kept.buffer]
