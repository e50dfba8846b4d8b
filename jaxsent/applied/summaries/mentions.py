"""Finds the texts that use a theme's keywords, with their polarities, quotes and points.

Every table of a summary counts the rows of these mentions.
"""

import collections
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool, Int
from numpy.typing import ArrayLike

from jaxsent.applied.significance import share_interval
from jaxsent.applied.summaries.clauses import (
    CLEAR,
    NEGATIVE,
    NEUTRAL,
    POSITIVE,
    Clauses,
    Indices,
    forms_of,
    leanings,
)
from jaxsent.applied.text.informal import word_set
from jaxsent.applied.text.scored import POLARITIES

Figures = dict[str, Any]
Chosen = Bool[np.ndarray, " rows"]

_QUOTES, _TRIED = 3, 40
_LONGEST_SENTENCE = 1000  # Characters.
_USUAL_WORDS = 7
_MOST_POINTS, _LONGEST, _PHRASES_TRIED, _CLAUSES_READ = 5, 4, 30, 1000
_NEGATIONS, _REACH = word_set("not n't no never cannot nothing without"), 3
_OPENERS = _NEGATIONS | {"too"}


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
        "quotes": quotes(clauses, own, polarity),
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
            self._ranked[polarity] = ranked(clauses, own[agrees], polarity, by_keyword[name])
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

    def assignments(self) -> Iterator[tuple[int, Figures]]:
        """Yield each text's index, and a record of its row, theme, point and polarity."""
        points: dict[int, str] = {}
        for of_polarity in self._points.values():
            for name, own in of_polarity.items():
                points |= dict.fromkeys(self._clauses.owners[own].tolist(), name)
        for index, polarity in zip(self._texts.tolist(), self._of_texts.tolist(), strict=True):
            _, row, column, _ = self._clauses.texts[index]
            record = {"row": row, "theme": self.name, "point": points.get(index, "")}
            record["polarity"] = POLARITIES[polarity]
            yield index, record | ({"column": column} if column else {})


def uses(clauses: Clauses, keywords: Sequence[str]) -> tuple[dict[str, Indices], list[str]]:
    """Return the clauses that use each keyword, and all their spellings, the commonest first.

    A keyword is a word or an unbroken phrase, and matches in any inflection.
    """
    phrases = {keyword: clauses.stems_of(forms_of(keyword)) for keyword in keywords}
    is_first = np.isin(clauses.stems, [phrase[0] for phrase in phrases.values()])
    [firsts] = is_first[clauses.words].nonzero()
    first_stems, found, spellings = (
        clauses.stems[clauses.words[firsts]],
        {},
        collections.Counter[str](),
    )
    for keyword, phrase in phrases.items():
        starts, found[keyword] = matches(clauses, firsts[first_stems == phrase[0]], phrase)
        words = clauses.words[starts[:, None] + np.arange(len(phrase))].tolist()
        spellings |= collections.Counter(
            " ".join(clauses.forms[word] for word in own) for own in words
        )
    return found, [spelling for spelling, _ in spellings.most_common()]


def matches(clauses: Clauses, places: Indices, stems: Sequence[int]) -> tuple[Indices, Indices]:
    """Return those of some places in `words` at which a phrase starts, and their clauses."""
    own = np.searchsorted(clauses.edges, places.astype(np.int32), "right") - 1
    fits = places + len(stems) <= clauses.edges[own + 1]
    words = clauses.words[places[fits, None] + np.arange(len(stems))]
    is_match = (clauses.stems[words] == stems).all(axis=1)
    return places[fits][is_match], own[fits][is_match]


