"""Counts the complaints, praise and themes of all the rows, of each group and of each period."""

from collections.abc import Mapping, Sequence

import numpy as np

from jaxsent.applied.summaries import differences, groups
from jaxsent.applied.summaries.clauses import NEGATIVE, POSITIVE, Clauses
from jaxsent.applied.summaries.differences import FEWEST_TESTED, Test
from jaxsent.applied.summaries.groups import Column, Groups
from jaxsent.applied.summaries.keywords import as_flag, forms_of
from jaxsent.applied.summaries.mentions import Chosen, Figures, Mentions, shares_of
from jaxsent.applied.summaries.quotes import quotes, ranked
from jaxsent.applied.summaries.themes import found_themes, grown_themes
from jaxsent.applied.summaries.trend import Trend

TOP = 20  # At least so many themes are found, so that a smaller `top` lists fewer of the same.
_KINDS = {"complaints": NEGATIVE, "praise": POSITIVE}


class Findings:
    """The themes of some clauses, which can be counted among any of their rows.

    Args:
      named: the keywords that were given for each named theme. With none, themes are found.
      top: how many complaints, pieces of praise and found themes to list.
    """

    def __init__(self, clauses: Clauses, named: Mapping[str, Sequence[str]], top: int) -> None:
        self._clauses, self._are_named, self._top = clauses, bool(named), top
        keywords = grown_themes(clauses, named) if named else found_themes(clauses, max(top, TOP))
        self._themes = [Mentions(clauses, name, own) for name, own in keywords.items()]
        self._themes.sort(key=lambda theme: -len(theme.rows))
        self._listed = self._themes if named else self._themes[:top]

    def assignments(self) -> list[dict[str, object]]:
        """Return a record for each theme of each text, in the order of the rows."""
        found = [own for theme in self._themes for own in theme.assignments()]
        records = []
        for index, theme, point, polarity in sorted(found, key=lambda own: own[0]):
            _, row, column, _ = self._clauses.texts[index]
            record = {"row": row, "theme": theme, "point": point, "polarity": polarity}
            records.append(record | ({"column": column} if column else {}))
        return records

    def figures(self, columns: Sequence[Column] = ()) -> Figures:
        """Return the JSON of the summary, given the columns that are compared."""
        numbers = self._clauses.row_numbers
        found = self._among(np.ones(len(numbers), bool), {})
        found["themes_are_named"] = self._are_named
        found["themes_flag"] = as_flag({own.name: own.keywords for own in self._themes})
        if not columns:
            return found

        names = [column.name for column in columns if column.makes_groups]
        compared = groups.grouped(self._clauses, [own for own in columns if own.makes_groups])
        of_polarity, of_shares = self._polarity_tests(compared), self._share_tests(compared)
        complaints = {own.name: own.rows_with[NEGATIVE] for own in self._themes}
        trend = any(own.period for own in columns) and Trend(self._clauses, columns, complaints)
        every_share = [test for own in of_shares for test in own.values()]
        differences.correct(of_polarity, every_share, *(trend.families if trend else ()))
        found |= {
            "by": ", ".join(names),
            "groups": [
                {"name": name, **self._among(compared.of_rows == group, of_shares[group])}
                | {"values": dict(zip(names, compared.values[group], strict=False))}
                | {"rows": numbers[compared.of_rows == group].tolist()}
                for group, name in enumerate(compared.names)
            ],
            "differences": sorted(of_polarity, key=lambda test: test["p_value"]),
            "untested": [
                name
                for name, size in zip(compared.names, compared.sizes, strict=True)
                if min(size, len(numbers) - size) < FEWEST_TESTED
            ],
        }
        return found | ({"trend": trend.figures()} if trend else {})

    def _among(self, chosen: Chosen, tests: Mapping[tuple[Mentions, int], Test]) -> Figures:
        """Return the figures of some rows. The largest complaints and praise come first."""
        found: Figures = {}
        for kind, polarity in _KINDS.items():
            counts = {own: int(chosen[own.rows_with[polarity]].sum()) for own in self._themes}
            found[kind] = [
                own.figures_of(polarity, chosen) | tests.get((own, polarity), {})
                for own in sorted(filter(counts.get, counts), key=lambda t: -counts[t])[: self._top]
            ]
        clauses, complains = self._clauses, np.zeros(len(chosen), bool)
        complains[clauses.row_of[clauses.text_polarities == NEGATIVE]] = True
        for own in self._themes:
            complains[own.rows_with[NEGATIVE]] = True
        held = [row for own in found["complaints"] for row in own["rows"]]
        complains &= chosen
        is_other = complains & ~np.isin(clauses.row_numbers, held)
        [others] = is_other[clauses.row_of[clauses.owners]].nonzero()
        return found | {
            "coverage": float(1 - is_other.sum() / complains.sum()) if complains.any() else None,
            "other_complaints": {
                "count": int(is_other.sum()),
                "share": float(is_other.sum() / chosen.sum()),
                "rows": clauses.row_numbers[is_other].tolist(),
                "quotes": quotes(clauses, ranked(clauses, others, NEGATIVE), NEGATIVE),
            },
            **shares_of(clauses.row_polarities[chosen]),
            "themes": [own.figures(chosen) for own in self._listed],
        }

    def _polarity_tests(self, compared: Groups) -> list[Test]:
        tests, polarities = [], self._clauses.row_polarities
        by_theme = [(own.name, own.rows, own.polarities) for own in self._listed]
        for name, rows, own in [(None, np.arange(len(polarities)), polarities), *by_theme]:
            counts = np.column_stack([compared.counts(rows[own == p]) for p in range(3)])
            tests += differences.in_polarity(compared.names, name, counts)
        return tests

    def _share_tests(self, compared: Groups) -> list[dict[tuple[Mentions, int], Test]]:
        """Return, for each group, a test of each complaint and each piece of praise.

        That a group's texts name it is no finding, so a theme with its name is not tested.
        """
        tests: list[dict[tuple[Mentions, int], Test]] = [{} for _ in compared.names]
        in_names = [set(self._clauses.stems_of(forms_of(name))) for name in compared.names]
        for own in self._themes:
            stems = self._clauses.stems_of(forms_of(own.name))
            for polarity, rows in own.rows_with.items():
                for group, test in enumerate(
                    differences.in_share(compared.counts(rows), compared.sizes)
                ):
                    is_its_name = not in_names[group].isdisjoint(stems)
                    tests[group][own, polarity] = test | ({"p_value": None} if is_its_name else {})
        return tests
