"""Unpacks archives in a thread, so that the command can do it while JAX is being imported."""

import zipfile
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

_started: dict[Path, Future[dict[str, bytes]]] = {}


def start(paths: Iterable[Path]) -> None:
    """Begin to unpack some zip files, which `unpacked` will be asked for."""
    pool = ThreadPoolExecutor(1)
    _started.update((path, pool.submit(_members, path)) for path in paths)
    pool.shutdown(wait=False)


def unpacked(path: Path) -> dict[str, bytes]:
    """Return the contents of each member of a zip file."""
    future = _started.pop(path, None)
    return future.result() if future else _members(path)


def _members(path: Path) -> dict[str, bytes]:
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}
