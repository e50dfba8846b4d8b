"""Works out all that a summary says: of all the texts, of each group, and over time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.summaries import differences, figures, groups
from jaxsent.summaries.clause_encoder import embeddings_of
from jaxsent.summaries.clauses import NEGATIVE, POSITIVE, Clauses
from jaxsent.summaries.differences import FEWEST_TESTED, Test
from jaxsent.summaries.figures import CountedTheme, Figures
from jaxsent.summaries.groups import Column, Groups
from jaxsent.summaries.named import named_themes
from jaxsent.summaries.points import Point, key_points
from jaxsent.summaries.quotes import Quoter
from jaxsent.summaries.salience import salience
from jaxsent.summaries.themes import found_themes, topic_encoder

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
    """The points and the themes of some clauses, which can be counted among any of their texts."""

    def __init__(self, clauses: Clauses, question: Question) -> None:
        self.clauses, self.question, self.quoter = clauses, question, Quoter(clauses)
        embeddings = embeddings_of(clauses)
        weighted = salience(clauses, embeddings)
        self.points = {kind: key_points(self.quoter, weighted, p) for kind, p in _KINDS.items()}
        encoder, (top, keywords, _, _) = topic_encoder(clauses, embeddings), question
        themes = named_themes(encoder, keywords) if keywords else found_themes(encoder, top)
        self.themes = [CountedTheme(self.quoter, theme) for theme in themes]

    def figures(self) -> Figures:
        """Return the JSON of the summary."""
        texts, columns, top = self.clauses.texts, self.question.columns, self.question.top
        everything = np.ones(len(texts), bool)
        found: Figures = {
            kind: [figures.of_point(self.quoter, point, everything) for point in points[:top]]
            for kind, points in self.points.items()
        }
        found |= figures.of_texts(self.clauses.text_polarities)
        found["themes"] = [theme.figures(everything) for theme in self.themes]
        found["themes_are_named"] = bool(self.question.keywords)
        if not columns:
            return found

        compared = groups.grouped(texts, columns)
        of_polarity = self._polarity_tests(compared)
        of_points = self._point_tests(compared)
        dated = [place for place, column in enumerate(columns) if column.periods]
        periods = groups.by_period(texts, columns, dated[0]) if dated else None
        rises = self._rises(periods) if periods else []
        every_point = [test for own in of_points.values() for tests in own for test in tests]
        differences.correct(of_polarity, every_point, rises)

        found |= {
            "by": ", ".join(column.name for column in columns if column.makes_groups),
            "groups": [self._group(compared, g, of_points) for g in range(len(compared.values))],
            "differences": sorted(of_polarity, key=lambda test: test["p_value"]),
            "untested": [
                name
                for name, size in zip(compared.names, compared.sizes, strict=True)
                if min(size, len(texts) - size) < FEWEST_TESTED
            ],
        }
        if periods:
            found["trend"] = self._trend(columns[dated[0]].name, periods, rises)
        return found

    def _polarity_tests(self, compared: Groups) -> list[Test]:
        tests, polarities = [], self.clauses.text_polarities
        counted = [(theme.theme.name, theme.texts, theme.polarities) for theme in self.themes]
        for name, texts, own in [(None, np.arange(len(polarities)), polarities), *counted]:
            counts = np.column_stack([compared.counts(texts[own == p]) for p in range(3)])
            tests += differences.in_polarity(compared.names, name, counts)
        return tests

    def _point_counts(self, point: Point, compared: Groups) -> Int[np.ndarray, " groups"]:
        return compared.counts(self.clauses.texts_of(point.clauses))

    def _point_tests(self, compared: Groups) -> dict[str, list[list[Test]]]:
        """Return, for each kind of point, a test of each point in each group."""
        return {
            kind: [
                differences.in_share(self._point_counts(p, compared), compared.sizes) for p in own
            ]
            for kind, own in self.points.items()
        }

    def _group(
        self, compared: Groups, group: int, tests: Mapping[str, list[list[Test]]]
    ) -> Figures:
        """Return a group's figures. The points that set it apart come before its commonest."""
        chosen = compared.of_texts == group
        names = [column.name for column in self.question.columns if column.makes_groups]
        found: Figures = {"name": compared.names[group]}
        for kind, points in self.points.items():
            pairs = [(point, own[group]) for point, own in zip(points, tests[kind], strict=True)]
            pairs.sort(key=lambda pair: (not pair[1]["significant"], -pair[1]["count"]))
            found[kind] = [
                figures.of_point(self.quoter, point, chosen) | test
                for point, test in pairs[: self.question.top]
                if test["count"]
            ]
        return found | {
            **figures.of_texts(self.clauses.text_polarities[chosen]),
            "themes": [theme.figures(chosen) for theme in self.themes],
            "values": dict(zip(names, compared.values[group], strict=False)),
            "rows": figures.rows_of(self.clauses, np.flatnonzero(chosen)),
        }

    def _rises(self, periods: Groups) -> list[Test]:
        tests = []
        for point in self.points["complaints"]:
            counts = self._point_counts(point, periods)
            if test := differences.rise(periods.names, counts, periods.sizes):
                tests.append({"name": point.name, **test, "counts": counts.tolist()})
        return tests

    def _trend(self, column: str, periods: Groups, rises: Sequence[Test]) -> Figures:
        polarities = self.clauses.text_polarities
        return {
            "column": column,
            "period": self.question.period,
            "periods": [
                {"name": name, **figures.of_texts(polarities[periods.of_texts == place])}
                for place, name in enumerate(periods.names)
            ],
            "risen": sorted((t for t in rises if t["significant"]), key=lambda t: t["p_value"]),
        }
