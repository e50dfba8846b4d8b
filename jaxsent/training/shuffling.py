"""An epoch's minibatches, which depend only on the seed and the epoch's number."""

import math
from collections.abc import Iterator

import numpy as np
from jaxtyping import Int

from jaxsent.batching.batches import Batch
from jaxsent.text.vocabulary import UNKNOWN
from jaxsent.training.job import Job, make_batch

_SIZES_A_DOUBLING = 8


def steps_per_epoch(job: Job) -> int:
    return math.ceil(len(job.examples) / job.config.batch_size)


def epoch_batches(job: Job, epoch: int) -> Iterator[Batch]:
    """Shuffled batches, with some words hidden so that the unknown word is trained.

    A hidden word keeps any pretrained vector and loses its residual, as an unseen word would.
    The targets are scaled so that the mean of the shards' losses is the mean over examples.
    """
    config = job.config
    rng = np.random.default_rng([config.seed, epoch])
    rows = np.concatenate([example.rows for example in job.examples])
    seen = np.bincount(rows)[rows]
    hidden = UNKNOWN if job.table is None else rows + len(job.vocabulary)
    rows = np.where(rng.random(len(rows)) < seen / (seen + config.rare_dropout), rows, hidden)
    sizes = np.array([len(example.rows) for example in job.examples])
    ends = np.cumsum([0, *sizes]).tolist()

    capacity, shards = min(config.batch_size, len(sizes)), max(1, len(job.devices))
    for numbers in _deal(sizes, capacity, job.network.composition.layout.padded, rng).tolist():
        examples = [
            job.examples[i]._replace(rows=rows[ends[i] : ends[i + 1]]) for i in numbers if i >= 0
        ]
        batch = make_batch(job, examples, capacity, _SIZES_A_DOUBLING, shards)
        yield batch._replace(targets=np.asarray(batch.targets) * np.float32(shards / capacity))


def _deal(
    sizes: Int[np.ndarray, " examples"], capacity: int, alike: bool, rng: np.random.Generator
) -> Int[np.ndarray, "batches capacity"]:
    """The examples of each batch, and −1 in the few places that are left over.

    A batch takes one example from each band of lengths, so all batches have much the same number
    of words and few shapes are compiled. With `alike` it takes them from one band, to save padding.
    """
    by_size = np.lexsort((rng.random(len(sizes)), sizes))
    places = np.pad(by_size, (-len(sizes) % capacity, 0), constant_values=-1)
    if alike:
        return rng.permutation(places.reshape(-1, capacity))
    return rng.permuted(places.reshape(capacity, -1), axis=1).T
