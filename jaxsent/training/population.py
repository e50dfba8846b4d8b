"""Trains a population: runs that differ only in numbers, as one program.

Every array of a run has a leading axis here, with an entry for each run. The runs share their data.
"""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from jaxtyping import Array, Bool, Float, Int

from jaxsent.batching.dataset import Dataset, Size, Tensor
from jaxsent.batching.dealing import SHARDS, Deal
from jaxsent.models.network import Network
from jaxsent.models.parts import Params, Tree
from jaxsent.training import fit, validation
from jaxsent.training.compiling import FOR_SMALL_CELLS, Program
from jaxsent.training.fit import Dealt, Progress, Recipe, Run
from jaxsent.training.metrics import Tallies
from jaxsent.training.validation import Dev

# A cell's states are bounded, so a diverged model's loss stays finite. It is caught at a multiple
# of a blind guess's loss. A weight of that size shows that an epoch's last step diverged.
DIVERGING = {"the loss": 1000, "a weight": 1000, "the loss on dev": 100}


class Best(NamedTuple):
    """Each run's best epoch so far."""

    params: Params
    merit: Float[Tensor, " runs"]


class Verdict(NamedTuple):
    """How each run did in an epoch.

    Attributes:
      diverged: each of `DIVERGING` if it is not finite or is far too large, and otherwise 0.
    """

    figures: Tallies
    is_best: Bool[Array, " runs"]
    diverged: Float[Array, "runs 3"]


def over_runs(function: Callable[..., Tree]) -> Callable[..., Tree]:
    """Map a function over the first axis of its arguments. A lone run is quicker without vmap."""

    def mapped(*arguments: Any) -> Tree:
        if len(jax.tree.leaves(arguments)[0]) > 1:
            return jax.vmap(function)(*arguments)
        lone = function(*jax.tree.map(lambda a: a[0], arguments))
        return jax.tree.map(lambda a: jnp.asarray(a)[None], lone)

    return mapped


def stacked(trees: Sequence[Tree]) -> Tree:
    """Join the arrays of some runs, on the host."""
    return jax.tree.map(lambda *arrays: np.stack(arrays), *trees)


def subsets(
    data: Dataset, ids: Sequence[Int[np.ndarray, " _examples"]]
) -> tuple[Int[np.ndarray, "runs examples"], list[Size]]:
    """Pad each run's ids to one length, and return the sizes for a deal that suits them all."""
    most = max(map(len, ids))
    padded = np.array([np.pad(own, (most - len(own), 0), constant_values=-1) for own in ids])
    lengths = np.diff((data.examples.windows or data.examples.words).offsets)
    longest = np.sort(np.append(lengths, 0)[padded], axis=1).max(axis=0)
    by_length = {size.length: size for size in data.sizes()}
    return padded.astype(np.int32), [by_length[length] for length in longest.tolist()]


def _outputs(
    net: Network, deal: Deal, data: Dataset, wanted: Tensor, params: Params, ids: Tensor
) -> Float[Array, "runs wanted width"]:
    """Do `validation.outputs` for every run."""
    return over_runs(lambda *own: validation.outputs(net, deal, own[0], data, own[1], wanted))(
        params, ids
    )


@functools.partial(jax.jit, static_argnums=0)
def begin(recipe: Recipe, data: Dataset, runs: Run, params: Params) -> Progress:
    """Return the runs before their first step."""
    return over_runs(functools.partial(fit.begin, recipe, data))(runs, params)


@functools.partial(jax.jit, static_argnums=0)
def deal_pass(recipe: Recipe, done: Int[Array, ""], data: Dataset, runs: Run) -> Dealt:
    """Do `fit.deal_pass` for every run."""
    return over_runs(functools.partial(fit.deal_pass, recipe, done, data))(runs)


