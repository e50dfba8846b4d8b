"""Finds the more specific points of a complaint, or of a piece of praise.

Embeddings cannot tell "too big" from "too small". So the clauses of a point share a word, in any
inflection, and its name is the stretch of text that most of them have around that word.
"""

import collections
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jaxsent.applied.summaries.clauses import Clauses, Indices
from jaxsent.applied.summaries.subjects import LIKELY, nouns
from jaxsent.applied.summaries.themes import Namer
from jaxsent.applied.text.informal import word_set

_MOST_POINTS, _LONGEST_NAME, _WORDS_TRIED, _CLAUSES_READ = 5, 7, 12, 200
_NEGATIONS, _REACH = word_set("not n't no never cannot nothing without"), 3


class Point(NamedTuple):
    """A stretch of text, and the clauses of which it is true."""

    name: str
    clauses: Indices


def points_of(namer: Namer, chosen: Indices, theme: str) -> list[Point]:
    """Return the commonest points of some clauses of a theme. A text has one point at most.

    The theme's own name makes a point only if it is no noun and gains words, as "too slow" does.
    """
    clauses, points = namer.clauses, list[Point]()
    about, is_noun = clauses.stems_of(forms := theme.lower().split()), forms[-1] in nouns()
    fewest = min(2, len(np.unique(clauses.owners[chosen])))
    for form in namer.telling(chosen, prefer_nouns=False)[:_WORDS_TRIED]:
        is_name = clauses.stems[form] in about
        if (is_name and is_noun) or clauses.evidence.subject[form] < LIKELY:
            continue
        for starts, ends, own in _uses(clauses, chosen, clauses.stems[form]):
            is_free = np.isin(own, chosen)
            if len(texts := np.unique(clauses.owners[own[is_free]])) >= fewest:
                name = _name(clauses, starts[is_free], ends[is_free], own[is_free])
                if " " in name or not is_name:
                    points.append(Point(name, np.unique(own[is_free])))
                    chosen = chosen[~np.isin(clauses.owners[chosen], texts)]
    points.sort(key=lambda point: -len(np.unique(clauses.owners[point.clauses])))
    return points[:_MOST_POINTS]


def _uses(clauses: Clauses, chosen: Indices, stem: int) -> Iterator[tuple[Indices, ...]]:
    """Yield the starts, ends and clauses of a stem's plain uses, and then of its negated ones."""
    places, which = clauses.places(chosen)
    is_own = clauses.stems[clauses.words[places]] == stem
    places, own = places[is_own], chosen[which[is_own]]
    starts, negations = places, [clauses.forms.index(w) for w in _NEGATIONS if w in clauses.forms]
    for step in range(_REACH, 0, -1):
        before = np.maximum(places - step, clauses.edges[own])
        starts = np.where(np.isin(clauses.words[before], negations), before, starts)
    for is_kept in starts == places, starts < places:
        yield starts[is_kept], places[is_kept] + 1, own[is_kept]


def _name(clauses: Clauses, starts: Indices, ends: Indices, own: Indices) -> str:
    """Return the longest stretch around some spans that over half of them share.

    It takes in a subject only if all their clauses have that, or it would be false of some.
    """
    subject, anything = clauses.evidence
    stretches: dict[tuple[int, ...], list[tuple[int, int, int]]] = collections.defaultdict(list)
    spans = list(zip(own.tolist(), starts.tolist(), ends.tolist(), strict=True))[:_CLAUSES_READ]
    places, which = clauses.places(own)
    held = np.unique(np.column_stack([clauses.stems[clauses.words[places]], which]), axis=0)[:, 0]
    [shared] = np.nonzero(np.bincount(held) == len(own))
    for clause, start, end in spans:
        first, last = clauses.edges[clause : clause + 2].tolist()
        words = clauses.words[first:last]
        may_join = (subject[words] < LIKELY) | np.isin(clauses.stems[words], shared)
        for a in range(max(0, end - first - _LONGEST_NAME), start - first + 1):
            for b in range(end - first, min(last - first, a + _LONGEST_NAME) + 1):
                is_added = [*may_join[a : start - first], *may_join[end - first : b]]
                if all(is_added) and (b == end - first or anything[words[b - 1]] >= LIKELY):
                    stretches[tuple(words[a:b].tolist())].append((clause, a, b))

    def merit(words: tuple[int, ...]) -> tuple[int, int, int]:
        count = len(stretches[words])
        return len(words) * (2 * count > len(spans)), count, -len(words)

    return clauses.said(*stretches[max(stretches, key=merit)][0])
