"""`Clauses`, which holds all that a summary is worked out from, in a few arrays."""

import collections
import dataclasses
import functools
from collections.abc import Collection, Container, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.summaries.words import FILLERS, INTENSIFIERS, OPINIONS
from jaxsent.text import private
from jaxsent.text.tokens import lemma

if TYPE_CHECKING:
    from scipy import sparse

NEGATIVE, NEUTRAL, POSITIVE = range(3)  # The indices of `POLARITIES`.

Indices = Int[np.ndarray, " chosen"]  # Of some clauses, mentions or texts.


class Text(NamedTuple):
    """A text without its markup. `cells` are its values in the columns that are compared."""

    text: str
    row: int
    column: str
    cells: tuple[str, ...]


class Mentions(NamedTuple):
    """Each aspect term's clause, its index into `spellings`, and the polarity towards it."""

    clauses: Int[np.ndarray, " mentions"]
    spelt: Int[np.ndarray, " mentions"]
    probabilities: Float[np.ndarray, "mentions 3"]
    spellings: Sequence[str]

    def commonest(self, chosen: Indices) -> list[str]:
        """Return how some mentions were spelt, the commonest way first."""
        counts = collections.Counter(self.spelt[chosen].tolist())
        return [self.spellings[number] for number, _ in counts.most_common()]


@dataclasses.dataclass(frozen=True)
class Clauses:
    """The clauses of many texts, in order.

    Attributes:
      text_polarities: the polarity of each of `texts`.
      owners: each clause's index into `texts`.
      characters: each clause's start and end in its text, and then its sentence's.
      polarities: each clause's own polarity, and then its sentence's.
      probabilities: those of each clause's own polarity.
      words: the words of all the clauses, end to end, as indices into `forms`.
      edges: where each clause starts in `words`, and where the last ends.
    """

    texts: Sequence[Text]
    text_polarities: Int[np.ndarray, " texts"]
    owners: Int[np.ndarray, " clauses"]
    characters: Int[np.ndarray, "clauses 4"]
    polarities: Int[np.ndarray, "clauses 2"]
    probabilities: Float[np.ndarray, "clauses 3"]
    forms: Sequence[str]
    words: Int[np.ndarray, " words"]
    edges: Int[np.ndarray, " edges"]
    mentions: Mentions

    def __len__(self) -> int:
        return len(self.owners)

    @functools.cached_property
    def bags(self) -> "sparse.csr_array":
        """How often each clause has each of `forms`. A mere intensifier does not count."""
        from scipy import sparse

        before_bare = np.roll(self.among(OPINIONS | FILLERS)[self.words], -1)
        before_bare[self.edges[1:] - 1] = False
        counts = ~(self.among(INTENSIFIERS)[self.words] & before_bare)
        # It shares the words, so it must not be summed or sorted in place. Its rows are copies.
        entries = counts.astype(np.float32), self.words, self.edges
        return sparse.csr_array(entries, (len(self), len(self.forms)))

    @functools.cached_property
    def frequencies(self) -> Int[np.ndarray, " forms"]:
        """How often each of `forms` occurs."""
        return np.bincount(self.words, minlength=len(self.forms))

    @functools.cached_property
    def has_term(self) -> Bool[np.ndarray, " clauses"]:
        """Whether each clause has an aspect term."""
        return np.bincount(self.mentions.clauses, minlength=len(self)) > 0

    @functools.cached_property
    def _lemmas(self) -> list[str]:
        return list(map(_lemma, self.forms))

    @functools.cached_property
    def _stems(self) -> np.ndarray:
        return np.array(_stems(self._lemmas), object)

    @functools.cached_property
    def lemmas(self) -> Int[np.ndarray, " forms"]:
        """A number for each of `forms`, which those with the same lemma share."""
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(own, len(numbers)) for own in self._lemmas], int)

    def among(self, chosen: Container[str]) -> Bool[np.ndarray, " forms"]:
        """Mark those of `forms` that are in a set."""
        return np.array([form in chosen for form in self.forms], bool)

    def inflections(self, chosen: Collection[str]) -> Bool[np.ndarray, " forms"]:
        """Mark those of `forms` that are inflections of some words, or of their lemmas."""
        wanted = {*chosen, *map(_lemma, chosen)}
        return np.array([own in wanted for own in self._lemmas], bool) | self.among(wanted)

    def derived(self, word: str) -> Bool[np.ndarray, " forms"]:
        """Mark a word's inflections, and the forms with its stem, such as "pricing" for "price".

        The dictionary of lemmas knows irregular forms, but it misses some regular ones.
        """
        [stem] = _stems([_lemma(word)])
        return self.inflections({word}) | (self._stems == stem)

    def counting(self, forms: Bool[np.ndarray, " forms"]) -> Float[np.ndarray, " clauses"]:
        """Return how many of each clause's words are among the marked forms."""
        return self.bags @ forms.astype(np.float32)

    def texts_of(self, chosen: Indices) -> Indices:
        """Return the texts that have any of some clauses, in order."""
        return np.unique(self.owners[chosen])

    def words_of(self, clause: int) -> Int[np.ndarray, " words"]:
        """Return a clause's words, as indices into `forms`."""
        return self.words[self.edges[clause] : self.edges[clause + 1]]

    def said(self, clause: int) -> str:
        """Return a clause as it was written, but for what is private."""
        start, end = self.characters[clause, :2]
        return private.masked(self.texts[self.owners[clause]].text[start:end])

    def sentence(self, clause: int) -> str:
        """Return the sentence that holds a clause."""
        start, end = self.characters[clause, 2:]
        return private.masked(self.texts[self.owners[clause]].text[start:end])


def _stems(words: Sequence[str]) -> list[str]:
    import snowballstemmer

    return snowballstemmer.stemmer("english").stemWords(words)


def _lemma(form: str) -> str:
    return lemma(form) if form.isalpha() else form
