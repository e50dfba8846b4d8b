"""Puts each text in its group, by its cells in the columns that are compared."""

import collections
import dataclasses
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.summaries.clauses import Indices, Text
from jaxsent.applied.summaries.dates import period_of, read_dates, with_gaps
from jaxsent.applied.tables.table import Table, cells_of, listed
from jaxsent.errors import JaxsentError, log

_MOST_GROUPS, _MOST_WITH_DATES = 40, 400
_MERGES_NAMED = 5
_OTHERS, _BLANK, _NO_DATE = "(others)", "(blank)", "(no date)"


class Column(NamedTuple):
    """A column that is compared.

    Attributes:
      periods: if it has dates, the name of the period of each cell.
      makes_groups: false for dates that only give the trend.
    """

    index_in_row: int
    name: str
    periods: Mapping[str, str]
    makes_groups: bool = True

    def value(self, cell: str) -> str:
        """Return what a cell is grouped by."""
        return self.periods.get(cell, _NO_DATE) if self.periods else cell or _BLANK


@dataclasses.dataclass(frozen=True)
class Groups:
    """Each group's values in the compared columns, and each text's group, or −1 if it has none."""

    values: list[tuple[str, ...]]
    of_texts: Int[np.ndarray, " texts"]

    @property
    def names(self) -> list[str]:
        """Each group's values, as one string."""
        return [", ".join(own) for own in self.values]

    @functools.cached_property
    def sizes(self) -> Int[np.ndarray, " groups"]:
        """How many texts each group has."""
        return self.counts(np.arange(len(self.of_texts)))

    def counts(self, texts: Indices) -> Int[np.ndarray, " groups"]:
        """Return how many of some texts each group has."""
        return np.bincount(self.of_texts[texts] + 1, minlength=len(self.values) + 1)[1:]


def compared_columns(
    table: Table, by: Sequence[str], period: str, date_format: str
) -> list[Column]:
    """Return the columns that `by` names. If dates are asked for and none has any, add the table's.

    It reads the table once, so that a fault in the dates is found before any text is scored.
    """
    wants_dates = bool(period or date_format)

    def column(index: int, are_dates: bool) -> Column:
        name = table.header[index]
        rows = (row for row in table.sheet.rows() if row.number >= table.first_row)
        cells = dict.fromkeys(cell for row in rows if (cell := row.cell(index)))
        if dates := read_dates(cells, name, date_format, are_dates):
            log.info("The dates in %s are grouped by %s", name, period or "month")
        periods = {cell: period_of(date, period or "month", name) for cell, date in dates.items()}
        return Column(index, name, periods)

    indices = list(dict.fromkeys(table.column(name, "by") for name in by))
    columns = [column(index, are_dates=False) for index in indices]
    if not wants_dates or any(own.periods for own in columns):
        return columns
    # Only if no column plainly has dates is one of versions or of long numbers taken for them.
    found = _with_dates(table, date_format, False) or _with_dates(table, date_format, True)
    found = [index for index in found if index in indices] or found
    how = f"in the format {date_format}" if date_format else "(--date_format says how they look)"
    dates = column(table.only(found, f"no single column of dates {how}", "by"), are_dates=True)
    if dates.index_in_row in indices:
        return [dates if own.index_in_row == dates.index_in_row else own for own in columns]
    return [*columns, dates._replace(makes_groups=not columns)]


def _with_dates(table: Table, date_format: str, are_dates: bool) -> list[int]:
    """Return the columns whose first cells are dates, as `read_dates` has them."""

    def has_dates(index: int) -> bool:
        try:
            return bool(read_dates(set(cells_of(table.sample, index)), "", date_format, are_dates))
        except JaxsentError:  # Their order is in doubt.
            return True

    return [i for i in range(len(table.header)) if i not in table.text_columns and has_dates(i)]


def grouped(texts: Sequence[Text], columns: Sequence[Column]) -> Groups:
    """Return a group for each combination of values, in natural order. The smallest may merge."""
    by_column = (
        _in_one_spelling([column.value(text.cells[place]) for text in texts], column.name)
        for place, column in enumerate(columns)
        if column.makes_groups
    )
    values = list(zip(*by_column, strict=True))
    sizes = collections.Counter(values)
    has_dates = any(column.periods and column.makes_groups for column in columns)
    most = _MOST_WITH_DATES if has_dates else _MOST_GROUPS
    shown = sorted((own for own, _ in sizes.most_common(most)), key=_natural)
    if len(sizes) > most:
        log.warning("of %d groups, all but the %d largest are put in %s", len(sizes), most, _OTHERS)
    places = {own: place for place, own in enumerate(shown)}
    of_texts = np.array([places.get(own, most) for own in values])
    return Groups(shown + [(_OTHERS,)] * (len(sizes) > most), of_texts)


def _in_one_spelling(values: Sequence[str], column: str) -> list[str]:
    """Give values that differ only in letter case or Unicode form their commonest spelling."""
    commonest: dict[str, str] = {}
    spellings = {
        value: commonest.setdefault(_folded(value), value)
        for value, _ in collections.Counter(values).most_common()
    }
    if merged := [f"{value!r} as {own!r}" for value, own in spellings.items() if value != own]:
        more = ", and more" if len(merged) > _MERGES_NAMED else ""
        log.warning("in %s, counting %s%s", column, ", ".join(merged[:_MERGES_NAMED]), more)
    return [spellings[value] for value in values]


def strata(texts: Sequence[Text], columns: Sequence[Column]) -> Int[np.ndarray, " texts"]:
    """Number the combinations of values in the columns that have no dates."""
    numbers: dict[tuple[str, ...], int] = {}
    places = [place for place, column in enumerate(columns) if not column.periods]
    values = (tuple(_folded(text.cells[place]) for place in places) for text in texts)
    return np.array([numbers.setdefault(own, len(numbers)) for own in values])


def _folded(value: str) -> str:
    return unicodedata.normalize("NFKC", value).casefold()


def by_period(texts: Sequence[Text], columns: Sequence[Column], place: int, period: str) -> Groups:
    """Return a group for each period of one column, even if empty. Rows with no date are named."""
    names = [columns[place].periods.get(text.cells[place], "") for text in texts]
    if undated := sorted({text.row for text, name in zip(texts, names, strict=True) if not name}):
        log.warning("%s has no date that can be read in %s", columns[place].name, listed(undated))
    places = {name: place for place, name in enumerate(with_gaps(set(names) - {""}, period))}
    return Groups([(name,) for name in places], np.array([places.get(n, -1) for n in names]))


def _natural(values: Sequence[str]) -> list[object]:
    """Return a key by which 2 sorts before 10, letter case is ignored, and blanks come last."""

    def key(value: str) -> tuple[object, ...]:
        number = float(value) if re.fullmatch(r"-\d{1,15}(\.\d+)?", value, re.ASCII) else 0
        parts = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), value.casefold())
        return value in (_BLANK, _NO_DATE), number, parts, value

    return list(map(key, values))