def _advance(
    recipe: Recipe,
    blocks: int,
    mesh: Mesh | None,
    done: Int[Array, ""],
    data: Dataset,
    runs: Run,
    progress: Progress,
    dealt: Dealt | None,
) -> tuple[Int[Array, ""], Progress, Float[Array, "runs 2"]]:
    """Do `fit.advance` for every run, in the place of their progress, and count the blocks done."""

    def each(done: Array, data: Dataset, *own: Any) -> tuple[Progress, Array]:
        return over_runs(functools.partial(fit.advance, recipe, blocks, done, data))(*own)

    if mesh is not None:  # Each device has all the arrays, and reads its own shard of a batch.
        whole = PartitionSpec()
        each = jax.shard_map(each, mesh=mesh, in_specs=whole, out_specs=whole, check_vma=False)
    return done + blocks, *each(done, data, runs, progress, dealt)


@jax.jit
def results(progress: Progress, sums: Sequence[Array]) -> tuple[Params, Float[Array, " runs"]]:
    """Return a copy of the parameters to predict with, and the mean loss of some `advance`s."""
    total, weight = sum(sums, jnp.zeros((1, 2))).T
    return jax.tree.map(jnp.copy, progress.params()), total / weight


def merit(is_ordinal: bool, figures: Mapping[str, Any]) -> Any:
    """Return how good an epoch is, given its figures on dev, with 0 for any that has no value."""
    if is_ordinal:
        return -figures.get("ranking_loss", 0)
    fine, binary = figures.get("fine_all", 0), figures.get("binary_all", 0)
    return fine + binary * (fine == 0) + figures.get("accuracy", 0) + figures.get("brackets", 0)


def _judge(
    net: Network,
    deal: Deal | None,
    levels: int,
    keeps_best: bool,
    dev: Dev | None,
    best: Best,
    params: Params,
    loss: Float[Tensor, " runs"] | None,
) -> tuple[Best, Verdict]:
    """Measure an epoch on dev, and keep it in place of the best if it is no worse.

    Without `keeps_best` or dev data, any epoch is kept that has not diverged. The training `loss`
    is given only by a way of fitting that can run away.
    """

    def one(best: Best, params: Params, loss: Array | None) -> tuple[Best, Verdict]:
        tallies = validation.measure(net, deal, params, dev) if deal and dev else {}
        figures = {name: total / jnp.maximum(n, 1e-30) for name, (total, n) in tallies.items()}
        largest = jnp.array([jnp.abs(a).max(initial=0) for a in jax.tree.leaves(params)]).max()
        dev_loss = figures.get("log_loss", 0) if net.composition.cell else 0
        signs = jnp.array([0 if loss is None else loss, largest, dev_loss])
        limits = np.array([math.log(levels), 1, math.log(levels)]) * list(DIVERGING.values())
        diverged = jnp.where(signs < (np.inf if loss is None else limits), 0, signs)
        own = Best(params, jnp.float32(merit(net.head.ordinal, figures) if keeps_best else 0))
        is_best = ~diverged.any() & (own.merit >= best.merit)
        kept = jax.tree.map(lambda new, old: jnp.where(is_best, new, old), own, best)
        return kept, Verdict(tallies, is_best, diverged)

    return over_runs(one)(best, params, loss)


advance = Program(_advance, 3, donated=(6,))
advance_small_cell = Program(_advance, 3, FOR_SMALL_CELLS, donated=(6,))
judge, outputs = Program(_judge, 4), Program(_outputs, 2)


def mesh_of(devices: Sequence[jax.Device]) -> Mesh | None:
    """Return a mesh of the devices that share each batch, or None for a lone device."""
    return Mesh(np.array(devices), (SHARDS,)) if len(devices) > 1 else None


def replicated(mesh: Mesh | None, arrays: Tree) -> Tree:
    """Put a copy of some arrays on every device."""
    if mesh is None:
        return jax.device_put(arrays)
    sharding = NamedSharding(mesh, PartitionSpec())
    return jax.tree.map(
        lambda a: jax.make_array_from_process_local_data(sharding, np.asarray(a), np.shape(a)),
        arrays,
    )
