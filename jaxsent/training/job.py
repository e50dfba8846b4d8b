"""What the driver hands to a way of fitting, and what it gets back after each epoch."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float

from jaxsent.batching.batches import Batch, Encoded, Packing, in_shards, with_targets, with_vectors
from jaxsent.config import Config
from jaxsent.corpora.targets import Targets
from jaxsent.inference.model import Model
from jaxsent.inference.parsing import Parser
from jaxsent.models.architecture import Architecture
from jaxsent.models.network import Network
from jaxsent.models.parts import Params
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import Vocabulary
from jaxsent.training import devices

# With --epochs=0 a run takes about this many steps, within these numbers of epochs.
_STEPS_WANTED, _FEWEST_EPOCHS, _MOST_EPOCHS = 1500, 2, 12


class Progress(NamedTuple):
    """How far an interrupted run had come: its lines of metrics, and its `Epoch.state`."""

    history: Sequence[Mapping[str, Any]]
    leaves: Sequence[np.ndarray]


class Own(NamedTuple):
    """A user's optax transformation and loss, in place of the config's and the head's."""

    optimizer: Any = None
    loss: Callable[..., Any] | None = None


class Job(NamedTuple):
    """Training data as arrays.

    Attributes:
      network: the architecture's network or, for a table of terms, its network for those.
      targets: what each of the examples' labels stands for.
      table: the pretrained vector of each row. Row r + len(vocabulary) is word r with no residual.
      source: the model to start from.
      devices: those to share each minibatch between.
    """

    config: Config
    architecture: Architecture
    network: Network
    examples: Sequence[Encoded]
    vocabulary: Vocabulary
    targets: Targets
    vectors: Vectors | None = None
    table: Float[np.ndarray, "words size"] | None = None
    source: Model | None = None
    parser: Parser | None = None
    devices: Sequence[Any] = ()
    progress: Progress | None = None
    own: Own = Own()

    @property
    def levels(self) -> int:
        return self.targets.shares.shape[1]

    @property
    def epochs(self) -> int:
        enough = math.ceil(_STEPS_WANTED * self.config.batch_size / len(self.examples))
        return self.config.epochs or min(max(enough, _FEWEST_EPOCHS), _MOST_EPOCHS)


class Epoch(NamedTuple):
    """The model after an epoch or round.

    Attributes:
      record: what to add to its line of `metrics.jsonl`.
      state: the arrays from which the next epoch can start, if there is one.
    """

    params: Params
    record: Mapping[str, Any]
    state: Any = None


def resumed(job: Job, fresh: Any) -> tuple[int, Any]:
    """The number of epochs already done, and the state after them: `fresh`, if there are none."""
    done, state = 0, fresh
    if job.progress is not None:
        done = len(job.progress.history)
        state = jax.tree.unflatten(jax.tree.structure(fresh), job.progress.leaves)
    done, state = devices.from_first((done, state))
    return int(done), state


def packing_for(job: Job, capacity: int, steps: int) -> Packing:
    rows = len(job.vocabulary) * (1 if job.table is None else 2)
    return Packing(rows, capacity, steps, wide=jax.default_backend() != "cpu")


def make_batch(
    job: Job, examples: Sequence[Encoded], capacity: int, steps: int, shards: int = 1, **least: Any
) -> Batch:
    """At most `capacity` training examples, with their targets. `least` is as in `Packing`."""
    packing = packing_for(job, capacity, steps)._replace(**least)
    layout = job.network.composition.layout
    if shards > 1:
        batch = in_shards(layout, examples, packing, job.targets, shards)
    else:
        batch = with_targets(layout.pack(examples, packing), examples, job.targets)
    return with_vectors(batch, job.table)
