"""A file that results are written to, in the format and the packing that its name gives."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

from jaxsent import files
from jaxsent.applied.report import exports
from jaxsent.applied.report.document import Report
from jaxsent.errors import JaxsentError, log

FORMATS = {f".{name}": name for name in ("csv", "xlsx", "parquet", "json", "jsonl", "html")}
_WITH_TABS = (".tsv", ".tab")
FORMATS |= dict.fromkeys(_WITH_TABS, "csv") | {".ndjson": "jsonl", ".md": "markdown"}
PACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file),
    ".bz2": functools.partial(bz2.BZ2File, mode="wb"),
    ".xz": functools.partial(lzma.LZMAFile, mode="wb"),
}
_OPEN_FILE = re.compile(r"/dev/std(?:out|err)|/(?:dev|proc/\w+)/fd/\d+")


class Output(NamedTuple):
    """A format, and the file to write it to in place of standard output.

    Attributes:
      suffix: that of the file's name, without any packing.
      packing: the suffix by which it is compressed, if it is.
    """

    format: str
    path: Path | None = None
    suffix: str = ""
    packing: str = ""

    @property
    def separator(self) -> str:
        """What stands between the cells of "csv"."""
        return "\t" if self.suffix in _WITH_TABS else ","

    @property
    def is_named(self) -> bool:
        """Whether its name gives a format, or need not since it is no file."""
        return self.path is None or self.suffix in FORMATS or is_stream(self.path)

    def check(
        self, flag: str, inputs: Iterable[files.PathLike], workdir: str | None = None
    ) -> None:
        """Refuse, before any work, a file that cannot be written or that is among the `inputs`.

        Standard input is "-". The file's folder may be a `workdir` that is not there yet.
        """
        if self.format in exports.FORMATS:
            exports.require(self.format)
        if (path := self.path) is None:
            return
        in_workdir = workdir and path.parent == Path(workdir).expanduser().resolve()
        if path.is_dir() or not (is_stream(path) or in_workdir or os.access(path.parent, os.W_OK)):
            raise JaxsentError(f"{flag} is a folder, or its folder is missing or read-only")
        for name in inputs if path.is_file() else ():
            with contextlib.suppress(OSError, ValueError, RuntimeError):  # A text names no file.
                read = sys.stdin.fileno() if str(name) == "-" else Path(name).expanduser()
                if os.path.samestat(path.stat(), os.stat(read)):  # noqa: PTH116
                    raise JaxsentError(f"{flag} is this command's input; name another")

    @contextlib.contextmanager
    def opened(self) -> Iterator[TextIO]:
        """Open the output for text. A file is replaced only once all of it has been written."""
        if self.path is None:
            yield sys.stdout
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.ExitStack() as stack:
            opener = files.appending if is_stream(self.path) else files.replacing
            file = stack.enter_context(opener(self.path))
            if self.packing:
                file = stack.enter_context(PACKERS[self.packing](file))
            text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
            stack.callback(text.detach)  # It flushes, and leaves the file open.
            yield text
        log.info("Wrote %s", self.path)

    def write(self, report: Report) -> None:
        """Write a report."""
        with self.opened() as file:
            if self.format in exports.FORMATS:
                exports.write_records(file.buffer, self.format, *report._table())
            elif self.format == "csv":
                print(report._csv(self.separator), file=file)
            else:
                print(report.render(self.format), file=file)


def to_file(name: files.PathLike, format: str) -> Output:
    """Return the output to a file, in the format that its name gives or else in `format`."""
    path = Path(name).expanduser()
    packing = path.suffix.lower() if path.suffix.lower() in PACKERS else ""
    suffix = Path(path.stem if packing else path).suffix.lower()
    target = path if is_stream(path) else path.resolve()  # A link itself is not replaced.
    return Output(FORMATS.get(suffix, format), target, suffix, packing)


def is_stream(path: Path) -> bool:
    """Say whether a path is a device, a pipe, or a name for a file that the shell has opened."""
    linked = path.readlink() if path.is_symlink() else path
    names = path.absolute(), path.parent.resolve() / path.name, linked
    if any(_OPEN_FILE.fullmatch(name.as_posix()) for name in names):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()
