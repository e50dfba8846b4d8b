"""Works out all that a summary says: of all the texts, of each group, and over time."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.summaries import differences, figures, groups
from jaxsent.summaries.clauses import NEGATIVE, POSITIVE, Clauses
from jaxsent.summaries.differences import FEWEST_TESTED, Test
from jaxsent.summaries.figures import CountedTheme, Figures
from jaxsent.summaries.groups import Column, Groups
from jaxsent.summaries.meaning import embeddings_of
from jaxsent.summaries.named import named_themes
from jaxsent.summaries.points import Point, key_points
from jaxsent.summaries.quotes import Quoter
from jaxsent.summaries.salience import salience
from jaxsent.summaries.themes import found_themes, topic_space

TOP = 20
_KINDS = {"complaints": NEGATIVE, "praise": POSITIVE}
_LEANING = 0.05  # With an uncorrected p-value below this, a point comes early in a group's list.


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
        space, (top, keywords, _, _) = topic_space(clauses, embeddings), question
        themes = named_themes(space, keywords) if keywords else found_themes(space, top)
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
        ranked = self._ranked_points(compared)
        dated = [place for place, column in enumerate(columns) if column.periods]
        periods = groups.by_period(texts, columns, dated[0]) if dated else None
        rises = self._rises(periods) if periods else []
        every_point = [test for own in ranked for pairs in own.values() for _, test in pairs]
        differences.correct(of_polarity, every_point, rises)

        sizes = _counts(compared, np.arange(len(texts)))
        found |= {
            "by": ", ".join(column.name for column in columns if column.makes_groups),
            "groups": [self._group(compared, group, own) for group, own in enumerate(ranked)],
            "differences": sorted(of_polarity, key=lambda test: test["p_value"]),
            "untested": [
                name
                for name, size in zip(compared.names, sizes, strict=True)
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
            counts = np.column_stack([_counts(compared, texts[own == p]) for p in range(3)])
            tests += differences.in_polarity(compared.names, name, counts)
        return tests

    def _point_counts(self, point: Point, compared: Groups) -> Int[np.ndarray, " groups"]:
        return _counts(compared, self.clauses.texts_of(point.clauses))

    def _ranked_points(self, compared: Groups) -> list[dict[str, list[tuple[Point, Test]]]]:
        """Return each group's points and their tests. Those that may set it apart come first."""
        sizes = _counts(compared, np.arange(len(self.clauses.texts)))
        ranked: list[dict[str, list[tuple[Point, Test]]]] = [{} for _ in sizes]
        for kind, points in self.points.items():
            tests = [differences.in_share(self._point_counts(p, compared), sizes) for p in points]
            for group, own in enumerate(ranked):
                pairs = zip(points, (by_group[group] for by_group in tests), strict=True)
                own[kind] = sorted(pairs, key=lambda pair: _rank(pair[1]))
        return ranked

    def _group(
        self, compared: Groups, group: int, ranked: Mapping[str, list[tuple[Point, Test]]]
    ) -> Figures:
        """Return the figures of one group, given its points of each kind in order."""
        chosen, columns = compared.of_texts == group, self.question.columns
        points = {
            kind: [
                figures.of_point(self.quoter, point, chosen) | test
                for point, test in own[: self.question.top]
                if test["count"]
            ]
            for kind, own in ranked.items()
        }
        return {
            "name": compared.names[group],
            **points,
            **figures.of_texts(self.clauses.text_polarities[chosen]),
            "themes": [theme.figures(chosen) for theme in self.themes],
            "values": dict(zip((c.name for c in columns), compared.values[group], strict=False)),
            "rows": figures.rows_of(self.clauses, np.flatnonzero(chosen)),
        }

    def _rises(self, periods: Groups) -> list[Test]:
        sizes, tests = _counts(periods, np.arange(len(self.clauses.texts))), []
        for point in self.points["complaints"]:
            counts = self._point_counts(point, periods)
            if test := differences.rise(periods.names, counts, sizes):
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


def _counts(compared: Groups, texts: Int[np.ndarray, " texts"]) -> Int[np.ndarray, " groups"]:
    """Return how many of some texts each group has."""
    return np.bincount(compared.of_texts[texts] + 1, minlength=len(compared.values) + 1)[1:]


def _rank(test: Test) -> tuple[float, int]:
    p_value = _LEANING if test["p_value"] is None else min(test["p_value"], _LEANING)
    return p_value, -test["count"]
