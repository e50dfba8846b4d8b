"""Words to row numbers."""

import dataclasses
import functools
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxsent.text.examples import Example
from jaxsent.text.tokens import normalise

UNKNOWN = 0
_MANY = 1000  # Words, among which so many recur that each is best looked up once.


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """Row 0 is the unknown word, and row i + 1 is `entries[i]`.

    Attributes:
      entries: normalised words and, with `pairs`, adjacent pairs joined by a space.
      lemmatise: whether words stand for their lemmas.
      pairs: whether a phrase is its words followed by its pairs of words.
      respell: whether text is read by the rules in `typed`.
    """

    entries: tuple[str, ...] = ()
    lemmatise: bool = False
    pairs: bool = False
    respell: bool = False

    def __len__(self) -> int:
        return len(self.entries) + 1

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {entry: row for row, entry in enumerate(self.entries, start=1)}

    def __contains__(self, form: object) -> bool:
        return form in self._rows

    def forms(self, words: Sequence[str]) -> list[str]:
        forms = [normalise(word, self.lemmatise, self.respell) for word in words]
        return forms + [" ".join(p) for p in itertools.pairwise(forms)] if self.pairs else forms

    def fit(self, examples: Iterable[Example]) -> "Vocabulary":
        """A vocabulary like this one whose entries are those of `examples`."""
        texts: Any = (example.words for example in examples)
        texts = texts if self.pairs else [set(itertools.chain.from_iterable(texts))]
        entries = {form for words in texts for form in self.forms(words)}
        return dataclasses.replace(self, entries=tuple(sorted(entries)))

    def extended(self, examples: Iterable[Example]) -> "Vocabulary":
        """This vocabulary, and after it those entries of `examples` that it lacks."""
        unseen = [entry for entry in self.fit(examples).entries if entry not in self._rows]
        if not unseen:
            return self
        wider = dataclasses.replace(self, entries=(*self.entries, *unseen))
        # Indexing every entry again would cost more than scoring a sentence does.
        vars(wider)["_rows"] = self._rows | {e: row for row, e in enumerate(unseen, len(self))}
        return wider

    def entry(self, row: int) -> str:
        """What a row stands for; the unknown word is the empty string."""
        return self.entries[row - 1] if row != UNKNOWN else ""

    def row(self, form: str) -> int:
        return self._rows.get(form, UNKNOWN)

    def rows_of(self, other: "Vocabulary") -> Int[np.ndarray, " other"]:
        """This vocabulary's row for each row of `other`."""
        return np.array([UNKNOWN, *map(self.row, other.entries)])

    def encode(self, words: Sequence[str]) -> Int[np.ndarray, " words"]:
        """The rows of a phrase. An empty phrase is one unknown word."""
        if len(words) > _MANY and not self.pairs:
            distinct = list(set(words))
            row = dict(zip(distinct, self._look_up(distinct), strict=True))
            return np.fromiter(map(row.__getitem__, words), np.int32, len(words))
        return np.array(self._look_up(words) or [UNKNOWN], np.int32)

    def _look_up(self, words: Sequence[str]) -> list[int]:
        return [self._rows.get(form, UNKNOWN) for form in self.forms(words)]
