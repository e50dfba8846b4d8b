"""Works out all that a summary says: of all the texts, of each group, and over time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxsent.applied.summaries import differences, groups
from jaxsent.applied.summaries.clause_encoder import ClauseEncoder
from jaxsent.applied.summaries.clauses import NEGATIVE, POSITIVE, Clauses
from jaxsent.applied.summaries.differences import FEWEST_TESTED, Test
from jaxsent.applied.summaries.groups import Column, Groups
from jaxsent.applied.summaries.mentions import (
    Chosen,
    Figures,
    Mentions,
    counted_polarities,
    rows_of,
    shares_of,
)
from jaxsent.applied.summaries.named import forms_of, named_themes
from jaxsent.applied.summaries.themes import Namer, found_themes
from jaxsent.applied.summaries.trend import Trend

TOP = 20
_KINDS = {"complaints": NEGATIVE, "praise": POSITIVE}


class Question(NamedTuple):
    """What a summary is asked for.

    Attributes:
      top: how many complaints, pieces of praise and found themes to give.
      keywords: those of each named theme. With no named theme, themes are found.
      columns: those that are compared.
      period: what their dates are grouped by.
    """

    top: int = TOP
    keywords: Mapping[str, Sequence[str]] = {}
    columns: Sequence[Column] = ()
    period: str = "month"


class Findings:
    """The themes of some clauses, which can be counted among any of their texts."""

    def __init__(self, clauses: Clauses, question: Question) -> None:
        self.clauses, self.question = clauses, question
        namer, (top, keywords, _, _) = Namer(encoder := ClauseEncoder(clauses)), question
        themes = (
            named_themes(encoder, namer, keywords)
            if keywords
            else found_themes(encoder, namer, top)
        )
        counted = counted_polarities(clauses)
        self.themes = [Mentions(namer, theme, counted) for theme in themes]
        self.themes.sort(key=lambda theme: -len(theme.texts))
        self._listed = self.themes if keywords else self.themes[:top]

    def assignments(self) -> list[dict[str, object]]:
        """Return a record for each theme of each text, in the order of the rows."""
        found = sorted(
            (own for t in self.themes for own in t.assignments()), key=lambda own: own[0]
        )
        records = []
        for index, theme, point, polarity in found:
            _, row, column, _ = self.clauses.texts[index]
            record = {"row": row, "theme": theme, "point": point, "polarity": polarity}
            records.append(record | ({"column": column} if column else {}))
        return records

    def figures(self) -> Figures:
        """Return the JSON of the summary."""
        texts, columns = self.clauses.texts, self.question.columns
        found = self._among(np.ones(len(texts), bool), {})
        found["themes_are_named"] = bool(self.question.keywords)
        if not columns:
            return found

        compared = groups.grouped(texts, columns)
        of_polarity, of_shares = self._polarity_tests(compared), self._share_tests(compared)
        trend = self._trend() if any(column.periods for column in columns) else None
        every_share = [test for own in of_shares for test in own.values()]
        differences.correct(
            of_polarity, every_share, *((trend.rises, trend.changes) if trend else ())
        )

        names = [column.name for column in columns if column.makes_groups]
        found |= {
            "by": ", ".join(names),
            "groups": [
                {"name": name, **self._among(compared.of_texts == group, of_shares[group])}
                | {"values": dict(zip(names, compared.values[group], strict=False))}
                | {"rows": rows_of(self.clauses, np.flatnonzero(compared.of_texts == group))}
                for group, name in enumerate(compared.names)
            ],
            "differences": sorted(of_polarity, key=lambda test: test["p_value"]),
            "untested": [
                name
                for name, size in zip(compared.names, compared.sizes, strict=True)
                if min(size, len(texts) - size) < FEWEST_TESTED
            ],
        }
        return found | ({"trend": trend.figures()} if trend else {})

    def _among(self, chosen: Chosen, tests: Mapping[tuple[Mentions, int], Test]) -> Figures:
        """Return the figures of some texts. The largest complaints and praise come first."""
        found: Figures = {}
        complains, is_held = chosen & (self.clauses.text_polarities == NEGATIVE), chosen & False
        for kind, polarity in _KINDS.items():
            counts = {own: int(chosen[own.with_polarity(polarity)].sum()) for own in self.themes}
            largest = sorted(filter(counts.get, counts), key=lambda own: -counts[own])
            listed = largest[: self.question.top]
            found[kind] = [
                own.figures_of(polarity, chosen) | tests.get((own, polarity), {}) for own in listed
            ]
            for own in largest if polarity == NEGATIVE else ():
                complains[own.with_polarity(NEGATIVE)] = True
                is_held[own.with_polarity(NEGATIVE)] |= own in listed
        others, complaining = (
            np.flatnonzero(chosen & complains & ~is_held),
            (chosen & complains).sum(),
        )
        return found | {
            "coverage": float(1 - len(others) / complaining) if complaining else None,
            "other_complaints": {
                "count": len(others),
                "share": len(others) / int(chosen.sum()),
                "rows": rows_of(self.clauses, others),
            },
            **shares_of(self.clauses.text_polarities[chosen]),
            "themes": [own.figures(chosen) for own in self._listed],
        }

    def _polarity_tests(self, compared: Groups) -> list[Test]:
        tests, polarities = [], self.clauses.text_polarities
        counted = [(own.theme.name, own.texts, own.polarities) for own in self._listed]
        for name, texts, own in [(None, np.arange(len(polarities)), polarities), *counted]:
            counts = np.column_stack([compared.counts(texts[own == p]) for p in range(3)])
            tests += differences.in_polarity(compared.names, name, counts)
        return tests

    def _share_tests(self, compared: Groups) -> list[dict[tuple[Mentions, int], Test]]:
        """Return, for each group, a test of each complaint and each piece of praise.

        That a group's texts name it is no finding, so a theme with its name is not tested.
        """
        tests: list[dict[tuple[Mentions, int], Test]] = [{} for _ in compared.names]
        in_names = [set(self.clauses.stems_of(forms_of(name)).tolist()) for name in compared.names]
        for own in self.themes:
            stems = self.clauses.stems_of(forms_of(own.theme.name)).tolist()
            for polarity in _KINDS.values():
                counts = compared.counts(own.with_polarity(polarity))
                for group, test in enumerate(differences.in_share(counts, compared.sizes)):
                    is_its_name = not in_names[group].isdisjoint(stems)
                    tests[group][own, polarity] = test | ({"p_value": None} if is_its_name else {})
        return tests

    def _trend(self) -> Trend:
        complaints = {
            (own.name(NEGATIVE), own.theme.name): own.with_polarity(NEGATIVE) for own in self.themes
        }
        return Trend(self.clauses, self.question.columns, self.question.period, complaints)
