"""The one path from a word to its embedding, for a model that has pretrained vectors or none."""

import functools
import itertools
import math
import threading
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.batches import Batch
from jaxsent.inference import programs
from jaxsent.models import network
from jaxsent.models.network import Network
from jaxsent.models.parts import Arrays, Params
from jaxsent.models.recursive import take
from jaxsent.text import informal
from jaxsent.text.memo import Memo
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import UNKNOWN, Vocabulary

_WORDS_AT_ONCE, _PREPARED_AT_ONCE = 256, 4096
_MOST_WORDS, _MOST_ENTRIES = 2**16, 2**24  # In the cache: 64 MB.


@functools.partial(jax.jit, static_argnums=0)
def project(net: Network, params: Params, batch: Batch) -> Float[Array, "rows entries"]:
    """Return each word's projection plus its residual, with all its arrays in one row."""
    rows = network.word_rows(net, network.for_batch(params, batch), batch)
    return jnp.hstack([array.reshape(len(array), -1) for array in jax.tree.leaves(rows)])


class Embeddings:
    """Looks up normalised words for one network. None stands for the unknown word."""

    def __init__(
        self, net: Network, params: Params, vocabulary: Vocabulary, vectors: Vectors | None
    ) -> None:
        self._network, self._params = net, params
        self.vocabulary, self.vectors = vocabulary, vectors
        entries = sum(math.prod(array.shape[1:]) for array in jax.tree.leaves(params.words))
        # Memory is taken only as the rows are written.
        self._cache = np.empty(
            (min(_MOST_WORDS, _MOST_ENTRIES // entries + 1), entries), np.float32
        )
        self._places: dict[str | None, int] = {}
        self._readable = Memo(functools.partial(_can_read, vocabulary, vectors))
        self._used, self._lock = 0, threading.Lock()

    def prepare(self) -> None:
        """Project now as many of the words that have pretrained vectors as half fill the cache."""
        if self.vectors:
            self.vectors.prepare()
            words = self.vectors.words[: len(self._cache) // 2]
            for first in range(0, len(words), _PREPARED_AT_ONCE):
                self.matrix(words[first : first + _PREPARED_AT_ONCE])

    def known_share(self, words: Sequence[str]) -> float:
        """Return the share of some words that can be read. Marks and numbers do not count."""
        flags = list(map(self._readable.__getitem__, words))
        return flags.count(True) / max(1, len(flags) - flags.count(None))

    def batch(self, forms: Sequence[str | None], size: int) -> Batch:
        """Return the `rows` and `vectors` of a batch that holds these words, padded to `size`.

        With pretrained vectors, a word that training never saw gets a row past the end of the
        embedding matrix, as padding does. So it is read by its vector, with no residual.
        """
        rows = len(self.vocabulary) + np.arange(size, dtype=np.int32)
        own = self.vocabulary.rows(forms)
        has_row = (own != UNKNOWN) | np.array([f is None for f in forms], bool) | (not self.vectors)
        rows[: len(forms)][has_row] = own[has_row]
        if self.vectors is None:
            return Batch(rows, None)
        vectors = np.zeros((size, self.vectors.matrix.shape[1]), np.float32)
        vectors[: len(forms)] = self.vectors.lookup([form or "" for form in forms], self.vocabulary)
        return Batch(rows, None, vectors=vectors)

    def matrix(self, forms: Sequence[str | None]) -> Arrays:
        """Return the embeddings of these words, laid out as `Params.words` is.

        Each word is projected the first time that it is met, and then cached.
        """
        arrays, structure = jax.tree.flatten(self._params.words)
        ends = np.cumsum([math.prod(array.shape[1:]) for array in arrays])
        with self._lock:
            places = np.fromiter(map(self._places.get, forms, itertools.repeat(-1)), int)
            found = self._cache[places]
        if new := np.flatnonzero(places < 0).tolist():
            new_forms = [forms[i] for i in new]
            found[new] = projected = self._projected(new_forms)
            self._keep(new_forms, projected)
        parts = np.split(found, ends[:-1], axis=1)
        shaped = (part.reshape(-1, *a.shape[1:]) for part, a in zip(parts, arrays, strict=True))
        return jax.tree.unflatten(structure, shaped)

    def _projected(self, forms: Sequence[str | None]) -> Float[np.ndarray, "forms entries"]:
        """Project words in blocks of one size, so that one program does it."""
        size = math.ceil(len(forms) / _WORDS_AT_ONCE) * _WORDS_AT_ONCE
        batch = self.batch(forms, size)
        blocks = (
            take(batch, slice(at, at + _WORDS_AT_ONCE)) for at in range(0, size, _WORDS_AT_ONCE)
        )
        started = [programs.start(project, self._network, self._params, b) for b in blocks]
        return np.concatenate([finish() for finish in started])[: len(forms)]

    def _keep(self, forms: Sequence[str | None], rows: Float[np.ndarray, "forms entries"]) -> None:
        """Put embeddings in the cache. A full one starts again."""
        count = min(len(forms), len(self._cache))
        with self._lock:
            if self._used + count > len(self._cache):
                self._places, self._used = {}, 0
            self._cache[self._used : self._used + count] = rows[:count]
            self._places.update(zip(forms[:count], itertools.count(self._used)))
            self._used += count


def _can_read(vocabulary: Vocabulary, vectors: Vectors | None, word: str) -> bool | None:
    """Say whether a token has an embedding or a vector, or return None if it is no word."""
    if not informal.is_word(form := vocabulary.form(word)):
        return None
    if form in vocabulary or not vectors:
        return form in vocabulary
    return any(part in vectors for part in vectors.explained(form, vocabulary))
