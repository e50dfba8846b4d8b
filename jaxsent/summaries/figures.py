"""Counts points and themes among some texts: their shares, their rows and their quotes."""

from typing import Any

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.evaluation.significance import share_interval
from jaxsent.summaries.clauses import NEGATIVE, POSITIVE, Clauses, Indices
from jaxsent.summaries.points import Point
from jaxsent.summaries.quotes import Quoter
from jaxsent.summaries.themes import Theme
from jaxsent.text.scored import POLARITIES

Figures = dict[str, Any]
Chosen = Bool[np.ndarray, " texts"]

_WORDS_LISTED = 8
_ASPECT_SHARE = 0.6  # The rest of the polarity towards a term is that of its clause.
_NAMING_MERIT = 0.3


def of_texts(polarities: Int[np.ndarray, " texts"]) -> Figures:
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


def of_point(quoter: Quoter, point: Point, chosen: Chosen) -> Figures:
    """Return the figures of a complaint or a piece of praise, among the chosen texts."""
    members = point.clauses[chosen[quoter.clauses.owners[point.clauses]]]
    texts, total = quoter.clauses.texts_of(members), int(np.count_nonzero(chosen))
    return {
        "name": point.name,
        "count": len(texts),
        "share": len(texts) / total,
        "interval": share_interval(len(texts), total),
        "rows": rows_of(quoter.clauses, texts),
        "quotes": quoter.quotes(members, point.polarity),
    }


class CountedTheme:
    """A theme's texts. Each counts once, for the mean polarity of its clauses.

    Attributes:
      texts: the texts that have the theme.
      polarities: the polarity of each of them towards it.
    """

    def __init__(self, quoter: Quoter, theme: Theme) -> None:
        self.theme, self._quoter, clauses = theme, quoter, quoter.clauses
        towards = _towards(clauses, theme)
        self.texts, places = np.unique(clauses.owners[theme.clauses], return_inverse=True)
        self._means = _means(towards, places, len(self.texts))
        self.polarities = self._means.argmax(axis=1)
        by_word = np.isin(theme.clauses, theme.by_word)
        self._by_word = np.bincount(places, by_word, len(self.texts)) > 0
        self._to_quote = {}
        for polarity in NEGATIVE, POSITIVE:
            agrees = (towards.argmax(axis=1) == polarity) & (self.polarities[places] == polarity)
            merits = quoter.merits(theme.clauses, polarity) + _NAMING_MERIT * by_word
            order = np.argsort(-merits, kind="stable")
            self._to_quote[polarity] = theme.clauses[order[agrees[order]]]

    def figures(self, chosen: Chosen) -> Figures:
        """Return the theme's figures among the chosen texts."""
        clauses, is_own = self._quoter.clauses, chosen[self.texts]
        shares, means = of_texts(self.polarities[is_own]), self._means[is_own]
        by_word = int(self._by_word[is_own].sum())
        return {
            "name": self.theme.name,
            "mentions": shares["count"],
            **shares["polarity"],
            "intervals": shares["intervals"],
            "score": float(np.mean(means[:, POSITIVE] - means[:, NEGATIVE])) if len(means) else 0.0,
            "words": self.theme.spellings[:_WORDS_LISTED],
            "related": self.theme.related[:_WORDS_LISTED],
            "matched": {"by_word": by_word, "by_meaning": shares["count"] - by_word},
            "rows": rows_of(clauses, self.texts[is_own]),
            "quotes": [
                quote
                for polarity, ranked in self._to_quote.items()
                for quote in self._quoter.quotes(ranked[chosen[clauses.owners[ranked]]], polarity)
            ],
        }


def _towards(clauses: Clauses, theme: Theme) -> Float[np.ndarray, "members 3"]:
    """Return the polarity towards a theme in each of its clauses."""
    places = np.searchsorted(theme.clauses, clauses.mentions.clauses[theme.mentions])
    aspects = _means(clauses.mentions.probabilities[theme.mentions], places, len(theme.clauses))
    shares = _ASPECT_SHARE * aspects.any(axis=1, keepdims=True)
    return shares * aspects + (1 - shares) * clauses.probabilities[theme.clauses]


def _means(
    values: Float[np.ndarray, "values 3"], places: Int[np.ndarray, " values"], size: int
) -> Float[np.ndarray, "size 3"]:
    """Return the mean of the values at each place, or zeros where there are none."""
    sums = np.zeros((size, 3))
    np.add.at(sums, places, values)
    return sums / np.maximum(np.bincount(places, minlength=size), 1)[:, None]
