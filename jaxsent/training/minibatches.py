"""The optax loop. A step reads and writes only its batch's rows of the table of words."""

import functools
import logging
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int
from tqdm import tqdm

from jaxsent.batching.batches import Batch, Tensor
from jaxsent.config import Config
from jaxsent.errors import TrainingError
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network
from jaxsent.models.network import Network, Penalty
from jaxsent.models.parts import Params
from jaxsent.training import devices, thresholds
from jaxsent.training.job import Epoch, Job, resumed
from jaxsent.training.shuffling import epoch_batches, steps_per_epoch
from jaxsent.training.start import initial_params

_SCALINGS = {
    "adagrad": optax.scale_by_rss(initial_accumulator_value=0.1),
    "adam": optax.scale_by_adam(),
}
# The average of the weights sweeps the whole vocabulary, so it is not updated at every step.
_AVERAGES_PER_EPOCH = 8
# tanh keeps a wrecked model's loss finite, so this many times a blind guess's loss also stops it.
# So does a weight of this size, which shows the wreck of an epoch's last step.
_DIVERGED = 1000

_log = logging.getLogger(__name__)


class State(NamedTuple):
    """The parameters and the optimiser's state. The words have a state of their own, by row."""

    params: Params
    for_words: Any
    for_rest: Any
    steps: Int[Array, ""]


class Recipe(NamedTuple):
    """What a step is compiled for."""

    network: Network
    optimizer: Any  # A name in `_SCALINGS`, or a user's optax transformation.
    mesh: Mesh | None = None


class Settings(NamedTuple):
    """What a step can change without being compiled again. The first four are step sizes."""

    words: float
    tensor: float
    projection: float
    rest: float
    penalty: Penalty
    dropout: float | None
    clip: float | None
    seed: Any


def settings_of(config: Config) -> Settings:
    rates = config.word_rate, config.tensor_rate, config.projection_rate, 1
    words, tensor, projection, rest = (config.learning_rate * rate for rate in rates)
    penalty = Penalty(config.l2_words, config.l2, config.l2_tensor)
    dropout, clip, seed = config.dropout or None, config.clip or None, np.uint32(config.seed)
    return Settings(words, tensor, projection, rest, penalty, dropout, clip, seed)


@functools.partial(jax.jit, static_argnums=0)
def init(optimizer: Any, params: Params) -> State:
    """The state before the first step."""
    if optimizer not in _SCALINGS:
        return State(params, None, optimizer.init(params), jnp.int32(0))
    start = _SCALINGS[optimizer].init
    return State(params, start(params.words), start(params._replace(words=None)), jnp.int32(0))


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def step(
    recipe: Recipe, state: State, batch: Batch, settings: Settings
) -> tuple[State, Float[Array, ""]]:
    """One update, and the batch's loss before it."""
    local = network.for_batch(state.params, batch)
    differentiate = functools.partial(_loss_and_gradient, recipe.network)
    loss, gradient = devices.mean_over_shards(recipe.mesh, differentiate)(
        batch, (local, settings, state.steps)
    )
    if recipe.network.composition.top_down:  # The words also serve the rest of the model.
        gradient = gradient._replace(words=jax.tree.map(jnp.zeros_like, gradient.words))
    if settings.clip is not None:
        gradient, _ = optax.clip_by_global_norm(settings.clip).update(gradient, optax.EmptyState())
    if recipe.optimizer in _SCALINGS:
        state = _by_rows(recipe, state, batch.rows, local.words, gradient, settings)
    else:
        state = _by_own(recipe.optimizer, state, batch.rows, gradient, loss)
    return state._replace(steps=state.steps + 1), loss


def _by_rows(
    recipe: Recipe, state: State, places: Tensor, rows: Any, gradient: Params, settings: Settings
) -> State:
    scaling = _SCALINGS[recipe.optimizer]
    direction, for_rest = scaling.update(gradient._replace(words=None), state.for_rest)
    tensors = network.tensors(recipe.network, direction)
    sizes = jax.tree.map(lambda is_tensor: settings.tensor if is_tensor else settings.rest, tensors)
    projection = jax.tree.map(lambda _: settings.projection, sizes.projection)
    rest = jax.tree.map(
        lambda p, size, d: p - size * d,
        state.params._replace(words=None),
        sizes._replace(projection=projection),
        direction,
    )
    # The optimiser's scalars, such as Adam's count, are the same for every row.
    for_rows = jax.tree.map(lambda a: network.gather(a, places) if a.ndim else a, state.for_words)
    direction, for_rows = scaling.update(gradient.words, for_rows)
    rows = jax.tree.map(lambda p, d: p - settings.words * d, rows, direction)
    words, for_words = jax.tree.map(
        lambda old, new: network.scatter(old, places, new) if old.ndim else new,
        (state.params.words, state.for_words),
        (rows, for_rows),
    )
    return State(rest._replace(words=words), for_words, for_rest, state.steps)


