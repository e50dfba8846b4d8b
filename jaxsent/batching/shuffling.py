"""Draws an epoch's minibatches, which depend only on the seed and the epoch's number."""

import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text.vocabulary import UNKNOWN
from jaxsent.batching.batches import Batch, Packing, round_up
from jaxsent.batching.dataset import Dataset

_SIZES_A_DOUBLING = 8
_ORDINARY = 1.15  # Times the median number of words in a batch.


def epoch_batches(
    data: Dataset,
    batch_size: int,
    seed: int,
    epoch: int,
    rare_dropout: float = 0,
    shards: int = 1,
    part: slice = slice(None),
) -> Iterator[Batch]:
    """Yield shuffled batches, with some words hidden so that the unknown word is trained.

    A hidden word keeps any pretrained vector and loses its residual, as an unseen word would. Only
    `part` of the batches are made.
    """
    rng = np.random.default_rng([seed, epoch])
    rows = np.concatenate([example.rows for example in data.examples])
    seen = np.bincount(rows)[rows]
    hidden = UNKNOWN if data.pretrained is None else rows + data.vocabulary_size
    rows = np.where(rng.random(len(rows)) < seen / (seen + rare_dropout), rows, hidden)
    sizes = np.array([len(example.rows) for example in data.examples])
    ends = np.cumsum([0, *sizes]).tolist()

    capacity, padded = min(batch_size, len(sizes)), data.layout.padded
    packing = data.packing(capacity, _SIZES_A_DOUBLING)
    if not padded and shards == 1 and data.encoder is None:
        packing = _with_usual_shape(data, sizes, packing)
    for numbers in _deal(sizes, capacity, padded, rng)[part].tolist():
        examples = [
            data.examples[i]._replace(rows=rows[ends[i] : ends[i + 1]]) for i in numbers if i >= 0
        ]
        yield data.batch(examples, packing, shards)


def _with_usual_shape(
    data: Dataset, sizes: Int[np.ndarray, " examples"], packing: Packing
) -> Packing:
    """Pad all the batches of ordinary size to one shape, so that they share one program."""
    dealt = _deal(sizes, packing.capacity, False, np.random.default_rng(0))
    words = np.where(dealt >= 0, sizes[dealt], 0).sum(axis=1)
    ordinary = np.argsort(words)[: np.count_nonzero(words <= _ORDINARY * np.median(words))]
    samples = [[data.examples[i] for i in dealt[k] if i >= 0] for k in ordinary[-4:]]
    shape = max((data.layout.pack(s, packing).shape for s in samples), key=math.prod)
    rows = max(len(np.unique(np.concatenate([e.rows for e in s]))) for s in samples)
    return packing._replace(
        least=shape, least_rows=round_up(math.ceil(1.1 * rows), _SIZES_A_DOUBLING)
    )


def _deal(
    sizes: Int[np.ndarray, " examples"], capacity: int, alike: bool, rng: np.random.Generator
) -> Int[np.ndarray, "batches capacity"]:
    """Return the examples of each batch, with −1 in the few places that are left over.

    A batch takes one example from each band of lengths, so all batches have much the same number
    of words and few shapes are compiled. With `alike` it takes them from one band, to save padding.
    """
    by_size = np.lexsort((rng.random(len(sizes)), sizes))
    places = np.pad(by_size, (-len(sizes) % capacity, 0), constant_values=-1)
    if alike:
        return rng.permutation(places.reshape(-1, capacity))
    return rng.permuted(places.reshape(capacity, -1), axis=1).T
