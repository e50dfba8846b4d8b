"""Writes rows of typed values as an Excel workbook or as Parquet, in bounded memory."""

import contextlib
import datetime
import errno
import io
import itertools
import math
import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO, Any

from jaxsent import files
from jaxsent.applied.tables.arrow import Picker
from jaxsent.applied.tables.cell_types import column_sample, utf16_length
from jaxsent.applied.tables.sheets import as_cell
from jaxsent.applied.tables.workbooks import Formatted
from jaxsent.errors import JaxsentError, needing_extra
from jaxsent.files import removed_afterwards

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
        for module in ("openpyxl", "lxml") if format == "xlsx" else ("pyarrow.parquet",):
            __import__(module)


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
                lengths = (_stored_length(value) for value in row if isinstance(value, str))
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


def _stored_length(text: str) -> int:
    return utf16_length(text) + 6 * len(_ESCAPED.findall(text))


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
        names = list(map(encodable, distinct(header)))[-len(samples) :]
        if made is None:
            return pyarrow.table(columns, names)
        for name, own in zip(names, columns, strict=True):
            made = made.append_column(name, own)
        return made

    rows = iter(rows)
    with ParquetWriter(file, table([]).schema) as writer:
        while part := list(itertools.islice(rows, _ROWS_AT_ONCE)):
            writer.write_table(table(part))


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
