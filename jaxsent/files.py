"""Where corpora are kept, and the reading and writing of whole files."""

import contextlib
import gzip
import hashlib
import io
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, BinaryIO, cast

import numpy as np
import platformdirs
from jaxtyping import UInt8

from jaxsent.errors import JaxsentError

PathLike = str | os.PathLike[str]

# What the wrong encoding leaves: escaped bytes, or a zero beside each letter.
_UNDECODED = re.compile("[\udc80-\udcff]|\0[^\0]\0[^\0]\0")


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


def open_bytes(path: Path) -> BinaryIO:
    """The file's contents, unpacked if its name ends in .gz."""
    try:
        return cast(BinaryIO, gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")
    except OSError as error:
        raise JaxsentError(f"cannot read {path}: {error.strerror}") from None


def read_lines(
    file: BinaryIO, name: str, encoding: str = "", *, longest: int = -1, newline: str | None = None
) -> Iterator[str]:
    """The lines of a file, which is then closed. Of each, only `longest` characters are kept."""
    encoding, number = encoding or "UTF-8", 1
    try:
        with file, io.TextIOWrapper(file, encoding, "surrogateescape", newline) as text:
            while line := text.readline(longest):
                if _UNDECODED.search(line):
                    raise UnicodeError
                yield line.removeprefix("\ufeff") if number == 1 else line
                while len(line) == longest and not line.endswith("\n"):
                    line = text.readline(longest)
                number += 1
    except UnicodeError:
        raise JaxsentError(
            f"{name}, line {number}: not {encoding} text. Name its encoding, as in "
            "--encoding=cp1252 or --encoding=utf-16, or save it as UTF-8"
        ) from None
    except LookupError:
        raise JaxsentError(f"--encoding={encoding} is not an encoding that Python knows") from None
    except (OSError, EOFError, zlib.error) as error:
        raise JaxsentError(f"cannot read {name}: {error}") from None


def read_text(path: Path, encoding: str = "") -> str:
    """The contents of a text file."""
    return "".join(read_lines(open_bytes(path), str(path), encoding))


def checksum(parts: Iterable[bytes | memoryview]) -> str:
    """The SHA-256 of `parts`, end to end."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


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
