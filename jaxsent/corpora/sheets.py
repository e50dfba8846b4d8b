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
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, runtime_checkable
from xml.etree.ElementTree import ParseError

import numpy as np

from jaxsent import files
from jaxsent.errors import JaxsentError, needing_extra
from jaxsent.settings import TableSettings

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

    `joined` marks a quoted cell over lines that could each be a row.
    """

    number: int
    cells: tuple[str, ...]
    joined: bool = False


class Sheet(NamedTuple):
    """A table's name in messages, and a function that yields all its rows from the top."""

    name: str
    rows: Callable[[], Iterator[Row]]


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
    if isinstance(data, Frame):
        rows = [data.columns, *np.asarray(data, object)]
        return Sheet("the DataFrame", lambda: _numbered(rows, 0))
    path = Path(data).expanduser()
    if (suffix := _suffix(path)) not in FORMATS:
        with files.open_bytes(path) as file:
            suffix = suffix_for(file.read(1024))
    if settings.sheet and suffix != ".xlsx":
        raise JaxsentError(f"--sheet is for workbooks, and {name or path} is not one")
    return FORMATS.get(suffix, _separated)(path, name or str(path), settings)


def is_missing(value: object) -> bool:
    """Say whether a value is None, NaN, or pandas's NA or NaT."""
    if isinstance(value, float | np.floating):
        return bool(np.isnan(value))
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def _suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def as_cell(value: object) -> str:
    """Write a Python value as a cell. A set has bars between its members, and a list is JSON."""
    if isinstance(value, set | frozenset):
        return "|".join(sorted(map(as_cell, value)))
    if isinstance(value, dict):
        value = {str(key): entry for key, entry in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, list | tuple | dict | bool):
        return json.dumps(value, ensure_ascii=False, default=str)
    return "" if is_missing(value) else str(value)


def _numbered(rows: Iterable[Iterable[object]], first: int) -> Iterator[Row]:
    return (Row(number, tuple(map(as_cell, row))) for number, row in enumerate(rows, first))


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
    return Sheet(name, lambda: rows(separator))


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
    """Open a file that has a JSON object on each line, or one array of them."""

    def parsed(text: str, first: int) -> Any:
        try:
            return json.loads(text)
        except (ValueError, RecursionError) as error:
            line = first + getattr(error, "lineno", 1) - 1
            raise JaxsentError(f"{name}, line {line}: expected one whole JSON object") from None

    def values() -> Iterator[object]:
        lines = files.read_lines(files.open_bytes(path), name, settings.encoding)
        for number, line in enumerate(lines, start=1):
            if line.lstrip().startswith("["):
                yield from parsed(line + "".join(lines), number)
            else:
                yield parsed(line.strip() or "{}", number)

    def records() -> Iterator[dict[str, object]]:
        for number, value in enumerate(values(), start=1):
            record = {"text": value} if isinstance(value, str) else value
            nested = isinstance(record, dict) and {type(v) for v in record.values()}
            if not isinstance(record, dict) or (nested and nested <= {list, dict}):
                raise JaxsentError(f"{name}, row {number}: expected an object with one row's cells")
            yield record

    keys = tuple(dict.fromkeys(key for record in records() for key in record))
    return Sheet(
        name, lambda: _numbered(itertools.chain([keys], (map(r.get, keys) for r in records())), 0)
    )


def _workbook(path: Path, name: str, settings: TableSettings) -> Sheet:
    """Open an xlsx workbook. A formula gives the value that was saved with it."""
    with needing_extra(name, "xlsx"):
        import openpyxl
        from openpyxl.utils.escape import unescape

    def contents() -> Iterator[list[object]]:
        """Yield a row that holds the sheet's title, and then the sheet's rows."""
        try:
            with files.open_bytes(path) as file:
                packed = io.BytesIO(file.read(_LARGEST_WORKBOOK))
            if sum(m.file_size for m in zipfile.ZipFile(packed).infolist()) > _LARGEST_WORKBOOK:
                raise JaxsentError(f"{name} unpacks to over a gigabyte; save it as CSV")
            with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles.
                book = openpyxl.load_workbook(packed, read_only=True, data_only=True)
            sheet = _chosen_sheet(book.worksheets, name, settings.sheet)
            yield [sheet.title if len(book.sheetnames) > 1 else ""]
            sheet.reset_dimensions()  # Some programs state the wrong ones.
            for values in sheet.iter_rows(values_only=True):
                yield [unescape(v) if isinstance(v, str) else v for v in values]
        except (
            *(zipfile.BadZipFile, zlib.error, EOFError, OSError, ParseError, SyntaxError),
            *(LookupError, ValueError, TypeError, AttributeError, RuntimeError),
        ) as error:
            raise JaxsentError(f"{name} is not a readable xlsx workbook ({error})") from None

    [title] = next(contents())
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
            with files.open_bytes(path) as file:
                table = ParquetFile(file)
                yield table.schema_arrow.names
                for batch in table.iter_batches(_ROWS_SAMPLED):
                    yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except (pyarrow.ArrowException, OSError) as error:
            raise JaxsentError(f"{name} is not a readable Parquet file ({error})") from None

    return Sheet(name, lambda: _numbered(rows(), 0))


FORMATS: dict[str, Callable[[Path, str, TableSettings], Sheet]] = {
    **dict.fromkeys([".csv", ".tsv", ".tab"], _separated),
    **dict.fromkeys([".jsonl", ".ndjson", ".json"], _json),
    ".xlsx": _workbook,
    ".parquet": _parquet,
}
