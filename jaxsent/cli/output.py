"""Where a command's results go, and in which format: `--output` and `--format`."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from absl import flags

from jaxsent import files
from jaxsent.errors import JaxsentError, log
from jaxsent.flags import Flag
from jaxsent.inference.locations import INDEX
from jaxsent.report import exports
from jaxsent.report.document import Report

_FORMATS = {f".{name}": name for name in ("csv", "xlsx", "parquet", "json", "jsonl", "html")}
_FORMATS[".md"] = "markdown"
# The flags that name what a command reads, and the files that it reads in a folder.
_INPUTS = ("input", "data", "dev_data", "lexicon", "config", "checkpoint", "parser", "init")
_READ_IN_A_FOLDER = (INDEX, "metrics.jsonl", "train.txt", "dev.txt", "test.txt")

FLAG = {
    "output": Flag(
        str, None, f"A file for the results. Its suffix gives the format: {', '.join(_FORMATS)}."
    )
}


class Output(NamedTuple):
    """A format, and the file to write it to in place of standard output."""

    format: str
    path: Path | None = None

    @contextlib.contextmanager
    def opened(self) -> Iterator[TextIO]:
        """Open the output for text. A file is replaced only once all of it has been written."""
        if self.path is None:
            yield sys.stdout
            return
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with files.replacing(self.path) as file:
            text = io.TextIOWrapper(file, "utf-8", "backslashreplace", newline="")
            try:
                yield text
            finally:
                text.detach()  # It flushes, and leaves the file open.
        log.info("Wrote %s", self.path)

    def write(self, report: Report) -> None:
        """Write a report."""
        with self.opened() as file:
            if self.format in exports.FORMATS:
                exports.write_records(file.buffer, self.format, *report._table())
            else:
                print(report.render(self.format), file=file)


def chosen(values: flags.FlagValues, arguments: Sequence[str] = ()) -> Output:
    """Return the output that the flags ask for, or refuse it before any work is done."""
    asked = values.format if "format" in values else "text"
    if values.output is None:
        return Output(asked)
    path, is_asked = (
        Path(values.output).expanduser(),
        "format" in values and values["format"].present,
    )
    format = _FORMATS.get(path.suffix.lower(), asked)
    if path.suffix.lower() not in (*_FORMATS, ".txt") and not is_asked:
        raise flags.Error(
            f"--output={values.output} must end in one of {', '.join(_FORMATS)}, .txt"
        )
    if is_asked and asked not in (format, format.removesuffix("l")):
        raise flags.Error(f"--output={values.output} is {format}, so leave out --format={asked}")
    if format in exports.FORMATS:
        exports.require(format)
    path = path.resolve()  # A link's target is replaced, and not the link.
    if path.exists():
        if not path.is_file():
            raise JaxsentError(f"--output={values.output} is not a file")
        if any(os.path.samestat(path.stat(), read) for read in _inputs(values, arguments)):
            raise JaxsentError(f"--output={values.output} is this command's input; name another")
    is_workdir = "workdir" in values and path.parent == Path(values.workdir or "").resolve()
    if not os.access(path.parent, os.W_OK) and not is_workdir:
        raise JaxsentError(f"--output={values.output}: its folder is missing or read-only")
    return Output(format, path)


def _inputs(values: flags.FlagValues, arguments: Sequence[str]) -> Iterator[os.stat_result]:
    """Yield the status of each file that the command may read, and of standard input."""
    names = [values[name].value for name in _INPUTS if name in values]
    for name in filter(None, [*names, *arguments]):
        for inside in ("", *_READ_IN_A_FOLDER):
            with contextlib.suppress(OSError, ValueError, RuntimeError):  # A text names no file.
                yield Path(name, inside).expanduser().stat()
    with contextlib.suppress(OSError, ValueError):
        yield os.fstat(sys.stdin.fileno())
