"""Explains an unknown word as a mixture of known words that share its character n-grams."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int, UInt64

_NGRAM_SIZES = (3, 4, 5)
_NEIGHBOURS = 24
_RIDGE = 0.3
_LONGEST_WORD = 64
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


class SubwordIndex:
    """An inverted index of words as unit vectors of character n-grams, weighted by IDF."""

    def __init__(self, words: Sequence[str]) -> None:
        hashes, owners = _ngrams(words)
        self._hashes, grams = np.unique(hashes, return_inverse=True)
        # For each n-gram, the words that have it.
        pairs = np.sort(grams * len(words) + owners)
        grams, self._owners = np.divmod(pairs[np.diff(pairs, prepend=-1) > 0], len(words))
        self._gram_starts = np.searchsorted(grams, np.arange(len(self._hashes) + 1))
        self._idf = np.log1p(len(words) / np.diff(self._gram_starts))
        self._norms = np.sqrt(np.bincount(self._owners, self._idf[grams] ** 2))
        # For each word, the n-grams that it has.
        owners, self._grams = np.divmod(np.sort(self._owners << 32 | grams), 1 << 32)
        self._word_starts = np.searchsorted(owners, np.arange(len(words) + 1))

    def explain(self, word: str) -> tuple[Int[np.ndarray, " near"], Float[np.ndarray, " near"]]:
        """Return the known words spelt most like `word`, and the weights to mix them with.

        This is ridge regression from n-grams to vectors, fitted on those words alone.
        """
        hashes = np.unique(_ngrams([word])[0])
        at = np.searchsorted(self._hashes, hashes).clip(max=len(self._hashes) - 1)
        known = at[self._hashes[at] == hashes]
        unknown = (len(hashes) - len(known)) * np.log1p(len(self._norms)) ** 2
        size = np.sqrt(np.sum(self._idf[known] ** 2) + unknown)

        # Find the nearest words by the cosine of their n-gram vectors.
        entries, which = _ranges(self._gram_starts, known)
        rows, places = np.unique(self._owners[entries], return_inverse=True)
        cosines = np.bincount(places, self._idf[known[which]] ** 2) / self._norms[rows] / size
        best = np.argsort(-cosines, kind="stable")[:_NEIGHBOURS]
        rows = rows[best]

        # Regress the word on them.
        entries, which = _ranges(self._word_starts, rows)
        grams, places = np.unique(self._grams[entries], return_inverse=True)
        near = np.zeros((len(rows), len(grams)))
        near[which, places] = self._idf[grams[places]] / self._norms[rows[which]]
        return rows, np.linalg.solve(near @ near.T + _RIDGE * np.eye(len(rows)), cosines[best])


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


def _ranges(
    starts: Int[np.ndarray, " groups"], chosen: Int[np.ndarray, " chosen"]
) -> tuple[Int[np.ndarray, " entries"], Int[np.ndarray, " entries"]]:
    """Return the entries of the chosen groups, and for each its group's index in `chosen`."""
    sizes = starts[chosen + 1] - starts[chosen]
    which = np.repeat(np.arange(len(chosen)), sizes)
    return np.arange(len(which)) + (starts[chosen] - np.cumsum(sizes) + sizes)[which], which
