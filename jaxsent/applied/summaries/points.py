"""Finds the points of a complaint or of a piece of praise: phrases that many of its texts use."""

import collections
from collections.abc import Iterator, Sequence

import numpy as np

from jaxsent.applied.summaries.clauses import Clauses, Indices
from jaxsent.applied.summaries.keywords import forms_of, matches
from jaxsent.applied.text.informal import word_set

_MOST_POINTS, _LONGEST, _PHRASES_TRIED, _CLAUSES_READ = 5, 4, 30, 1000
_NEGATIONS, _REACH = word_set("not n't no never cannot nothing without"), 3
_OPENERS = _NEGATIONS | {"too"}


def points_of(clauses: Clauses, best: Indices, keywords: Sequence[str]) -> dict[str, Indices]:
    """Return the clauses of each point, by its name. A text has one point at most.

    Phrases are tried by how common and how long they are. A keyword or a lone word says too little
    to be a point. A use that follows a negation does not count, since it may mean the opposite.
    """
    known = {clauses.stems_of(forms_of(keyword)) for keyword in keywords}
    uses = collections.defaultdict(list)
    for clause in best[:: len(best) // _CLAUSES_READ + 1].tolist():
        words = clauses.words[clauses.edges[clause] : clauses.edges[clause + 1]]
        stems = tuple(clauses.stems[words].tolist())
        for start, end in _phrases([clauses.forms[w] for w in words], clauses.is_subject[words]):
            uses[stems[start:end]].append((clause, start, end))
    tried = [phrase for phrase, own in uses.items() if len(own) > 1 and phrase not in known]
    tried.sort(key=lambda phrase: -len(uses[phrase]) * len(phrase))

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
            points[clauses.said(*uses[phrase][0])] = best[np.isin(best, own)]
            is_free[clauses.owners[own]] = False
    return points


def _phrases(forms: Sequence[str], is_subject: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """Yield the spans that run from a subject or a negation to a subject, or are like "too big"."""
    starts = [at for at, form in enumerate(forms) if is_subject[at] or form in _OPENERS]
    for start in starts:
        ends = range(start + 2, min(start + _LONGEST, len(forms)) + 1)
        yield from ((start, end) for end in ends if is_subject[end - 1] or forms[end - 2] == "too")
