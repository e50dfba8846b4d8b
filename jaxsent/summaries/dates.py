"""Reads a column of dates, and names the day, week or month of each."""

import datetime
import re
from collections.abc import Collection

from jaxsent.errors import JaxsentError

PERIODS = ("day", "week", "month")

_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%d.%m.%Y"),
    *("%m/%d/%Y", "%d/%m/%Y", "%m-%d-%Y", "%d-%m-%Y", "%m/%d/%y", "%d/%m/%y"),
    *("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%d-%b-%Y", "%d-%b-%y"),
    *("%a %d %b %Y", "%a %b %d %Y", "%A %d %B %Y", "%A %B %d %Y"),
)
_TIME = re.compile(
    r"(?:T| at | )\d\d?:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\s?[AaPp][Mm])?"
    r"(?: ?(?:Z|[A-Z]{3,4}))?(?: ?[+-]\d\d(?::?\d\d)?)?"
)
_YEARS = range(1900, 2200)  # Any other is likelier to be part of a code.
_TRIED_FIRST = 100


class AmbiguousDatesError(JaxsentError):
    """The day could come before the month or after it."""


def read_dates(
    cells: Collection[str], column: str, date_format: str = ""
) -> dict[str, datetime.date]:
    """Return the date of each distinct cell that has one, or nothing if most have none.

    Without `date_format`, the format is the one that reads the most cells. A time is ignored.
    """
    if date_format:
        found = {
            cell: _read(cell, date_format) or _read(_day_of(cell), date_format) for cell in cells
        }
        return {cell: date for cell, date in found.items() if date}
    days = {cell: _day_of(cell) for cell in cells if any(map(str.isdigit, cell))}
    distinct = list(dict.fromkeys(days.values()))
    readings = {
        format: {
            day: date for day in distinct if (date := _read(day, format)) and date.year in _YEARS
        }
        for format in _FORMATS
        if any(_read(day, format) for day in distinct[:_TRIED_FIRST])
    }
    most = max(map(len, readings.values()), default=0)
    if not most or 2 * most < len(distinct):
        return {}
    (first, dates), *others = [(f, own) for f, own in readings.items() if len(own) == most]
    for format, own in others:
        if own != dates:
            example = next(day for day in dates if dates[day] != own.get(day))
            raise AmbiguousDatesError(
                f"the dates in {column}, such as {example}, could have the day or the month "
                f"first; set --date_format={first} or --date_format={format}"
            )
    return {cell: dates[day] for cell, day in days.items() if day in dates}


def period_of(date: datetime.date, period: str) -> str:
    """Name a date's period so that names sort by time. A week is named by its Monday."""
    if period == "week":
        date -= datetime.timedelta(date.weekday())
    return date.isoformat()[: 7 if period == "month" else 10]


def _day_of(cell: str) -> str:
    return " ".join(_TIME.sub("", cell).replace(",", " ").split())


def _read(cell: str, format: str) -> datetime.date | None:
    try:
        return datetime.datetime.strptime(cell, format).date()
    except (ValueError, re.error):
        return None
