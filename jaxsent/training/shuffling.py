"""Draws an epoch's minibatches, which depend only on the seed and the epoch's number."""

import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from jaxsent.batching.batches import Batch, Packing, round_up
from jaxsent.text.vocabulary import UNKNOWN
from jaxsent.training.job import Job, make_batch, packing_for

_SIZES_A_DOUBLING = 8
_ORDINARY = 1.15  # Times the median number of words in a batch.


def epoch_batches(job: Job, epoch: int) -> Iterator[Batch]:
    """Yield shuffled batches, with some words hidden so that the unknown word is trained.

    A hidden word keeps any pretrained vector and loses its residual, as an unseen word would.
    The targets are scaled so that the mean of the shards' losses is the mean over examples.
    """
    settings = job.settings
    rng = np.random.default_rng([settings.seed, epoch])
    rows = np.concatenate([example.rows for example in job.examples])
    seen = np.bincount(rows)[rows]
    hidden = UNKNOWN if job.pretrained is None else rows + len(job.vocabulary)
    rows = np.where(rng.random(len(rows)) < seen / (seen + settings.rare_dropout), rows, hidden)
    sizes = np.array([len(example.rows) for example in job.examples])
    ends = np.cumsum([0, *sizes]).tolist()

    capacity, shards = min(settings.batch_size, len(sizes)), max(1, len(job.devices))
    padded = job.network.composition.layout.padded
    packing = packing_for(job, capacity, _SIZES_A_DOUBLING)
    if not padded and shards == 1:
        packing = _with_usual_shape(job, sizes, packing)
    for numbers in _deal(sizes, capacity, padded, rng).tolist():
        examples = [
            job.examples[i]._replace(rows=rows[ends[i] : ends[i + 1]]) for i in numbers if i >= 0
        ]
        batch = make_batch(job, examples, packing, shards)
        yield batch._replace(targets=np.asarray(batch.targets) * np.float32(shards / capacity))


def _with_usual_shape(job: Job, sizes: Int[np.ndarray, " examples"], packing: Packing) -> Packing:
    """Pad all the batches of ordinary size to one shape, so that they share one program."""
    dealt = _deal(sizes, packing.capacity, False, np.random.default_rng(0))
    words = np.where(dealt >= 0, sizes[dealt], 0).sum(axis=1)
    ordinary = np.argsort(words)[: np.count_nonzero(words <= _ORDINARY * np.median(words))]
    samples = [[job.examples[i] for i in dealt[k] if i >= 0] for k in ordinary[-4:]]
    shape = max(
        (job.network.composition.layout.pack(s, packing).shape for s in samples), key=math.prod
    )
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
