"""A pass down the tree, which gives each node a state for what lies outside it.

After Teng and Zhang (2017). A parent's outside state o and its children's vectors give theirs:

[z_l; z_r; u_l; u_r] = W [o; h_l; h_r] + bias        o_s = o + σ(z_s) ⊙ (tanh(u_s) − o)

A root's is zero. The side taken towards a term is read from the outside states of its words.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.waves import LAYOUT, Waves
from jaxsent.models import recursive
from jaxsent.models.parts import Cell, Composition, Params


class Weights(NamedTuple):
    matrix: Float[Array, "inputs four_k"]
    bias: Float[Array, " four_k"]


class Both(NamedTuple):
    """The weights of the pass up, which are a cell's, and of the pass down."""

    inside: Any
    outside: Weights


def divide(
    weights: Weights, o: Float[Array, " k"], children: Float[Array, "2 d"]
) -> Float[Array, "2 k"]:
    """The outside states of one node's two children."""
    z, u = (jnp.concatenate([o, children.ravel()]) @ weights.matrix + weights.bias).reshape(
        2, 2, -1
    )
    return o[None] + jax.nn.sigmoid(z) * (jnp.tanh(u) - o[None])


def descend(
    divide_wave: Callable[..., tuple[Array, Any]],
    inside: Float[Array, "nodes d"],
    waves: Waves,
    k: int,
) -> tuple[Float[Array, "nodes k"], Any]:
    """The mirror of `recursive.climb`: the same waves, from the last to the first.

    Args:
      divide_wave: (outside states, children's vectors) → (theirs, anything worth keeping).
      inside: every node's vector.
      waves: the forest.
      k: the size of an outside state.
    """
    count, width, _ = waves.children.shape

    def step(sent: Array, wave: tuple[Any, ...]) -> tuple[Array, Any]:
        at, mentions, children = wave
        states, kept = divide_wave(sent[mentions], children)
        return recursive.put(sent, states.reshape(-1, k), at), kept

    # A state for each entry of `waves.children`, then the zero that roots have.
    sent = jnp.zeros((2 * count * width + 1, k), inside.dtype)
    mentions = waves.mentions[len(waves.words) :].reshape(count, width)
    by_wave = 2 * width * jnp.arange(count), mentions, inside[waves.children]
    sent, kept = jax.lax.scan(step, sent, by_wave, reverse=True)
    return sent[waves.mentions], kept


def states(
    weights: Weights, inside: Float[Array, "nodes d"], waves: Waves
) -> Float[Array, "nodes k"]:
    """Every node's outside state."""
    divide_wave = jax.vmap(lambda o, children: (divide(weights, o, children), None))
    return descend(divide_wave, inside, waves, len(weights.bias) // 4)[0]


def compose(
    up: Callable[..., Array], down: Callable[..., Array], both: Both, rows: Any, waves: Waves
) -> Float[Array, "nodes features"]:
    """Each node's outside state, and its own vector."""
    inside = up(both.inside, rows, waves)
    return jnp.concatenate([down(both.outside, inside, waves), inside], axis=1)


def init(cell: Cell, k: int, key: PRNGKeyArray, d: int, vocabulary_size: int, width: int) -> Params:
    """The cell's start, and gates that lean towards keeping what came from above."""
    keys = jax.random.split(key, 3)
    words, inside = cell.init(keys[0], d, vocabulary_size)
    matrix = recursive.uniform(keys[1], (k + 2 * d, 4 * k), (3 / (k + 2 * d)) ** 0.5)
    both = Both(inside, Weights(matrix, jnp.zeros(4 * k, jnp.float32).at[: 2 * k].set(-1)))
    return Params(words, both, recursive.uniform(keys[2], (k + d, width), (k + d) ** -0.5))


@functools.cache
def composition(cell: Cell, k: int) -> Composition:
    """The model that goes up by `cell`, and then down with states of size k."""
    both_ways = functools.partial(compose, recursive.composition(cell).compose, states)
    return Composition(functools.partial(init, cell, k), both_ways, LAYOUT, cell, top_down=True)
