"""Training as a pure function: deal the examples, pack the batches, and scan the step over them.

A pass over the data is cut into blocks of steps. A block's batches are packed side by side, which
suits an accelerator, and the moving average of the parameters is updated after it.
"""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsent.batching import dealing
from jaxsent.batching.batches import Shape
from jaxsent.batching.contexts import LENGTH
from jaxsent.batching.dataset import Dataset, Ragged, Size, Tensor
from jaxsent.batching.dealing import Deal
from jaxsent.errors import JaxsentError
from jaxsent.models import ordered_logit
from jaxsent.models.encoder import in_bfloat16
from jaxsent.models.network import Network
from jaxsent.models.parts import Params
from jaxsent.models.pretrained import Layer
from jaxsent.training.objective import HasNetwork
from jaxsent.training.step import (
    SCALINGS,
    Hyperparameters,
    Loss,
    Optimizer,
    State,
    first_state,
    for_training,
    step,
)

# What `fit` can be told. Each is a field of `Config`.
SETTINGS = ("epochs", "batch_size", "optimizer", "gradients", "bfloat16", *Hyperparameters._fields)

_FEWEST_BLOCKS = 8  # In an epoch. The average sweeps the whole vocabulary, so it is seldom taken.
_WORDS_IN_A_BLOCK = 80_000  # A subword counts for many, since an encoder is far slower than a cell.
_WORDS_A_SUBWORD = 100


class Recipe(NamedTuple):
    """What training is compiled for.

    Attributes:
      blocks: how many a pass is cut into.
      epochs: likewise. It divides `blocks`.
    """

    network: Network
    optimizer: Optimizer
    deal: Deal
    blocks: int
    epochs: int


class Run(NamedTuple):
    """What sets one run apart: its random key, its numbers, and the examples that it learns from.

    The ids may be padded with −1.
    """

    key: Tensor
    hyper: Hyperparameters
    ids: Int[Tensor, " examples"]


class Progress(NamedTuple):
    """All that a run carries from block to block. Not every run keeps an average."""

    state: State
    average: Params | None

    def params(self) -> Params:
        """Return the parameters to predict with."""
        params = self.state.params if self.average is None else self.average
        return params._replace(head=ordered_logit.constrained(params.head), corrections=None)


def fit(
    architecture: HasNetwork,
    params: Params,
    data: Dataset,
    key: PRNGKeyArray,
    *,
    loss: Loss | None = None,
    **settings: Any,
) -> tuple[Params, Float[Array, " epochs"]]:
    """Train in minibatches. It is pure, so it can be jitted and vmapped.

    Args:
      architecture: a model's.
      params: the parameters to start from.
      data: from that model's `dataset`.
      key: draws the order of the examples, and the dropout.
      loss: takes one phrase's log-probabilities and its target distribution, and returns its loss.
      **settings: in place of those in the model's config. These may be traced: learning_rate,
        word_rate, tensor_rate, projection_rate, encoder_rate, l2, l2_words, l2_tensor, dropout,
        rare_dropout, clip and averaging. These may not: epochs, batch_size, gradients, bfloat16
        and optimizer, which is "adagrad", "adam" or any optax transformation.

    Returns:
      The parameters after the last epoch, or their moving average, and each epoch's mean loss.
    """
    if not isinstance(data, Dataset) or data.profile is None:
        raise JaxsentError(f"data must come from model.dataset, and not be a {type(data).__name__}")
    if unknown := [name for name in settings if name not in SETTINGS]:
        raise JaxsentError(f"fit has no setting {unknown[0]!r}; it has {', '.join(SETTINGS)}")
    settings, sizes = dict(data.profile.settings) | settings, data.sizes()
    if settings["epochs"] < 0 or settings["batch_size"] < 1:
        raise JaxsentError("epochs must be at least 0, and batch_size at least 1")
    if (rows := len(jax.tree.leaves(params.words)[0])) != data.profile.vocabulary_size:
        raise JaxsentError(
            f"the parameters have {rows} embeddings, and the dataset is for another vocabulary, of "
            f"{data.profile.vocabulary_size}; make it with the dataset method of their model"
        )
    recipe = make_recipe(architecture.network, data, sizes, settings, loss)
    run = Run(key, hyperparameters(settings), data.ids)
    data = as_trained_on(data, settings["bfloat16"])
    trained, losses = _fit(
        recipe, settings["epochs"], params._replace(terms=None), data, jax.device_put(run)
    )
    return trained._replace(terms=params.terms), losses


