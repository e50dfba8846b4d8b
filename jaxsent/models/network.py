"""A composition and a head joined into a model: its start, its verdicts and its loss."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.batches import Batch, Tensor
from jaxsent.models import pretrained
from jaxsent.models.parts import Composition, Head, Params, Verdict

Scalar = float | Float[Array, ""]


class Penalty(NamedTuple):
    """L2 strengths. Biases and thresholds are free."""

    words: Scalar = 0.0
    weights: Scalar = 0.0
    tensor: Scalar = 0.0


def linear(
    readout: Float[Array, "features width"], features: Float[Array, "outputs features"]
) -> Float[Array, "outputs width"]:
    """The classifier's matrix, applied to every phrase."""
    return features @ readout


def half_square(weights: Float[Array, "..."]) -> Float[Array, ""]:
    """‖w‖² / 2."""
    return jnp.sum(weights * weights) / 2


class Network(NamedTuple):
    """The functions that a model is made of. `gradients.wrappers` swaps in hand-derived ones."""

    composition: Composition
    head: Head
    linear: Callable[..., Array] = linear
    half_square: Callable[..., Array] = half_square


def init(
    network: Network,
    key: PRNGKeyArray,
    dim: int,
    vocabulary_size: int,
    levels: int,
    vector_size: int = 0,
    hidden: int = 0,
) -> Params:
    """The parameters that training starts from; `vector_size` is that of any pretrained vectors."""
    width = 1 if network.head.ordinal else levels
    params = network.composition.init(key, dim, vocabulary_size, width)
    if vector_size:
        layers = pretrained.init(jax.random.fold_in(key, 2), vector_size, hidden, params.words)
        params = params._replace(projection=layers)
    return params._replace(head=network.head.init(levels))


def gather(table: Any, rows: Tensor) -> Any:
    """A batch's rows of the table of words, with zeros for padding."""
    return jax.tree.map(lambda a: jnp.asarray(a).at[rows].get(mode="fill", fill_value=0), table)


def scatter(table: Any, rows: Tensor, new: Any) -> Any:
    """Writes back what `gather` took."""
    return jax.tree.map(lambda a, b: a.at[rows].set(b, mode="drop"), table, new)


def predict(network: Network, params: Params, batch: Batch) -> Verdict:
    """A verdict for each output of the batch."""
    local = params._replace(words=gather(params.words, batch.rows))
    return jax.vmap(network.head.predict, (None, 0))(params.head, outputs(network, local, batch))


def outputs(
    network: Network,
    local: Params,
    batch: Batch,
    dropout: Scalar | None = None,
    key: PRNGKeyArray | None = None,
) -> Float[Array, "outputs width"]:
    """The head's input. `local.words` holds only the rows that `gather` took for this batch.

    Dropout acts on the words or, if they have them, on their pretrained vectors.
    """
    if local.projection is None:
        rows = _drop(local.words, dropout, key)
    else:
        vectors = jnp.asarray(batch.vectors, local.projection[0].matrix.dtype)
        vectors = _drop(vectors, dropout, key)
        rows = pretrained.add_to_rows(network.linear, local.projection, vectors, local.words)
    features = network.composition.compose(local.shared, rows, batch.layout)
    return features if local.readout is None else network.linear(local.readout, features)


def loss(
    network: Network,
    local: Params,
    batch: Batch,
    penalty: Penalty,
    dropout: Scalar | None = None,
    key: PRNGKeyArray | None = None,
) -> Float[Array, ""]:
    """The sum of the outputs' losses, plus L2. No work depends on the vocabulary."""
    scores = outputs(network, local, batch, dropout, key)
    targets = jnp.asarray(batch.targets, scores.dtype)
    total = jax.vmap(network.head.loss, (None, 0, 0))(local.head, scores, targets).sum()
    for rows in jax.tree.leaves(local.words):
        total += penalty.words * network.half_square(rows)
    for weights in jax.tree.leaves((local.shared, local.readout, local.projection)):
        if weights.ndim > 1:
            strength = penalty.weights if weights.ndim == 2 else penalty.tensor
            total += strength * network.half_square(weights)
    return total


def _drop(arrays: Any, rate: Scalar | None, key: PRNGKeyArray | None) -> Any:
    if rate is None or key is None:
        return arrays
    leaves, structure = jax.tree.flatten(arrays)
    keys = jax.random.split(key, len(leaves))
    cut = jnp.round(256 * rate)

    def drop(array: Array, key: Array) -> Array:
        # Random bits are costly, so an entry gets only eight: the rate is a multiple of 1/256.
        bits = jax.random.bits(key, (-(-array.size // 4),), jnp.uint32)
        draws = jax.lax.bitcast_convert_type(bits, jnp.uint8).ravel()[: array.size]
        return jnp.where(draws.reshape(array.shape) >= cut, array * (256 / (256 - cut)), 0)

    return jax.tree.unflatten(structure, map(drop, leaves, keys))
