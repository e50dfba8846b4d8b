"""One step of optax. It reads and writes only its batch's rows of the embedding matrix."""

import functools
from collections.abc import Callable
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsent.batching.batches import Batch
from jaxsent.batching.dataset import Tensor
from jaxsent.batching.dealing import SHARDS
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network, ordered_logit
from jaxsent.models.network import Network, Penalty, Scalar
from jaxsent.models.parts import Arrays, Params

# From one phrase's log-probabilities and its target distribution to its loss.
Loss = Callable[[Float[Array, " levels"], Float[Array, " levels"]], Array]
Optimizer: TypeAlias = str | optax.GradientTransformation  # In `SCALINGS`, or the user's own.

SCALINGS = {
    "adagrad": optax.scale_by_rss(initial_accumulator_value=0.1),
    "adam": optax.scale_by_adam(),
}


class Hyperparameters(NamedTuple):
    """The settings that are arguments of a program, so that they can differ between its runs.

    They are named as in `Config`. The last three may be None, which saves their work.
    """

    learning_rate: Scalar
    word_rate: Scalar
    tensor_rate: Scalar
    projection_rate: Scalar
    encoder_rate: Scalar
    l2: Scalar
    l2_words: Scalar
    l2_tensor: Scalar
    rare_dropout: Scalar
    dropout: Scalar | None
    clip: Scalar | None
    averaging: Scalar | None


class State(NamedTuple):
    """The parameters and the optimiser's state. The embeddings have their own state, by row.

    An ordered logit's gaps are held here as free numbers.
    """

    params: Params
    for_words: optax.OptState
    for_rest: optax.OptState
    steps: Int[Array, ""]


@functools.lru_cache(maxsize=32)  # Equal networks share compiled programs.
def for_training(plain: Network, gradients: str, loss: Loss | None) -> Network:
    """Return a network with "hand" or "auto" gradients, and with any loss of the user's."""
    net = with_gradients(plain, gradients)
    return net._replace(head=network.with_loss(net.head, loss)) if loss else net


def first_state(optimizer: Optimizer, params: Params) -> State:
    """Return the state before the first step."""
    params = params._replace(head=ordered_logit.unconstrained(params.head))
    if not isinstance(optimizer, str):
        return State(params, None, optimizer.init(params), jnp.int32(0))
    start = SCALINGS[optimizer].init
    return State(params, start(params.words), start(params._replace(words=None)), jnp.int32(0))


def step(
    net: Network,
    optimizer: Optimizer,
    hyper: Hyperparameters,
    state: State,
    batch: Batch,
    key: PRNGKeyArray,
    shards: int = 1,
) -> tuple[State, Float[Array, ""]]:
    """Make one update, and return the new state and the batch's loss before it."""
    penalty = Penalty(hyper.l2_words, hyper.l2, hyper.l2_tensor)

    def objective(local: Params) -> Float[Array, ""]:
        local = local._replace(head=ordered_logit.constrained(local.head))
        return network.loss(net, local, batch, penalty, hyper.dropout, key)

    local = network.for_batch(state.params, batch)
    loss, gradient = jax.value_and_grad(objective)(local)
    if shards > 1:
        loss, gradient = jax.lax.pmean((loss, gradient), SHARDS)
    if net.composition.top_down:  # These also serve the rest of the model, and stay as they are.
        words, updates = jax.tree.map(jnp.zeros_like, (gradient.words, gradient.updates))
        gradient = gradient._replace(words=words, updates=updates)
    if hyper.clip is not None:
        most = jnp.where(hyper.clip > 0, hyper.clip, jnp.inf)
        gradient, _ = optax.clip_by_global_norm(most).update(gradient, optax.EmptyState())
    if isinstance(optimizer, str):
        state = _update_shared(SCALINGS[optimizer], hyper, state, gradient, net)
        state = _update_rows(SCALINGS[optimizer], hyper, state, gradient, batch.rows, local.words)
    else:
        state = _update_all(optimizer, state, gradient, batch.rows, loss)
    return state._replace(steps=state.steps + 1), loss


def _update_shared(
    scaling: optax.GradientTransformation,
    hyper: Hyperparameters,
    state: State,
    gradient: Params,
    net: Network,
) -> State:
    """Update all but the embeddings. Some parts have a multiple of the learning rate."""
    direction, for_rest = scaling.update(gradient._replace(words=None), state.for_rest)
    tensors = network.tensors(net, direction)
    rates = jax.tree.map(lambda is_tensor: hyper.tensor_rate if is_tensor else 1, tensors)
    rates = rates._replace(
        projection=jax.tree.map(lambda _: hyper.projection_rate, rates.projection),
        updates=jax.tree.map(lambda _: hyper.encoder_rate, rates.updates),
    )
    params = jax.tree.map(
        lambda p, rate, d: p - hyper.learning_rate * rate * d,
        state.params._replace(words=None),
        rates,
        direction,
    )
    return state._replace(params=params._replace(words=state.params.words), for_rest=for_rest)


def _update_rows(
    scaling: optax.GradientTransformation,
    hyper: Hyperparameters,
    state: State,
    gradient: Params,
    rows: Int[Tensor, " rows"],
    embeddings: Arrays,
) -> State:
    """Update the batch's embeddings. The optimiser's scalars, such as Adam's count, serve all."""
    for_rows = jax.tree.map(lambda a: network.gather(a, rows) if a.ndim else a, state.for_words)
    direction, for_rows = scaling.update(gradient.words, for_rows)
    rate = hyper.learning_rate * hyper.word_rate
    words, for_words = jax.tree.map(
        lambda old, new: network.scatter(old, rows, new) if old.ndim else new,
        (state.params.words, state.for_words),
        (jax.tree.map(lambda p, d: p - rate * d, embeddings, direction), for_rows),
    )
    return state._replace(params=state.params._replace(words=words), for_words=for_words)


def _update_all(
    optimizer: optax.GradientTransformation,
    state: State,
    gradient: Params,
    rows: Int[Tensor, " rows"],
    loss: Float[Array, ""],
) -> State:
    """Apply the user's optimiser. It may couple any parameters, so it is given them all."""
    zeros = jax.tree.map(jnp.zeros_like, state.params.words)
    gradient = gradient._replace(words=network.scatter(zeros, rows, gradient.words))
    update = optax.with_extra_args_support(optimizer).update
    updates, moments = update(gradient, state.for_rest, state.params, value=loss)
    return state._replace(params=optax.apply_updates(state.params, updates), for_rest=moments)
