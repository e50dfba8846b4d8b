"""Trains with optax. A step reads and writes only its batch's rows of the embedding matrix."""

import functools
import math
from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax.sharding import Mesh
from jaxtyping import Array, Float, Int
from tqdm import tqdm

from jaxsent.batching import shuffling
from jaxsent.batching.batches import Batch, Tensor
from jaxsent.errors import TrainingError, log
from jaxsent.experiments.job import Epoch, Job, resumed
from jaxsent.experiments.start import initial_params
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network
from jaxsent.models.encoder import in_bfloat16
from jaxsent.models.network import Network, Penalty
from jaxsent.models.parts import Arrays, Params
from jaxsent.settings import OptimiserSettings
from jaxsent.training import compiling, devices, head_fitting

_SCALINGS = {
    "adagrad": optax.scale_by_rss(initial_accumulator_value=0.1),
    "adam": optax.scale_by_adam(),
}
# The average of the weights sweeps the whole vocabulary, so it is not updated at every step.
_AVERAGES_PER_EPOCH = 8
# tanh keeps a diverged model's loss finite, so this many times a blind guess's loss also stops it.
# So does a weight of this size, which shows that an epoch's last step diverged.
_DIVERGED = 1000


class State(NamedTuple):
    """The parameters and the optimiser's state. The embeddings have their own state, by row."""

    params: Params
    for_words: optax.OptState
    for_rest: optax.OptState
    steps: Int[Array, ""]


class Recipe(NamedTuple):
    """What a step is compiled for."""

    network: Network
    optimizer: str | optax.GradientTransformation  # A name in `_SCALINGS`, or the user's own.
    mesh: Mesh | None = None


class Hyperparameters(NamedTuple):
    """What a step can change without being compiled again. The first five are learning rates."""

    words: float
    tensor: float
    projection: float
    updates: float
    rest: float
    penalty: Penalty
    dropout: float | None
    clip: float | None
    seed: np.uint32


def hyperparameters_of(settings: OptimiserSettings) -> Hyperparameters:
    """Return the settings that are arguments of a step."""
    return Hyperparameters(
        words=settings.learning_rate * settings.word_rate,
        tensor=settings.learning_rate * settings.tensor_rate,
        projection=settings.learning_rate * settings.projection_rate,
        updates=settings.learning_rate * settings.encoder_rate,
        rest=settings.learning_rate,
        penalty=Penalty(settings.l2_words, settings.l2, settings.l2_tensor),
        dropout=settings.dropout or None,
        clip=settings.clip or None,
        seed=np.uint32(settings.seed),
    )


@functools.partial(jax.jit, static_argnums=0)
def init(optimizer: str | optax.GradientTransformation, params: Params) -> State:
    """Return the state before the first step."""
    if not isinstance(optimizer, str):
        return State(params, None, optimizer.init(params), jnp.int32(0))
    start = _SCALINGS[optimizer].init
    return State(params, start(params.words), start(params._replace(words=None)), jnp.int32(0))


@functools.cache
def jitted_step(options: compiling.Options = ()) -> jax.stages.Wrapped:
    """Return `_step`, to be compiled with some of XLA's options."""
    return jax.jit(_step, static_argnums=0, donate_argnums=1, compiler_options=dict(options))


def _step(
    recipe: Recipe, state: State, batch: Batch, hyper: Hyperparameters
) -> tuple[State, Float[Array, ""]]:
    """Make one update, and return the new state and the batch's loss before it."""
    local = network.for_batch(state.params, batch)
    differentiate = functools.partial(_loss_and_gradient, recipe.network)
    loss, gradient = devices.mean_over_shards(recipe.mesh, differentiate)(
        batch, (local, hyper, state.steps)
    )
    if recipe.network.composition.top_down:  # These also serve the rest of the model.
        words, updates = jax.tree.map(jnp.zeros_like, (gradient.words, gradient.updates))
        gradient = gradient._replace(words=words, updates=updates)
    if hyper.clip is not None:
        gradient, _ = optax.clip_by_global_norm(hyper.clip).update(gradient, optax.EmptyState())
    if isinstance(recipe.optimizer, str):
        state = _by_rows(recipe, state, batch.rows, local.words, gradient, hyper)
    else:
        state = _by_custom(recipe.optimizer, state, batch.rows, gradient, loss)
    return state._replace(steps=state.steps + 1), loss


def _by_rows(
    recipe: Recipe,
    state: State,
    places: Tensor,
    rows: Arrays,
    gradient: Params,
    hyper: Hyperparameters,
) -> State:
    """Apply a built-in optimiser, to the batch's embeddings and to all the shared weights."""
    scaling = _SCALINGS[recipe.optimizer]
    direction, for_rest = scaling.update(gradient._replace(words=None), state.for_rest)
    tensors = network.tensors(recipe.network, direction)
    sizes = jax.tree.map(lambda is_tensor: hyper.tensor if is_tensor else hyper.rest, tensors)
    projection = jax.tree.map(lambda _: hyper.projection, sizes.projection)
    updates = jax.tree.map(lambda _: hyper.updates, sizes.updates)
    rest = jax.tree.map(
        lambda p, size, d: p - size * d,
        state.params._replace(words=None),
        sizes._replace(projection=projection, updates=updates),
        direction,
    )
    # The optimiser's scalars, such as Adam's count, are the same for every row.
    for_rows = jax.tree.map(lambda a: network.gather(a, places) if a.ndim else a, state.for_words)
    direction, for_rows = scaling.update(gradient.words, for_rows)
    rows = jax.tree.map(lambda p, d: p - hyper.words * d, rows, direction)
    words, for_words = jax.tree.map(
        lambda old, new: network.scatter(old, places, new) if old.ndim else new,
        (state.params.words, state.for_words),
        (rows, for_rows),
    )
    return State(rest._replace(words=words), for_words, for_rest, state.steps)


