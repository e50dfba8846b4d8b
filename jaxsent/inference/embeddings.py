"""The one path from a word to its embedding, for a model that has pretrained vectors or none."""

import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.batches import Batch
from jaxsent.models import network
from jaxsent.models.network import Network
from jaxsent.models.parts import Arrays, Params
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import UNKNOWN, Vocabulary

_WORDS_AT_ONCE = 128
_MOST_ENTRIES = 2**24  # In the cache: 64 MB. A full one starts again.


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
        self._cache: dict[str | None, np.ndarray] = {}

    def batch(self, forms: Sequence[str | None], size: int) -> Batch:
        """Return the `rows` and `vectors` of a batch that holds these words, padded to `size`.

        With pretrained vectors, a word that training never saw gets a row past the end of the
        embedding matrix, as padding does. So it is read by its vector, with no residual.
        """
        rows = len(self.vocabulary) + np.arange(size, dtype=np.int32)
        for i, form in enumerate(forms):
            if form is None or form in self.vocabulary or self.vectors is None:
                rows[i] = UNKNOWN if form is None else self.vocabulary.row(form)
        if self.vectors is None:
            return Batch(rows, None)
        vectors = self.vectors.lookup([form or "" for form in forms], self.vocabulary)
        return Batch(rows, None, vectors=np.pad(vectors, ((0, size - len(forms)), (0, 0))))

    def matrix(self, forms: Sequence[str | None]) -> Arrays:
        """Return the embeddings of these words, laid out as `Params.words` is.

        Each word is projected the first time that it is met, and then cached.
        """
        arrays, structure = jax.tree.flatten(self._params.words)
        ends = np.cumsum([math.prod(array.shape[1:]) for array in arrays])
        if len(self._cache) * ends[-1] > _MOST_ENTRIES:
            self._cache = {}
        cache = self._cache  # Another thread may start a new one meanwhile.
        new = [form for form in forms if form not in cache]
        blocks = [new[at : at + _WORDS_AT_ONCE] for at in range(0, len(new), _WORDS_AT_ONCE)]
        started = [
            project(self._network, self._params, self.batch(block, _WORDS_AT_ONCE))
            for block in blocks
        ]
        for block, rows in zip(blocks, started, strict=True):
            cache.update(zip(block, np.asarray(rows)[: len(block)].copy(), strict=True))
        parts = np.split(np.array([cache[form] for form in forms]), ends[:-1], axis=1)
        shaped = (part.reshape(-1, *a.shape[1:]) for part, a in zip(parts, arrays, strict=True))
        return jax.tree.unflatten(structure, shaped)
