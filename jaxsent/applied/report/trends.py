"""Lays shares over time out as the shapes of a chart, in a square whose side is 100."""

import datetime
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from jaxsent.applied.report.wording import Figures

_MOST_DOTS = 40


class Series(NamedTuple):
    """The paths of a line, of the band around it, and of its dots."""

    line: str
    band: str
    dots: str


def of_counts(periods: Sequence[Figures], counts: Sequence[int]) -> tuple[float, Series]:
    """Return a round share for the top of the axis, and some counts as shares of their periods."""
    shares = [count / max(own["count"], 1) for count, own in zip(counts, periods, strict=True)]
    step = 0.1 if max(shares) > 0.1 else 0.02
    top = math.ceil(round(max(shares) / step, 6)) * step
    return top, _series(periods, [[share / top] * 3 for share in shares])


def of_polarity(periods: Sequence[Figures], polarity: str) -> Series:
    """Return a polarity's share in each period, with its interval, on an axis up to 100%."""
    return _series(periods, [[p["polarity"][polarity], *p["intervals"][polarity]] for p in periods])


def labels(periods: Sequence[Figures], most: int) -> list[tuple[float, str]]:
    """Return the places and names of evenly spaced periods, from the first."""
    across, found = _across(periods), list[tuple[float, str]]()
    for x, period in zip(across, periods, strict=True):
        if not found or x - found[-1][0] >= 95 / (most - 1):
            found.append((x, period["name"]))
    return found


def _across(periods: Sequence[Figures]) -> list[float]:
    days = [datetime.date.fromisoformat(f"{p['name']}-01"[:10]).toordinal() for p in periods]
    return [100 * (day - days[0]) / (days[-1] - days[0]) if len(days) > 1 else 50 for day in days]


def _series(periods: Sequence[Figures], heights: Sequence[Sequence[float]]) -> Series:
    """Draw each period's height between its low and its high. An empty period breaks the line."""
    line, band, dots = "", "", ""
    placed = zip(periods, _across(periods), heights, strict=True)
    for has_texts, run in itertools.groupby(placed, lambda one: one[0]["count"] > 0):
        if has_texts:
            points = ([f"{x:.2f},{100 - 100 * y:.2f}" for y in own] for _, x, own in run)
            middles, lows, highs = zip(*points, strict=True)
            line, band = f"{line}M{' '.join(middles)}", f"{band}M{' '.join(lows + highs[::-1])}Z"
            if len(periods) <= _MOST_DOTS or len(middles) == 1:
                dots += "".join(f"M{point}h0" for point in middles)
    return Series(line, band, dots)
