"""The recursive neural network: p = tanh(W [b; c] + bias). Socher et al. (2013)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.models.parts import Cell
from jaxsent.models.recursive import uniform


class Weights(NamedTuple):
    matrix: Float[Array, "d two_d"]
    bias: Float[Array, " d"]


def averaging_matrix(key: PRNGKeyArray, d: int) -> Float[Array, "d 2*d"]:
    """Return [I I] / 2 plus noise, so that a parent starts near the mean of its children."""
    return jnp.tile(jnp.eye(d, dtype=jnp.float32), 2) / 2 + uniform(key, (d, 2 * d), 0.1 * d**-0.5)


def init(
    key: PRNGKeyArray, d: int, vocabulary_size: int
) -> tuple[Float[Array, "words d"], Weights]:
    """Initialise small uniform embeddings, and weights that average."""
    words_key, matrix_key = jax.random.split(key)
    weights = Weights(averaging_matrix(matrix_key, d), jnp.zeros(d, jnp.float32))
    return uniform(words_key, (vocabulary_size, d), 0.01), weights


def compose(weights: Weights, b: Float[Array, " d"], c: Float[Array, " d"]) -> Float[Array, " d"]:
    """Return the parent of b and c."""
    return jnp.tanh(weights.matrix @ jnp.concatenate([b, c]) + weights.bias)


CELL = Cell(init, compose, tensors=())
