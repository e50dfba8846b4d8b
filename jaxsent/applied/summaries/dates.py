"""Reads a column of dates, and names the day, week, month, quarter or year of each.

dateutil parses them, but it finds a date in almost any two numbers. So a cell must first have the
shape of one. The order of a day and a month that are both numbers is decided for the whole column.
"""

import contextlib
import datetime
import functools
import itertools
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

import numpy as np
from dateutil import parser

from jaxsent.errors import JaxsentError

PERIODS = ("day", "week", "month", "quarter", "year")

_ORDERS = ("mdy", "dmy", "ymd")
_THREE_NUMBERS = re.compile(r"(?<![\d:./-])(\d\d?)([./ -])(\d\d?)\2(\d{4}|\d\d)(?![\d:])", re.ASCII)
_TIME = re.compile(r"(?<![\d:])\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?")
_UNIX_TIME = re.compile(r"(?P<seconds>\d{9,10})(?:\.\d+|\d{3})?", re.ASCII)
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_SHAPE = re.compile(
    rf"""{_THREE_NUMBERS.pattern} | \d{{4}}[./ -]\d\d?[./ -]\d | ^\d{{8}}(?:T?\d{{4}}|$)
    | {_MONTH}.*\d{{4}} | \d{{4}}.{_MONTH} | \d[/ -]?{_MONTH}[a-z]*[/ -]?\d\d
    | ^\d{{4}}[/-]\d\d?$ | ^\d\d?[/-]\d{{4}}$""",
    re.ASCII | re.IGNORECASE | re.VERBOSE,
)
# A version, an identifier, a count, a range or a school year may look like this.
_MAY_BE_A_CODE = re.compile(r"(?!\d\d?\.\d\d?\.\d{4}$)[\d.]+|\d{4}/\d\d?|\d+-\d+|\d\d?-\d\d?-\d\d")
_YEARS = range(1900, 2200)  # Any other is likelier to be part of a code.
_LONGEST, _TRIED_FIRST, _LONGEST_GAP = 100, 100, 60
# Three days in five rule out the wrong order. A few that rule out one may be slips of the pen.
_MOST_SLIPS = 0.25


class Date(NamedTuple):
    """A date. If only its month was given, it is the first of that month."""

    day: datetime.date
    has_day: bool = True


def read_dates(
    cells: Collection[str], column: str, date_format: str = "", are_dates: bool = True
) -> dict[str, Date]:
    """Return the date of each distinct cell that has one, or nothing if most have none.

    Args:
      cells: those that are not blank. Their times and zones are ignored.
      column: its name, for messages.
      date_format: how some or all of the cells are written.
      are_dates: whether a cell such as 2025.1.2 or 20260315 is to be taken for a date.
    """
    found = {
        cell: date for cell in cells if date_format and (date := _as_stated(cell, date_format))
    }
    rest = {
        cell: _without_time(cell)
        for cell in cells
        if cell not in found and len(cell) <= _LONGEST
        if are_dates or not _MAY_BE_A_CODE.fullmatch(cell)
    }
    days = list(dict.fromkeys(rest.values()))
    if not found and not any(_parsed(d, order) for d in days[:_TRIED_FIRST] for order in _ORDERS):
        return {}
    stated_order = "".join(re.findall(r"%-?([dmy])", date_format.replace("%Y", "%y")))
    readings = {
        order: {day: date for day in days if (date := _parsed(day, order))}
        for order in ([stated_order] if date_format else _ORDERS)
    }
    is_read = set().union(*readings.values())
    if 2 * (len(found) + sum(day in is_read for day in rest.values())) < len(cells):
        return {}
    dates = readings[_order_of(readings, column)]
    return found | {cell: dates[day] for cell, day in rest.items() if day in dates}


def period_of(date: Date, period: str, column: str) -> str:
    """Name a date's period so that names sort by time. A week is named by its Monday."""
    day, has_day = date
    if period == "quarter":
        return f"{day.year}-Q{(day.month + 2) // 3}"
    if period in ("month", "year"):
        return day.isoformat()[: 7 if period == "month" else 4]
    if not has_day:
        raise JaxsentError(f"{column} has months with no day, so --period must be month or longer")
    return (day - datetime.timedelta(day.weekday() if period == "week" else 0)).isoformat()


