"""The folder that a run writes: its checkpoint, its resolved flags and its metrics."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock

from jaxsent.data import files
from jaxsent.errors import JaxsentError
from jaxsent.inference import checkpoint
from jaxsent.inference.model import Model
from jaxsent.training.flagfiles import format_flagfile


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
    return (folder / checkpoint.INDEX).exists() and checkpoint.read_index(folder).get(
        "finished", True
    )


def record(
    folder: Path, model: Model, history: Sequence[Mapping[str, Any]], finished: bool
) -> None:
    """Brings the folder up to date. The checkpoint is rewritten only if it has news."""
    if finished or model.metrics is history[-1]:
        checkpoint.save(model, folder, finished=finished)
        with files.replacing(folder / "flags.cfg") as file:
            file.write(format_flagfile(model.config).encode())
    with files.replacing(folder / "metrics.jsonl") as file:
        file.writelines(json.dumps(line).encode() + b"\n" for line in history)
