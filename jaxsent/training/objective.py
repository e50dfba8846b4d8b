"""The pure functions from which users make loops of their own: `encode`, `apply` and `loss`."""

from typing import Protocol

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.batches import Batch
from jaxsent.errors import JaxsentError
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network
from jaxsent.models.parts import Params


class HasNetwork(Protocol):
    """A `jaxsent.Architecture`, of which the mathematics needs only the functions."""

    @property
    def network(self) -> network.Network: ...


def encode(architecture: HasNetwork, params: Params, batch: Batch) -> Float[Array, "outputs d"]:
    """Return a vector for each phrase of a `Model.batch`. It works under jit, vmap and grad."""
    net = architecture.network
    rows = network.word_rows(net, network.for_batch(params, batch), batch)
    return (net.composition.states or net.composition.compose)(params.shared, rows, batch.layout)


def apply(architecture: HasNetwork, params: Params, batch: Batch) -> Float[Array, "outputs levels"]:
    """Return the log-probabilities of each phrase of a `Model.batch`. It is pure, like `encode`."""
    return jnp.asarray(network.predict(architecture.network, params, batch).log_probabilities)


def loss(
    architecture: HasNetwork,
    params: Params,
    batch: Batch,
    *,
    dropout: float = 0.0,
    key: PRNGKeyArray | None = None,
    gradients: str = "auto",
) -> Float[Array, ""]:
    """Return the weighted mean cross-entropy of a batch's labelled phrases. It is pure.

    There is no L2 penalty in it. For the SVM it is the squared hinge.

    Args:
      architecture: a model's.
      params: its parameters.
      batch: from `Model.batches`, or from `Model.batch` with labelled trees.
      dropout: the share of the embeddings' entries to drop.
      key: draws the entries that are dropped.
      gradients: "hand" uses the hand-derived gradients, which are faster. `jax.jvp` cannot take
        the loss itself then, but it can take its gradient.
    """
    if batch.targets is None:
        raise JaxsentError("the batch has no labels; use model.batches, or labelled trees")
    is_traced = isinstance(dropout, jax.core.Tracer)  # Its value is not known, so it may be over 0.
    if (is_traced or dropout) and (key is None or not (is_traced or 0 < dropout < 1)):
        raise JaxsentError("dropout must be from 0 to below 1, and needs a key")
    net, local = with_gradients(architecture.network, gradients), network.for_batch(params, batch)
    weight = jnp.sum(batch.targets)
    total = network.loss(net, local, batch, network.Penalty(), dropout, key)
    return total / jnp.where(weight > 0, weight, 1)
