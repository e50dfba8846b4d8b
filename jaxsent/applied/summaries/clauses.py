"""`Clauses`, which holds all that a summary is worked out from, in a few arrays."""

import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.applied.summaries.subjects import are_subjects
from jaxsent.applied.text import private
from jaxsent.applied.text.tokens import lemma, token_spans, tokenise
from jaxsent.applied.text.vocabulary import RESPELT

NEGATIVE, NEUTRAL, POSITIVE = range(3)  # The indices of `POLARITIES`.
CLEAR = 0.5  # The least expected polarity of a clause that is quoted.

Indices = Int[np.ndarray, " chosen"]  # Of some clauses, words, texts or rows.


class Text(NamedTuple):
    """A text without its markup. `cells` are its row's, in the compared columns, by index."""

    text: str
    row: int
    column: str
    cells: Mapping[int, str]


@dataclasses.dataclass(frozen=True)
class Clauses:
    """The clauses of many texts, in order. A row has one text for each column that was read.

    Attributes:
      text_polarities: the polarity of each of `texts`.
      owners: each clause's index into `texts`.
      characters: each clause's start and end in its text, and then its sentence's.
      polarities: each clause's own polarity, and then its sentence's.
      scores: each clause's expected polarity, from −1 to 1.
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
    words: Int[np.ndarray, " words"]
    edges: Int[np.ndarray, " edges"]
    _stem_numbers: dict[str, int] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def row_numbers(self) -> Int[np.ndarray, " rows"]:
        """The number of each row that has a text."""
        return np.unique([text.row for text in self.texts])

    @functools.cached_property
    def row_of(self) -> Int[np.ndarray, " texts"]:
        """Each text's index into `row_numbers`."""
        return np.searchsorted(self.row_numbers, [text.row for text in self.texts])

    @functools.cached_property
    def row_polarities(self) -> Int[np.ndarray, " rows"]:
        """The polarity that each row's texts lean to."""
        return leanings(self.row_of, self.text_polarities - NEUTRAL)

    @functools.cached_property
    def mean_scores(self) -> Float[np.ndarray, " texts"]:
        """The mean of the scores of each text's clauses."""
        return np.bincount(self.owners, self.scores) / np.maximum(np.bincount(self.owners), 1)

    def rows(self, chosen: Indices) -> Indices:
        """Return the distinct rows of some clauses, as indices into `row_numbers`."""
        return np.unique(self.row_of[self.owners[chosen]])

    @functools.cached_property
    def is_subject(self) -> Bool[np.ndarray, " forms"]:
        """Whether each of `forms` names a subject."""
        return are_subjects(self.forms)

    @functools.cached_property
    def has_subject(self) -> Bool[np.ndarray, " clauses"]:
        """Whether each clause is about something, and is not bare opinion."""
        return np.logical_or.reduceat(self.is_subject[self.words], self.edges[:-1])

    @functools.cached_property
    def counted_polarities(self) -> Int[np.ndarray, " clauses"]:
        """The polarity for which each clause counts.

        A neutral clause takes that of its sentence. It takes that of its text if no other subject
        has it, as "my bag is in Denver" does before "What a disgrace."
        """
        (own, of_sentence), of_text = self.polarities.T, self.text_polarities[self.owners]
        is_placed = np.bincount(self.owners, self.has_subject & (own == of_text))[self.owners] > 0
        tests = [own != NEUTRAL, of_sentence != NEUTRAL, ~is_placed]
        return np.select(tests, [own, of_sentence, of_text], NEUTRAL)

    def places(self, chosen: Indices) -> tuple[Indices, Indices]:
        """Return where some clauses' words stand in `words`, and each one's index into `chosen`."""
        sizes = self.edges[chosen + 1] - self.edges[chosen]
        which = np.repeat(np.arange(len(chosen), dtype=np.int32), sizes)
        shifts = self.edges[chosen + 1] - np.cumsum(sizes, dtype=np.int32)
        return np.arange(len(which), dtype=np.int32) + np.repeat(shifts, sizes), which

    @functools.cached_property
    def stems(self) -> Int[np.ndarray, " forms"]:
        """A number for each of `forms`, which its inflections and derivations share."""
        return np.array(self.stems_of(self.forms), np.int32)

    def stems_of(self, forms: Sequence[str]) -> tuple[int, ...]:
        """Return the numbers of some stems. Lemmas come first, since they know irregular forms."""
        import snowballstemmer

        lemmas = [lemma(form) if form.isalpha() else form.replace("n't", "not") for form in forms]
        stems, numbers = snowballstemmer.stemmer("english").stemWords(lemmas), self._stem_numbers
        return tuple(numbers.setdefault(stem, len(numbers)) for stem in stems)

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


def leanings(owners: Indices, weights: Float[np.ndarray, " chosen"]) -> Indices:
    """Return the polarity of the sum of each owner's signed weights."""
    return np.sign(np.bincount(owners, weights)).astype(int) + NEUTRAL


def normalised(words: Sequence[str]) -> list[str]:
    """Return the forms of some words. The "ai" of "ain't" is no subject, so it becomes "do"."""
    forms = RESPELT.forms(words)
    return ["do" if after == "n't" else form for form, after in itertools.pairwise([*forms, ""])]


def forms_of(phrase: str) -> list[str]:
    """Return the forms of a name or a keyword."""
    return normalised(tokenise(phrase.replace("_", " "), True))
