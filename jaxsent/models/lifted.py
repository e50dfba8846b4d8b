"""The lifted matrix-space cell of Chung, Wang and Bowman (2018).

A word's vector is lifted to an m × m matrix, and a node's vector is its matrix, flattened:

H = tanh(word)        H_parent = tanh(tanh(W H_l + B₁) H_r + B₂)

The inner transformation breaks the associativity of the product, so the tree matters.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.errors import JaxsentError
from jaxsent.models.parts import Cell
from jaxsent.models.recursive import uniform


class Weights(NamedTuple):
    matrix: Float[Array, "m m"]
    inner_bias: Float[Array, " d"]
    outer_bias: Float[Array, " d"]


def init(
    key: PRNGKeyArray, d: int, vocabulary_size: int
) -> tuple[Float[Array, "words d"], Weights]:
    """Start W near the identity, with a B₂ that makes up for what tanh takes from the diagonal."""
    if (m := math.isqrt(d)) ** 2 != d:
        raise JaxsentError(f"--dim must be a square for lifted matrices, such as 64, not {d}")
    words_key, matrix_key = jax.random.split(key)
    eye = jnp.eye(m, dtype=jnp.float32)
    matrix = 2 * eye + uniform(matrix_key, (m, m), 0.05)
    weights = Weights(matrix, jnp.zeros(d, jnp.float32), 0.2 * eye.ravel())
    return uniform(words_key, (vocabulary_size, d), 0.01), weights


def leaf(weights: Weights, row: Float[Array, " d"]) -> Float[Array, " d"]:
    """Add the identity to an embedding, so that L2 and dropout pull towards it."""
    return jnp.tanh(row + jnp.eye(len(weights.matrix), dtype=row.dtype).ravel())


def compose(weights: Weights, b: Float[Array, " d"], c: Float[Array, " d"]) -> Float[Array, " d"]:
    """Return the parent of b and c."""
    shape = weights.matrix.shape
    inner = jnp.tanh(weights.matrix @ b.reshape(shape) + weights.inner_bias.reshape(shape))
    return jnp.tanh((inner @ c.reshape(shape)).ravel() + weights.outer_bias)


CELL = Cell(init, compose, leaf, tensors=())
