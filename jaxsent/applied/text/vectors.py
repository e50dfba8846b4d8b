"""Pretrained word embeddings, and the embeddings of the words that they lack."""

import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Real

from jaxsent import files
from jaxsent.applied.text import huggingface, informal
from jaxsent.applied.text.memo import Memo
from jaxsent.applied.text.subwords import SubwordIndex
from jaxsent.applied.text.vocabulary import AS_TYPED, Vocabulary

_CORRECTIONS = Memo(informal.corrected)
_GUESSES_KEPT, _GUESSED_AT_ONCE = 10_000, 128
_PART, _MOST_PARTS = re.compile(r"[^\W_]+"), 8


@dataclasses.dataclass(frozen=True, eq=False)
class Vectors:
    """A frozen embedding matrix. It is centred, so zeros stand for a wholly unknown word.

    A word's vector is its row of `matrix` times `unit`, so the matrix can be quantised.
    """

    words: tuple[str, ...]
    matrix: Real[np.ndarray, "words size"]
    unit: float = 1.0

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return dict(zip(self.words, itertools.count()))

    @functools.cached_property
    def _subwords(self) -> SubwordIndex:
        return SubwordIndex(self.words)

    @functools.cached_property
    def _guesses(self) -> dict[str, Float[np.ndarray, " size"]]:
        return {}

    @functools.cached_property
    def digest(self) -> str:
        """The SHA-256 of the words and their vectors."""
        described = json.dumps([self.words, self.unit, self.matrix.dtype.name]).encode()
        return files.checksum([described, np.ascontiguousarray(self.matrix).data])

    def __reduce__(self) -> tuple[object, ...]:
        return Vectors, (self.words, self.matrix, self.unit)  # Without what it has cached.

    def __contains__(self, word: object) -> bool:
        return word in self._rows

    def lookup(
        self, words: Sequence[str], vocabulary: Vocabulary = AS_TYPED
    ) -> Float[np.ndarray, "asked size"]:
        """Return a vector for each normalised word. A vocabulary may respell unknown ones."""
        rows = np.fromiter(map(self._rows.get, words, itertools.repeat(-1)), int)
        unit = np.float32(self.unit)
        found = np.multiply(self.matrix[rows], unit, dtype=np.float32)
        unknown = np.flatnonzero(rows < 0).tolist()
        meant = (self.corrected(words[i], vocabulary) for i in unknown)
        phrases = [" ".join(self.explained(word, vocabulary)) for word in meant]
        found[unknown] = unit * self._by_parts(phrases, vocabulary)
        return found

    def explained(self, form: str, vocabulary: Vocabulary) -> list[str]:
        """Return the words by which a vocabulary reads a form that has no vector."""
        if not vocabulary.respell:
            return [form]
        words = informal.gloss(form, self._rows, vocabulary.emoji_names)
        is_guessed = len(words) == 1 and words[0] not in self and not vocabulary.corrects_typos
        return informal.run_together(form, self.__contains__) if is_guessed else words

    def corrected(self, form: str, vocabulary: Vocabulary) -> str:
        """Return the word that a vocabulary takes a form to be a typo of, or else the form."""
        return _CORRECTIONS[form] if vocabulary.corrects_typos and form not in self._rows else form

    def _by_parts(
        self, phrases: Sequence[str], vocabulary: Vocabulary
    ) -> Float[np.ndarray, "phrases size"]:
        """Return the mean row of the parts of each phrase. An unknown part goes by its spelling."""
        parts = [_PART.findall(phrase)[:_MOST_PARTS] for phrase in phrases]
        known = self._rows
        unknown = {part for own in parts for part in own if part not in known}
        guesses = {} if vocabulary.corrects_typos else self._guessed(unknown)
        means = np.zeros((len(parts), self.matrix.shape[1]), np.float32)
        for mean, own in zip(means, parts, strict=True):
            for part in own:
                mean += self.matrix[known[part]] if part in known else guesses.get(part, 0)
        return means / np.array([len(own) or 1 for own in parts], np.float32)[:, None]

    def _guessed(self, words: Collection[str]) -> dict[str, Float[np.ndarray, " size"]]:
        """Return a row for each unknown word. The latest are kept, for the parser and model."""
        kept = self._guesses
        found = {word: row for word in words if (row := kept.get(word)) is not None}
        new = sorted(word for word in words if word not in found)
        for first in range(0, len(new), _GUESSED_AT_ONCE):
            block = new[first : first + _GUESSED_AT_ONCE]
            rows, weights = self._subwords.explain(block)
            mixed = weights.astype(np.float32)[:, None] @ self.matrix[rows].astype(np.float32)
            found.update(zip(block, mixed[:, 0], strict=True))
        if len(kept) > _GUESSES_KEPT:
            kept.clear()
        kept.update((word, found[word]) for word in new[:_GUESSES_KEPT])
        return found


def identity(source: str) -> object:
    """Return a value that changes when a file or folder does. A model on the hub is its name."""
    path = Path(source).expanduser()
    if path.parent.is_file():
        return identity(str(path.parent)), path.name
    if path.is_dir():
        stats = [(own.name, own.stat()) for own in sorted(path.iterdir())]
        return str(path.resolve()), [(name, s.st_size, s.st_mtime_ns) for name, s in stats]
    return huggingface.file_digest(path) if path.is_file() else source
