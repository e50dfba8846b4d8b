"""The matrix-vector RNN: each node is a vector and a matrix. Socher et al. (2013).

p = tanh(W [C b; B c] + bias)        P = tanh(W_M [B; C])
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.models import rnn
from jaxsent.models.parts import Cell


class Node(NamedTuple):
    vector: Float[Array, "*nodes d"]
    matrix: Float[Array, "*nodes d d"]


class Weights(NamedTuple):
    matrix: Float[Array, "d two_d"]
    bias: Float[Array, " d"]
    mixer: Float[Array, "d two_d"]  # W_M


def init(key: PRNGKeyArray, d: int, vocabulary_size: int) -> tuple[Node, Weights]:
    """Initialise as the RNN does, with word matrices that are the identity plus Gaussian noise."""
    rnn_key, noise_key, mixer_key = jax.random.split(key, 3)
    vectors, linear = rnn.init(rnn_key, d, vocabulary_size)
    noise = 0.01 * jax.random.normal(noise_key, (vocabulary_size, d, d), jnp.float32)
    return Node(vectors, noise), Weights(*linear, rnn.averaging_matrix(mixer_key, d))


def leaf(weights: Weights, row: Node) -> Node:
    """Add the identity to a word's matrix, so that L2 and dropout pull towards it."""
    return Node(row.vector, row.matrix + jnp.eye(len(row.vector), dtype=row.matrix.dtype))


def compose(weights: Weights, left: Node, right: Node) -> Node:
    """Return the parent of (b, B) and (c, C)."""
    x = jnp.concatenate([right.matrix @ left.vector, left.matrix @ right.vector])
    stacked = jnp.concatenate([left.matrix, right.matrix])
    return Node(jnp.tanh(weights.matrix @ x + weights.bias), jnp.tanh(weights.mixer @ stacked))


CELL = Cell(init, compose, leaf, tensors=())
