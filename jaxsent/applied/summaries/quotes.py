"""Chooses clauses to quote: those that are clear, typical, easy to read, and unlike each other."""

import numpy as np
from jaxtyping import Float

from jaxsent.applied.summaries.clauses import NEUTRAL, Clauses, Indices
from jaxsent.applied.summaries.subjects import LIKELY
from jaxsent.applied.text.scored import POLARITIES

_QUOTES, _TRIED = 3, 40
_LONGEST_SENTENCE = 1000  # Characters.
_CLEAR = 0.5  # The least expected polarity of a quote.
_USUAL_WORDS = 7

Quote = dict[str, object]


def ranked(
    clauses: Clauses, chosen: Indices, cosines: Float[np.ndarray, " chosen"], polarity: int
) -> Indices:
    """Return some clauses with the best to quote first, given how near each is to its theme."""
    sizes = clauses.edges[chosen + 1] - clauses.edges[chosen]
    clearness = (polarity - NEUTRAL) * clauses.scores[chosen]
    agrees = clauses.polarities[chosen, 1] == polarity
    merits = clearness + cosines + (agrees - abs(np.log(sizes / _USUAL_WORDS))) / 4
    return chosen[np.argsort(-merits, kind="stable")]


def quotes(clauses: Clauses, best: Indices, polarity: int) -> list[Quote]:
    """Return the first few clauses that plainly have a polarity, and repeat no earlier one."""
    is_clear = (polarity - NEUTRAL) * clauses.scores[best] >= _CLEAR
    is_clear &= clauses.polarities[best, 0] == polarity
    is_short = np.diff(clauses.characters[best, 2:]).ravel() <= _LONGEST_SENTENCE
    chosen: dict[frozenset[int], int] = {}  # By the stems of the words that say something.
    for clause in best[is_clear & is_short][:_TRIED].tolist():
        words = clauses.words[clauses.edges[clause] : clauses.edges[clause + 1]]
        said = clauses.stems[words[clauses.evidence.anything[words] >= LIKELY]]
        chosen.setdefault(frozenset(said.tolist()), clause)
        if len(chosen) == _QUOTES:
            break
    return [_quote(clauses, clause, polarity) for clause in chosen.values()]


def _quote(clauses: Clauses, clause: int, polarity: int) -> Quote:
    _, row, column, _ = clauses.texts[clauses.owners[clause]]
    return {
        "text": clauses.said(clause),
        "row": row,
        "polarity": POLARITIES[polarity],
        "sentence": clauses.sentence(clause),
        **({"column": column} if column else {}),
    }
