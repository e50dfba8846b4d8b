"""Explains an unknown word as a mixture of known words that share its character n-grams."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int, UInt64

_NGRAM_SIZES = (3, 4, 5)
_NEIGHBOURS = 24
_RIDGE = 0.3
_LONGEST_WORD = 64
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


class SubwordIndex:
    """Known words as sparse unit vectors of character n-grams, weighted by IDF."""

    def __init__(self, words: Sequence[str]) -> None:
        self._hashes, has = _incidence(words)
        self._idf = np.log1p(len(words) / has.sum(axis=0))
        self._words = (has * self._idf / np.sqrt(has @ self._idf**2)[:, None]).tocsr()
        self._by_gram = self._words.T.tocsr()

    def explain(
        self, words: Sequence[str]
    ) -> tuple[Int[np.ndarray, "words near"], Float[np.ndarray, "words near"]]:
        """Return the known words spelt most like each word, and the weights to mix them with.

        This is ridge regression from n-grams to vectors, fitted on those words alone. A word that
        has too few of them is padded with weights of zero.
        """
        rows, cosines = self._nearest(words)
        # Each word's neighbours get columns of their own, so that one product gives every block.
        near = self._words[rows.ravel()].tocoo()
        keys = (near.row // _NEIGHBOURS).astype(np.int64) << 32 | near.col
        values = near.data * (cosines.ravel() > 0)[near.row]
        near = _sparse(values, near.row, np.unique(keys, return_inverse=True)[1], rows.size)
        pairs, products = (near @ near.T).tocoo(), np.zeros((*rows.shape, _NEIGHBOURS))
        products[*np.divmod(pairs.row, _NEIGHBOURS), pairs.col % _NEIGHBOURS] = pairs.data
        products += _RIDGE * np.eye(_NEIGHBOURS)
        return rows, np.linalg.solve(products, cosines[:, :, None])[:, :, 0]

    def _nearest(
        self, words: Sequence[str]
    ) -> tuple[Int[np.ndarray, "words near"], Float[np.ndarray, "words near"]]:
        """Return the known words with the highest cosines to each word, and those cosines."""
        hashes, has = _incidence(words)
        grams = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        is_known = self._hashes[grams] == hashes
        idf = np.where(is_known, self._idf[grams], np.log1p(self._words.shape[0]))
        units = (has * (idf * is_known) / np.sqrt(has @ idf**2)[:, None]).tocsr()
        found = units @ self._by_gram[grams]
        rows, cosines = (
            np.zeros((len(words), _NEIGHBOURS), int),
            np.zeros((len(words), _NEIGHBOURS)),
        )
        for word, (start, end) in enumerate(itertools.pairwise(found.indptr.tolist())):
            near, own = found.indices[start:end], found.data[start:end].round(12)
            least = np.partition(own, -_NEIGHBOURS)[-_NEIGHBOURS] if len(own) > _NEIGHBOURS else 0
            [best] = (own >= least).nonzero()
            best = best[np.lexsort((near[best], -own[best]))[:_NEIGHBOURS]]  # Ties go by row.
            rows[word, : len(best)], cosines[word, : len(best)] = near[best], own[best]
        return rows, cosines


def _incidence(words: Sequence[str]) -> tuple[UInt64[np.ndarray, " grams"], Any]:
    """Return the words' distinct n-grams, and a sparse matrix of 1 where a word has one."""
    hashes, owners = _ngrams(words)
    hashes, grams = np.unique(hashes, return_inverse=True)
    return hashes, _sparse(np.ones(len(grams)), owners, grams, len(words)).sign()


def _sparse(values: np.ndarray, rows: np.ndarray, columns: np.ndarray, height: int) -> Any:
    from scipy import sparse  # Only a text with an unknown word pays for the import.

    return sparse.csr_array((values, (rows, columns)), (height, columns.max(initial=0) + 1))


def _ngrams(words: Sequence[str]) -> tuple[UInt64[np.ndarray, " grams"], Int[np.ndarray, " grams"]]:
    """Return a hash of each n-gram of each word between < and >, and the index of its word."""
    marked = [f"<{word[:_LONGEST_WORD]}>" for word in words]
    codes = np.frombuffer("".join(marked).encode("utf-32-le", "surrogatepass"), "<u4")
    owners = np.repeat(np.arange(len(words)), list(map(len, marked)))
    hashes, found = np.ones(len(codes) + 1, np.uint64), []
    for size in range(1, max(_NGRAM_SIZES) + 1):
        hashes = hashes[:-1] * _HASH_BASE + codes[size - 1 :]
        if size in _NGRAM_SIZES:
            within = owners[size - 1 :] == owners[: len(hashes)]
            found.append((hashes[within], owners[size - 1 :][within]))
    hashes, owners = map(np.concatenate, zip(*found, strict=True))
    return hashes, owners
