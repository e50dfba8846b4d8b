"""Puts each row in its group, by its cells in the compared columns, and tests how groups differ.

A whole report has one chance in twenty of a false claim.
"""

import collections
import dataclasses
import functools
import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.significance import against_the_rest, fisher_greater, holm
from jaxsent.applied.summaries.clauses import Clauses, Indices
from jaxsent.applied.summaries.dates import period_of, read_dates, with_gaps
from jaxsent.applied.tables.table import Table, cells_of, listed
from jaxsent.applied.text.scored import POLARITIES
from jaxsent.errors import JaxsentError, log

_MOST_GROUPS, _MOST_WITH_DATES = 40, 400
_MERGES_NAMED = 5
_OTHERS, _BLANK, _NO_DATE = "(others)", "(blank)", "(no date)"

FEWEST_TESTED = 5
_LEVEL = 0.05

Test = dict[str, Any]  # It has a "p_value", which `correct` changes.


class Column(NamedTuple):
    """A column that is compared.

    Attributes:
      values: what each of its cells is grouped by: its period, or its commonest spelling.
      period: what its dates are grouped by, if it has dates.
      makes_groups: false for dates that only give the trend.
    """

    index_in_row: int
    name: str
    values: Mapping[str, str]
    period: str
    makes_groups: bool = True

    def of_rows(self, clauses: Clauses) -> list[str]:
        """Return the value of each row of some clauses."""
        cells = {text.row: text.cells[self.index_in_row] for text in clauses.texts}.values()
        return [self.values.get(cell, _NO_DATE if self.period else _BLANK) for cell in cells]


@dataclasses.dataclass(frozen=True)
class Groups:
    """Each group's values in the compared columns, and each row's group, or −1 if it has none."""

    values: list[tuple[str, ...]]
    of_rows: Int[np.ndarray, " rows"]

    @property
    def names(self) -> list[str]:
        """Each group's values, as one string."""
        return [", ".join(own) for own in self.values]

    @functools.cached_property
    def sizes(self) -> Int[np.ndarray, " groups"]:
        """How many rows each group has."""
        return self.counts(np.arange(len(self.of_rows)))

    def counts(self, rows: Indices) -> Int[np.ndarray, " groups"]:
        """Return how many of some rows each group has."""
        return np.bincount(self.of_rows[rows] + 1, minlength=len(self.values) + 1)[1:]


def compared_columns(
    table: Table, by: Sequence[str], period: str, date_format: str
) -> list[Column]:
    """Return the columns that `by` names. If dates are asked for and none has any, add the table's.

    It reads the table once, so that a fault in the dates is found before any text is scored.
    """
    wants_dates, period = bool(period or date_format), period or "month"

    def column(index: int, are_dates: bool) -> Column:
        name = table.header[index]
        rows = (row for row in table.sheet.rows() if row.number >= table.first_row)
        cells = collections.Counter(cell for row in rows if (cell := row.cell(index)))
        if not (dates := read_dates(cells, name, date_format, are_dates)):
            return Column(index, name, _spellings(cells, name), "")
        log.info("The dates in %s are grouped by %s", name, period)
        return Column(
            index, name, {c: period_of(d, period, name) for c, d in dates.items()}, period
        )

    indices = list(dict.fromkeys(table.column(name, "by") for name in by))
    columns = [column(index, are_dates=False) for index in indices]
    if not wants_dates or any(own.period for own in columns):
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


def _spellings(cells: collections.Counter[str], column: str) -> dict[str, str]:
    """Give cells that differ only in letter case or Unicode form their commonest spelling."""
    commonest: dict[str, str] = {}
    spellings = {
        cell: commonest.setdefault(unicodedata.normalize("NFKC", cell).casefold(), cell)
        for cell, _ in cells.most_common()
    }
    if merged := [f"{cell!r} as {own!r}" for cell, own in spellings.items() if cell != own]:
        more = ", and more" if len(merged) > _MERGES_NAMED else ""
        log.warning("in %s, counting %s%s", column, ", ".join(merged[:_MERGES_NAMED]), more)
    return spellings


