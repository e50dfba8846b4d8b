"""The binary Tree-LSTM of Tai, Socher and Manning (2015).

[i; f_l; f_r; o; u] = W [h_l; h_r] + bias
c = σ(i) ⊙ tanh(u) + σ(f_l) ⊙ c_l + σ(f_r) ⊙ c_r        h = σ(o) ⊙ tanh(c)
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.models.parts import Cell
from jaxsent.models.recursive import uniform


class Node(NamedTuple):
    hidden: Float[Array, "*nodes d"]
    memory: Float[Array, "*nodes d"]


class Weights(NamedTuple):
    matrix: Float[Array, "five_d two_d"]
    bias: Float[Array, " five_d"]


def init(
    key: PRNGKeyArray, d: int, vocabulary_size: int
) -> tuple[Float[Array, "words two_d"], Weights]:
    """Initialise small embeddings and weights. The forget gates start a little open."""
    words_key, matrix_key = jax.random.split(key)
    bias = jnp.zeros(5 * d, jnp.float32).at[d : 3 * d].set(0.5)
    weights = Weights(uniform(matrix_key, (5 * d, 2 * d), (2 * d) ** -0.5), bias)
    return uniform(words_key, (vocabulary_size, 2 * d), 0.01), weights


def leaf(weights: Weights, row: Float[Array, " two_d"]) -> Node:
    """Read an embedding as a memory c and an output gate o."""
    memory, gate = jnp.split(row, 2)
    return Node(jax.nn.sigmoid(gate) * jnp.tanh(memory), memory)


def compose(weights: Weights, left: Node, right: Node) -> Node:
    """Return the parent of (h_l, c_l) and (h_r, c_r)."""
    *gates, u = jnp.split(
        weights.matrix @ jnp.concatenate([left.hidden, right.hidden]) + weights.bias, 5
    )
    i, f_left, f_right, o = map(jax.nn.sigmoid, gates)
    memory = i * jnp.tanh(u) + f_left * left.memory + f_right * right.memory
    return Node(o * jnp.tanh(memory), memory)


CELL = Cell(init, compose, leaf, tensors=())