def _by_custom(
    optimizer: optax.GradientTransformation,
    state: State,
    places: Tensor,
    gradient: Params,
    loss: Array,
) -> State:
    """Apply the user's optimiser. It may couple any parameters, so it is given them all."""
    zeros = jax.tree.map(jnp.zeros_like, state.params.words)
    gradient = gradient._replace(words=network.scatter(zeros, places, gradient.words))
    update = optax.with_extra_args_support(optimizer).update
    updates, moments = update(gradient, state.for_rest, state.params, value=loss)
    return state._replace(params=optax.apply_updates(state.params, updates), for_rest=moments)


def _loss_and_gradient(
    net: Network, batch: Batch, rest: tuple[Params, Hyperparameters, Array]
) -> tuple[Float[Array, ""], Params]:
    local, hyper, steps = rest
    counter = jnp.stack([hyper.seed, steps.astype(jnp.uint32)])
    key = jax.random.wrap_key_data(counter, impl="threefry2x32")

    def objective(local: Params) -> Array:
        local = head_fitting.constrain(local)
        return network.loss(net, local, batch, hyper.penalty, hyper.dropout, key)

    return jax.value_and_grad(objective)(local)


@functools.partial(jax.jit, donate_argnums=0)
def _blend(average: Params, params: Params, share: float) -> Params:
    return optax.incremental_update(params, average, share)


_copy = jax.jit(lambda arrays: jax.tree.map(jnp.copy, arrays))


def epoch_batches(job: Job, epoch: int) -> Iterator[Batch]:
    """Yield an epoch's batches, weighted so that the shards' mean loss is a mean over examples."""
    settings, shards = job.settings, max(1, len(job.devices))
    weight = np.float32(shards / min(settings.batch_size, len(job.examples)))
    passes_done, part = divmod(epoch - 1, job.epochs_per_pass)
    for batch in shuffling.epoch_batches(
        job.data,
        settings.batch_size,
        settings.seed,
        passes_done + 1,
        settings.rare_dropout,
        shards,
        slice(part, None, job.epochs_per_pass),
    ):
        yield batch._replace(targets=np.asarray(batch.targets) * weight)


def fit(job: Job) -> Iterator[Epoch]:
    """Yield the parameters, or their moving average, after each epoch."""
    settings, mesh = job.settings, devices.mesh_of(job.devices)
    if mesh is not None:
        log.info("Sharing each batch between %d devices", mesh.size)
    net = with_gradients(job.network, settings.gradients)
    net = (
        net._replace(head=network.with_loss(net.head, job.custom.loss)) if job.custom.loss else net
    )
    recipe = Recipe(net, job.custom.optimizer or settings.optimizer, mesh)
    hyper = devices.replicated(mesh, hyperparameters_of(settings))
    params = initial_params(job)
    if settings.head_first and not job.progress:
        params = head_fitting.fit_classifier(job, params)
    state = init(recipe.optimizer, params)
    done, arrays = resumed(job, (state, _copy(state.params) if settings.averaging else None))
    if settings.head_first and not done:
        yield Epoch(head_fitting.constrain(_copy(params)), {"epoch": 0})
    state, average = devices.replicated(mesh, arrays)

    step = jitted_step(compiling.options_for(job.architecture))
    frozen = job.data.encoder
    frozen = devices.replicated(
        mesh, in_bfloat16(frozen) if frozen and settings.bfloat16 else frozen
    )
    steps, epochs = job.steps_per_pass // job.epochs_per_pass, job.passes * job.epochs_per_pass
    averaged_at = set(np.linspace(steps, 0, _AVERAGES_PER_EPOCH, endpoint=False, dtype=int) - 1)
    averaged_at = averaged_at - {-1} if settings.averaging else set()
    blends = done * len(averaged_at)

    for epoch in range(done + 1, epochs + 1):
        losses, weight = [], 0.0
        batches = tqdm(epoch_batches(job, epoch), f"epoch {epoch}", steps, False, disable=None)
        for i, batch in enumerate(batches):
            placed = devices.shared_out(mesh, batch._replace(encoder=None))._replace(encoder=frozen)
            state, loss = step(recipe, state, placed, hyper)
            losses.append(loss.block_until_ready() if frozen else loss)  # So that progress shows.
            weight += float(np.sum(batch.targets)) / (mesh.size if mesh else 1)
            if i in averaged_at:
                blends += 1
                # An exponential moving average, corrected for its start as Adam's moments are.
                fade = 1 / (len(averaged_at) * settings.averaging)
                share = math.expm1(-fade) / math.expm1(-fade * blends)
                average = _blend(average, state.params, share)
        mean_loss = float(np.sum(jax.device_get(losses), dtype=np.float64)) / weight
        if not mean_loss < _DIVERGED * math.log(job.levels):
            raise TrainingError(f"the loss diverged to {mean_loss:.3g}; lower --learning_rate")
        params = _copy(devices.local(state.params if average is None else average))
        largest = max(np.abs(a).max(initial=0) for a in jax.tree.leaves(params))
        if largest > _DIVERGED:
            raise TrainingError(f"a weight diverged to {largest:.3g}; lower --learning_rate")
        params = head_fitting.constrain(params)
        if net.head.ordinal and not job.custom.loss:
            params = head_fitting.refit_thresholds(job, params)
        kept = (state, average) if epoch < epochs else None
        yield Epoch(jax.block_until_ready(params), {"train_loss": mean_loss}, kept)
