"""Finds the known word that an unknown one is a typo of."""

import collections
from collections.abc import Sequence

_SHORTEST = 5  # A shorter word is one edit from too many others, unless it has the same letters.


class Speller:
    """Corrects one swapped, missing, extra or wrong letter.

    A wrong first letter is not corrected. It is rare as a typo, and "yucky" is not "lucky".

    Args:
      words: the known words. Of several corrections, the earliest is taken.

    >>> speller = Speller(["the", "terrible", "lucky"])
    >>> [speller.corrected(word) for word in ("teh", "terible", "etrrible", "yucky")]
    ['the', 'terrible', 'terrible', 'yucky']
    """

    def __init__(self, words: Sequence[str]) -> None:
        self._ranks = {word: rank for rank, word in enumerate(words) if word.isalpha()}
        # One edit leaves either the second letter or the last as it was.
        self._by_start, self._by_ends = collections.defaultdict(list), collections.defaultdict(list)
        for word in self._ranks:
            self._by_start[word[:2], len(word)].append(word)
            self._by_ends[word[0], word[-1], len(word)].append(word)

    def corrected(self, word: str) -> str:
        """Return the likeliest correction of a word in lower case, or else the word itself."""
        if len(word) < 3 or not word.isalpha():
            return word
        swapped = (word[:i] + word[i + 1] + word[i] + word[i + 2 :] for i in range(len(word) - 1))
        near = {*filter(self._ranks.__contains__, swapped), *self._one_edit_from(word)}
        found = sorted(near, key=self._ranks.__getitem__)
        with_its_letters = [other for other in found if set(other) == set(word)]
        return [*with_its_letters, *(found if len(word) >= _SHORTEST else ()), word][0]

    def _one_edit_from(self, word: str) -> list[str]:
        from rapidfuzz import distance, process  # Only a text with an unknown word pays for it.

        known: list[str] = []
        for length in len(word) - 1, len(word), len(word) + 1:
            known += self._by_start.get((word[:2], length), ())
            known += self._by_ends.get((word[0], word[-1], length), ())
        scorer = distance.Levenshtein.distance
        found = process.extract(word, known, scorer=scorer, score_cutoff=1, limit=None)
        return [other for other, _, _ in found]
