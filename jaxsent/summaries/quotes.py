"""Chooses clauses to quote: those that are clear, easy to read, and unlike each other."""

import numpy as np
from jaxtyping import Float

from jaxsent.summaries import words
from jaxsent.summaries.clause_encoder import topic_embeddings
from jaxsent.summaries.clauses import POSITIVE, Clauses, Indices
from jaxsent.text.informal import word_set
from jaxsent.text.scored import POLARITIES

_QUOTES, _TRIED = 3, 40
_LONGEST_SENTENCE = 1000  # Characters.
_CLEAR, _CLEAR_AGAINST_ITS_SENTENCE, _CLEAREST = 0.5, 0.75, 0.92
_TWINS = 0.6  # The share of their words that two quotes may not have in common.
# A clause that opens or ends with one of these leans on its neighbour.
_BAD_OPENINGS = word_set(
    "which that when if as since while after with to of for in like until even then by than"
)
_BAD_ENDINGS = word_set("the a an and or but of to that is was with for my i")

Quote = dict[str, object]


class Quoter:
    """Judges clauses as quotes.

    Attributes:
      brevity: how near each clause is to the length of a name. The best score is 0.
    """

    def __init__(self, clauses: Clauses) -> None:
        self.clauses = clauses
        sizes = np.diff(clauses.edges)
        firsts, lasts = clauses.words[clauses.edges[:-1]], clauses.words[clauses.edges[1:] - 1]
        faults = clauses.among(_BAD_OPENINGS)[firsts] + 1.0 * clauses.among(_BAD_ENDINGS)[lasts]
        faults += clauses.counting(clauses.among({'"', "(", ")"})) % 2
        is_known = clauses.among(topic_embeddings())  # Not so a typo, a number or a mark.
        costs = 0.15 * faults + 0.08 * clauses.counting(~is_known)
        readability = -costs - 0.06 * np.maximum(4 - sizes, 0) - 0.01 * np.maximum(sizes - 14, 0)
        self._readability = readability.astype(np.float32)
        self.brevity = (-0.03 * np.maximum(sizes - 6, 0)).astype(np.float32)
        self._senses = np.where(clauses.among(words.NEGATIONS), -1, clauses.lemmas)  # All are one.
        self._is_content = clauses.among(words.NEGATIONS) | (
            is_known & ~clauses.among(words.GRAMMAR)
        )

    def merits(self, chosen: Indices, polarity: int) -> Float[np.ndarray, " chosen"]:
        """Score clauses by how well they read alone, and how surely they have a polarity."""
        clauses = self.clauses
        agrees = clauses.polarities[chosen] == polarity
        text_agrees = clauses.text_polarities[clauses.owners[chosen]] == polarity
        probabilities = np.minimum(clauses.probabilities[chosen, polarity], _CLEAREST)
        clearness = 0.8 * probabilities + agrees @ [0.5, 0.15] + 0.15 * text_agrees
        return clearness + self._readability[chosen]

    def gist(self, clause: int) -> frozenset[int]:
        """Return the lemmas of a clause that are neither grammar nor marks nor numbers."""
        forms = self.clauses.words_of(clause)
        return frozenset(self._senses[forms[self._is_content[forms]]].tolist())

    def quotes(self, ranked: Indices, polarity: int) -> list[Quote]:
        """Return the first few clauses that plainly have a polarity, and repeat no earlier one."""
        clauses = self.clauses
        own, of_sentence = clauses.polarities[ranked].T
        least = np.where(of_sentence == POSITIVE - polarity, _CLEAR_AGAINST_ITS_SENTENCE, _CLEAR)
        is_clear = (own == polarity) & (clauses.probabilities[ranked, polarity] >= least)
        is_clear |= (own == polarity) & (of_sentence == polarity)
        is_short = np.diff(clauses.characters[ranked, 2:]).ravel() <= _LONGEST_SENTENCE
        chosen: dict[int, frozenset[int]] = {}
        for clause in ranked[is_clear & is_short][:_TRIED].tolist():
            said = self.gist(clause)
            if all(len(said & other) < _TWINS * len(said | other) for other in chosen.values()):
                chosen[clause] = said
            if len(chosen) == _QUOTES:
                break
        return [self._quote(clause, polarity) for clause in chosen]

    def _quote(self, clause: int, polarity: int) -> Quote:
        _, row, column, _ = self.clauses.texts[self.clauses.owners[clause]]
        return {
            "text": self.clauses.said(clause),
            "row": row,
            "polarity": POLARITIES[polarity],
            "sentence": self.clauses.sentence(clause),
            **({"column": column} if column else {}),
        }
