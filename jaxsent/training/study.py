"""Trains many models, side by side, in folders that a later call picks up again."""

import concurrent.futures
import dataclasses
import itertools
import logging
import os
import queue
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
from tqdm import tqdm

from jaxsent import files
from jaxsent.config import Config
from jaxsent.corpora import loading
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import JaxsentError, TrainingError
from jaxsent.inference import checkpoint
from jaxsent.inference.model import Model, load
from jaxsent.models.model_types import registered_cells
from jaxsent.training import run, workdir
from jaxsent.training.flagfiles import configure
from jaxsent.training.identity import identity

_MOST_WORKERS = 8

_log = logging.getLogger(__name__)


@dataclasses.dataclass
class Study:
    """A folder of runs, each named by its settings and everything that it read.

    Attributes:
      settings: fields of `Config` that override those of every run.
      workers: how many runs train at once, each on one device.
      tested: whether the data must have a test split.
    """

    folder: Path
    data_dir: files.PathLike | None
    settings: Mapping[str, Any]
    workers: int | None
    tested: bool = False
    _corpora: dict[Any, Corpus] = dataclasses.field(default_factory=dict, init=False)
    _paths: dict[Config, Path] = dataclasses.field(default_factory=dict, init=False)

    def config(self, name: str, **settings: Any) -> Config:
        """A shipped config, or DATA_KIND for a registered cell, under the study's settings."""
        shared, (data, _, kind) = dict(self.settings), name.partition("_")
        if (cell := kind.removesuffix("_binary")) in registered_cells():
            own = {"model": cell, "data": data, "binary": cell != kind}
            return configure(None, **own | shared | settings)
        shared.pop("cell", None)
        if not configure(name).vectors:  # Other vectors are only for the rows that have some.
            shared.pop("vectors", None)
        return configure(name, **shared | settings)

    def corpus(self, config: Config) -> Corpus:
        """The splits of the config's data, read once."""
        key = tuple(getattr(config, name) for name in loading.SETTINGS)
        if key not in self._corpora:
            corpus = loading.load_training(config, self.data_dir, with_test=self.tested)
            if self.tested and not corpus.splits.get("test"):
                raise JaxsentError(f"{config.data} has no test split")
            self._corpora[key] = corpus
        return self._corpora[key]

    def path(self, config: Config) -> Path:
        """The work directory of a run."""
        if config not in self._paths:
            self._paths[config] = (
                self.folder / f"{config.model}-{identity(config, self.corpus(config))[:12]}"
            )
        return self._paths[config]

    def load(self, config: Config) -> Model:
        """A trained model, read back from its checkpoint."""
        return load(self.path(config))

    def dev_metrics(self, config: Config) -> Mapping[str, Any]:
        """A trained model's line of `metrics.jsonl`."""
        return checkpoint.read_index(self.path(config))["metrics"]

    def train(self, configs: Sequence[Config], title: str) -> None:
        """Trains those of `configs` that have not finished before."""
        if self.workers is not None and self.workers < 1:
            raise JaxsentError("--workers must be at least 1")
        distinct = list({self.path(config): config for config in configs}.values())
        pending = [config for config in distinct if not workdir.is_finished(self.path(config))]
        done = len(distinct) - len(pending)
        _log.info("%s: %d runs, %d already in %s", title, len(distinct), done, self.folder)
        with tqdm(desc=title, total=len(distinct), initial=done, leave=False, disable=None) as bar:
            for count, _ in enumerate(self._train_each(pending), start=done + 1):
                bar.update()
                if bar.disable:
                    _log.info("%s: %d of %d", title, count, len(distinct))

    def _train_each(self, configs: Sequence[Config]) -> Iterator[None]:
        """Threads share the compiled programs, and JAX lets go of Python's lock to run them."""
        devices = jax.local_devices()
        places = len(devices) if jax.default_backend() != "cpu" else _cores()
        # The extra one fills the gaps that the others leave while they pack batches or save.
        workers = self.workers or (min(places, _MOST_WORKERS) + 1 if places > 1 else 1)
        free: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for device in itertools.islice(itertools.cycle(devices), workers):
            free.put(device)
        stopping = threading.Event()

        def check(model: Any = None) -> None:
            if stopping.is_set():
                raise concurrent.futures.CancelledError

        def train_one(config: Config) -> None:
            folder, corpus, device = self.path(config), self.corpus(config), free.get()
            try:
                check()
                with workdir.locked(folder), jax.default_device(device):
                    run.fit(config, corpus, folder, check)
            except TrainingError as error:
                raise TrainingError(f"{folder}: {error}") from None
            finally:
                free.put(device)

        with run.without_epoch_lines(), concurrent.futures.ThreadPoolExecutor(workers) as pool:
            try:
                futures = [pool.submit(train_one, config) for config in configs]
                yield from (done.result() for done in concurrent.futures.as_completed(futures))
            finally:  # After an error or an interruption, the others stop at the end of an epoch.
                stopping.set()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
