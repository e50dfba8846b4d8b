"""Pretrained word embeddings, which guess from its subwords any word that they lack."""

import dataclasses
import functools
import hashlib
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float, Real

from jaxsent import files
from jaxsent.errors import JaxsentError
from jaxsent.text import huggingface, informal
from jaxsent.text.encoders import encoder_vectors
from jaxsent.text.examples import Example
from jaxsent.text.subwords import SubwordIndex
from jaxsent.text.vector_files import read_vectors
from jaxsent.text.vocabulary import Vocabulary

_GUESSES_KEPT = 10_000
_AS_TYPED = Vocabulary()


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
        return {word: row for row, word in enumerate(self.words)}

    @functools.cached_property
    def _subwords(self) -> SubwordIndex:
        return SubwordIndex(self.words)

    @functools.cached_property
    def _guess(self) -> Callable[[str], Float[np.ndarray, " size"]]:
        return functools.lru_cache(_GUESSES_KEPT)(self._from_subwords)

    @functools.cached_property
    def _gloss(self) -> Callable[[str, str], list[str]]:
        """A cached `informal.gloss`, into words that have vectors."""
        return functools.lru_cache(_GUESSES_KEPT)(
            lambda form, emoji_names: informal.gloss(form, self._rows, emoji_names)
        )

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
        self, words: Sequence[str], vocabulary: Vocabulary = _AS_TYPED
    ) -> Float[np.ndarray, "asked size"]:
        """Return a vector for each normalised word. A vocabulary may respell unknown ones."""
        rows = np.array([self._rows.get(word, -1) for word in words], int)
        unit = np.float32(self.unit)
        found = np.multiply(self.matrix[rows], unit, dtype=np.float32)
        for i in np.flatnonzero(rows < 0).tolist():
            found[i] = unit * self._guess(" ".join(self.explained(words[i], vocabulary)))
        return found

    def by_row(
        self, vocabulary: Vocabulary, examples: Sequence[Example]
    ) -> Float[np.ndarray, "rows size"]:
        """Return each row's vector. Guessing one is slow, so a row that is unused gets zeros."""
        used = vocabulary.fit(examples)
        forms = [form if form in used else "" for form in vocabulary.entries]
        return self.lookup(["", *forms], vocabulary)

    def explained(self, form: str, vocabulary: Vocabulary) -> list[str]:
        """Return the words by which a vocabulary reads a form that has no vector."""
        return self._gloss(form, vocabulary.emoji_names) if vocabulary.respell else [form]

    def _from_subwords(self, word: str) -> Float[np.ndarray, " size"]:
        """Return the mean vector of the parts of a word. An unknown part goes by its spelling."""
        total = np.zeros(self.matrix.shape[1], np.float32)
        parts = re.findall(r"[^\W_]+", word)[:8]
        for part in parts:
            if part in self._rows:
                total += self.matrix[self._rows[part]]
            else:
                rows, weights = self._subwords.explain(part)
                total += weights @ self.matrix[rows]
        return total / max(len(parts), 1)


def load_vectors(source: str, training_words: Sequence[str], components: int = 0) -> Vectors:
    """Load what `--vectors` names, and standardise it by the statistics of the training words.

    With `components`, only so many of their principal components are kept.
    """
    path = Path(source).expanduser()
    if path.is_file() or path.parent.is_file():
        words, matrix = read_vectors(path, training_words)
    elif not path.exists() and (
        path.suffix in (".txt", ".vec", ".bin", ".gz", ".zip") or source.startswith(tuple("./~"))
    ):
        raise JaxsentError(f"--vectors={source}: there is no such file or folder")
    else:
        words, matrix = encoder_vectors(source, training_words)
    wanted = set(training_words)
    trained = np.array([word in wanted for word in words])
    matrix = matrix - matrix[trained].mean(axis=0, dtype=np.float32)
    if 0 < components < matrix.shape[1]:
        _, axes = np.linalg.eigh(matrix[trained].T @ matrix[trained])
        # Turned at random, so that every entry has a like size and dropout costs each the same.
        turn, _ = np.linalg.qr(np.random.RandomState(0).normal(size=(components, components)))
        matrix = matrix @ (axes[:, -components:] @ turn).astype(np.float32)
    spread = float(np.std(matrix[trained])) or 1.0
    return Vectors(tuple(words), np.clip(matrix / spread, -1e4, 1e4).astype(np.float16))


def identity(source: str) -> object:
    """Return a value that changes when a file or folder does. A model on the hub is its name."""
    path = Path(source).expanduser()
    if path.parent.is_file():
        return identity(str(path.parent)), path.name
    if not path.is_file():
        return huggingface.identity(source)
    status = path.stat()
    return _file_digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.cache
def _file_digest(path: Path, *version: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
