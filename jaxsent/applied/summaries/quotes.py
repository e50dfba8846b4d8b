"""Chooses clauses to quote: those that are clear, easy to read, and unlike each other."""

import numpy as np
from numpy.typing import ArrayLike

from jaxsent.applied.summaries.clauses import NEUTRAL, Clauses, Indices
from jaxsent.applied.text.scored import POLARITIES

_QUOTES, _TRIED = 3, 40
_LONGEST_SENTENCE = 1000  # Characters.
CLEAR = 0.5  # The least expected polarity of a quote.
_USUAL_WORDS = 7

Quote = dict[str, object]


def ranked(clauses: Clauses, chosen: Indices, polarity: int, first: ArrayLike = ()) -> Indices:
    """Return some clauses with the best to quote first, and a preference for those of `first`.

    The model errs least where the rest of a clause's text agrees with it.
    """
    sizes = clauses.edges[chosen + 1] - clauses.edges[chosen]
    scores = clauses.scores[chosen] + clauses.mean_scores[clauses.owners[chosen]] / 2
    merits = (polarity - NEUTRAL) * scores - abs(np.log(sizes / _USUAL_WORDS)) / 4
    return chosen[np.argsort(-merits - np.isin(chosen, first) / 2, kind="stable")]


def quotes(clauses: Clauses, best: Indices, polarity: int) -> list[Quote]:
    """Return the first few clauses that plainly have a polarity, and differ in row and in words."""
    is_clear = (polarity - NEUTRAL) * clauses.scores[best] >= CLEAR
    is_clear &= clauses.polarities[best, 0] == polarity
    is_short = np.diff(clauses.characters[best, 2:]).ravel() <= _LONGEST_SENTENCE
    by_row: dict[int, int] = {}
    seen = set()
    for clause in best[is_clear & is_short][:_TRIED].tolist():
        words = clauses.words[clauses.edges[clause] : clauses.edges[clause + 1]]
        if len(by_row) < _QUOTES and (said := tuple(clauses.stems[words].tolist())) not in seen:
            by_row.setdefault(clauses.texts[clauses.owners[clause]].row, clause)
            seen.add(said)
    return [_quote(clauses, clause, polarity) for clause in by_row.values()]


def _quote(clauses: Clauses, clause: int, polarity: int) -> Quote:
    _, row, column, _ = clauses.texts[clauses.owners[clause]]
    return {
        "text": clauses.said(clause),
        "row": row,
        "polarity": POLARITIES[polarity],
        "sentence": clauses.sentence(clause),
        **({"column": column} if column else {}),
    }
