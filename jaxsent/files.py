"""Finds the folders that jaxsent uses, reads and writes files, and removes temporary ones."""

import bz2
import contextlib
import functools
import gzip
import hashlib
import io
import json
import lzma
import os
import re
import shutil
import signal
import stat
import tempfile
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import platformdirs
from jaxtyping import UInt8

from jaxsent.errors import JaxsentError

PathLike = str | os.PathLike[str]

SWEEP = "sweep.tsv"  # It has a line for each run: its folder, a tab, and its swept settings.
ERROR = "error.txt"  # In the folder of a run of a sweep that diverged, it says why.
# What reading a damaged file may raise, packed or not.
DAMAGED = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_UNREADABLE = (".zst", ".7z", ".rar", ".xls", ".xlsb", ".ods", ".numbers")
_SUBTITLES = (".vtt", ".srt", ".sbv", ".ass")
# What the wrong encoding leaves: escaped bytes, or a zero beside each letter.
_UNDECODED = re.compile("[\udc80-\udcff]|\0[^\0]\0[^\0]\0")

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_paths: set[Path] = set()


def cache_folder() -> Path:
    """Return the user's own cache folder."""
    return platformdirs.user_cache_path("jaxsent")


def data_folder(data_dir: PathLike | None) -> Path:
    """Return the folder of named corpora: `data_dir`, else $JAXSENT_DATA, else the cache."""
    chosen = data_dir or os.environ.get("JAXSENT_DATA")
    if chosen and not Path(chosen).expanduser().is_dir():
        raise JaxsentError(
            f"{'--data_dir' if data_dir else 'JAXSENT_DATA'}: {chosen} is not a folder"
        )
    return Path(chosen).expanduser() if chosen else cache_folder()


def _only_member(path: Path) -> IO[bytes]:
    with zipfile.ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        if len(names) != 1:
            raise JaxsentError(f"{path} holds {len(names)} files; unpack it, and name one")
        return archive.open(names[0])


PACKED: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.GzipFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
    ".zip": _only_member,
}


def open_bytes(path: Path) -> io.BufferedReader:
    """Open a file for reading, and unpack it if its suffix is in `PACKED`."""
    if (suffix := path.suffix.lower()) in _UNREADABLE:
        raise JaxsentError(f"cannot read {path}: unpack it, or save it as CSV or xlsx")
    if suffix in _SUBTITLES:
        raise JaxsentError(
            f"cannot read {path}: docs/tables.md shows how to make subtitles a table"
        )
    try:
        return io.BufferedReader(PACKED[suffix](path)) if suffix in PACKED else path.open("rb")
    except (*DAMAGED, RuntimeError) as error:  # The last is a zip with a password.
        reason = getattr(error, "strerror", None) or error
        raise JaxsentError(f"cannot read {path}: {reason}") from None


def read_lines(
    file: IO[bytes], name: str, encoding: str = "", *, longest: int = -1, newline: str | None = None
) -> Iterator[str]:
    """Yield the lines of a file, each cut to `longest` characters, and then close it."""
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
    except DAMAGED as error:
        raise JaxsentError(f"cannot read {name}: {error}") from None


def read_text(path: Path, encoding: str = "") -> str:
    """Return the contents of a text file."""
    return "".join(read_lines(open_bytes(path), str(path), encoding))


def checksum(parts: Iterable[bytes | memoryview]) -> str:
    """Return the SHA-256 of `parts`, end to end."""
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()


@contextlib.contextmanager
def _naming(place: object) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise JaxsentError(f"cannot write {place}: {error.strerror or error}") from None


def in_temporary_folder() -> contextlib.AbstractContextManager[None]:
    """Return a context for writing temporary files, whose errors name their folder."""
    return _naming(f"to the temporary folder {tempfile.gettempdir()}, which TMPDIR sets")


def discard(file: IO[Any]) -> None:
    """Close a file whose buffer is of no more use, and may not fit on the disk."""
    with contextlib.suppress(OSError):
        file.close()


@contextlib.contextmanager
def appending(path: Path) -> Iterator[IO[bytes]]:
    """Open a device or a pipe, which cannot be replaced."""
    with _naming(path), path.open("ab") as file:
        yield file


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """Open a file that replaces `path` once it is written in full, and otherwise never.

    It is at no time open to anyone whom `path` is closed to.
    """
    partial = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_ident()}.partial")
    with _naming(path), removed_afterwards(partial):
        old = path.stat() if path.exists() else None
        opener = functools.partial(os.open, mode=0o600 if old else 0o666)
        with open(partial, "wb", opener=opener) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if old:
            partial.chmod(stat.S_IMODE(old.st_mode))
        partial.replace(path)


def write(path: Path, content: bytes) -> None:
    """Replace a file with `content`, in full or not at all."""
    with replacing(path) as file:
        file.write(content)


def remove_partial(folder: Path) -> None:
    """Delete what `replacing` left in a folder when its process was killed."""
    for path in folder.glob(".*.[0-9]*.partial"):
        path.unlink(missing_ok=True)


def runs_in(folder: Path, marker: str) -> dict[Path, str]:
    """Return the runs in a sweep's folder, in the sweep's order, each with its swept settings.

    A run is a folder that has the file `marker`, and did not diverge. One that the sweep does not
    list comes last, and goes by its name. A folder that is itself a run has none.
    """
    if (folder / marker).exists():
        return {}
    found = {path.parent: path.parent.name for path in sorted(folder.glob(f"*/{marker}"))}
    lines = read_text(folder / SWEEP).splitlines() if (folder / SWEEP).exists() else []
    listed = {folder / name: swept for name, _, swept in (line.partition("\t") for line in lines)}
    runs = (listed | found | listed).items()
    return {run: name for run, name in runs if run in found and not (run / ERROR).exists()}


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    """Return every array of an npz file. Nothing is unpickled."""
    with path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        return dict(stored)


def to_bytes(value: object) -> UInt8[np.ndarray, " bytes"]:
    """Return JSON as an array for an npz file, where NumPy's own strings would be padded."""
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def from_bytes(array: UInt8[np.ndarray, " bytes"]) -> Any:
    """Undo `to_bytes`."""
    return json.loads(array.tobytes())


@contextlib.contextmanager
def removed_afterwards(path: Path) -> Iterator[Path]:
    """Remove a file or a folder when the block ends, or before SIGTERM ends the process.

    It may hold users' text. A signal is handled only meanwhile, and only if the program has no
    handler of its own.
    """
    is_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in _ENDINGS if is_main and signal.getsignal(n) == signal.SIG_DFL]
    _paths.add(path)
    for number in taken:
        signal.signal(number, _end)
    try:
        yield path
    finally:
        _remove(path)
        _paths.discard(path)
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _end(number: int, frame: object) -> None:
    for path in list(_paths):
        _remove(path)
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)


def _remove(path: Path) -> None:
    with contextlib.suppress(OSError):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
