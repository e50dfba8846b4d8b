"""The folder that a run writes: its checkpoint, its flags, its metrics, and how to resume it."""

import contextlib
import dataclasses
import json
import logging
import time
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import jax
import numpy as np

from jaxsent import files
from jaxsent.config import Config
from jaxsent.corpora.corpus import Corpus, fingerprint
from jaxsent.errors import JaxsentError
from jaxsent.inference import checkpoint
from jaxsent.inference.model import Model
from jaxsent.training.flagfiles import format_flagfile
from jaxsent.training.identity import identity
from jaxsent.training.job import Progress

_RESUME = "resume.npz"
_WORK_PER_SAVE = 5  # The state is saved after an epoch unless that would take a fifth of the time.

# What a table's defaults and the bundled model's shape set in format 1.
_OLD_TABLE_RECIPE = (
    *("head", "epochs", "batch_size", "learning_rate", "word_rate", "projection_rate", "l2"),
    *("l2_words", "clip", "dropout", "averaging", "dim", "hidden", "vectors", "components"),
)

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Makes the folder, and keeps other runs out of it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(folder / ".lock").acquire(blocking=False)
    except filelock.Timeout:
        raise JaxsentError(f"another run is writing to {folder}") from None
    except OSError as error:
        raise JaxsentError(f"cannot use {folder} as a work directory: {error.strerror}") from None
    with lock:
        yield


def is_finished(folder: Path) -> bool:
    """Whether the folder holds a run that ended well."""
    exists = (folder / checkpoint.INDEX).exists()
    return exists and checkpoint.read_index(folder).get("finished", True)


def released_config(folder: Path, config: Config, given: Collection[str]) -> Config:
    """The settings of an unfinished format-1 run, if only since-changed defaults differ."""
    if not (folder / _RESUME).exists() or not (folder / checkpoint.INDEX).exists():
        return config
    if (index := checkpoint.read_index(folder))["format_version"] > 1:
        return config
    old = checkpoint.recorded_config(index)
    changed = {"respell", *(_OLD_TABLE_RECIPE if old.init == config.init != "" else ())}
    kept = {name: getattr(old, name) for name in changed - set(given)}
    return (
        candidate
        if _same_settings(candidate := dataclasses.replace(config, **kept), old)
        else config
    )


def _same_settings(new: Config, old: Config) -> bool:
    return dataclasses.replace(new, data=old.data, dev_data=old.dev_data) == old


class Recorder:
    """Keeps one run's folder up to date. Each file is replaced whole, and the resume file last."""

    def __init__(self, folder: Path, config: Config, corpus: Corpus, resumable: bool) -> None:
        self.folder, self._config, self._corpus = folder, config, corpus
        self._identity = identity(config, corpus) if resumable else None
        self._next_save = 0.0
        files.remove_partial(folder)

    def restore(self) -> tuple[Progress, Model] | tuple[None, None]:
        """Where an interrupted run of the same identity had come to, and its best model.

        That model may be from an epoch after the saved state. The epoch is then done again.
        """
        path = self.folder / _RESUME
        if not path.exists() or not (self.folder / checkpoint.INDEX).exists():
            return None, None
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                known_by, history = files.from_bytes(stored["run"])
                leaves = [stored[f"arr_{i}"] for i in range(len(stored) - 1)]
        except (EOFError, KeyError, ValueError, zipfile.BadZipFile):
            raise JaxsentError(f"{path} is damaged; delete it to start the run again") from None
        old = checkpoint.recorded_config(checkpoint.read_index(self.folder))
        # Format 1 knew a run by its data, and by the settings in its checkpoint.
        as_released = known_by == fingerprint(self._corpus) and _same_settings(self._config, old)
        if (
            not self._identity
            or is_finished(self.folder)
            or not (known_by == self._identity or as_released)
        ):
            _log.warning(
                "starting again: the run in %s had other settings, data, vectors, starting model "
                "or cell%s",
                self.folder,
                "" if self._identity else ", or another optimiser or loss",
            )
            path.unlink()
            return None, None
        _log.info("Resuming the run in %s after epoch %d", self.folder, len(history))
        kept = checkpoint.read(self.folder, Model, warn=False)
        return Progress(history, leaves), dataclasses.replace(kept, config=self._config)

    def epoch(self, kept: Model, history: Sequence[Mapping[str, Any]], state: Any) -> None:
        """Records an epoch. The checkpoint is rewritten only if this epoch is the one kept."""
        if kept.metrics is history[-1]:
            self._save(kept, finished=False)
        with files.replacing(self.folder / "metrics.jsonl") as file:
            file.writelines(json.dumps(line).encode() + b"\n" for line in history)
        if (
            state is not None
            and self._identity
            and (started := time.monotonic()) >= self._next_save
        ):
            with files.replacing(self.folder / _RESUME) as file:
                run = files.to_bytes([self._identity, history])
                np.savez(file, *jax.device_get(jax.tree.leaves(state)), run=run)
            self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def finish(self, kept: Model) -> None:
        self._save(kept, finished=True)
        (self.folder / _RESUME).unlink(missing_ok=True)

    def _save(self, kept: Model, *, finished: bool) -> None:
        with files.replacing(self.folder / "flags.cfg") as file:
            file.write(format_flagfile(self._config).encode())
        checkpoint.save(kept, self.folder, finished=finished)
