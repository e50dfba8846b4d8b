"""Pretrained word vectors, with a vector from its subwords for any word that they lack."""

import dataclasses
import functools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float

from jaxsent.data.encoders import encoder_vectors
from jaxsent.data.vector_files import read_vectors
from jaxsent.errors import JaxsentError

_NGRAM_SIZES = (3, 4, 5)
_NEIGHBOURS = 24
_RIDGE = 0.3


@dataclasses.dataclass(frozen=True, eq=False)
class Vectors:
    """A frozen table, centred on zero, so that zeros stand for a word of which nothing is known."""

    words: tuple[str, ...]
    matrix: Float[np.ndarray, "words size"]

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(self.words)}

    @functools.cached_property
    def _spellings(self) -> "_Spellings":
        return _Spellings(self.words)

    def lookup(self, words: Sequence[str]) -> Float[np.ndarray, "asked size"]:
        """A vector for each normalised word."""
        found = np.zeros((len(words), self.matrix.shape[1]), np.float32)
        for i, word in enumerate(words):
            parts = [word] if word in self._rows else re.findall(r"[^\W_]+", word)
            if parts:  # heart-warming is the mean of heart and warming.
                found[i] = np.mean([self._vector(part) for part in parts], axis=0, dtype=np.float32)
        return found

    def _vector(self, word: str) -> Float[np.ndarray, " size"]:
        if word in self._rows:
            return self.matrix[self._rows[word]]
        rows, weights = self._spellings.explain(word)
        return weights @ self.matrix[rows].astype(np.float32)


class _Spellings:
    """Words as unit vectors of character n-grams, weighted by their rarity."""

    def __init__(self, words: Sequence[str]) -> None:
        from scipy import sparse  # Slow to import, and most inputs have no unseen word.

        self.columns: dict[str, int] = {}
        grams = [[self.columns.setdefault(g, len(self.columns)) for g in _ngrams(w)] for w in words]
        columns, sizes = np.concatenate(grams).astype(int), list(map(len, grams))
        self.rarity = np.log1p(len(words) / np.bincount(columns))
        rows = np.repeat(np.arange(len(words)), sizes)
        values = self.rarity[columns] / np.sqrt(np.bincount(rows, self.rarity[columns] ** 2))[rows]
        self.by_word: Any = sparse.csr_array((values, (rows, columns)))
        self.by_gram: Any = self.by_word.T.tocsr()

    def explain(self, word: str) -> tuple[np.ndarray, np.ndarray]:
        """The known words spelt most like `word`, and the mixture of them that spells it best.

        This is ridge regression from n-grams to vectors, fitted on those words alone.
        """
        grams = _ngrams(word)
        known = np.array([self.columns[g] for g in grams if g in self.columns], int)
        unknown = (len(grams) - len(known)) * self.rarity.max() ** 2
        size = np.sqrt(np.sum(self.rarity[known] ** 2) + unknown)
        likeness = self.rarity[known] @ self.by_gram[known] / size
        rows = np.flatnonzero(likeness)
        rows = rows[np.argsort(-likeness[rows], kind="stable")[:_NEIGHBOURS]]
        neighbours = self.by_word[rows]
        gram = (neighbours @ neighbours.T).toarray() + _RIDGE * np.eye(len(rows))
        return rows, np.linalg.solve(gram, likeness[rows])


def _ngrams(word: str) -> list[str]:
    marked = f"<{word}>"
    grams = (marked[i : i + n] for n in _NGRAM_SIZES for i in range(len(marked) - n + 1))
    return list(dict.fromkeys(grams))


def load_vectors(source: str, training_words: Sequence[str]) -> Vectors:
    """What `--vectors` names, centred and scaled by the statistics of the training words."""
    path = Path(source).expanduser()
    if path.is_file():
        words, matrix = read_vectors(path, training_words)
    elif not path.exists() and (path.suffix in (".txt", ".vec") or source.startswith(tuple("./~"))):
        raise JaxsentError(f"--vectors={source}: there is no such file or folder")
    else:
        words, matrix = encoder_vectors(source, training_words)
    wanted = set(training_words)
    sample = matrix[[word in wanted for word in words]].astype(np.float32)
    centre = sample.mean(axis=0)
    spread = float(np.std(sample - centre)) or 1.0
    return Vectors(tuple(words), np.clip((matrix - centre) / spread, -1e4, 1e4).astype(np.float16))
