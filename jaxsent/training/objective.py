"""`jaxsent.loss`, which is the loss that `train` minimises, for a loop of the user's own."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.batches import Batch
from jaxsent.errors import JaxsentError
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network
from jaxsent.models.architecture import Architecture
from jaxsent.models.parts import Params


def loss(
    architecture: Architecture,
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
    if gradients not in ("auto", "hand"):
        raise JaxsentError(f'gradients must be "auto" or "hand", not {gradients!r}')
    is_traced = isinstance(dropout, jax.core.Tracer)  # Its value is not known, so it may be over 0.
    if (is_traced or dropout) and (key is None or not (is_traced or 0 < dropout < 1)):
        raise JaxsentError("dropout must be from 0 to below 1, and needs a key")
    net, local = with_gradients(architecture.network, gradients), network.for_batch(params, batch)
    weight = jnp.sum(batch.targets)
    total = network.loss(net, local, batch, network.Penalty(), dropout, key)
    return total / jnp.where(weight > 0, weight, 1)
