"""Joins a composition and a head into a model, with its predictions and its loss."""

import functools
import math
from collections.abc import Callable
from typing import NamedTuple, ParamSpec

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.batches import Batch, or_zeros
from jaxsent.batching.dataset import Tensor
from jaxsent.models import encoder, pretrained
from jaxsent.models.parts import Arrays, Composition, Head, HeadOutput, Params, Tree

Scalar = float | Float[Tensor, ""]
Arguments = ParamSpec("Arguments")


class Penalty(NamedTuple):
    """L2 strengths. Biases and thresholds are free."""

    words: Scalar = 0.0
    weights: Scalar = 0.0
    tensor: Scalar = 0.0


def linear(
    readout: Float[Array, "features width"], features: Float[Array, "outputs features"]
) -> Float[Array, "outputs width"]:
    """Apply the classifier's matrix to every phrase."""
    return features @ readout


def half_square(weights: Float[Array, "..."]) -> Float[Array, ""]:
    """Return ‖w‖² / 2."""
    return jnp.sum(weights * weights) / 2


class Network(NamedTuple):
    """The functions that a model is made of. `gradients.wrappers` swaps in hand-derived ones."""

    composition: Composition
    head: Head
    linear: Callable[..., Array] = linear
    half_square: Callable[..., Array] = half_square
    low_rank: Callable[..., Array] = encoder.low_rank


