"""Reads CSV, TSV, JSON, xlsx and Parquet files, and DataFrames, as a stream of rows of text."""

import collections
import csv
import io
import itertools
import json
import re
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable
from xml.etree.ElementTree import ParseError

import numpy as np

from jaxsent import files
from jaxsent.errors import JaxsentError, log, needing_extra
from jaxsent.settings import TableSettings
from jaxsent.tables.records import Records

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

_SEPARATORS = ",;\t|"
_ROWS_SAMPLED = 200
_LARGEST_CELL = 10_000_000  # Characters. A quote that is never closed is refused by then.
_LARGEST_WORKBOOK = 1_000_000_000  # Bytes, unpacked.
# How a table that has no name to go by opens. Anything else is read as CSV.
_OPENINGS = {
    ".gz": rb"\x1f\x8b",
    ".xlsx": rb"PK\x03\x04",
    ".parquet": rb"PAR1",
    ".json": rb'(\xef\xbb\xbf)?\s*(\[\s*[{"]|\{\s*")',
}


class Row(NamedTuple):
    """A row of cells, numbered from 1 as a spreadsheet shows it. A JSON file's keys are row 0.

    `joined` marks a quoted cell over lines that could each be a row. `values` are the cells before
    they became text, in a format that has types.
    """

    number: int
    cells: tuple[str, ...]
    joined: bool = False
    values: Sequence[object] = ()

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is not blank."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)

    def cell(self, column: int) -> str:
        """Return a cell without the space around it. One past the end of the row is blank."""
        return self.cells[column].strip() if column < len(self.cells) else ""


class Sheet(NamedTuple):
    """A table's name in messages, and a function that yields all its rows from the top."""

    name: str
    rows: Callable[[], Iterator[Row]]
    has_separators: bool = False  # If so, a stray one shifts the cells after it.


@runtime_checkable
class Frame(Protocol):
    """A DataFrame, of pandas or of a library like it."""

    columns: Iterable[object]
    shape: tuple[int, ...]


def is_sheet(path: Path) -> bool:
    """Say whether a file's name is that of a table."""
    return _suffix(path) in FORMATS and not path.is_dir()


def suffix_for(opening: bytes) -> str:
    """Return the suffix that a file with these first bytes would have."""
    return next((end for end, start in _OPENINGS.items() if re.match(start, opening)), ".csv")


def open_sheet(data: files.PathLike | Frame, settings: TableSettings, name: str = "") -> Sheet:
    """Open a DataFrame, or a file in the format that its name or else its first bytes give."""
    if hasattr(data, "to_batches"):  # The `columns` of pyarrow's Table are its data.
        return Sheet("the Table", lambda: _numbered(_arrow_rows(data, data.to_batches()), 0))
    if isinstance(data, Frame):
        rows = [data.columns, *np.asarray(data, object)]
        return Sheet("the DataFrame", lambda: _numbered(rows, 0))
    path = Path(data).expanduser()
    if (suffix := _suffix(path)) not in FORMATS:
        with files.open_bytes(path) as file:
            suffix = suffix_for(file.read(1024))
    if settings.sheet and FORMATS.get(suffix) not in (_workbook, _json):
        raise JaxsentError(f"--sheet is for workbooks and JSON, and {name or path} is neither")
    return FORMATS.get(suffix, _separated)(path, name or str(path), settings)


