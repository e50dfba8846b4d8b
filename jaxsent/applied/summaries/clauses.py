"""`Clauses`, which holds all that a summary is worked out from, in a few arrays."""

import dataclasses
import functools
from collections.abc import Container, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.applied.summaries.subjects import POSSIBLE, SURE, Evidence
from jaxsent.applied.text import private
from jaxsent.applied.text.tokens import lemma, token_spans

if TYPE_CHECKING:
    from scipy import sparse

NEGATIVE, NEUTRAL, POSITIVE = range(3)  # The indices of `POLARITIES`.

Indices = Int[np.ndarray, " chosen"]  # Of some clauses, words or texts.


class Text(NamedTuple):
    """A text without its markup. `cells` are its values in the columns that are compared."""

    text: str
    row: int
    column: str
    cells: tuple[str, ...]


@dataclasses.dataclass(frozen=True)
class Clauses:
    """The clauses of many texts, in order.

    Attributes:
      text_polarities: the polarity of each of `texts`.
      owners: each clause's index into `texts`.
      characters: each clause's start and end in its text, and then its sentence's.
      polarities: each clause's own polarity, and then its sentence's.
      scores: each clause's expected polarity, from −1 to 1. Only a question makes it certain.
      evidence: that of each of `forms`.
      words: the words of all the clauses, end to end, as indices into `forms`.
      edges: where each clause starts in `words`, and where the last ends.
    """

    texts: Sequence[Text]
    text_polarities: Int[np.ndarray, " texts"]
    owners: Int[np.ndarray, " clauses"]
    characters: Int[np.ndarray, "clauses 4"]
    polarities: Int[np.ndarray, "clauses 2"]
    scores: Float[np.ndarray, " clauses"]
    forms: Sequence[str]
    evidence: Evidence
    words: Int[np.ndarray, " words"]
    edges: Int[np.ndarray, " edges"]

    def __len__(self) -> int:
        return len(self.owners)

    def of_texts(self, kept: Bool[np.ndarray, " texts"]) -> "Clauses":
        """Return the clauses of some of the texts."""
        own, sizes = kept[self.owners], np.diff(self.edges)
        return dataclasses.replace(
            self,
            texts=[self.texts[i] for i in np.flatnonzero(kept).tolist()],
            text_polarities=self.text_polarities[kept],
            owners=(np.cumsum(kept, dtype=np.int32) - 1)[self.owners[own]],
            characters=self.characters[own],
            polarities=self.polarities[own],
            scores=self.scores[own],
            words=self.words[np.repeat(own, sizes)],
            edges=np.cumsum(np.append(0, sizes[own]), dtype=np.int32),
        )

    def sums(self, by_form: Float[np.ndarray, " forms"]) -> Float[np.ndarray, " clauses"]:
        """Return the sum of a number over each clause's words."""
        return np.add.reduceat(by_form[self.words], self.edges[:-1]) if len(self) else np.zeros(0)

    def by_text(self, by_clause: Float[np.ndarray, " clauses"]) -> Float[np.ndarray, " texts"]:
        """Return the sum of a number over each text's clauses."""
        return np.bincount(self.owners, by_clause, len(self.texts))

    @functools.cached_property
    def has_subject(self) -> Bool[np.ndarray, " clauses"]:
        """Whether each clause may be about something, and is not plainly bare opinion."""
        return self.sums(self.evidence.subject) >= POSSIBLE

    @functools.cached_property
    def may_be_bare(self) -> Bool[np.ndarray, " clauses"]:
        """Whether each is praise with no sure subject. People take "excellent service" so."""
        is_praise = (self.polarities[:, 0] == POSITIVE) & (self.scores < 1)
        return is_praise & (self.sums(self.evidence.subject) < SURE)

    def places(self, chosen: Indices) -> tuple[Indices, Indices]:
        """Return where some clauses' words stand in `words`, and each one's index into `chosen`."""
        sizes = self.edges[chosen + 1] - self.edges[chosen]
        which = np.repeat(np.arange(len(chosen), dtype=np.int32), sizes)
        shifts = self.edges[chosen + 1] - np.cumsum(sizes, dtype=np.int32)
        return np.arange(len(which), dtype=np.int32) + np.repeat(shifts, sizes), which

    def bags(self, chosen: Indices) -> "sparse.csr_array":
        """Return how often each of some clauses has each of `forms`."""
        from scipy import sparse

        places, which = self.places(chosen)
        entries = np.ones(len(places), np.float32), (which, self.words[places])
        return sparse.csr_array(entries, (len(chosen), len(self.forms)))

    @functools.cached_property
    def frequencies(self) -> Int[np.ndarray, " forms"]:
        """How often each of `forms` occurs."""
        return np.bincount(self.words, minlength=len(self.forms))

    @functools.cached_property
    def _stem_numbers(self) -> dict[str, int]:
        return {}

    @functools.cached_property
    def stems(self) -> Int[np.ndarray, " forms"]:
        """A number for each of `forms`, which its inflections and derivations share."""
        return self.stems_of(self.forms)

    def stems_of(self, forms: Sequence[str]) -> Int[np.ndarray, " forms"]:
        """Return the numbers of some stems. Lemmas come first, since they know irregular forms."""
        import snowballstemmer

        lemmas = [lemma(form) if form.isalpha() else form for form in forms]
        stems, numbers = snowballstemmer.stemmer("english").stemWords(lemmas), self._stem_numbers
        return np.array([numbers.setdefault(stem, len(numbers)) for stem in stems], int)

    def among(self, chosen: Container[str]) -> Bool[np.ndarray, " forms"]:
        """Mark those of `forms` that are in a set."""
        return np.array([form in chosen for form in self.forms], bool)

    def said(self, clause: int, start: int = 0, end: int | None = None) -> str:
        """Return a clause, or some of its words, as they were written but for what is private."""
        text = self.texts[self.owners[clause]].text[slice(*self.characters[clause, :2])]
        spans = token_spans(text, respell=True)
        if end is not None and len(spans) == self.edges[clause + 1] - self.edges[clause]:
            while start and spans[start - 1][1] == spans[start][0]:  # Not "n't" without its verb.
                start -= 1
            text = text[spans[start][0] : spans[end - 1][1]]
        return private.masked(text)

    def sentence(self, clause: int) -> str:
        """Return the sentence that holds a clause."""
        start, end = self.characters[clause, 2:]
        return private.masked(self.texts[self.owners[clause]].text[start:end])
