"""The recursive neural tensor network. Socher et al. (2013).

x = [b; c]        p_k = tanh(xᵀ V_k x + (W x)_k + bias_k)
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.models import rnn
from jaxsent.models.parts import Cell
from jaxsent.models.recursive import uniform


class Weights(NamedTuple):
    tensor: Float[Array, "d two_d two_d"]
    matrix: Float[Array, "d two_d"]
    bias: Float[Array, " d"]


def init(
    key: PRNGKeyArray, d: int, vocabulary_size: int
) -> tuple[Float[Array, "words d"], Weights]:
    """Initialise as the RNN does, with a tensor near zero."""
    rnn_key, tensor_key = jax.random.split(key)
    words, linear = rnn.init(rnn_key, d, vocabulary_size)
    return words, Weights(uniform(tensor_key, (d, 2 * d, 2 * d), 0.25 / d), *linear)


def compose(weights: Weights, b: Float[Array, " d"], c: Float[Array, " d"]) -> Float[Array, " d"]:
    """Return the parent of b and c."""
    x = jnp.concatenate([b, c])
    bilinear = jax.vmap(lambda tensor_slice: x @ tensor_slice @ x)(weights.tensor)
    return jnp.tanh(bilinear + weights.matrix @ x + weights.bias)


CELL = Cell(init, compose, tensors=("tensor",))
