"""Counts texts by period, and tests what has changed within the groups that are compared."""

from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Int

from jaxsent.applied.summaries import differences, groups
from jaxsent.applied.summaries.clauses import NEGATIVE, Clauses, Indices
from jaxsent.applied.summaries.differences import Test
from jaxsent.applied.summaries.groups import Column
from jaxsent.applied.summaries.mentions import Figures, shares_of
from jaxsent.applied.text.scored import POLARITIES


class Trend:
    """The periods of the first column of dates, and the tests of a change over them.

    A change is tested within each group of the other columns. So a group that enters late, or
    grows, does not pass for a rise in what it always complained of.

    Args:
      complaints: the texts of each complaint, by its name and its theme.

    Attributes:
      rises: a test of each complaint.
      changes: the test of the negative share, if there are enough texts for one.
    """

    def __init__(
        self,
        clauses: Clauses,
        columns: Sequence[Column],
        period: str,
        complaints: Mapping[tuple[str, str], Indices],
    ) -> None:
        place = next(place for place, column in enumerate(columns) if column.periods)
        self._column, self._period = columns[place].name, period
        self._polarities = clauses.text_polarities
        self._periods = groups.by_period(clauses.texts, columns, place, period)
        self._strata = groups.strata(clauses.texts, columns)
        names, sizes = self._periods.names, self._counts(np.arange(len(clauses.texts)))
        self.rises: list[Test] = []
        for (name, theme), texts in complaints.items():
            if test := differences.rise(names, counts := self._counts(texts), sizes):
                self.rises.append(
                    {"name": name, "theme": theme, **test, "counts": counts.sum(axis=0).tolist()}
                )
        negative = self._counts(np.flatnonzero(self._polarities == NEGATIVE))
        self.changes = [test] if (test := differences.change(names, negative, sizes)) else []

    def _counts(self, texts: Indices) -> Int[np.ndarray, "strata periods"]:
        counts = np.zeros((self._strata.max() + 1, len(self._periods.names) + 1), int)
        np.add.at(counts, (self._strata[texts], self._periods.of_texts[texts]), 1)
        return counts[:, :-1]  # The last column has the texts with no date.

    def figures(self) -> Figures:
        """Return the trend's JSON, once its tests have been corrected."""
        periods = []
        for place, name in enumerate(self._periods.names):
            shares = shares_of(self._polarities[self._periods.of_texts == place])
            empty = {} if shares["count"] else {"polarity": dict.fromkeys(POLARITIES)}
            periods.append({"name": name, **shares, **empty})
        risen = (test for test in self.rises if test["significant"])
        return {
            "column": self._column,
            "period": self._period,
            "periods": periods,
            "risen": sorted(risen, key=lambda test: test["p_value"]),
            "negative_change": next((test for test in self.changes if test["significant"]), None),
        }
