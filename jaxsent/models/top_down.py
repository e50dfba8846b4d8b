"""The top-down pass, which gives each node a state for what lies outside it.

After Teng and Zhang (2017). A parent's outside state o and its children's vectors give theirs:

[z_l; z_r; u_l; u_r] = W [o; h_l; h_r] + bias        o_s = o + σ(z_s) ⊙ (tanh(u_s) − o)

A root's is zero. The polarity of an aspect is read from the outside states of its words.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.dataset import Tensor
from jaxsent.batching.waves import TREES, Waves
from jaxsent.models import recursive
from jaxsent.models.parts import Arrays, Cell, Composition, Params
from jaxsent.models.recursive import Kept


class Weights(NamedTuple):
    matrix: Float[Array, "inputs four_k"]
    bias: Float[Array, " four_k"]


class Both(NamedTuple):
    """The weights of the bottom-up pass, which are a cell's, and of the top-down pass."""

    inside: Arrays
    outside: Weights


def divide(
    weights: Weights, o: Float[Array, " k"], children: Float[Array, "2 d"]
) -> Float[Array, "2 k"]:
    """Return the outside states of one node's two children."""
    x = jnp.concatenate([o, children.ravel()])
    z, u = (x @ weights.matrix + weights.bias).reshape(2, 2, -1)
    return o[None] + jax.nn.sigmoid(z) * (jnp.tanh(u) - o[None])


def descend(
    divide_wave: Callable[..., tuple[Array, Kept]],
    inside: Float[Array, "nodes d"],
    waves: Waves,
    k: int,
) -> tuple[Float[Array, "nodes k"], Kept]:
    """Go through the waves of `recursive.climb` in reverse, from the roots down.

    Args:
      divide_wave: (outside states, children's vectors) → (theirs, anything worth keeping).
      inside: every node's vector.
      waves: the forest.
      k: the size of an outside state.
    """
    count, width, _ = waves.children.shape

    def step(sent: Array, wave: tuple[Tensor, ...]) -> tuple[Array, Kept]:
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
    """Return every node's outside state."""
    divide_wave = jax.vmap(lambda o, children: (divide(weights, o, children), None))
    return descend(divide_wave, inside, waves, len(weights.bias) // 4)[0]


def compose(
    up: Callable[..., Array], down: Callable[..., Array], both: Both, rows: Arrays, waves: Waves
) -> Float[Array, "nodes features"]:
    """Return each node's outside state, joined to its own vector."""
    inside = up(both.inside, rows, waves)
    return jnp.concatenate([down(both.outside, inside, waves), inside], axis=1)


def init(cell: Cell, k: int, key: PRNGKeyArray, d: int, vocabulary_size: int, width: int) -> Params:
    """Initialise the cell, and gates that lean towards keeping what came from above."""
    keys = jax.random.split(key, 3)
    words, inside = cell.init(keys[0], d, vocabulary_size)
    matrix = recursive.uniform(keys[1], (k + 2 * d, 4 * k), (3 / (k + 2 * d)) ** 0.5)
    both = Both(inside, Weights(matrix, jnp.zeros(4 * k, jnp.float32).at[: 2 * k].set(-1)))
    return Params(words, both, recursive.uniform(keys[2], (k + d, width), (k + d) ** -0.5))


@functools.cache
def composition(cell: Cell, k: int) -> Composition:
    """Return the composition that goes up by `cell`, and then down with states of size k."""
    both_ways = functools.partial(compose, recursive.composition(cell).compose, states)
    return Composition(functools.partial(init, cell, k), both_ways, TREES, cell, top_down=True)
