"""The (text, theme, polarity) records of which every table of a summary is a count of rows."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from jaxsent.applied.significance import share_interval
from jaxsent.applied.summaries import quotes
from jaxsent.applied.summaries.clauses import (
    NEGATIVE,
    NEUTRAL,
    POSITIVE,
    Clauses,
    Indices,
    leanings,
)
from jaxsent.applied.summaries.keywords import uses
from jaxsent.applied.summaries.points import points_of
from jaxsent.applied.text.scored import POLARITIES

Figures = dict[str, Any]
Chosen = Bool[np.ndarray, " rows"]


def shares_of(polarities: Int[np.ndarray, " rows"]) -> Figures:
    """Return the number of rows, and each polarity's share of them with its 95% interval."""
    total = len(polarities)
    counts = dict(zip(POLARITIES, np.bincount(polarities, minlength=3).tolist(), strict=True))
    return {
        "count": total,
        "intervals": {polarity: share_interval(n, total) for polarity, n in counts.items()},
        "polarity": {polarity: n / max(total, 1) for polarity, n in counts.items()},
    }


def _counted(clauses: Clauses, own: Indices, polarity: int, chosen: Chosen) -> Figures:
    """Return the figures of some clauses among the chosen rows. The best to quote come first."""
    own, total = own[chosen[clauses.row_of[clauses.owners[own]]]], int(chosen.sum())
    rows = clauses.row_numbers[clauses.rows(own)].tolist()
    return {
        "count": len(rows),
        "share": len(rows) / total,
        "interval": share_interval(len(rows), total),
        "rows": rows,
        "quotes": quotes.quotes(clauses, own, polarity),
    }


class Mentions:
    """The texts that use a theme's keywords. Each has the polarity that those clauses lean to.

    Attributes:
      rows: the rows of those texts.
      polarities: the one that each row's texts lean to.
      rows_with: the rows of its complaint and of its praise. A row with two texts may be in both.
    """

    def __init__(self, clauses: Clauses, name: str, keywords: Sequence[str]) -> None:
        self.name, self.keywords, self._clauses = name, keywords, clauses
        by_keyword, self._spellings = uses(clauses, keywords)
        own = np.unique(np.concatenate(list(by_keyword.values())))
        self._texts, places = np.unique(clauses.owners[own], return_inverse=True)
        of_clauses, scores = clauses.counted_polarities[own], clauses.scores[own]
        self._of_texts = leanings(places, (of_clauses - NEUTRAL) * (1 + abs(scores)))
        self.rows, in_rows = np.unique(clauses.row_of[self._texts], return_inverse=True)
        self.polarities = leanings(in_rows, self._of_texts - NEUTRAL)
        self._scores = np.bincount(in_rows[places], scores) / np.bincount(in_rows[places])
        self._ranked = {}  # The clauses that make each polarity, the best to quote first.
        for polarity in NEGATIVE, POSITIVE:
            agrees = (of_clauses == polarity) & (self._of_texts[places] == polarity)
            self._ranked[polarity] = quotes.ranked(clauses, own[agrees], polarity, by_keyword[name])
        self.rows_with = {polarity: clauses.rows(best) for polarity, best in self._ranked.items()}
        self._related = {}  # The keywords of the clauses that lack its name, the commonest first.
        for key, among in (None, own), *self._ranked.items():
            unnamed = np.setdiff1d(among, by_keyword[name])
            counts = {k: np.isin(found, unnamed).sum() for k, found in by_keyword.items()}
            self._related[key] = sorted(filter(counts.get, counts), key=lambda k: -counts[k])

    @functools.cached_property
    def _points(self) -> dict[int, dict[str, Indices]]:
        return {p: points_of(self._clauses, own, self.keywords) for p, own in self._ranked.items()}

    def figures(self, chosen: Chosen) -> Figures:
        """Return the theme's figures among the chosen rows."""
        is_own, clauses = chosen[self.rows], self._clauses
        shares = shares_of(self.polarities[is_own])
        by_polarity = (_counted(clauses, own, p, chosen) for p, own in self._ranked.items())
        return {
            "name": self.name,
            "keywords": list(self.keywords),
            "mentions": shares["count"],
            **shares["polarity"],
            "intervals": shares["intervals"],
            "score": float(self._scores[is_own].mean()) if is_own.any() else 0.0,
            "words": self._spellings,
            "related": self._related[None],
            "matched": {"by_word": shares["count"], "by_meaning": 0},
            "rows": clauses.row_numbers[self.rows[is_own]].tolist(),
            "quotes": [quote for own in by_polarity for quote in own["quotes"]],
        }

    def figures_of(self, polarity: int, chosen: Chosen) -> Figures:
        """Return the figures of its complaint or of its praise, among the chosen rows."""
        points = [
            {"name": name, **_counted(self._clauses, own, polarity, chosen)}
            for name, own in self._points[polarity].items()
        ]
        return {
            "name": self.name,
            **_counted(self._clauses, self._ranked[polarity], polarity, chosen),
            "theme": self.name,
            "related": self._related[polarity],
            "points": sorted((own for own in points if own["count"]), key=lambda p: -p["count"]),
        }

    def assignments(self) -> Iterator[tuple[int, str, str, str]]:
        """Yield each text's index, the theme's name, any point, and the polarity."""
        points = {
            text: name
            for of_polarity in self._points.values()
            for name, own in of_polarity.items()
            for text in self._clauses.owners[own].tolist()
        }
        for text, polarity in zip(self._texts.tolist(), self._of_texts.tolist(), strict=True):
            yield text, self.name, points.get(text, ""), POLARITIES[polarity]
