"""Reads CSV, TSV, JSON, xlsx and Parquet files, and DataFrames, as a stream of rows of text."""

import collections
import csv
import itertools
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Protocol, TypeGuard, runtime_checkable

import numpy as np

from jaxsent import files
from jaxsent.applied.tables import arrow, workbooks
from jaxsent.applied.tables.records import Records
from jaxsent.applied.tables.table import Row, Sheet, mostly
from jaxsent.errors import JaxsentError
from jaxsent.settings import TableSettings

SUFFIXES = (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".xlsx", ".parquet")
_SEPARATORS = ",;\t|"
_ROWS_SAMPLED = 200
_LARGEST_CELL = 10_000_000  # Characters. A quote that is never closed is refused by then.
# How a table that has no name to go by opens. Anything else is read as CSV.
_OPENINGS = {
    ".gz": rb"\x1f\x8b",
    ".xlsx": rb"PK\x03\x04",
    ".parquet": rb"PAR1",
    ".json": rb'(\xef\xbb\xbf)?\s*(\[\s*[{"]|\{\s*")',
}


@runtime_checkable
class Frame(Protocol):
    """A DataFrame, of pandas or of a library like it."""

    columns: Iterable[object]
    shape: tuple[int, ...]


def is_frame(data: object) -> TypeGuard[Frame]:
    """Say whether some data is a DataFrame, an Arrow table or a Hugging Face dataset."""
    return isinstance(data, Frame) or (hasattr(data, "with_format") and hasattr(data, "num_rows"))


def is_sheet(path: Path) -> bool:
    """Say whether a file's name is that of a table."""
    return _suffix(path) in SUFFIXES and not path.is_dir()


def suffix_for(opening: bytes) -> str:
    """Return the suffix that a file with these first bytes would have."""
    return next((end for end, start in _OPENINGS.items() if re.match(start, opening)), ".csv")


def open_sheet(data: files.PathLike | Frame, settings: TableSettings, name: str = "") -> Sheet:
    """Open a DataFrame, or a file in the format that its name or else its first bytes give."""
    if not isinstance(data, str | os.PathLike):
        return _of_frame(data)
    path = Path(data).expanduser()
    name = name or str(path)
    if (suffix := _suffix(path)) not in SUFFIXES:
        with files.open_bytes(path) as file:
            suffix = suffix_for(file.read(1024))
    if suffix == ".xlsx":
        title, has_others = workbooks.chosen_sheet(path, name, settings.sheet)
        shown = f"{name}, sheet {title!r}" if has_others else name
        return Sheet(shown, lambda: _numbered(workbooks.rows_of(path, name, title), 1))
    if "json" in suffix:
        records = Records(path, name, settings)
        return Sheet(name, lambda: _numbered(records, 0))
    if settings.sheet:
        raise JaxsentError(f"--sheet is for workbooks and JSON, and {name} is neither")
    if suffix == ".parquet":
        return _of_arrow(name, lambda: arrow.parts_of_file(path, name))
    return _separated(path, name, settings)


def _of_frame(data: Any) -> Sheet:
    if isinstance(data, Mapping):
        splits = ", ".join(map(repr, data))
        raise JaxsentError(f"that is a dict of datasets; pass one of its splits, {splits}")
    if hasattr(data, "with_format"):
        table = data.with_format("arrow")[:]
        return _of_arrow("the Dataset", lambda: arrow.parts_of(table.schema, table.to_batches))
    if hasattr(data, "to_batches"):  # The `columns` of pyarrow's Table are its data.
        return _of_arrow("the Table", lambda: arrow.parts_of(data.schema, data.to_batches))
    rows = [data.columns, *np.asarray(data, object)]
    sheet = Sheet("the DataFrame", lambda: _numbered(rows, 0))
    if not hasattr(data, "iloc"):
        return sheet
    return sheet._replace(order_of=lambda column: categories_of(data.iloc[:, column]))


def categories_of(values: object) -> Sequence[object]:
    """Return the categories of one of pandas's ordered Categoricals, and none for anything else."""
    dtype: Any = getattr(values, "dtype", None)
    return dtype.categories.tolist() if getattr(dtype, "ordered", False) else ()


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
        try:
            return value.decode()
        except UnicodeDecodeError:  # In hexadecimal, no two become one.
            return "0x" + value.hex()
    if isinstance(value, workbooks.Formatted):
        return value.padded() or as_cell(value.value)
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

    def rows(separator: str, strict: bool = True, is_padded: bool = False) -> Iterator[Row]:
        lines = files.read_lines(files.open_bytes(path), name, settings.encoding, newline="")
        return _separated_rows(lines, name, separator, strict, is_padded)

    def evenness(separator: str) -> tuple[int, int]:
        first = settings.skip_rows or 0
        sample = itertools.islice(rows(separator, False), first, first + _ROWS_SAMPLED)
        widths = collections.Counter(len(r.cells) for r in sample if any(map(str.strip, r.cells)))
        [(width, count)] = widths.most_common(1) or [(0, 0)]
        # Text is full of commas, so on a tie the rarer separator is the real one.
        return (count, _SEPARATORS.index(separator)) if width > 1 else (0, 0)

    usual = "\t" if _suffix(path) in (".tsv", ".tab") else ","
    separator = max(dict.fromkeys(usual + _SEPARATORS), key=evenness)
    sample = itertools.islice(rows(separator, False), _ROWS_SAMPLED)
    is_padded = mostly([c[0] == " " for row in sample for c in row.cells[1:] if c])
    return Sheet(name, lambda: rows(separator, True, is_padded), has_separators=True)


def _separated_rows(
    lines: Iterator[str], name: str, separator: str, strict: bool, is_padded: bool
) -> Iterator[Row]:
    """Yield the rows of a CSV or TSV file.

    A space after a separator is part of the cell, unless the file `is_padded` with them or it
    stands before a quotation mark.

    Many programs write tabs with no quoting. So between tabs, a quotation mark that would join
    whole rows is taken as text.
    """
    tabs = separator == "\t"
    between = re.compile("\t" if tabs else re.escape(separator) + r"(?=\S)")
    before_a_quote = re.compile(f'(?:^|{re.escape(separator)}) +"')
    taken: list[str] = []  # The lines of the row that is being read.
    again: collections.deque[str] = collections.deque()  # Lines that were joined by mistake.

    def next_line() -> str:
        taken.append(again.popleft() if again else next(lines, ""))
        return taken[-1]

    for number in itertools.count(1):
        if not again:
            again.append(next(lines, ""))
        taken.clear()
        reader = csv.reader(
            iter(next_line, ""),
            delimiter=separator,
            strict=strict or tabs,
            skipinitialspace=not tabs and (is_padded or bool(before_a_quote.search(again[0]))),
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
            joined = len(taken) > 1 and len(cells) > 1 and counts == {len(cells)}
        if joined and tabs:
            again.extendleft(reversed(taken[1:]))
            cells, joined = taken[0].rstrip("\r\n").split("\t"), False
        yield Row(number, tuple(cells), joined)


def _of_arrow(name: str, parts: Callable[[], Iterator[arrow.Part]]) -> Sheet:
    order_of = partial(arrow.order_of, parts)
    return Sheet(name, lambda: _numbered(arrow.rows_of(parts()), 0), parts=parts, order_of=order_of)
