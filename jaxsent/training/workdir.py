"""The folder that a run writes: its checkpoint, its flags, its metrics, and how to resume it."""

import contextlib
import json
import time
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import filelock
import jax
import numpy as np

from jaxsent import files
from jaxsent.config import Config
from jaxsent.corpora.corpus import Corpus, fingerprint
from jaxsent.errors import JaxsentError, log
from jaxsent.inference import checkpoint, upgrades
from jaxsent.inference.locations import INDEX
from jaxsent.inference.model import Model, Parser, read
from jaxsent.models.parts import Arrays
from jaxsent.training.flagfiles import format_flagfile
from jaxsent.training.job import Progress

_RESUME = "resume.npz"
_WORK_PER_SAVE = 5  # The state is saved after an epoch unless that would take a fifth of the time.


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Make the folder, and keep other runs out of it."""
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
    """Say whether the folder holds a run that ended well."""
    return (folder / INDEX).exists() and checkpoint.read_index(folder).get("finished", True)


def check_free(folder: files.PathLike | None, overwrite: bool) -> None:
    """Refuse to replace a finished run, unless that was asked for."""
    if folder and not overwrite and is_finished(Path(folder).expanduser()):
        raise JaxsentError(f"{folder} holds a finished run; pass --overwrite to replace it")


def unfinished_index(folder: Path) -> upgrades.Index | None:
    """Return the checkpoint's index if the folder also has a state to resume from."""
    has_both = (folder / _RESUME).exists() and (folder / INDEX).exists()
    return checkpoint.read_index(folder) if has_both else None


class Recorder:
    """Keeps one run's folder up to date. Each file is replaced whole, and the resume file last.

    A run whose `identity` is empty cannot be told from another, so it is never resumed.
    """

    def __init__(self, folder: Path, config: Config, identity: str) -> None:
        self._folder, self._config, self._identity = folder, config, identity
        self._next_save = 0.0

    def restore(
        self, corpus: Corpus, formerly: Callable[[], str]
    ) -> tuple[Progress, Model | Parser] | tuple[None, None]:
        """Return how far an interrupted run of the same identity had come, and its best model.

        That model may be from an epoch after the saved state. The epoch is then done again.
        `formerly` returns the identity that an earlier release gave this run.
        """
        path, index = self._folder / _RESUME, unfinished_index(self._folder)
        if index is None:
            return None, None
        try:
            stored = files.read_arrays(path)
            known_by, history = files.from_bytes(stored.pop("run"))
            leaves = [stored[f"arr_{i}"] for i in range(len(stored))]
        except (EOFError, KeyError, ValueError, zipfile.BadZipFile):
            raise JaxsentError(f"{path} is damaged; delete it to start the run again") from None
        is_same = (
            known_by == self._identity
            or known_by == formerly()
            or upgrades.is_same_old_run(
                known_by, fingerprint(corpus), self._config, checkpoint.recorded_config(index)
            )
        )
        if not is_same or not self._identity or is_finished(self._folder):
            log.warning(
                "starting again: the run in %s had other settings, data, vectors, starting model "
                "or cell%s",
                self._folder,
                "" if self._identity else ", or another optimiser or loss",
            )
            path.unlink()
            return None, None
        log.info("Resuming the run in %s after epoch %d", self._folder, len(history))
        return Progress(history, leaves), read(self._folder, warn=False)

    def epoch(
        self, kept: Model | Parser, history: Sequence[Mapping[str, object]], state: Arrays
    ) -> None:
        """Record an epoch. The checkpoint is rewritten only if this epoch is the one kept."""
        if kept.metrics is history[-1]:
            self._save(kept, finished=False)
        files.write(
            self._folder / "metrics.jsonl",
            "".join(json.dumps(line) + "\n" for line in history).encode(),
        )
        started = time.monotonic()
        if state is not None and self._identity and started >= self._next_save:
            with files.replacing(self._folder / _RESUME) as file:
                run = files.to_bytes([self._identity, history])
                np.savez(file, *jax.device_get(jax.tree.leaves(state)), run=run)
            self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def finish(self, kept: Model | Parser) -> None:
        """Save the model as finished, and delete the state to resume from."""
        self._save(kept, finished=True)
        (self._folder / _RESUME).unlink(missing_ok=True)

    def _save(self, kept: Model | Parser, *, finished: bool) -> None:
        files.write(self._folder / "flags.cfg", format_flagfile(self._config).encode())
        checkpoint.save(kept, self._folder, finished=finished)
