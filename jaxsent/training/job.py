"""What the driver hands to a way of fitting, and what it gets back after each epoch."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxsent.config import Config
from jaxsent.data.batches import Batch, Encoded, with_targets
from jaxsent.models import network
from jaxsent.models.kinds import Kind
from jaxsent.models.parts import Params


class Job(NamedTuple):
    config: Config
    kind: Kind
    examples: Sequence[Encoded]
    vocabulary_size: int
    meanings: Float[np.ndarray, "labels levels"]  # The target that each label stands for.

    @property
    def levels(self) -> int:
        return self.meanings.shape[1]


class Epoch(NamedTuple):
    """The model after an epoch or round, and what to record of it in `metrics.jsonl`."""

    params: Params
    record: Mapping[str, Any]


def initial_params(job: Job) -> Params:
    """The seeded start of the job's network."""
    key = jax.random.key(job.config.seed)
    return network.init(job.kind.network, key, job.config.dim, job.vocabulary_size, job.levels)


def make_batch(job: Job, examples: Sequence[Encoded], capacity: int) -> Batch:
    """At most `capacity` training examples, with their targets."""
    packed = job.kind.pack(examples, job.vocabulary_size, capacity, 4)
    return with_targets(packed, examples, job.meanings)
