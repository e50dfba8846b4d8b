"""What the driver hands to a way of fitting, and what it gets back after each epoch."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax

from jaxsent.config import Config
from jaxsent.data.batches import Batch, Encoded
from jaxsent.models import network
from jaxsent.models.kinds import Kind
from jaxsent.models.parts import Params


class Job(NamedTuple):
    config: Config
    kind: Kind
    examples: Sequence[Encoded]
    vocabulary_size: int
    levels: int


class Epoch(NamedTuple):
    """The model after an epoch or round, and what to record of it in `metrics.jsonl`."""

    params: Params
    record: Mapping[str, Any]


def initial_params(job: Job) -> Params:
    """The seeded start of the job's network."""
    key = jax.random.key(job.config.seed)
    return network.init(job.kind.network, key, job.config.dim, job.vocabulary_size, job.levels)


def whole_batch(job: Job) -> Batch:
    """All the training examples at once."""
    return job.kind.pack(job.examples, job.vocabulary_size, len(job.examples), 4).batch
