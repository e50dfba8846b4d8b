"""Removes temporary files, which may hold users' text, even if the process is told to end."""

import contextlib
import shutil
import signal
import threading
from collections.abc import Iterator
from pathlib import Path

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]

_paths: set[Path] = set()


@contextlib.contextmanager
def removed_afterwards(path: Path) -> Iterator[Path]:
    """Remove a file or a folder when the block ends, or before SIGTERM ends the process.

    A signal is handled only meanwhile, and only if the program has no handler of its own.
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