def ranked(clauses: Clauses, chosen: Indices, polarity: int, first: ArrayLike = ()) -> Indices:
    """Return some clauses with the best to quote first, and a preference for those of `first`.

    The model errs least where the rest of a clause's text agrees with it.
    """
    sizes = clauses.edges[chosen + 1] - clauses.edges[chosen]
    scores = clauses.scores[chosen] + clauses.mean_scores[clauses.owners[chosen]] / 2
    merits = (polarity - NEUTRAL) * scores - abs(np.log(sizes / _USUAL_WORDS)) / 4
    return chosen[np.argsort(-merits - np.isin(chosen, first) / 2, kind="stable")]


def quotes(clauses: Clauses, best: Indices, polarity: int) -> list[Figures]:
    """Return the first few clauses that plainly have a polarity, and differ in row and in words."""
    is_clear = (polarity - NEUTRAL) * clauses.scores[best] >= CLEAR
    is_clear &= clauses.polarities[best, 0] == polarity
    is_short = np.diff(clauses.characters[best, 2:]).ravel() <= _LONGEST_SENTENCE
    by_row: dict[int, Figures] = {}
    seen = set()
    for clause in best[is_clear & is_short][:_TRIED].tolist():
        words = clauses.words[clauses.edges[clause] : clauses.edges[clause + 1]]
        if len(by_row) < _QUOTES and (said := tuple(clauses.stems[words].tolist())) not in seen:
            seen.add(said)
            _, row, column, _ = clauses.texts[clauses.owners[clause]]
            quote = {"text": clauses.said(clause), "row": row, "polarity": POLARITIES[polarity]}
            quote["sentence"] = clauses.sentence(clause)
            by_row.setdefault(row, quote | ({"column": column} if column else {}))
    return list(by_row.values())


def points_of(clauses: Clauses, best: Indices, keywords: Sequence[str]) -> dict[str, Indices]:
    """Return the clauses of each point, by its name. A text has one point at most.

    Phrases are tried by how common and how long they are. A keyword or a lone word says too little
    to be a point. A use that follows a negation does not count, since it may mean the opposite.
    """
    known = {clauses.stems_of(forms_of(keyword)) for keyword in keywords}
    spans = collections.defaultdict(list)
    for clause in best[:: len(best) // _CLAUSES_READ + 1].tolist():
        words = clauses.words[clauses.edges[clause] : clauses.edges[clause + 1]]
        stems = tuple(clauses.stems[words].tolist())
        for start, end in _phrases([clauses.forms[w] for w in words], clauses.is_subject[words]):
            spans[stems[start:end]].append((clause, start, end))
    tried = [phrase for phrase, own in spans.items() if len(own) > 1 and phrase not in known]
    tried.sort(key=lambda phrase: -len(spans[phrase]) * len(phrase))

    places, _ = clauses.places(best)
    negations = np.isin(clauses.stems, clauses.stems_of(sorted(_NEGATIONS)))
    points, is_free = dict[str, Indices](), np.ones(len(clauses.texts), bool)
    stems_here = clauses.stems[clauses.words[places]]
    for phrase in tried[:_PHRASES_TRIED]:
        starts, own = matches(clauses, places[stems_here == phrase[0]], phrase)
        before = starts[:, None] - np.arange(1, _REACH + 1)
        is_negated = negations[clauses.words[before.clip(0)]] & (before >= clauses.edges[own, None])
        own = own[~is_negated.any(axis=1) & is_free[clauses.owners[own]]]
        if len(points) < _MOST_POINTS and len(clauses.rows(own)) >= max(2, len(best) ** 0.5 / 3):
            points[clauses.said(*spans[phrase][0])] = best[np.isin(best, own)]
            is_free[clauses.owners[own]] = False
    return points


def _phrases(forms: Sequence[str], is_subject: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """Yield the spans that run from a subject or a negation to a subject, or are like "too big"."""
    starts = [at for at, form in enumerate(forms) if is_subject[at] or form in _OPENERS]
    for start in starts:
        ends = range(start + 2, min(start + _LONGEST, len(forms)) + 1)
        yield from ((start, end) for end in ends if is_subject[end - 1] or forms[end - 2] == "too")
