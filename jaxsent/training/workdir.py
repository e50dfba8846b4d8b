"""The folder that a run writes: its checkpoint, its flags, its metrics, and how to resume it."""

import contextlib
import json
import logging
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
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
from jaxsent.training.job import Progress

_RESUME = "resume.npz"
_WORK_PER_SAVE = 5  # The state is saved after an epoch unless that would take a fifth of the time.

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


class Recorder:
    """Keeps one run's folder up to date. Each file is replaced whole, and the resume file last."""

    def __init__(self, folder: Path, config: Config, corpus: Corpus) -> None:
        self.folder, self._config = folder, config
        self._identity = fingerprint(corpus)
        self._next_save = 0.0
        files.remove_partial(folder)

    def restore(self) -> tuple[Progress, Model] | tuple[None, None]:
        """Where an interrupted run with these settings and data had come to, and its best model.

        That model may be from an epoch after the saved state. The epoch is then done again.
        """
        path = self.folder / _RESUME
        if not path.exists() or not (self.folder / checkpoint.INDEX).exists():
            return None, None
        try:
            with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
                identity, history = files.from_bytes(stored["run"])
                leaves = [stored[f"arr_{i}"] for i in range(len(stored) - 1)]
        except (EOFError, KeyError, ValueError, zipfile.BadZipFile):
            raise JaxsentError(f"{path} is damaged; delete it to start the run again") from None
        kept = checkpoint.read(self.folder, warn=False)
        if identity != self._identity or kept.config != self._config or is_finished(self.folder):
            _log.info("Starting again: the run in %s had other settings or data", self.folder)
            path.unlink()
            return None, None
        _log.info("Resuming the run in %s after epoch %d", self.folder, len(history))
        return Progress(history, leaves), Model(**vars(kept))

    def epoch(self, kept: Model, history: Sequence[Mapping[str, Any]], state: Any) -> None:
        """Records an epoch. The checkpoint is rewritten only if this epoch is the one kept."""
        if kept.metrics is history[-1]:
            self._save(kept, finished=False)
        with files.replacing(self.folder / "metrics.jsonl") as file:
            file.writelines(json.dumps(line).encode() + b"\n" for line in history)
        if state is not None and (started := time.monotonic()) >= self._next_save:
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
