"""The optax loop. A step reads and writes only its batch's rows of the table of words."""

import functools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, PRNGKeyArray
from tqdm import tqdm

from jaxsent.data.batches import Batch
from jaxsent.data.vocabulary import UNKNOWN
from jaxsent.errors import TrainingError
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network
from jaxsent.models.network import Dropout, Network, Penalty
from jaxsent.models.parts import Params
from jaxsent.training import thresholds
from jaxsent.training.job import Epoch, Job, initial_params, make_batch

_SCALINGS = {
    "adagrad": optax.scale_by_rss(initial_accumulator_value=0.1),
    "adam": optax.scale_by_adam(),
}
# The average of the weights sweeps the whole vocabulary, so it is not updated at every step.
_AVERAGES_PER_EPOCH = 8
# tanh keeps a wrecked model's loss finite, so this many times a blind guess's loss also stops it.
_DIVERGED = 1000


class State(NamedTuple):
    """The parameters and the optimiser's state. The words have a state of their own, by row."""

    params: Params
    for_words: Any
    for_rest: Any
    key: PRNGKeyArray


class Recipe(NamedTuple):
    """What a step is compiled for."""

    network: Network
    optimizer: str


class Rates(NamedTuple):
    """What a step can change without being compiled again."""

    words: float
    tensor: float
    projection: float
    rest: float
    penalty: Penalty
    dropout: Dropout


def init(recipe: Recipe, params: Params, key: PRNGKeyArray) -> State:
    """The state before the first step."""
    scaling = _SCALINGS[recipe.optimizer]
    return State(params, scaling.init(params.words), scaling.init(params._replace(words=None)), key)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=1)
def step(
    recipe: Recipe, state: State, batch: Batch, rates: Rates
) -> tuple[State, Float[Array, ""]]:
    """One update, and the batch's loss before it."""
    scaling = _SCALINGS[recipe.optimizer]
    key, dropout_key = jax.random.split(state.key)
    # The optimiser's scalars, such as Adam's count, are the same for every row.
    by_row = (state.params.words, state.for_words)
    rows, for_rows = jax.tree.map(lambda a: network.gather(a, batch.rows) if a.ndim else a, by_row)

    def objective(local: Params) -> Array:
        local = thresholds.constrain(local)
        return network.loss(recipe.network, local, batch, rates.penalty, rates.dropout, dropout_key)

    loss, gradient = jax.value_and_grad(objective)(state.params._replace(words=rows))

    direction, for_rest = scaling.update(gradient._replace(words=None), state.for_rest)
    sizes = jax.tree.map(lambda d: rates.tensor if d.ndim == 3 else rates.rest, direction)
    sizes = sizes._replace(projection=jax.tree.map(lambda _: rates.projection, sizes.projection))
    rest = state.params._replace(words=None)
    rest = jax.tree.map(lambda p, size, d: p - size * d, rest, sizes, direction)
    direction, for_rows = scaling.update(gradient.words, for_rows)
    rows = jax.tree.map(lambda p, d: p - rates.words * d, rows, direction)
    words, for_words = jax.tree.map(
        lambda old, new: network.scatter(old, batch.rows, new) if old.ndim else new,
        by_row,
        (rows, for_rows),
    )
    return State(rest._replace(words=words), for_words, for_rest, key), loss


@functools.partial(jax.jit, donate_argnums=0)
def _blend(average: Params, params: Params, share: float) -> Params:
    return optax.incremental_update(params, average, share)


def fit(job: Job) -> Iterator[Epoch]:
    """Yields the model, or the moving average of it, after each epoch."""
    config = job.config
    recipe = Recipe(with_gradients(job.kind.network, config.gradients), config.optimizer)
    penalty = Penalty(config.l2_words, config.l2, config.l2_tensor)
    rate = config.learning_rate
    rates = Rates(
        rate * config.word_rate,
        rate * config.tensor_rate,
        rate * config.projection_rate,
        rate,
        penalty,
        Dropout(config.dropout or None, config.output_dropout or None),
    )
    state = init(recipe, initial_params(job), jax.random.fold_in(jax.random.key(config.seed), 1))

    steps = math.ceil(len(job.examples) / config.batch_size)
    averaged_at = set(np.linspace(steps, 0, _AVERAGES_PER_EPOCH, endpoint=False, dtype=int) - 1)
    decay = math.exp(-1 / (len(averaged_at) * config.averaging)) if config.averaging else 0.0
    average, mass = jax.tree.map(jnp.copy, state.params), 0.0

    for epoch in range(1, config.epochs + 1):
        losses, weight = [], 0.0
        progress = tqdm(_batches(job, epoch), f"epoch {epoch}", steps, leave=False, disable=None)
        for i, batch in enumerate(progress):
            state, loss = step(recipe, state, batch, rates)
            losses.append(loss)
            weight += float(np.sum(batch.targets))
            if decay and i in averaged_at:
                mass = decay * mass + 1
                average = _blend(average, state.params, 1 / mass)
        mean_loss = float(np.sum(jax.device_get(losses), dtype=np.float64)) / weight
        if not mean_loss < _DIVERGED * math.log(job.levels):
            raise TrainingError(f"the loss diverged to {mean_loss:.3g}; lower --learning_rate")
        params = jax.tree.map(jnp.copy, average if decay else state.params)
        if job.kind.network.head.ordinal:
            params = thresholds.refit(job, thresholds.constrain(params))
        yield Epoch(jax.block_until_ready(params), {"train_loss": mean_loss})


def _batches(job: Job, epoch: int) -> Iterator[Batch]:
    """Shuffled batches, with some words hidden so that the unknown word is trained.

    A hidden word keeps any pretrained vector and loses its residual, as an unseen word would.
    """
    config = job.config
    rng = np.random.default_rng([config.seed, epoch])
    rows = np.concatenate([example.rows for example in job.examples])
    seen = np.bincount(rows)[rows]
    kept = seen / (seen + config.rare_dropout)
    hidden = UNKNOWN if job.vectors is None else rows + job.vocabulary_size
    rows = np.where(rng.random(len(rows)) < kept, rows, hidden)
    ends = np.cumsum([0] + [len(example.rows) for example in job.examples]).tolist()

    order = rng.permutation(len(job.examples)).tolist()
    capacity = min(config.batch_size, len(order))
    for first in range(0, len(order), capacity):
        examples = [
            job.examples[i]._replace(rows=rows[ends[i] : ends[i + 1]])
            for i in order[first : first + capacity]
        ]
        batch = make_batch(job, examples, capacity)
        yield batch._replace(targets=np.asarray(batch.targets) / capacity)
