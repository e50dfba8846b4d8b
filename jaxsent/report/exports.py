"""Writes rows of typed values as an Excel workbook or as Parquet, in bounded memory."""

import contextlib
import datetime
import itertools
import math
import re
from collections.abc import Iterable, Sequence
from typing import IO

from jaxsent.errors import JaxsentError, needing_extra
from jaxsent.tables.cell_types import column_sample, utf16_length
from jaxsent.tables.sheets import as_cell

FORMATS = ("xlsx", "parquet")
SHEET_ROWS, SHEET_COLUMNS, CELL_LENGTH = 1_048_576, 16_384, 32_767
_EXACT = 10**15  # A sheet rounds a whole number of this size.
_ROWS_AT_ONCE = 5000
# What XML cannot hold, and the start of any text that would be read as the escape for that.
_ESCAPED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Rows = Iterable[Sequence[object]]


def require(format: str) -> None:
    """Raise if the library that writes a format is not installed."""
    with needing_extra(f"writing {format}", format):
        __import__("openpyxl" if format == "xlsx" else "pyarrow.parquet")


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
    from openpyxl.cell import WriteOnlyCell

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("results")
    sheet.freeze_panes = "A2"

    def cell(value: object) -> object:
        if not _is_text(value):
            return value
        made = WriteOnlyCell(sheet, _ESCAPED.sub(lambda m: f"_x{ord(m[0]):04X}_", str(value)))
        made.data_type = "s"
        return made

    try:
        for number, row in enumerate(itertools.chain([header], rows), start=1):
            lengths = (_stored_length(value) for value in row if isinstance(value, str))
            check_fits(number, len(row), max(lengths, default=0), number)
            sheet.append([cell(value) for value in row])
    except BaseException:
        with contextlib.suppress(Exception):
            sheet.close()  # Or its writer would complain when it is collected.
        raise
    book.save(file)


def _stored_length(text: str) -> int:
    return utf16_length(text) + 6 * len(_ESCAPED.findall(text))


def _is_text(value: object) -> bool:
    """Say whether a value is a string, or one that a sheet would alter unless it were a string."""
    if isinstance(value, datetime.date) and value.year < 1900:
        return True
    if isinstance(value, int | float):
        return abs(value) >= _EXACT if isinstance(value, int) else not math.isfinite(value)
    return isinstance(value, str) or getattr(value, "tzinfo", None) is not None


def write_parquet(
    file: IO[bytes], header: Sequence[str], samples: Sequence[object], rows: Rows
) -> None:
    """Write a table in which each column has the type of its sample."""
    import pyarrow
    from pyarrow.parquet import ParquetWriter

    def encodable(value: object) -> str | None:
        return None if value is None else as_cell(value).encode(errors="backslashreplace").decode()

    types = [pyarrow.scalar("" if isinstance(s, str) else s).type for s in samples]
    schema = pyarrow.schema(zip(map(encodable, distinct(header)), types, strict=True))
    rows = iter(rows)
    with ParquetWriter(file, schema) as writer:
        while part := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            columns = [
                [row[i] if i < len(row) else None for row in part] for i in range(len(types))
            ]
            for i, sample in enumerate(samples):
                if isinstance(sample, str):
                    columns[i] = list(map(encodable, columns[i]))
                elif isinstance(sample, float):
                    columns[i] = [float(v) if isinstance(v, int) else v for v in columns[i]]
            writer.write_table(pyarrow.table(columns, schema=schema))


def distinct(header: Sequence[str]) -> list[str]:
    """Return names that all differ. A column with none goes by its number."""
    names: dict[str, None] = {}
    for number, name in enumerate(header, start=1):
        name = name or str(number)
        while name in names:
            name = f"{name}_{number}"
        names[name] = None
    return list(names)


def write_records(file: IO[bytes], format: str, header: Sequence[str], rows: Rows) -> None:
    """Write a few rows in one of `FORMATS`, and take each column's type from its values."""
    if format == "xlsx":
        write_workbook(file, header, rows)
        return
    rows = list(rows)
    samples = [
        column_sample({type(row[i]): row[i] for row in rows if row[i] is not None})
        for i in range(len(header))
    ]
    write_parquet(file, header, samples, rows)