def is_missing(value: object) -> bool:
    """Say whether a value is None, NaN, or pandas's NA or NaT."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _suffix(path: Path) -> str:
    """Return the suffix that a file would have if it were unpacked."""
    return (Path(path.stem) if path.suffix.lower() in files.PACKED else path).suffix.lower()


def as_cell(value: object) -> str:
    """Write a Python value as a cell. A set has bars between its members, and a list is JSON."""
    if isinstance(value, set | frozenset):
        return "|".join(sorted(map(as_cell, value)))
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, dict):
        value = {str(key): entry for key, entry in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if is_missing(value) else str(value)


def _numbered(rows: Iterable[Iterable[object]], first: int) -> Iterator[Row]:
    for number, values in enumerate(map(tuple, rows), first):
        yield Row(number, tuple(map(as_cell, values)), values=values)


def _separated(path: Path, name: str, settings: TableSettings) -> Sheet:
    """Open a CSV or TSV file. Its separator is the one that gives most rows the same width."""
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))

    def rows(separator: str, strict: bool = True) -> Iterator[Row]:
        lines = files.read_lines(files.open_bytes(path), name, settings.encoding, newline="")
        return _separated_rows(lines, name, separator, strict)

    def evenness(separator: str) -> tuple[int, int]:
        first = settings.skip_rows or 0
        sample = itertools.islice(rows(separator, False), first, first + _ROWS_SAMPLED)
        widths = collections.Counter(len(r.cells) for r in sample if any(map(str.strip, r.cells)))
        [(width, count)] = widths.most_common(1) or [(0, 0)]
        # Text is full of commas, so on a tie the rarer separator is the real one.
        return (count, _SEPARATORS.index(separator)) if width > 1 else (0, 0)

    usual = "\t" if _suffix(path) in (".tsv", ".tab") else ","
    separator = max(dict.fromkeys(usual + _SEPARATORS), key=evenness)
    return Sheet(name, lambda: rows(separator), has_separators=True)


def _separated_rows(lines: Iterator[str], name: str, separator: str, strict: bool) -> Iterator[Row]:
    """Yield the rows of a CSV or TSV file.

    Many programs write tabs with no quoting. So between tabs, a quotation mark that would join
    whole rows is taken as text.
    """
    tabs = separator == "\t"
    between = re.compile("\t" if tabs else re.escape(separator) + r"(?=\S)")
    taken: list[str] = []  # The lines of the row that is being read.
    again: collections.deque[str] = collections.deque()  # Lines that were joined by mistake.

    def next_line() -> str:
        taken.append(again.popleft() if again else next(lines, ""))
        return taken[-1]

    for number in itertools.count(1):
        taken.clear()
        reader = csv.reader(
            iter(next_line, ""),
            delimiter=separator,
            strict=strict or tabs,
            skipinitialspace=not tabs,
        )
        try:
            cells = next(reader, None)
        except csv.Error as error:
            if not tabs:
                raise JaxsentError(
                    f"{name}, row {number}: a quoted cell is not closed properly ({error}); "
                    'a quotation mark inside such a cell is written ""'
                ) from None
            cells = []
            joined = True
        else:
            if cells is None:
                return
            counts = {len(between.findall(line)) + 1 for line in taken if line.strip()}
            joined = len(taken) > 1 and counts == {len(cells)}
        if joined and tabs and len(cells) != 1:
            again.extendleft(reversed(taken[1:]))
            cells, joined = taken[0].rstrip("\r\n").split("\t"), False
        yield Row(number, tuple(cells), joined)


def _json(path: Path, name: str, settings: TableSettings) -> Sheet:
    records = Records(path, name, settings)
    return Sheet(name, lambda: _numbered(records, 0))


def _workbook(path: Path, name: str, settings: TableSettings) -> Sheet:
    """Open an xlsx workbook. A formula gives the value that was saved with it."""
    with needing_extra(name, "xlsx"):
        import openpyxl
        from openpyxl.utils.escape import unescape

    def text_of(cell: str) -> str:  # An emoji is spelt as its two halves, _xD83D__xDE00_.
        return unescape(cell).encode("utf-16", "surrogatepass").decode("utf-16", "replace")

    def contents() -> Iterator[list[object]]:
        """Yield the titles of the sheet and of the other visible ones, and then its rows."""
        try:
            with files.open_bytes(path) as file:
                packed = io.BytesIO(file.read(_LARGEST_WORKBOOK))
            if sum(m.file_size for m in zipfile.ZipFile(packed).infolist()) > _LARGEST_WORKBOOK:
                raise JaxsentError(f"{name} unpacks to over a gigabyte; save it as CSV")
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles.
                book = openpyxl.load_workbook(packed, read_only=True, data_only=True)
            sheet = _chosen_sheet(book.worksheets, name, settings.sheet)
            others = [s.title for s in book.worksheets if s.sheet_state == "visible" and s != sheet]
            yield [sheet.title if len(book.sheetnames) > 1 else "", *others]
            sheet.reset_dimensions()  # Some programs state the wrong ones.
            for values in sheet.iter_rows(values_only=True):
                yield [text_of(v) if isinstance(v, str) else v for v in values]
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, ParseError, SyntaxError),
            *(LookupError, ValueError, TypeError, AttributeError, RuntimeError),
        ) as error:
            raise JaxsentError(f"{name} is not a readable xlsx workbook ({error})") from None

    title, *others = next(contents())
    if others and not settings.sheet:
        log.warning("%s: reading sheet %r; --sheet chooses one of %s", name, title, others)
    return Sheet(
        f"{name}, sheet {title!r}" if title else name,
        lambda: _numbered(itertools.islice(contents(), 1, None), 1),
    )


def _chosen_sheet(sheets: list["Worksheet"], name: str, wanted: str) -> "Worksheet":
    found = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
    if wanted:
        found = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
        found += [sheet for number, sheet in enumerate(sheets, 1) if str(number) == wanted]
    if not found:
        titles = ", ".join(repr(sheet.title) for sheet in sheets)
        raise JaxsentError(f"{name} has no such sheet of cells; set --sheet to one of {titles}")
    return found[0]


def _parquet(path: Path, name: str, settings: TableSettings) -> Sheet:
    with needing_extra(name, "parquet"):
        import pyarrow
        from pyarrow.parquet import ParquetFile

    def rows() -> Iterator[Iterable[object]]:
        try:
            with path.open("rb") as file:  # x.parquet.gz is usually compressed only inside.
                is_packed = file.read(4) != b"PAR1"
            with files.open_bytes(path) if is_packed else path.open("rb") as file:
                table = ParquetFile(file)
                empty = table.schema_arrow.empty_table()
                yield from _arrow_rows(empty, table.iter_batches(_ROWS_SAMPLED))
        except (pyarrow.ArrowException, *files.DAMAGED) as error:
            raise JaxsentError(f"{name} is not a readable Parquet file ({error})") from None

    return Sheet(name, lambda: _numbered(rows(), 0))


def _arrow_rows(table: Any, batches: Iterable[Any]) -> Iterator[Iterable[object]]:
    """Yield the names of an Arrow table's columns and their fields, and then each row."""

    def with_fields(part: Any) -> list[tuple[str, Any]]:
        flat = part.flatten()
        fields = [(name, flat[name]) for name in flat.column_names if name not in part.column_names]
        return [*zip(part.column_names, part.columns, strict=True), *fields]

    def values(column: Any) -> list[object]:
        try:
            return column.to_pylist()
        except (OverflowError, ValueError):  # Python's dates end with the year 9999.
            return column.cast("string").to_pylist()

    yield [name for name, _ in with_fields(table)]
    for batch in batches:
        columns = with_fields(table.from_batches([batch]))
        yield from zip(*(values(column) for _, column in columns), strict=True)


FORMATS: dict[str, Callable[[Path, str, TableSettings], Sheet]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], _separated),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _json),
    ".xlsx": _workbook,
    ".parquet": _parquet,
}
