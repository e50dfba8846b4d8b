"""Where corpora are kept, and the reading and writing of whole files."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import platformdirs
from jaxtyping import UInt8

from jaxsent.errors import JaxsentError

PathLike = str | os.PathLike[str]


def cache_folder() -> Path:
    """The user's own cache."""
    return platformdirs.user_cache_path("jaxsent")


def data_folder(data_dir: PathLike | None) -> Path:
    """Where named corpora are looked for: `data_dir`, else $JAXSENT_DATA, else the cache."""
    chosen = data_dir or os.environ.get("JAXSENT_DATA")
    if chosen and not Path(chosen).expanduser().is_dir():
        raise JaxsentError(
            f"{'--data_dir' if data_dir else 'JAXSENT_DATA'}: {chosen} is not a folder"
        )
    return Path(chosen).expanduser() if chosen else cache_folder()


def read_text(path: Path) -> str:
    """The contents of a UTF-8 file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise JaxsentError(
            f"{path} is not UTF-8 text (byte {error.start}); save it as UTF-8"
        ) from None
    except OSError as error:
        raise JaxsentError(f"cannot read {path}: {error.strerror}") from None


def checksum(parts: Iterable[bytes]) -> str:
    """The SHA-256 of `parts`, end to end."""
    return hashlib.sha256(b"".join(parts)).hexdigest()


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` once it is written in full, and otherwise never."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise JaxsentError(f"cannot write {path}: {error.strerror}") from None
    finally:
        partial.unlink(missing_ok=True)


def remove_partial(folder: Path) -> None:
    """Deletes what `replacing` left in a folder when its process was killed."""
    for path in folder.glob(".*.[0-9]*.partial"):
        path.unlink(missing_ok=True)


def to_bytes(value: Any) -> UInt8[np.ndarray, " bytes"]:
    """JSON as an array for an npz file. NumPy's own strings are all padded to the longest."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_bytes(array: UInt8[np.ndarray, " bytes"]) -> Any:
    """Undoes `to_bytes`."""
    return json.loads(array.tobytes())