def _by_own(optimizer: Any, state: State, places: Tensor, gradient: Params, loss: Array) -> State:
    """Any transformation may couple or factor the parameters, so it is given all of them."""
    zeros = jax.tree.map(jnp.zeros_like, state.params.words)
    gradient = gradient._replace(words=network.scatter(zeros, places, gradient.words))
    update = optax.with_extra_args_support(optimizer).update
    updates, moments = update(gradient, state.for_rest, state.params, value=loss)
    return state._replace(params=optax.apply_updates(state.params, updates), for_rest=moments)


def _loss_and_gradient(
    net: Network, batch: Batch, rest: tuple[Params, Settings, Array]
) -> tuple[Float[Array, ""], Params]:
    local, settings, steps = rest
    counter = jnp.stack([settings.seed, steps.astype(jnp.uint32)])
    key = jax.random.wrap_key_data(counter, impl="threefry2x32")

    def objective(local: Params) -> Array:
        local = thresholds.constrain(local)
        return network.loss(net, local, batch, settings.penalty, settings.dropout, key)

    return jax.value_and_grad(objective)(local)


@functools.partial(jax.jit, donate_argnums=0)
def _blend(average: Params, params: Params, share: float) -> Params:
    return optax.incremental_update(params, average, share)


_copy = jax.jit(lambda arrays: jax.tree.map(jnp.copy, arrays))


def fit(job: Job) -> Iterator[Epoch]:
    """Yields the model, or the moving average of it, after each epoch."""
    config, mesh = job.config, devices.mesh_of(job.devices)
    if mesh is not None:
        _log.info("Sharing each batch between %d devices", mesh.size)
    net = with_gradients(job.network, config.gradients)
    net = net._replace(head=network.with_loss(net.head, job.own.loss)) if job.own.loss else net
    recipe = Recipe(net, job.own.optimizer or config.optimizer, mesh)
    settings = devices.replicated(mesh, settings_of(config))
    state = init(recipe.optimizer, initial_params(job))
    done, arrays = resumed(job, (state, _copy(state.params) if config.averaging else None))
    state, average = devices.replicated(mesh, arrays)

    steps = steps_per_epoch(job)
    averaged_at = set(np.linspace(steps, 0, _AVERAGES_PER_EPOCH, endpoint=False, dtype=int) - 1)
    averaged_at = averaged_at - {-1} if config.averaging else set()
    blends = done * len(averaged_at)

    for epoch in range(done + 1, job.epochs + 1):
        losses, weight = [], 0.0
        batches = tqdm(epoch_batches(job, epoch), f"epoch {epoch}", steps, False, disable=None)
        for i, batch in enumerate(batches):
            state, loss = step(recipe, state, devices.shared_out(mesh, batch), settings)
            losses.append(loss)
            weight += float(np.sum(batch.targets)) / (mesh.size if mesh else 1)
            if i in averaged_at:
                blends += 1
                fade = 1 / (len(averaged_at) * config.averaging)
                share = math.expm1(-fade) / math.expm1(-fade * blends)
                average = _blend(average, state.params, share)
        mean_loss = float(np.sum(jax.device_get(losses), dtype=np.float64)) / weight
        if not mean_loss < _DIVERGED * math.log(job.levels):
            raise TrainingError(f"the loss diverged to {mean_loss:.3g}; lower --learning_rate")
        params = _copy(devices.local(state.params if average is None else average))
        if (largest := max(np.abs(a).max(initial=0) for a in jax.tree.leaves(params))) > _DIVERGED:
            raise TrainingError(f"a weight diverged to {largest:.3g}; lower --learning_rate")
        params = thresholds.constrain(params)
        if net.head.ordinal and not job.own.loss:
            params = thresholds.refit(job, params)
        kept = (state, average) if epoch < job.epochs else None
        yield Epoch(jax.block_until_ready(params), {"train_loss": mean_loss}, kept)
