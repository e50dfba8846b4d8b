"""CSV, TSV, JSON Lines and xlsx files as rows of text, one at a time."""

import collections
import contextlib
import csv
import itertools
import json
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree.ElementTree import ParseError

from jaxsent.errors import JaxsentError

SUFFIXES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".xlsx")
_SEPARATORS = ",;\t|"
_ROWS_SAMPLED = 200
_LARGEST_CELL = 10_000_000  # Characters. A quote that is never closed is refused by then.
_LARGEST_WORKBOOK = 1_000_000_000  # Bytes, unpacked.


class Row(NamedTuple):
    """Rows are numbered from 1, as a spreadsheet shows them."""

    number: int
    cells: tuple[str, ...]


def is_sheet(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def read_rows(path: Path, name: str) -> Iterator[Row]:
    """Every row, empty ones too. The keys of JSON Lines come first, as a header in row 0."""
    suffix = path.suffix.lower()
    try:
        if suffix == ".xlsx":
            yield from _workbook_rows(path, name)
        elif suffix in (".jsonl", ".ndjson", ".json"):
            yield from _json_rows(path, name)
        else:
            yield from _separated_rows(path, name, _dialect(path, name))
    except UnicodeDecodeError:
        raise JaxsentError(
            f'{name} is not UTF-8 text; save it as UTF-8 (in Excel, "CSV UTF-8")'
        ) from None
    except OSError as error:
        raise JaxsentError(f"cannot read {name}: {error.strerror}") from None


class _QuoteError(JaxsentError):
    """A file's quotation marks are not those of CSV."""


def _separated_rows(path: Path, name: str, dialect: dict[str, Any]) -> Iterator[Row]:
    import petl  # Only tables pay for the import.

    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
    number = 0
    try:
        rows = petl.fromcsv(petl.FileSource(path), encoding="utf-8-sig", **dialect)
        for number, cells in enumerate(iter(rows), start=1):
            yield Row(number, cells)
    except csv.Error as error:
        raise _QuoteError(
            f"{name}, row {number + 1}: a quoted cell is not closed properly ({error}); "
            'a quotation mark inside such a cell is written ""'
        ) from None


def _dialect(path: Path, name: str) -> dict[str, Any]:
    """The separator that gives most of the first rows the same number of cells, two or more."""

    def evenness(separator: str) -> tuple[int, int]:
        rows = itertools.islice(
            _separated_rows(path, name, {"delimiter": separator}), _ROWS_SAMPLED
        )
        filled = [cells for _, cells in rows if any(map(str.strip, cells))]
        [(width, count)] = collections.Counter(map(len, filled)).most_common(1) or [(0, 0)]
        # Text is full of commas, so on a tie the rarer separator is the real one.
        return (count, _SEPARATORS.index(separator)) if width > 1 else (0, 0)

    usual = "\t" if path.suffix.lower() in (".tsv", ".tab") else ","
    separator = max(dict.fromkeys(usual + _SEPARATORS), key=evenness)
    dialect = {"delimiter": separator, "strict": True, "skipinitialspace": separator != "\t"}
    if separator != "\t":
        return dialect
    with contextlib.suppress(_QuoteError):  # Many programs write tabs with no quoting at all.
        collections.deque(_separated_rows(path, name, dialect), maxlen=0)
        return dialect
    return dialect | {"quoting": csv.QUOTE_NONE}


def _json_rows(path: Path, name: str) -> Iterator[Row]:
    def records() -> Iterator[dict[str, Any]]:
        with path.open(encoding="utf-8-sig") as file:
            for number, line in enumerate(file, start=1):
                try:
                    record = json.loads(line.strip() or "{}")
                except (ValueError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise JaxsentError(f"{name}, line {number}: expected one whole JSON object")
                yield record

    keys = tuple(dict.fromkeys(key for record in records() for key in record))
    yield Row(0, keys)
    for number, record in enumerate(records(), start=1):
        yield Row(number, tuple(_cell(record.get(key)) for key in keys))


def _workbook_rows(path: Path, name: str) -> Iterator[Row]:
    """The first sheet. A formula gives the value that was saved with it."""
    import petl

    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _LARGEST_WORKBOOK:
                raise JaxsentError(f"{name} unpacks to over a gigabyte; save it as CSV")
        rows = iter(petl.fromxlsx(petl.FileSource(path), read_only=True, data_only=True))
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles.
            first = list(itertools.islice(rows, 1))
        for number, values in enumerate(itertools.chain(first, rows), start=1):
            yield Row(number, tuple(map(_cell, values)))
    except ImportError:
        raise JaxsentError(
            f'{name} needs the extra: in jaxsent\'s source folder, run pip install ".[xlsx]"; or '
            "save the sheet as CSV"
        ) from None
    except (zipfile.BadZipFile, KeyError, ValueError, ParseError) as error:
        raise JaxsentError(f"{name} is not a readable xlsx workbook ({error})") from None


def _cell(value: Any) -> str:
    if isinstance(value, list | dict | bool):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)
