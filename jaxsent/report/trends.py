"""Lays shares over time out as the shapes of a chart, in a square whose side is 100."""

import datetime
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxsent.report.wording import Figures

_MOST_DOTS = 40


class Series(NamedTuple):
    """The `points` of an SVG polyline and of the polygon around it, and a path with its dots."""

    line: str
    band: str
    dots: str


def of_counts(periods: Sequence[Figures], counts: Sequence[int]) -> tuple[float, Series]:
    """Return a round share for the top of the axis, and some counts as shares of their periods."""
    shares = [count / own["count"] for count, own in zip(counts, periods, strict=True)]
    step = 0.1 if max(shares) > 0.1 else 0.02
    top = math.ceil(round(max(shares) / step, 6)) * step
    return top, _series(periods, shares, top)


def of_polarity(periods: Sequence[Figures], polarity: str) -> Series:
    """Return a polarity's share in each period, with its interval, on an axis up to 100%."""
    shares = [own["polarity"][polarity] for own in periods]
    return _series(periods, shares, 1, [own["intervals"][polarity] for own in periods])


def _series(
    periods: Sequence[Figures],
    shares: Sequence[float],
    top: float,
    intervals: Sequence[Sequence[float]] = (),
) -> Series:
    """Place each period by its date, so that one with no texts leaves a gap."""
    days = np.array(
        [datetime.date.fromisoformat(f"{p['name']}-01"[:10]).toordinal() for p in periods]
    )
    across = 100 * (days - days[0]) / np.ptp(days) if len(days) > 1 else np.array([50])

    def points(values: Sequence[float]) -> list[str]:
        return [f"{x:.2f},{100 - 100 * y / top:.2f}" for x, y in zip(across, values, strict=False)]

    lows, highs = (points([interval[end] for interval in intervals]) for end in (0, 1))
    dots = "".join(f"M{point}h0" for point in points(shares)) if len(days) <= _MOST_DOTS else ""
    return Series(" ".join(points(shares)), " ".join(lows + highs[::-1]), dots)
