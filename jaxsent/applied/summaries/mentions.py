"""The (text, theme, polarity) records of which every table of a summary is a count."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from jaxtyping import Bool, Int

from jaxsent.applied.significance import share_interval
from jaxsent.applied.summaries.clauses import NEGATIVE, NEUTRAL, POSITIVE, Clauses, Indices
from jaxsent.applied.summaries.points import Point, points_of
from jaxsent.applied.summaries.quotes import Quote, quotes, ranked
from jaxsent.applied.summaries.themes import Namer, Theme
from jaxsent.applied.text.scored import POLARITIES

Figures = dict[str, Any]
Chosen = Bool[np.ndarray, " texts"]


def shares_of(polarities: Int[np.ndarray, " texts"]) -> Figures:
    """Return the number of texts, and each polarity's share of them with its 95% interval."""
    total = len(polarities)
    counts = dict(zip(POLARITIES, np.bincount(polarities, minlength=3).tolist(), strict=True))
    return {
        "count": total,
        "intervals": {polarity: share_interval(n, total) for polarity, n in counts.items()},
        "polarity": {polarity: n / max(total, 1) for polarity, n in counts.items()},
    }


def rows_of(clauses: Clauses, texts: Indices) -> list[int]:
    """Return the distinct rows of some texts, in order."""
    return list(dict.fromkeys(clauses.texts[text].row for text in texts.tolist()))


def counted_polarities(clauses: Clauses) -> Int[np.ndarray, " clauses"]:
    """Return the polarity for which each clause counts.

    A neutral clause takes that of its sentence. It takes that of its text if no other subject has
    it, as "my bag is in Denver" does before "What a disgrace."
    """
    own, of_sentence = clauses.polarities.T
    of_text = clauses.text_polarities[clauses.owners]
    is_placed = clauses.by_text(clauses.has_subject & (own == of_text))[clauses.owners] > 0
    return np.select(
        [own != NEUTRAL, of_sentence != NEUTRAL, ~is_placed], [own, of_sentence, of_text], NEUTRAL
    )


class Mentions:
    """The texts that have a theme. Each counts once, for the polarity that its clauses lean to.

    Args:
      counted: from `counted_polarities`.
    """

    def __init__(self, namer: Namer, theme: Theme, counted: Int[np.ndarray, " clauses"]) -> None:
        self.theme, self._namer, self._clauses = theme, namer, namer.clauses
        self.texts, places = np.unique(namer.clauses.owners[theme.clauses], return_inverse=True)
        own, scores = counted[theme.clauses], namer.clauses.scores[theme.clauses]
        leanings = np.bincount(places, (own - NEUTRAL) * (1 + abs(scores)), len(self.texts))
        self.polarities = np.sign(leanings).astype(int) + NEUTRAL
        self._scores = np.bincount(places, scores) / np.bincount(places)
        self._by_word = np.bincount(places, theme.by_word) > 0
        self._ranked = {}  # The clauses that make each polarity, the best to quote first.
        for polarity in NEGATIVE, POSITIVE:
            agrees = (own == polarity) & (self.polarities[places] == polarity)
            self._ranked[polarity] = ranked(
                namer.clauses, theme.clauses[agrees], theme.cosines[agrees], polarity
            )

    def with_polarity(self, polarity: int) -> Indices:
        """Return the texts of its complaint, or of its praise."""
        return self.texts[self.polarities == polarity]

    @functools.cached_property
    def _points(self) -> dict[int, list[Point]]:
        return {
            polarity: points_of(self._namer, np.sort(own), self.theme.name) if len(own) else []
            for polarity, own in self._ranked.items()
        }

    def name(self, polarity: int) -> str:
        """Name its complaint or its praise by a point that all of it makes, or else as itself."""
        points, size = self._points[polarity], len(self.with_polarity(polarity))
        holds_all = points and len(np.unique(self._clauses.owners[points[0].clauses])) == size
        return points[0].name if holds_all else self.theme.name

    def figures(self, chosen: Chosen) -> Figures:
        """Return the theme's figures among the chosen texts."""
        is_own = chosen[self.texts]
        shares, by_word = shares_of(self.polarities[is_own]), int(self._by_word[is_own].sum())
        return {
            "name": self.theme.name,
            "mentions": shares["count"],
            **shares["polarity"],
            "intervals": shares["intervals"],
            "score": float(self._scores[is_own].mean()) if is_own.any() else 0.0,
            "words": list(self.theme.words),
            "related": list(self.theme.related),
            "matched": {"by_word": by_word, "by_meaning": shares["count"] - by_word},
            "rows": rows_of(self._clauses, self.texts[is_own]),
            "quotes": [
                quote for p, own in self._ranked.items() for quote in self._quotes(own, p, chosen)
            ],
        }

    def figures_of(self, polarity: int, chosen: Chosen) -> Figures:
        """Return the figures of its complaint or of its praise, among the chosen texts."""
        best, total = self._ranked[polarity], int(np.count_nonzero(chosen))

        def counted(name: str, own: Indices) -> Figures:
            texts = np.unique(self._clauses.owners[own])
            texts = texts[chosen[texts]]
            return {
                "name": name,
                "count": len(texts),
                "share": len(texts) / total,
                "interval": share_interval(len(texts), total),
                "rows": rows_of(self._clauses, texts),
                "quotes": self._quotes(own, polarity, chosen),
            }

        points = [counted(p.name, best[np.isin(best, p.clauses)]) for p in self._points[polarity]]
        points = sorted((own for own in points if own["count"]), key=lambda own: -own["count"])
        return counted(self.name(polarity), best) | {"theme": self.theme.name, "points": points}

    def assignments(self) -> Iterator[tuple[int, str, str, str]]:
        """Yield each text's index, the theme's name, any point, and the polarity."""
        points = {
            text: point.name
            for own in self._points.values()
            for point in own
            for text in self._clauses.owners[point.clauses].tolist()
        }
        for text, polarity in zip(self.texts.tolist(), self.polarities.tolist(), strict=True):
            yield text, self.theme.name, points.get(text, ""), POLARITIES[polarity]

    def _quotes(self, best: Indices, polarity: int, chosen: Chosen) -> list[Quote]:
        return quotes(self._clauses, best[chosen[self._clauses.owners[best]]], polarity)
