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
from collections.abc import Callable, Iterator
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


def at(path: Path, format: str) -> Output:
    """Return the output to a file, in the format that its name gives or else in `format`."""
    packing = path.suffix.lower() if path.suffix.lower() in PACKERS else ""
    suffix = Path(path.stem if packing else path).suffix.lower()
    # A link's target is replaced, and not the link.
    return Output(
        FORMATS.get(suffix, format), path if is_stream(path) else path.resolve(), suffix, packing
    )


def for_table(name: files.PathLike, flag: str, source: object) -> Output:
    """Return the output for a table that is made from `source`, or refuse it before any work."""
    out = at(path := Path(name).expanduser(), "csv")
    is_known = out.suffix in FORMATS or is_stream(path)
    if not is_known or out.format not in ("csv", "jsonl", *exports.FORMATS):
        raise JaxsentError(f"--{flag}={name} must end in .csv, .tsv, .jsonl, .xlsx or .parquet")
    if out.format in exports.FORMATS:
        exports.require(out.format)
    if path.is_dir() or not (is_stream(path) or os.access(path.resolve().parent, os.W_OK)):
        raise JaxsentError(f"--{flag}={name} is a folder, or its folder is missing or read-only")
    if isinstance(source, os.PathLike) and path.is_file():
        with contextlib.suppress(OSError, ValueError):
            read = os.fstat(0) if os.fspath(source) == "-" else Path(source).expanduser().stat()
            if os.path.samestat(path.stat(), read):
                raise JaxsentError(f"--{flag}={name} is this command's input; name another")
    return out


def is_stream(path: Path) -> bool:
    """Say whether a path is a device, a pipe, or a name for a file that the shell has opened."""
    names = path.absolute(), path.parent.resolve() / path.name, _link_in(path)
    if any(_OPEN_FILE.fullmatch(name.as_posix()) for name in names):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def _link_in(path: Path) -> Path:
    return path.readlink() if path.is_symlink() else path