def precise(function: Callable[Arguments, Tree]) -> Callable[Arguments, Tree]:
    """Return the function with its matrix products in full float32.

    A GPU or a TPU would round their factors, which can move a score by a tenth or change a parse.
    """

    @functools.wraps(function)
    def wrapped(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Tree:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return wrapped


def gather(embeddings: Tree, rows: Tensor) -> Tree:
    """Return a batch's rows of the embedding matrix, with zeros for padding."""
    return jax.tree.map(lambda a: or_zeros(a, rows), embeddings)


def scatter(embeddings: Tree, rows: Tensor, new: Tree) -> Tree:
    """Write back the rows that `gather` took."""
    return jax.tree.map(lambda a, b: a.at[rows].set(b, mode="drop"), embeddings, new)


def for_batch(params: Params, batch: Batch) -> Params:
    """Return the parameters with only the batch's rows of the embedding matrix."""
    return params._replace(words=gather(params.words, batch.rows))


def predict(network: Network, params: Params, batch: Batch) -> HeadOutput:
    """Return the prediction for each output of the batch."""
    scores = outputs(network, for_batch(params, batch), batch)
    return jax.vmap(network.head.predict, (None, 0))(params.head, scores)


def word_rows(
    network: Network,
    local: Params,
    batch: Batch,
    dropout: Scalar | None = None,
    key: PRNGKeyArray | None = None,
) -> Arrays:
    """Return the embeddings of the batch's words. Dropout acts on them, or on their inputs."""
    if local.projection is None:
        return _drop(local.words, dropout, key)
    vectors = batch.vectors
    if batch.contexts is not None:
        states = encoder.word_states(batch.encoder, local.updates, batch.contexts, network.low_rank)
        vectors = states[batch.context_slots]
    vectors = _drop(jnp.asarray(vectors, local.projection[0].matrix.dtype), dropout, key)
    return pretrained.add_to_rows(network.linear, local.projection, vectors, local.words)


def outputs(
    network: Network,
    local: Params,
    batch: Batch,
    dropout: Scalar | None = None,
    key: PRNGKeyArray | None = None,
) -> Float[Array, "outputs width"]:
    """Return the head's input for each output. `local` is from `for_batch`."""
    rows = word_rows(network, local, batch, dropout, key)
    features = network.composition.compose(local.shared, rows, batch.layout)
    scores = features if local.readout is None else network.linear(local.readout, features)
    if local.corrections is None or batch.corpora is None:
        return scores
    matrix, bias = local.corrections
    by_corpus = (network.linear(matrix, features) + bias[None]).reshape(
        len(scores), -1, scores.shape[1]
    )
    return scores + jnp.sum(batch.corpora[:, :, None] * by_corpus, axis=1)


def losses(
    head: Head,
    params: Arrays,
    scores: Float[Array, "outputs width"],
    targets: Tensor,
    sets: Tensor | None,
) -> Float[Array, " outputs"]:
    """Return each output's loss. For a set A of levels it is −log Σ_{k ∈ A} p_k.

    That has the gradient of the cross-entropy with q, which is p given A, and exceeds it by
    Σ q log q. So the heads' hand-derived gradients serve sets too.
    """
    targets = jnp.asarray(targets, scores.dtype)
    if sets is None:
        return jax.vmap(head.loss, (None, 0, 0))(params, scores, targets)
    fixed = jax.lax.stop_gradient((params, scores))
    log_p = jax.vmap(head.predict, (None, 0))(*fixed).log_probabilities
    q, weights = jax.nn.softmax(log_p, where=targets > 0), targets.sum(axis=1)
    targets = jnp.where(sets[:, None], weights[:, None] * q, targets)
    excess = jnp.where(sets, weights * jax.scipy.special.xlogy(q, q).sum(axis=1), 0)
    return losses(head, params, scores, targets, None) + excess


def loss(
    network: Network,
    local: Params,
    batch: Batch,
    penalty: Penalty,
    dropout: Scalar | None = None,
    key: PRNGKeyArray | None = None,
) -> Float[Array, ""]:
    """Return the sum of the outputs' losses, plus L2. No work depends on the vocabulary's size."""
    assert batch.targets is not None
    scores = outputs(network, local, batch, dropout, key)
    total = losses(network.head, local.head, scores, batch.targets, batch.sets).sum()
    for rows in jax.tree.leaves(local.words):
        total += penalty.words * network.half_square(rows)
    rest = local._replace(words=None, head=None)
    for weights, is_tensor in zip(
        *map(jax.tree.leaves, (rest, tensors(network, rest))), strict=True
    ):
        if weights.ndim > 1:
            strength = penalty.tensor if is_tensor else penalty.weights
            total += strength * network.half_square(weights)
    return total


def tensors(network: Network, params: Params) -> Params:
    """Return `params` with True for each array that the cell calls a tensor, else False."""
    names = network.composition.cell.tensors if network.composition.cell else ()

    def declared(path: jax.tree_util.KeyPath, array: Array) -> bool:
        first, *rest = jax.tree_util.keystr(path, simple=True, separator=".").split(".")
        return first == "shared" and (array.ndim > 2 if names is None else bool({*rest} & {*names}))

    return jax.tree.map_with_path(declared, params)


def with_loss(head: Head, own: Callable[..., Array]) -> Head:
    """Return the head with a user's loss of (one phrase's log-probabilities, its target)."""

    def weighted(params: Arrays, scores: Array, target: Array) -> Float[Array, ""]:
        weight = target.sum()
        # Padding gets an even target, on which any loss is finite.
        target = jnp.where(weight > 0, target / jnp.where(weight > 0, weight, 1), 1 / len(target))
        return weight * jnp.sum(own(head.predict(params, scores).log_probabilities, target))

    return head._replace(loss=weighted)


def _drop(arrays: Tree, rate: Scalar | None, key: PRNGKeyArray | None) -> Tree:
    if rate is None or key is None:
        return arrays
    leaves, structure = jax.tree.flatten(arrays)
    keys = jax.random.split(key, len(leaves))
    cut = jnp.round(256 * rate)

    def drop(array: Array, key: Array) -> Array:
        # Random bits are costly, so an entry gets only eight: the rate is a multiple of 1/256.
        bits = jax.random.bits(key, (math.ceil(array.size / 4),), jnp.uint32)
        draws = jax.lax.bitcast_convert_type(bits, jnp.uint8).ravel()[: array.size]
        return jnp.where(draws.reshape(array.shape) >= cut, array * (256 / (256 - cut)), 0)

    return jax.tree.unflatten(structure, map(drop, leaves, keys))
