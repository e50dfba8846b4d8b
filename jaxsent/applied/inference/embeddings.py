"""The one path from a word to its embedding, for a model that has pretrained vectors or none."""

import functools
import math
from collections.abc import Sequence

import jax
import numpy as np

from jaxsent.applied.inference.overlap import fetch
from jaxsent.applied.inference.precision import precise
from jaxsent.applied.text import informal
from jaxsent.applied.text.memo import Memo
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import UNKNOWN, Vocabulary
from jaxsent.applied.text.windows import SubwordTokeniser
from jaxsent.batching.batches import Batch
from jaxsent.models import network
from jaxsent.models.network import Network
from jaxsent.models.parts import Arrays, Params
from jaxsent.models.recursive import take

_WORDS_AT_ONCE = 256


@functools.partial(jax.jit, static_argnums=0)
@precise
def project(net: Network, params: Params, batch: Batch) -> Arrays:
    """Return each word's projection plus its residual."""
    return network.word_rows(net, network.for_batch(params, batch), batch)


class Embeddings:
    """Looks up normalised words for one network. None stands for the unknown word."""

    def __init__(
        self,
        net: Network,
        params: Params,
        vocabulary: Vocabulary,
        vectors: Vectors | None,
        tokeniser: SubwordTokeniser | None,
    ) -> None:
        self._network, self._params = net, params
        self.vocabulary, self.vectors = vocabulary, vectors
        self._readable = Memo(functools.partial(_can_read, vocabulary, vectors, tokeniser))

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
        if self.vectors and self.vocabulary.corrects_typos:  # A typo has its word's residual too.
            new = np.flatnonzero(own == UNKNOWN).tolist()
            meant = (self.vectors.corrected(forms[i] or "", self.vocabulary) for i in new)
            own[new] = self.vocabulary.rows(meant)
        has_row = (own != UNKNOWN) | np.array([f is None for f in forms], bool) | (not self.vectors)
        rows[: len(forms)][has_row] = own[has_row]
        if self.vectors is None:
            return Batch(rows, None)
        vectors = np.zeros((size, self.vectors.matrix.shape[1]), np.float32)
        vectors[: len(forms)] = self.vectors.lookup([form or "" for form in forms], self.vocabulary)
        return Batch(rows, None, vectors=vectors)

    def matrix(self, forms: Sequence[str | None]) -> Arrays:
        """Return the embeddings of these words, laid out as `Params.words` is.

        They are projected in blocks of one size, so that one program does it.
        """
        size = math.ceil(len(forms) / _WORDS_AT_ONCE) * _WORDS_AT_ONCE
        batch = self.batch(forms, size)
        blocks = (slice(at, at + _WORDS_AT_ONCE) for at in range(0, size, _WORDS_AT_ONCE))
        projected = [project(self._network, self._params, take(batch, block)) for block in blocks]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[: len(forms)], *fetch(projected))


def _can_read(
    vocabulary: Vocabulary, vectors: Vectors | None, tokeniser: SubwordTokeniser | None, word: str
) -> bool | None:
    """Say whether a token has an embedding, a vector or subwords. It is None for a non-word."""
    if not informal.is_word(form := vocabulary.form(word)):
        return None
    if tokeniser:
        return tokeniser.can_read(form)
    if form in vocabulary or not vectors:
        return form in vocabulary
    return any(part in vectors for part in vectors.explained(form, vocabulary))
