"""Lays shares over time out as the shapes of a chart, in a square whose side is 100."""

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


def of_change(change: Figures) -> tuple[float, Series]:
    """Return a round share for the top of the axis, and the share that changed in each period."""
    shares = [n / max(size, 1) for n, size in zip(change["counts"], change["sizes"], strict=True)]
    step = 0.1 if max(shares) > 0.1 else 0.02
    top = math.ceil(round(max(shares) / step, 6)) * step
    return top, _series(change["sizes"], [[share / top] * 3 for share in shares])


def of_polarity(periods: Sequence[Figures], polarity: str) -> Series:
    """Return a polarity's share in each period, with its interval, on an axis up to 100%."""
    heights = [[own["polarity"][polarity], *own["intervals"][polarity]] for own in periods]
    return _series([own["count"] for own in periods], heights)


def labels(periods: Sequence[Figures], most: int) -> list[tuple[float, str]]:
    """Return the places and names of evenly spaced periods, back from the latest."""
    placed = zip(_across(len(periods)), (own["name"] for own in periods), strict=True)
    return list(placed)[:: -max(1, math.ceil((len(periods) - 1) / (most - 1)))]


def _across(count: int) -> list[float]:
    return [100 * place / (count - 1) for place in range(count)] if count > 1 else [50]


def _series(sizes: Sequence[int], heights: Sequence[Sequence[float]]) -> Series:
    """Draw each period's height between its low and its high. An empty period breaks the line."""
    line, band, dots = "", "", ""
    placed = zip(sizes, _across(len(sizes)), heights, strict=True)
    for has_texts, run in itertools.groupby(placed, lambda one: one[0] > 0):
        if has_texts:
            points = ([f"{x:.2f},{100 - 100 * y:.2f}" for y in own] for _, x, own in run)
            middles, lows, highs = zip(*points, strict=True)
            line, band = f"{line}M{' '.join(middles)}", f"{band}M{' '.join(lows + highs[::-1])}Z"
            if len(sizes) <= _MOST_DOTS or len(middles) == 1:
                dots += "".join(f"M{point}h0" for point in middles)
    return Series(line, band, dots)