def with_gaps(names: Collection[str], period: str) -> list[str]:
    """Return some periods in order, with those between them. Of a long gap, only the ends."""
    unit = {"day": "D", "week": "D", "year": "Y"}.get(period, "M")
    step = {"week": 7, "quarter": 3}.get(period, 1)
    starts = [re.sub(r"Q(\d)", lambda q: f"{3 * int(q[1]) - 2:02}", name) for name in sorted(names)]
    found = set(names)
    for start, end in itertools.pairwise(np.array(starts, f"datetime64[{unit}]")):
        gap = np.arange(start, end, step)[1:]
        shown = gap if len(gap) <= _LONGEST_GAP else gap[[0, -1]]
        found.update(period_of(Date(day), period, "") for day in shown.tolist())
    return sorted(found)


def _without_time(cell: str) -> str:
    """Drop a time and its zone, however that is named, so that each day is parsed once.

    If the year comes after the time, the time is only made the same in every cell.
    """
    before = _TIME.split(cell)[0]
    return before if _SHAPE.search(before) else _TIME.sub("1:00", cell)


def _order_of(readings: Mapping[str, Mapping[str, Date]], column: str) -> str:
    """Return the one order that reads nearly all the cells that any does, or ask for it."""
    numbers = {
        day: match
        for own in readings.values()
        for day in own
        if (match := _THREE_NUMBERS.search(day))
    }
    read = {order: {numbers[d][0] for d in own if d in numbers} for order, own in readings.items()}
    everything = set().union(*read.values())
    fitting = [o for o in readings if len(everything - read[o]) <= _MOST_SLIPS * len(everything)]
    if fitting and all(readings[order] == readings[fitting[0]] for order in fitting):
        return fitting[0]
    orders = fitting or [order for order in readings if read[order]]
    example = next(m for d, m in numbers.items() if len({readings[o].get(d) for o in orders}) > 1)
    year = "%Y" if len(example[4]) == 4 else "%y"
    formats = (example[2].join(year if x == "y" else f"%{x}" for x in order) for order in orders)
    raise JaxsentError(
        f"the dates in {column}, such as {example[0]}, could have the day or the month first; set "
        + " or ".join(f"--date_format={format}" for format in formats)
    )


def _as_stated(cell: str, date_format: str) -> Date | None:
    with contextlib.suppress(ValueError, re.error):
        day = datetime.datetime.strptime(cell, date_format).date()
        return Date(day, bool(re.search("%[djcxuw]", date_format)))
    return None


@functools.lru_cache(maxsize=_TRIED_FIRST * len(_ORDERS))
def _parsed(cell: str, order: str) -> Date | None:
    """Return a cell's date, if it has a year and a month, and any three numbers fit `order`."""
    if unix := _UNIX_TIME.fullmatch(cell):
        return Date(datetime.datetime.fromtimestamp(int(unix["seconds"]), datetime.UTC).date())
    if not _SHAPE.search(cell):
        return None
    numbers = _THREE_NUMBERS.search(cell)
    firsts = {"dayfirst": order == "dmy", "yearfirst": order == "ymd"} if numbers else {}
    try:  # What a cell lacks comes from the default, so two defaults show what that is.
        a, b = (
            parser.parse(cell, default=datetime.datetime(n, n, n), ignoretz=True, **firsts).date()
            for n in (1, 2)
        )
    except (ValueError, ArithmeticError):
        return None
    if (a.year, a.month) != (b.year, b.month) or a.year not in _YEARS:
        return None
    if numbers:  # dateutil silently takes another order where the one that it is given fails.
        given = dict(zip(order, map(int, numbers.group(1, 3, 4)), strict=False))
        if (given.get("d"), given.get("m")) != (a.day, a.month):
            return None
    return Date(a, a == b)
