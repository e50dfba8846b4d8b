"""What a way of fitting is given, and what it gives back after each epoch."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jaxtyping import Array, Float

from jaxsent.applied.inference.encoders import Encoder, weights_and_tokeniser
from jaxsent.applied.inference.model import Model, Parser
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching.batches import Encoded
from jaxsent.batching.contexts import in_context
from jaxsent.batching.dataset import Dataset
from jaxsent.corpora.targets import Targets
from jaxsent.models.architecture import Architecture
from jaxsent.models.network import Network
from jaxsent.models.parts import Arrays, Params, Tree
from jaxsent.settings import OptimiserSettings
from jaxsent.training import devices

# From one phrase's log-probabilities and its target distribution to its loss.
Loss = Callable[[Float[Array, " levels"], Float[Array, " levels"]], Array]

# With --epochs=0 a run takes about this many steps, within these numbers of epochs.
_STEPS_WANTED, _FEWEST_EPOCHS, _MOST_EPOCHS = 1500, 2, 12


class Progress(NamedTuple):
    """How far an interrupted run had come: its lines of metrics, and its `Epoch.state`."""

    history: Sequence[Mapping[str, Any]]
    leaves: Sequence[np.ndarray]

    @property
    def epochs(self) -> int:
        return self.history[-1]["epoch"]


class Custom(NamedTuple):
    """A user's optax transformation and loss, in place of the config's and the head's."""

    optimizer: optax.GradientTransformation | None = None
    loss: Loss | None = None


class Job(NamedTuple):
    """The training data as arrays, and the network to fit to it.

    Attributes:
      network: the architecture's own or, for a corpus of aspects, its aspect classifier.
      targets: as in `Dataset`.
      pretrained: likewise.
      start: the model to fine-tune, or the best so far of a run that resumes.
      parser: the one that the model will have, or None if the job trains a parser.
      devices: those to share each minibatch between.
      saved_vocabulary: the first entries of `vocabulary`, which are all that the model keeps.
      languages: as in `Model`.
    """

    settings: OptimiserSettings
    architecture: Architecture
    network: Network
    examples: Sequence[Encoded]
    vocabulary: Vocabulary
    targets: Targets
    vectors: Vectors | None = None
    pretrained: Float[np.ndarray, "words size"] | None = None
    start: Model | Parser | None = None
    parser: Parser | None = None
    devices: Sequence[jax.Device] = ()
    progress: Progress | None = None
    custom: Custom = Custom()
    encoder: Encoder | None = None
    saved_vocabulary: Vocabulary | None = None
    languages: tuple[str, ...] = ()

    @property
    def data(self) -> Dataset:
        """The examples, ready to be packed for the network."""
        weights, tokeniser = weights_and_tokeniser(self.encoder)
        layout, size = in_context(self.network.composition.layout, tokeniser), len(self.vocabulary)
        return Dataset(layout, self.examples, self.targets, size, self.pretrained, weights)

    @property
    def levels(self) -> int:
        return self.targets.shares.shape[1]

    @property
    def steps_per_pass(self) -> int:
        return math.ceil(len(self.examples) / self.settings.batch_size)

    @property
    def epochs_per_pass(self) -> int:
        """The setting, unless that would leave an epoch with no step."""
        return min(self.settings.epochs_per_pass, self.steps_per_pass)

    @property
    def passes(self) -> int:
        """The number of passes over the data. With `--epochs=0`, less data gets more."""
        enough = math.ceil(_STEPS_WANTED * self.settings.batch_size / len(self.examples))
        return self.settings.epochs or min(max(enough, _FEWEST_EPOCHS), _MOST_EPOCHS)


class Epoch(NamedTuple):
    """The model after an epoch or round.

    Attributes:
      record: what to add to its line of `metrics.jsonl`. Epoch 0 gives its number there.
      state: the arrays from which the next epoch can start, if there is one.
    """

    params: Params
    record: Mapping[str, object]
    state: Arrays = None


def resumed(job: Job, fresh: Tree) -> tuple[int, Tree]:
    """Return the number of epochs already done, and the state after them, or else `fresh`."""
    done, state = 0, fresh
    if job.progress is not None:
        done = job.progress.epochs
        state = jax.tree.unflatten(jax.tree.structure(fresh), job.progress.leaves)
    done, state = devices.from_first((done, state))
    return int(done), state


def on_device(arrays: Tree) -> Tree:
    """Move the result of a fit on the host to the device, in float32."""
    return jax.device_put(jax.tree.map(np.float32, arrays))
