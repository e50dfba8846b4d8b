"""Evaluates trees: applies a cell to each wave of nodes in turn, from the leaves up."""

import functools
from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.dataset import Tensor
from jaxsent.batching.waves import TREES, Waves
from jaxsent.models.parts import Arrays, Cell, Composition, Params, Tree

Kept = TypeVar("Kept")  # What a forward pass keeps for the backward pass.


def uniform(key: PRNGKeyArray, shape: tuple[int, ...], radius: float) -> Float[Array, "..."]:
    """Draw from U(−radius, radius), the same whether or not float64 is enabled."""
    return jax.random.uniform(key, shape, jnp.float32, -radius, radius)


def take(states: Tree, index: Tensor | slice | int) -> Tree:
    """Index every array of a batch of states."""
    return jax.tree.map(lambda array: array[index], states)


def put(states: Tree, new: Tree, at: Tensor) -> Tree:
    """Overwrite consecutive states, from index `at`."""
    return jax.tree.map(lambda a, b: jax.lax.dynamic_update_slice_in_dim(a, b, at, 0), states, new)


def climb(
    compose_wave: Callable[..., tuple[Tree, Kept]], leaves: Tree, waves: Waves
) -> tuple[Tree, Kept]:
    """Compose the waves in turn, and so fill the buffer of nodes.

    Args:
      compose_wave: (left states, right states) → (parents' states, anything worth keeping).
      leaves: the state of each leaf.
      waves: the forest.

    Returns:
      Every node's state, and what each wave kept.
    """
    count, width, _ = waves.children.shape

    def step(nodes: Tree, wave: tuple[Array, Tensor]) -> tuple[Tree, Kept]:
        at, children = wave
        parents, kept = compose_wave(take(nodes, children[:, 0]), take(nodes, children[:, 1]))
        return put(nodes, parents, at), kept

    nodes = jax.tree.map(
        lambda a: jnp.concatenate([a, jnp.zeros((count * width, *a.shape[1:]), a.dtype)]), leaves
    )
    offsets = len(waves.words) + width * jnp.arange(count)
    return jax.lax.scan(step, nodes, (offsets, waves.children))


def vectors(states: Arrays) -> Float[Array, "nodes d"]:
    """Return the part of the nodes' states that is classified."""
    return jax.tree.leaves(states)[0]


def compose(cell: Cell, shared: Arrays, rows: Arrays, waves: Waves) -> Float[Array, "nodes d"]:
    """Return every node's vector."""
    leaves = take(jax.vmap(cell.leaf, (None, 0))(shared, rows), waves.words)
    compose_wave = jax.vmap(lambda left, right: (cell.compose(shared, left, right), None))
    return vectors(climb(compose_wave, leaves, waves)[0])


def init(cell: Cell, key: PRNGKeyArray, dim: int, vocabulary_size: int, width: int) -> Params:
    """Initialise the cell's parameters, and a classifier for its vectors."""
    cell_key, readout_key = jax.random.split(key)
    words, shared = cell.init(cell_key, dim, vocabulary_size)
    return Params(words, shared, uniform(readout_key, (dim, width), dim**-0.5))


@functools.cache  # Equal cells give equal compositions, which share compiled programs.
def composition(cell: Cell) -> Composition:
    """Return the composition that applies `cell` over trees."""
    return Composition(
        functools.partial(init, cell),
        functools.partial(compose, cell),
        TREES,
        cell,
        word=cell.leaf,
    )
