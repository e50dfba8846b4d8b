"""Maps words to rows of the embedding matrix."""

import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text import emoji
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.tokens import normaliser
from jaxsent.batching.dataset import UNKNOWN


@dataclasses.dataclass(frozen=True)
class Vocabulary:
    """The words that a model has embeddings for. Row 0 is unknown, and row i + 1 is entry i.

    Attributes:
      entries: normalised words and, with `pairs`, adjacent pairs joined by a space.
      lemmatise: whether words stand for their lemmas.
      pairs: whether a phrase is its words followed by its pairs of words.
      respell: whether text is read by the rules in `informal`.
      emoji_names: with `respell`, the names by which it reads emoji: "cldr" or "unicode".
      corrects_typos: whether a word with no pretrained vector is read as the one that it is a plain
        typo of, or else as unknown. Otherwise its vector is guessed from its spelling.
    """

    entries: tuple[str, ...] = ()
    lemmatise: bool = False
    pairs: bool = False
    respell: bool = False
    emoji_names: str = emoji.UNICODE
    corrects_typos: bool = False

    def __len__(self) -> int:
        return len(self.entries) + 1

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.entries, itertools.count(1)))

    @property
    def _normaliser(self) -> Callable[[str], str]:
        return normaliser(self.lemmatise, self.respell, self.emoji_names, self.corrects_typos)

    def __contains__(self, form: object) -> bool:
        return form in self._rows

    def form(self, word: str) -> str:
        """Return a word as an entry would have it."""
        return self._normaliser(word)

    def forms(self, words: Sequence[str]) -> list[str]:
        """Return the entries that a phrase is made of, whether or not they are known."""
        forms = list(map(self._normaliser, words))
        return forms + [" ".join(p) for p in itertools.pairwise(forms)] if self.pairs else forms

    def fit(self, examples: Iterable[Example]) -> "Vocabulary":
        """Return a vocabulary like this one whose entries are those of `examples`."""
        if self.pairs:
            entries = {form for example in examples for form in self.forms(example.words)}
        else:
            entries = set(self.forms(list(set().union(*(example.words for example in examples)))))
        return dataclasses.replace(self, entries=tuple(sorted(entries)))

    def extended(self, examples: Iterable[Example]) -> "Vocabulary":
        """Return this vocabulary, followed by those entries of `examples` that it lacks."""
        unseen = [entry for entry in self.fit(examples).entries if entry not in self._rows]
        return dataclasses.replace(self, entries=(*self.entries, *unseen))

    def rows(self, forms: Iterable[str | None]) -> Int[np.ndarray, " forms"]:
        """Return the row of each entry, which is 0 for any other."""
        return np.fromiter(map(self._rows.get, forms, itertools.repeat(UNKNOWN)), np.int32)  # type: ignore[arg-type]

    def encode(self, words: Sequence[str]) -> Int[np.ndarray, " words"]:
        """Return the rows of a phrase. An empty phrase is one unknown word."""
        return self.rows(self.forms(words)) if words else np.array([UNKNOWN], np.int32)


# The two usual ways to normalise words, for code that has no model's vocabulary to go by.
AS_TYPED = Vocabulary()
RESPELT = Vocabulary(respell=True, emoji_names=emoji.CLDR)
