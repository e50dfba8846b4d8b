"""Counts rows by period, and says what has changed among all of them and within each group."""

from collections.abc import Mapping, Sequence

import numpy as np

from jaxsent.applied.summaries import changes, groups
from jaxsent.applied.summaries.clauses import NEGATIVE, Clauses, Indices
from jaxsent.applied.summaries.differences import Test
from jaxsent.applied.summaries.mentions import Figures, shares_of
from jaxsent.applied.text.scored import POLARITIES


class Trend:
    """The periods of the first column of dates, and the tests of a change over them.

    Args:
      complaints: the rows of each complaint, by its theme.

    Attributes:
      families: the tests of the negative share and of the complaints, overall and then by group.
    """

    def __init__(
        self, clauses: Clauses, columns: Sequence[groups.Column], complaints: Mapping[str, Indices]
    ) -> None:
        self._column = next(column for column in columns if column.period)
        self._polarities = clauses.row_polarities
        self._periods = groups.by_period(clauses, self._column)
        self._strata = groups.grouped(clauses, [own for own in columns if not own.period], False)
        self._sizes = self._counted(np.arange(len(self._polarities)))
        measures = [(None, np.flatnonzero(self._polarities == NEGATIVE)), *complaints.items()]
        self._counts = {theme: self._counted(rows) for theme, rows in measures}
        parts: list[tuple[str | None, slice]] = [(None, slice(None))]
        if len(names := self._strata.names) > 1:
            parts += [(name, slice(i, i + 1)) for i, name in enumerate(names)]
        self.families: list[list[Test]] = [[], [], [], []]
        for group, part in parts:
            for theme, counts in self._counts.items():
                p_value = changes.p_value(counts[part], self._sizes[part])
                test = {"group": group, "theme": theme, "part": part, "p_value": p_value}
                self.families[2 * (group is not None) + (theme is not None)].append(test)

    def _counted(self, rows: Indices) -> changes.ByPeriod:
        counts = np.zeros((len(self._strata.names), len(self._periods.names) + 1), int)
        np.add.at(counts, (self._strata.of_rows[rows], self._periods.of_rows[rows]), 1)
        return counts[:, :-1]  # The last column has the rows with no date.

    def figures(self) -> Figures:
        """Return the trend's JSON, once its tests have been corrected."""
        periods = []
        for place, name in enumerate(self._periods.names):
            shares = shares_of(self._polarities[self._periods.of_rows == place])
            empty = {} if shares["count"] else {"polarity": dict.fromkeys(POLARITIES)}
            periods.append({"name": name, **shares, **empty})
        found = [self._described(t) for family in self.families for t in family if t["significant"]]
        # A complaint that fell is no finding. What still holds comes first, and then the latest.
        found = [c for c in found if c["theme"] is None or c["share_since"] > c["share_before"]]
        found.sort(key=lambda c: (not c["until"], c["since"], -c["p_value"]), reverse=True)
        overall = [own for own in found if own["group"] is None]
        return {
            "column": self._column.name,
            "period": self._column.period,
            "periods": periods,
            "risen": [own for own in overall if own["theme"] is not None],
            "negative_change": next((own for own in overall if own["theme"] is None), None),
            "within_groups": [own for own in found if own["group"] is not None],
        }

    def _described(self, test: Test) -> Figures:
        part = test.pop("part")
        counts, sizes = self._counts[test["theme"]][part], self._sizes[part]
        latest = changes.latest(self._periods.names, counts, sizes)
        by_period = {"counts": counts.sum(axis=0).tolist(), "sizes": sizes.sum(axis=0).tolist()}
        return {"name": test["theme"], **test, **latest, **by_period}
