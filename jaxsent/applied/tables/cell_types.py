"""Finds the type of each column of a table, so that its numbers can be written out as numbers.

A cell changes its type only if it would be written back the same.
"""

import datetime
import decimal
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsent.applied.tables.sheets import is_missing
from jaxsent.applied.tables.table import Table
from jaxsent.applied.tables.workbooks import Formatted

_DIGITS = 15  # A spreadsheet keeps no more, so a longer whole number is an identifier.
# With a leading zero or plus it is a code, such as a postcode or a telephone number.
_WHOLE = re.compile(rf"0|-?[1-9]\d{{0,{_DIGITS - 1}}}", re.ASCII)
_FRACTION = re.compile(r"-?\d[\d.e+-]{2,25}", re.ASCII)
_KEPT = (bool, int, float, datetime.date, datetime.time, datetime.timedelta)


class Survey(NamedTuple):
    """What one pass over a table found.

    Attributes:
      size: how many texts it has.
      numeric: the columns of a CSV or TSV file whose digits all stand in plain numbers.
      samples: for each column, a value of the one type that it has. It is a string if the column
        has several types.
      longest: the length of its longest cell in UTF-16, and that cell's row.
    """

    size: int
    numeric: frozenset[int] = frozenset()
    samples: Sequence[object] = ("",)
    longest: tuple[int, int] = (0, 0)

    def for_a_sheet(self, cells: Sequence[str], values: Sequence[object]) -> list[object]:
        """Return a row's cells as numbers, dates and the like, with their formats, or None."""
        if not values:
            return [_number(c) if i in self.numeric else c or None for i, c in enumerate(cells)]
        padded = [*values, *[None] * len(cells)]
        return [_plain(value, cell) for value, cell in zip(padded, cells, strict=False)]

    def typed(self, cells: Sequence[str], values: Sequence[object]) -> list[object]:
        """Return the same without formats. A number that is shown with leading zeros is text."""
        return [
            own.padded() or own.value if isinstance(own, Formatted) else own
            for own in self.for_a_sheet(cells, values)
        ]


def survey(table: Table) -> Survey:
    """Read a table once, for its size and the types of its columns."""
    every = Survey(0, frozenset(range(len(table.header))) - set(table.text_columns))
    kinds: list[dict[object, object]] = [{} for _ in table.header]  # A sample of each.
    count, longest, with_codes, with_point_zero = 0, (0, 0), set(), set()
    for row in table.sheet.rows():
        if row.number < table.first_row or not row.width:
            continue
        count += 1
        longest = max(longest, (max(map(utf16_length, row.cells)), row.number))
        kinds += [{} for _ in range(row.width - len(kinds))]
        is_shifted = row.width > len(table.header)
        values = every.typed(row.cells, row.values)
        for column, (value, seen) in enumerate(zip(values, kinds, strict=False)):
            if value is not None:
                is_inexact = isinstance(value, int) and abs(value) > 2**53
                seen.setdefault((type(value), str(getattr(value, "tzinfo", "")), is_inexact), value)
            if isinstance(value, str) and not is_shifted and any(map(str.isdigit, value)):
                with_codes.add(column)
            if isinstance(value, float) and value.is_integer():
                with_point_zero.add(column)
    # As numbers, 1 and 1.0 would become one.
    with_codes |= {i for i in with_point_zero if int in map(type, kinds[i].values())}
    if not table.sheet.has_separators:
        with_codes = set()
    samples = ["" if i in with_codes else column_sample(seen) for i, seen in enumerate(kinds)]
    return Survey(count * len(table.text_columns), every.numeric - with_codes, samples, longest)


def utf16_length(text: str) -> int:
    """Return a text's length as a spreadsheet counts it, with two for an emoji."""
    return len(text) if text.isascii() else len(text.encode("utf-16-le", "surrogatepass")) // 2


def column_sample(seen: Mapping[Any, object]) -> object:
    """Return a value of a column's type, given one value of each kind that it holds."""
    values = list(seen.values())
    types = set(map(type, values))
    if types == {int, float} and all(abs(v) <= 2**53 for v in values if isinstance(v, int)):
        return 0.0
    return values[0] if len(values) == 1 or types == {int} else ""


def _number(cell: str) -> object:
    """Return a cell as a number, if that is how the number would be written."""
    if _WHOLE.fullmatch(cell):
        return int(cell)
    try:
        is_fraction = _FRACTION.fullmatch(cell) and repr(float(cell)) == cell != "-0.0"
    except ValueError:
        is_fraction = False
    if not is_fraction:
        return cell or None
    return Formatted(float(cell), "0.0") if cell.endswith(".0") else float(cell)


def _plain(value: object, cell: str) -> object:
    """Return a value of a type that every format has, or else the text of its cell."""
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, Formatted):
        return value if isinstance(_plain(value.value, cell), _KEPT) else cell
    if isinstance(value, decimal.Decimal) and re.fullmatch(r"-?\d+\.\d+", cell):
        places = len(cell.partition(".")[2])
        is_exact = len(value.as_tuple().digits) <= _DIGITS
        return Formatted(float(value), "0." + "0" * places) if is_exact else cell
    if is_missing(value):
        return None
    is_huge = isinstance(value, int) and abs(value) >= 2**63
    return value if isinstance(value, _KEPT) and not is_huge else cell or None