def grouped(clauses: Clauses, columns: Sequence[Column], shown: bool = True) -> Groups:
    """Return a group for each combination of values, in natural order. The smallest may merge."""
    by_column = [column.of_rows(clauses) for column in columns]
    values = list(zip(*by_column, strict=True)) or [()] * len(clauses.row_numbers)
    sizes = collections.Counter(values)
    most = _MOST_GROUPS if shown and not any(own.period for own in columns) else _MOST_WITH_DATES
    kept = sorted((own for own, _ in sizes.most_common(most)), key=_natural)
    if shown and len(sizes) > most:
        log.warning("of %d groups, all but the %d largest are put in %s", len(sizes), most, _OTHERS)
    places = {own: place for place, own in enumerate(kept)}
    of_rows = np.array([places.get(own, most) for own in values])
    return Groups(kept + [(_OTHERS,)] * (len(sizes) > most), of_rows)


def by_period(clauses: Clauses, column: Column) -> Groups:
    """Return a group for each period of a column, even if empty. Rows with no date are named."""
    names = column.of_rows(clauses)
    if undated := clauses.row_numbers[np.equal(names, _NO_DATE)].tolist():
        log.warning("%s has no date that can be read in %s", column.name, listed(undated))
    places = {n: i for i, n in enumerate(with_gaps(set(names) - {_NO_DATE}, column.period))}
    return Groups([(name,) for name in places], np.array([places.get(n, -1) for n in names]))


def _natural(values: Sequence[str]) -> list[object]:
    """Return a key by which 2 sorts before 10, letter case is ignored, and blanks come last."""

    def key(value: str) -> tuple[object, ...]:
        number = float(value) if re.fullmatch(r"-\d{1,15}(\.\d+)?", value, re.ASCII) else 0
        parts = re.sub(r"[0-9]+", lambda digits: digits[0].zfill(20), value.casefold())
        return value in (_BLANK, _NO_DATE), number, parts, value

    return list(map(key, values))


def in_polarity(
    names: Sequence[str], theme: str | None, counts: Int[np.ndarray, "groups 3"]
) -> list[Test]:
    """Test each group against the rest, on its share of positive less negative texts."""
    tests = []
    for name, own in list(zip(names, counts, strict=True))[len(names) == 2 :]:  # Two need one test.
        rest = counts.sum(axis=0) - own
        if min(own.sum(), rest.sum()) >= FEWEST_TESTED:
            gap, p_value = against_the_rest(own, rest)
            shares = {
                key: dict(zip(POLARITIES, (side / side.sum()).tolist(), strict=True))
                for key, side in (("polarity", own), ("polarity_of_rest", rest))
            }
            test = {"group": name, "theme": theme, "difference": gap, **shares}
            tests.append(test | {"p_value": p_value})
    return tests


def in_share(counts: Int[np.ndarray, " groups"], sizes: Int[np.ndarray, " groups"]) -> list[Test]:
    """Test, for each group, whether a complaint is commoner there than in the rest.

    The p-value is None where there are too few texts to test.
    """
    total, texts, tests = int(counts.sum()), int(sizes.sum()), []
    for count, size in zip(counts.tolist(), sizes.tolist(), strict=True):
        p_value = None
        if min(total, size, texts - size) >= FEWEST_TESTED:
            p_value = fisher_greater(np.array([[count, size, total, texts]])) if count else 1.0
        tests.append({"share_of_rest": (total - count) / max(texts - size, 1), "p_value": p_value})
    return tests


def correct(*families: Sequence[Test]) -> None:
    """Correct the p-values in place, and mark the tests that are `significant`.

    The families share the 5% equally, and within each the correction is Holm's.
    """
    sharing = sum(any(test["p_value"] is not None for test in family) for family in families)
    for family in families:
        for test, p_value in zip(family, holm([own["p_value"] for own in family]), strict=True):
            test["p_value"] = None if p_value is None else min(1.0, p_value * sharing)
            test["significant"] = p_value is not None and test["p_value"] < _LEVEL
