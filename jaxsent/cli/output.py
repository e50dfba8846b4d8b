"""Where a command's results go, and in which format: `--output` and `--format`."""

import bz2
import contextlib
import functools
import gzip
import io
import lzma
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

from absl import flags

from jaxsent import files
from jaxsent.errors import JaxsentError, log
from jaxsent.flags import Flag
from jaxsent.inference.locations import INDEX
from jaxsent.report import exports
from jaxsent.report.document import Report
from jaxsent.text.informal import word_set

_FORMATS = {f".{name}": name for name in ("csv", "xlsx", "parquet", "json", "jsonl", "html")}
_WITH_TABS = (".tsv", ".tab")
_FORMATS |= dict.fromkeys(_WITH_TABS, "csv") | {".ndjson": "jsonl", ".md": "markdown"}
_PACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file),
    ".bz2": functools.partial(bz2.BZ2File, mode="wb"),
    ".xz": functools.partial(lzma.LZMAFile, mode="wb"),
}
# Plain text under one of these names would be a broken file.
_NOT_WRITTEN = word_set(
    """.zip .zst .7z .rar .tar .tgz .lz4 .xls .xlsm .xlsb .ods .numbers .doc .docx .odt .pdf .xml
    .yaml .yml .arrow .feather .orc .avro .pq .pkl .npz .h5 .db .sqlite .png .svg"""
)
_OPEN_FILE = re.compile(r"/dev/std(?:out|err)|/(?:dev|proc/\w+)/fd/\d+")
# The flags that name what a command reads, and the files that it reads in a folder.
_INPUTS = ("input", "data", "dev_data", "lexicon", "config", "checkpoint", "parser", "init")
_READ_IN_A_FOLDER = (INDEX, "metrics.jsonl", "train.txt", "dev.txt", "test.txt")

FLAG = {
    "output": Flag(
        str, None, f"A file for the results. Its suffix gives the format: {', '.join(_FORMATS)}."
    )
}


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
            opener = files.appending if _is_stream(self.path) else files.replacing
            file = stack.enter_context(opener(self.path))
            if self.packing:
                file = stack.enter_context(_PACKERS[self.packing](file))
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


def chosen(values: flags.FlagValues, arguments: Sequence[str] = ()) -> Output:
    """Return the output that the flags ask for, or refuse it before any work is done."""
    if values.output is None:
        return Output(values.format if "format" in values else "text")
    path = Path(values.output).expanduser()
    packing = path.suffix.lower() if path.suffix.lower() in _PACKERS else ""
    suffix = Path(path.stem if packing else path).suffix.lower()
    format = _format_for(values, suffix, _is_stream(path))
    if format in exports.FORMATS:
        exports.require(format)
    if path.is_dir():
        raise JaxsentError(f"--output={values.output} is not a file")
    if path.is_file() and any(os.path.samestat(path.stat(), s) for s in _inputs(values, arguments)):
        raise JaxsentError(f"--output={values.output} is this command's input; name another")
    if not _is_stream(path):
        path = path.resolve()  # A link's target is replaced, and not the link.
        is_workdir = "workdir" in values and path.parent == Path(values.workdir or "").resolve()
        if not os.access(path.parent, os.W_OK) and not is_workdir:
            raise JaxsentError(f"--output={values.output}: its folder is missing or read-only")
    return Output(format, path, suffix, packing)


def _format_for(values: flags.FlagValues, suffix: str, is_stream: bool) -> str:
    """Return the format that a suffix gives, or else the one that was asked for."""
    asked = values.format if "format" in values else "text"
    is_asked = "format" in values and values["format"].present
    format = _FORMATS.get(suffix, asked)
    is_known = suffix in (*_FORMATS, ".txt") or is_stream
    if suffix in _NOT_WRITTEN or not (is_known or is_asked):
        raise flags.Error(
            f"--output={values.output} must end in one of {', '.join(_FORMATS)}, .txt, and then "
            f"perhaps in {', '.join(_PACKERS)}"
        )
    if is_asked and asked not in (format, format.removesuffix("l")):
        raise flags.Error(f"--output={values.output} is {format}, so leave out --format={asked}")
    return format


def _is_stream(path: Path) -> bool:
    """Say whether a path is a device, a pipe, or a name for a file that the shell has opened."""
    names = path.absolute(), path.parent.resolve() / path.name, _link_in(path)
    if any(_OPEN_FILE.fullmatch(name.as_posix()) for name in names):
        return True
    return path.exists() and not path.is_file() and not path.is_dir()


def _link_in(path: Path) -> Path:
    return path.readlink() if path.is_symlink() else path


def _inputs(values: flags.FlagValues, arguments: Sequence[str]) -> Iterator[os.stat_result]:
    """Yield the status of each file that the command may read, and of standard input."""
    names = [values[name].value for name in _INPUTS if name in values]
    for name in filter(None, [*names, *arguments]):
        for inside in ("", *_READ_IN_A_FOLDER):
            with contextlib.suppress(OSError, ValueError, RuntimeError):  # A text names no file.
                yield Path(name, inside).expanduser().stat()
    with contextlib.suppress(OSError, ValueError):
        yield os.fstat(sys.stdin.fileno())
