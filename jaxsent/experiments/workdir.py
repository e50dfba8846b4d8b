"""The folder that a run writes: its checkpoint, its flags, its metrics, and how to resume it."""

import contextlib
import dataclasses
import functools
import json
import time
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import filelock
import jax
import numpy as np

from jaxsent import files
from jaxsent.applied.inference import checkpoint, upgrades
from jaxsent.applied.inference.locations import INDEX
from jaxsent.applied.inference.model import Model, Parser, read
from jaxsent.config import Config
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments import identity
from jaxsent.experiments.flagfiles import format_flagfile
from jaxsent.experiments.job import Progress
from jaxsent.models.parts import Arrays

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


class SavedPlan(NamedTuple):
    """What an unfinished run was doing, and how far it had come.

    Attributes:
      config: its resolved settings.
      defaulted: those that it took from defaults, which it keeps if a release changes them.
      inputs: the digests of what it read.
      history: its lines of metrics.
    """

    config: Config
    defaulted: frozenset[str]
    inputs: Any
    history: Sequence[Mapping[str, object]]

    def is_of(self, config: Config, inputs: identity.Inputs) -> bool:
        """Say whether it is the plan of a run with these settings and inputs."""
        identify = functools.partial(identity.digest, config)
        own = upgrades.upgraded_inputs(self.inputs, inputs, identify)
        return identity.can_continue(config, inputs, self.config, own)


def saved_plan(folder: Path) -> SavedPlan | None:
    """Return the plan of the run in a folder, if it has a state to resume from."""
    if not ((folder / _RESUME).exists() and (folder / INDEX).exists()):
        return None
    with _resume_file(folder) as stored:
        saved, history = files.from_bytes(stored["run"])
    plan = upgrades.upgraded_plan(saved, checkpoint.read_index(folder))
    config = checkpoint.recorded_config(plan["settings"])
    return SavedPlan(config, frozenset(plan["defaulted"]), plan["inputs"], history)


@contextlib.contextmanager
def _resume_file(folder: Path) -> Iterator[Mapping[str, np.ndarray]]:
    path = folder / _RESUME
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
            yield stored
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile):
        raise JaxsentError(f"{path} is damaged; delete it to start the run again") from None


class Recorder:
    """Keeps one run's folder up to date. Each file is replaced whole, and the resume file last.

    A run with no `inputs` cannot be told from another, so it is never resumed.
    """

    def __init__(
        self, folder: Path, config: Config, defaulted: frozenset[str], inputs: identity.Inputs
    ) -> None:
        self._folder, self._config = folder, config
        self._defaulted, self._inputs = defaulted, inputs
        self._next_save = 0.0

    def restore(self) -> tuple[Progress, Model | Parser] | tuple[None, None]:
        """Return how far an interrupted run of the same plan had come, and its best model.

        That model may be from an epoch after the saved state. The epoch is then done again.
        """
        if (saved := saved_plan(self._folder)) is None:
            return None, None
        is_same = self._inputs and saved.is_of(self._config, self._inputs)
        if not is_same or is_finished(self._folder):
            log.warning(
                "starting again: the run in %s had other settings, data, vectors, starting model "
                "or cell%s",
                self._folder,
                "" if self._inputs else ", or another optimiser or loss",
            )
            (self._folder / _RESUME).unlink()
            return None, None
        with _resume_file(self._folder) as stored:
            leaves = [stored[f"arr_{i}"] for i in range(len(stored) - 1)]
        progress = Progress(saved.history, leaves)
        log.info("Resuming the run in %s after epoch %d", self._folder, progress.epochs)
        return progress, read(self._folder, warn=False)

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
        if state is not None and self._inputs and started >= self._next_save:
            with files.replacing(self._folder / _RESUME) as file:
                plan = {
                    "settings": dataclasses.asdict(self._config),
                    "defaulted": sorted(self._defaulted),
                    "inputs": self._inputs,
                }
                run = files.to_bytes([plan, history])
                np.savez(file, *jax.device_get(jax.tree.leaves(state)), run=run)
            self._next_save = started + _WORK_PER_SAVE * (time.monotonic() - started)

    def finish(self, kept: Model | Parser) -> None:
        """Save the model as finished, and delete the state to resume from."""
        self._save(kept, finished=True)
        (self._folder / _RESUME).unlink(missing_ok=True)

    def _save(self, kept: Model | Parser, *, finished: bool) -> None:
        files.write(self._folder / "flags.cfg", format_flagfile(self._config).encode())
        checkpoint.save(kept, self._folder, finished=finished)
