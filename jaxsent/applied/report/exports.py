"""Writes results to a file, in the format and the packing that its name gives.

A workbook and Parquet hold typed values, and are written in bounded memory.
"""

import bz2
import contextlib
import datetime
import errno
import functools
import gzip
import io
import itertools
import lzma
import math
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple, TextIO

from jaxsent import files
from jaxsent.applied.report.document import Report
from jaxsent.applied.tables.arrow import Picker
from jaxsent.applied.tables.cell_types import column_sample, utf16_length
from jaxsent.applied.tables.sheets import as_cell
from jaxsent.applied.tables.workbooks import Formatted
from jaxsent.errors import JaxsentError, log, needing_extra
from jaxsent.files import removed_afterwards

FORMATS = {f".{name}": name for name in ("csv", "xlsx", "parquet", "json", "jsonl", "html")}
_WITH_TABS = (".tsv", ".tab")
FORMATS |= dict.fromkeys(_WITH_TABS, "csv") | {".ndjson": "jsonl", ".md": "markdown"}
PACKERS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", fileobj=file),
    ".bz2": functools.partial(bz2.BZ2File, mode="wb"),
    ".xz": functools.partial(lzma.LZMAFile, mode="wb"),
}
_OPEN_FILE = re.compile(r"/dev/std(?:out|err)|/(?:dev|proc/\w+)/fd/\d+")

# The formats whose cells have types, and the modules that write each.
TYPED = {"xlsx": ("openpyxl", "lxml"), "parquet": ("pyarrow.parquet",)}
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
_EXACT = 10**15  # A sheet rounds a whole number of this size.
_ROWS_AT_ONCE = 5000
# What XML cannot hold, and the start of any text that would be read as the escape for that.
_ESCAPED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Rows = Iterable[Sequence[object]]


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

    def check(self, flag: str, inputs: Iterable[files.PathLike], workdir: str = "") -> None:
        """Refuse, before any work, a file that cannot be written or that is among the `inputs`.

        Standard input is "-". The file's folder may be a `workdir` that is not there yet.
        """
        for module in TYPED.get(self.format, ()):
            with needing_extra(f"writing {self.format}", self.format):
                __import__(module)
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
        """Write a report. In Parquet, each column takes its type from its values."""
        with self.opened() as file:
            if self.format == "xlsx":
                write_workbook(file.buffer, *report._table())
            elif self.format == "parquet":
                header, rows = report._table()
                columns = ([r[i] for r in rows if r[i] is not None] for i in range(len(header)))
                samples = [column_sample({type(x): x for x in own}) for own in columns]
                write_parquet(file.buffer, header, samples, rows)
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


def check_fits(rows: int, columns: int, longest: int = 0, row: int = 0) -> None:
    """Refuse what a sheet cannot hold. `rows` counts the header, and `row` has the longest cell."""
    if rows > SHEET_ROWS:
        problem = f"a sheet holds {SHEET_ROWS:,} rows, and the result has more"
    elif columns > SHEET_COLUMNS:
        problem = f"a sheet holds {SHEET_COLUMNS:,} columns, and the result has {columns:,}"
    elif longest > CELL_LENGTH:
        problem = f"a cell holds {CELL_LENGTH:,} characters, and one in row {row} has {longest:,}"
    else:
        return
    raise JaxsentError(f"{problem}; write .csv or .parquet in place of .xlsx")


def write_workbook(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    """Write one sheet. Every text is a string cell, so none is ever a formula."""
    import openpyxl
    from lxml.etree import SerialisationError
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "A2"

    def cell(given: object) -> object:
        value, number_format = given if isinstance(given, Formatted) else (given, "")
        made = WriteOnlyCell(sheet)
        if _is_text(value):
            made.value = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", str(value))
            made.data_type = "s"
        elif isinstance(value, float):  # openpyxl would drop its last digit.
            made.value = repr(float(value))
            made.data_type = "n"
        else:
            made.value = value
        if number_format:
            made.number_format = number_format
        return made

    packed = io.BytesIO()
    # openpyxl keeps the rows in a temporary file, which it opens with the first of them.
    with files.in_temporary_folder(), contextlib.ExitStack() as stack:
        try:
            for number, row in enumerate(itertools.chain([header], rows), start=1):
                texts = (value for value in row if isinstance(value, str))
                lengths = (utf16_length(text) + 6 * len(_ESCAPED.findall(text)) for text in texts)
                check_fits(number, len(row), max(lengths, default=0), number)
                sheet.append([None if value is None else cell(value) for value in row])
                if number == 1:
                    stack.enter_context(removed_afterwards(Path(sheet._writer.out)))
            sheet.close()
        except BaseException as error:
            with contextlib.suppress(Exception):
                sheet.close()  # Or its writer would complain when it is collected.
            if isinstance(error, SerialisationError):
                code = getattr(errno, str(error).removeprefix("IO_"), errno.EIO)
                raise OSError(code, os.strerror(code)) from None
            raise
        book.save(packed)
    file.write(packed.getbuffer())


def _is_text(value: object) -> bool:
    """Say whether a value is a string, or one that a sheet would alter unless it were a string."""
    if isinstance(value, datetime.date) and value.year < 1900:
        return True
    if getattr(value, "microsecond", 0) % 1000 or getattr(value, "nanosecond", 0):
        return True
    if isinstance(value, int | float):
        return abs(value) >= _EXACT if isinstance(value, int) else not math.isfinite(value)
    return isinstance(value, str) or getattr(value, "tzinfo", None) is not None


def write_parquet(
    file: IO[bytes],
    header: Sequence[str],
    samples: Sequence[object],
    rows: Rows,
    source: Picker | None = None,
) -> None:
    """Write a table in which each column has the type of its sample.

    With `source`, each row opens with the number of a row there, whose columns are copied first.
    `header` then names those too.
    """
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    def encodable(value: object) -> str | None:
        return None if value is None else as_cell(value).encode(errors="backslashreplace").decode()

    def column(values: list[object], sample: object) -> Any:
        if isinstance(sample, str):
            return pyarrow.array(map(encodable, values), pyarrow.string())
        if isinstance(sample, float):
            values = [float(v) if isinstance(v, int) else v for v in values]
        return pyarrow.array(values, pyarrow.scalar(sample).type)

    def table(part: list[Sequence[object]]) -> Any:
        made = source.take([row[0] for row in part]) if source else None  # type: ignore[misc]
        places = enumerate(samples, start=bool(source))
        columns = [column([r[i] if i < len(r) else None for r in part], s) for i, s in places]
        names = list(map(encodable, _distinct(header)))[-len(samples) :]
        if made is None:
            return pyarrow.table(columns, names)
        for name, own in zip(names, columns, strict=True):
            made = made.append_column(name, own)
        return made

    rows = iter(rows)
    with ParquetWriter(file, table([]).schema) as writer:
        while part := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            writer.write_table(table(part))


def _distinct(header: Sequence[str]) -> list[str]:
    """Return names that all differ. A column with none goes by its number."""
    names: dict[str, None] = {}
    for number, name in enumerate(header, start=1):
        name = name or str(number)
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)