@functools.partial(jax.jit, static_argnums=(0, 1))
def _fit(
    recipe: Recipe, epochs: int, params: Params, data: Dataset, run: Run
) -> tuple[Params, Float[Array, " epochs"]]:
    def epoch(progress: Progress, number: Array) -> tuple[Progress, Array]:
        done = number * recipe.blocks
        progress, (total, weight) = advance(recipe, recipe.blocks, done, data, run, progress)
        return progress, total / weight

    progress, losses = jax.lax.scan(epoch, begin(recipe, data, run, params), jnp.arange(epochs))
    return progress.params(), losses


def make_recipe(
    net: Network,
    data: Dataset,
    sizes: Sequence[Size],
    settings: Mapping[str, Any],
    loss: Loss | None,
    epochs_per_pass: int = 1,
    shards: int = 1,
) -> Recipe:
    """Return the recipe for training on examples of some sizes, with the `SETTINGS` of `fit`."""
    optimizer = settings["optimizer"]
    if not hasattr(optimizer, "update") and optimizer not in SCALINGS:
        raise JaxsentError("optimizer must be adagrad, adam or an optax transformation")
    deal = dealing.plan_deal(net.composition.layout, data, sizes, settings["batch_size"], shards)
    epochs = min(epochs_per_pass, deal.steps)
    blocks = max(_FEWEST_BLOCKS, math.ceil(work_in(deal) / epochs / _WORDS_IN_A_BLOCK))
    blocks = epochs * min(blocks, max(end - start for start, end, _ in deal.buckets) // epochs or 1)
    return Recipe(for_training(net, settings["gradients"], loss), optimizer, deal, blocks, epochs)


def work_in(deal: Deal) -> int:
    """Return the size of a pass, in words that a cell reads."""
    subwords = LENGTH * _WORDS_A_SUBWORD
    return sum((b - a) * (shape.words + subwords * shape.contexts) for a, b, shape in deal.buckets)


def hyperparameters(settings: Mapping[str, Any]) -> Hyperparameters:
    """Take the numbers from some settings. Those that are known to be unused become None."""

    def number(name: str) -> Any:
        value = settings[name]
        if isinstance(value, jax.Array):
            return value
        is_unused = name in ("dropout", "clip", "averaging") and not np.any(value)
        return None if is_unused else np.asarray(value, np.float32)

    return Hyperparameters(*map(number, Hyperparameters._fields))


def as_trained_on(data: Dataset, bfloat16: bool) -> Dataset:
    """Return a dataset without its profile, so that others of the same shapes share a program."""
    frozen = in_bfloat16(data.encoder) if data.encoder and bfloat16 else data.encoder
    return data._replace(profile=None, encoder=frozen)


def begin(recipe: Recipe, data: Dataset, run: Run, params: Params) -> Progress:
    """Return a run before its first step. A corpus with its own conventions gets a correction."""
    if data.targets is not None and data.targets.corpora is not None:
        width = 1 if recipe.network.head.ordinal else data.targets.shares.shape[1]
        inputs = width if params.readout is None else len(params.readout)
        outputs = data.targets.corpora.shape[1] * width
        params = params._replace(
            corrections=Layer(jnp.zeros((inputs, outputs)), jnp.zeros(outputs))
        )
    state = first_state(recipe.optimizer, params)
    return Progress(state, None if run.hyper.averaging is None else state.params)


class Dealt(NamedTuple):
    """One run's pass: its words with some hidden, each bucket's batches, and a key for dropout."""

    words: Ragged
    batches: list[Int[Array, "batches capacity"]]
    key: PRNGKeyArray


def deal_pass(recipe: Recipe, done: Int[Array, ""], data: Dataset, run: Run) -> Dealt:
    """Draw the pass that a run is in after some blocks. It depends only on its key and number."""
    # It counts down, since a model's initial parameters are drawn from the key's first splits.
    key = jax.random.fold_in(run.key, ~jnp.uint32(done // recipe.blocks))
    dealing_key, hiding_key, dropout_key = jax.random.split(key, 3)
    words = dealing.hide_rare_words(data, run.ids, run.hyper.rare_dropout, hiding_key)
    return Dealt(words, dealing.deal_out(recipe.deal, data, run.ids, dealing_key), dropout_key)


def advance(
    recipe: Recipe,
    blocks: int,
    done: Int[Array, ""],
    data: Dataset,
    run: Run,
    progress: Progress,
    dealt: Dealt | None = None,
) -> tuple[Progress, Float[Array, "2"]]:
    """Run some blocks of one pass, which follow the `done` blocks of the run so far.

    A caller that goes through a pass in several calls can have it `dealt` just once.

    Returns:
      The run after them, and the sums of their losses and of their targets' weights.
    """
    words, batches, dropout_key = dealt or deal_pass(recipe, done, data, run)
    data = data._replace(examples=data.examples._replace(words=words))

    def block(progress: Progress, number: Array) -> tuple[Progress, Array]:
        (state, average), sums = progress, jnp.zeros(2)
        for bucket, ids in zip(recipe.deal.buckets, batches, strict=True):
            places = number % recipe.blocks + jnp.arange(0, len(ids), recipe.blocks)
            own = ids[places], (places < len(ids)).sum()
            state, more = _steps(recipe, data, bucket.shape, run.hyper, state, *own, dropout_key)
            sums += more
        if run.hyper.averaging is not None:
            # An exponential moving average, corrected for its start as Adam's moments are.
            fade = recipe.epochs / (recipe.blocks * run.hyper.averaging)
            share = jnp.expm1(-fade) / jnp.expm1(-fade * (number + 1))
            average = optax.incremental_update(state.params, average, share)
        return Progress(state, average), sums

    progress, sums = jax.lax.scan(block, progress, done + jnp.arange(blocks))
    return progress, sums.sum(axis=0)


def _steps(
    recipe: Recipe,
    data: Dataset,
    shape: Shape,
    hyper: Hyperparameters,
    state: State,
    ids: Int[Array, "batches capacity"],
    count: Int[Array, ""],
    key: PRNGKeyArray,
) -> tuple[State, Float[Array, "2"]]:
    """Pack some batches, and take a step on each of the first `count`."""
    net, (capacity, _, shards) = recipe.network, recipe.deal
    pack = functools.partial(dealing.pack_minibatch, net.composition.layout, data, shape, shards)
    batches, _ = jax.vmap(pack)(ids)
    keys = jax.vmap(jax.random.fold_in, (None, 0))(key, state.steps + jnp.arange(len(ids)))

    def one(i: Array, carried: tuple[State, Array]) -> tuple[State, Array]:
        batch = dealing.looked_up(jax.tree.map(lambda a: a[i], batches), data)
        # So that the shards' mean loss is a mean over the examples.
        targets = jnp.asarray(batch.targets) * (shards / capacity)
        batch = batch._replace(targets=targets)
        state, loss = step(net, recipe.optimizer, hyper, carried[0], batch, keys[i], shards)
        weight = jax.lax.pmean(targets.sum(), dealing.SHARDS) if shards > 1 else targets.sum()
        return state, carried[1] + jnp.stack([loss, weight])

    return jax.lax.fori_loop(0, count, one, (state, jnp.zeros(2)))
