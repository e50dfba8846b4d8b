"""The folder that a run writes: its checkpoint, its flags, its metrics, and how to resume it."""

import contextlib
import dataclasses
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from jaxsent import files
from jaxsent.applied.inference import checkpoint, upgrades
from jaxsent.applied.inference.locations import INDEX
from jaxsent.applied.inference.model import Model, Parser, read
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.configs import format_flagfile
from jaxsent.experiments.plan import Plan, SavedPlan

_RESUME = "resume.npz"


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


def resumable(folder: Path, plan: Plan) -> SavedPlan | None:
    """Return what is saved of an interrupted run of the same plan, if the folder has one."""
    saved = saved_plan(folder)
    is_same = saved and plan.is_repeatable and saved.is_of(plan.config, plan.inputs)
    return saved if is_same and not is_finished(folder) else None


def restore(
    folder: Path, plan: Plan
) -> tuple[Sequence[Mapping[str, Any]], Model | Parser, list[np.ndarray]] | None:
    """Return an interrupted run's lines of metrics, its best model, and its state.

    That model may be from an epoch after the state. The epoch is then done again.
    """
    (folder / files.ERROR).unlink(missing_ok=True)
    if not (saved := resumable(folder, plan)):
        if saved_plan(folder):
            log.warning(
                "starting again: the run in %s had other settings, data, vectors, starting model "
                "or cell%s",
                folder,
                "" if plan.is_repeatable else ", or another optimiser or loss",
            )
            (folder / _RESUME).unlink()
        return None
    with _resume_file(folder) as stored:
        leaves = [stored[f"arr_{i}"] for i in range(len(stored) - 1)]
    log.info("Resuming the run in %s after epoch %d", folder, saved.history[-1]["epoch"])
    return saved.history, read(folder, warn=False), leaves


def record(
    folder: Path,
    plan: Plan,
    model: Model | Parser | None,
    history: Sequence[Mapping[str, object]],
    leaves: Sequence[np.ndarray],
    is_finished: bool,
) -> None:
    """Bring a run's folder up to date. Each file is replaced whole.

    Args:
      folder: the work directory.
      plan: the run's.
      model: its best, if that has changed or the run is finished.
      history: its lines of metrics.
      leaves: the state to resume from, if there is one.
      is_finished: whether it has ended well.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lines = "".join(json.dumps(line) + "\n" for line in history)
    files.write(folder / "metrics.jsonl", lines.encode())
    if model:
        files.write(folder / "flags.cfg", format_flagfile(plan.config).encode())
        checkpoint.save(model, folder, finished=is_finished)
    if is_finished:
        (folder / _RESUME).unlink(missing_ok=True)
    elif leaves and plan.is_repeatable:
        settings, defaulted = dataclasses.asdict(plan.config), sorted(plan.defaulted)
        described = {"settings": settings, "defaulted": defaulted, "inputs": plan.inputs}
        with files.replacing(folder / _RESUME) as file:
            np.savez(file, *leaves, run=files.to_bytes([described, history]))
