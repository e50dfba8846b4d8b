"""Explains an unknown word as a mixture of known words that share its character n-grams."""

import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int, UInt64

_NGRAM_SIZES = (3, 4, 5)
_NEIGHBOURS = 24
_DIAGONAL = np.arange(_NEIGHBOURS)
_RIDGE = 0.3
_LONGEST_WORD = 64
_LOW_HALF = 2**32 - 1  # Pairs of numbers are packed into one, to be sorted together.
_HASH_BASE = np.uint64(0x9E3779B97F4A7C15)


class SubwordIndex:
    """An inverted index of words as unit vectors of character n-grams, weighted by IDF."""

    def __init__(self, words: Sequence[str]) -> None:
        hashes, owners = _ngrams(words)
        self._hashes, grams = np.unique(hashes, return_inverse=True)
        # For each n-gram, the words that have it.
        pairs = _distinct(grams << 32 | owners)
        grams, self._owners = pairs >> 32, pairs & _LOW_HALF
        self._gram_starts = _starts(grams, len(self._hashes))
        self._idf = np.log1p(len(words) / np.diff(self._gram_starts))
        self._norms = np.sqrt(np.bincount(self._owners, self._idf[grams] ** 2))
        # For each word, the n-grams that it has.
        self._grams = np.sort(self._owners << 32 | grams) & _LOW_HALF
        self._word_starts = _starts(self._owners, len(words))

    def explain(
        self, words: Sequence[str]
    ) -> tuple[Int[np.ndarray, "words near"], Float[np.ndarray, "words near"]]:
        """Return the known words spelt most like each word, and the weights to mix them with.

        This is ridge regression from n-grams to vectors, fitted on those words alone. A word that
        has too few of them is padded with weights of zero.
        """
        rows, cosines = self._nearest(words)
        products = self._products(rows, cosines > 0)
        products[:, _DIAGONAL, _DIAGONAL] = 1 + _RIDGE
        return rows, np.linalg.solve(products, cosines[:, :, None])[:, :, 0]

    def _nearest(
        self, words: Sequence[str]
    ) -> tuple[Int[np.ndarray, "words near"], Float[np.ndarray, "words near"]]:
        """Return the known words with the highest cosines to each word, and those cosines."""
        hashes, owners = _ngrams(words)
        distinct, places = np.unique(hashes, return_inverse=True)
        owners, places = np.divmod(_distinct(owners << 32 | places), 1 << 32)
        grams = np.searchsorted(self._hashes, distinct).clip(max=len(self._hashes) - 1)
        is_known = (self._hashes[grams] == distinct)[places]
        grams = grams[places]
        squares = np.where(is_known, self._idf[grams], np.log1p(len(self._norms))) ** 2
        sizes = np.sqrt(np.bincount(owners, squares, len(words)))

        firsts, ends = (self._gram_starts[grams[is_known] + step] for step in (0, 1))
        lists = map(self._owners.__getitem__, map(slice, firsts.tolist(), ends.tolist()))
        sharers = np.concatenate([self._owners[:0], *lists])
        shared = np.repeat(squares[is_known], ends - firsts)
        edges = np.cumsum([0, *np.bincount(owners[is_known], ends - firsts, len(words))], dtype=int)
        rows = np.zeros((len(words), _NEIGHBOURS), int)
        cosines = np.zeros(rows.shape)
        for word, (start, end) in enumerate(itertools.pairwise(edges.tolist())):
            products = np.bincount(sharers[start:end], shared[start:end])
            [near] = (products > 0).nonzero()
            own = products[near] / self._norms[near] / sizes[word]
            least = np.partition(own, -_NEIGHBOURS)[-_NEIGHBOURS] if len(own) > _NEIGHBOURS else 0
            [best] = (own >= least).nonzero()
            best = best[(-own[best]).argsort(kind="stable")[:_NEIGHBOURS]]  # Ties go by row.
            rows[word, : len(best)], cosines[word, : len(best)] = near[best], own[best]
        return rows, cosines

    def _products(
        self, rows: Int[np.ndarray, "words near"], is_real: Bool[np.ndarray, "words near"]
    ) -> Float[np.ndarray, "words near near"]:
        """Return the cosine of each two different neighbours of each word."""
        words, slots = is_real.nonzero()
        entries, which = _ranges(self._word_starts, rows[is_real])
        keys = np.sort((words << 40 | slots)[which] | self._grams[entries] << 8)
        # Only an n-gram that two neighbours share needs a column.
        is_repeat = np.diff(keys >> 8, prepend=-1) == 0
        is_shared = is_repeat | np.roll(is_repeat, -1)
        keys, columns = keys[is_shared], np.cumsum(~is_repeat[is_shared])
        words, grams, slots = keys >> 40, keys >> 8 & _LOW_HALF, keys & 0xFF
        columns -= columns[np.searchsorted(words, np.arange(len(rows)))[words]]
        near = np.zeros((*rows.shape, columns.max(initial=0) + 1))
        near[words, slots, columns] = self._idf[grams] / self._norms[rows[words, slots]]
        return near @ near.mT


def _starts(groups: Int[np.ndarray, " entries"], count: int) -> Int[np.ndarray, " edges"]:
    """Return where each group would start, and the last end, if the entries were sorted."""
    return np.concatenate([[0], np.cumsum(np.bincount(groups, minlength=count))])


def _distinct(numbers: Int[np.ndarray, " numbers"]) -> Int[np.ndarray, " distinct"]:
    """Return what `np.unique` does for numbers that are not negative, several times as fast."""
    numbers = np.sort(numbers)
    return numbers[np.diff(numbers, prepend=-1) > 0]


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
