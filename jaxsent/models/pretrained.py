"""Pretrained embeddings: a word's embedding is f(its vector) plus a residual of its own.

f is linear or has one hidden layer. It fills the first array of a row: the MV-RNN's vector, say.
An encoder's state takes the place of the vector. Then there is no residual, so f fills every array.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.models.parts import Arrays, Tree
from jaxsent.models.recursive import uniform


class Layer(NamedTuple):
    matrix: Float[Array, "inputs outputs"]
    bias: Float[Array, " outputs"]


def init(key: PRNGKeyArray, size: int, hidden: int, filled: Arrays) -> tuple[Layer, ...]:
    """Initialise the layers from vectors of `size` to rows of `filled`. The last starts small."""
    outputs = sum(math.prod(array.shape[1:]) for array in jax.tree.leaves(filled))
    layers = [(size, hidden, 1.0), (hidden, outputs, 0.1)] if hidden else [(size, outputs, 0.1)]
    return tuple(
        Layer(uniform(k, (a, b), gain), jnp.zeros(b, jnp.float32))
        for k, (a, b, gain) in zip(jax.random.split(key), layers, strict=False)
    )


def add_to_rows(
    linear: Callable[..., Array],
    layers: tuple[Layer, ...],
    vectors: Float[Array, "rows size"],
    rows: Tree,
) -> Tree:
    """Add f(vector) to each residual.

    A layer is divided by the root of its inputs, so one learning rate suits vectors of any length.
    """
    for number, (matrix, bias) in enumerate(layers):
        inputs = jax.nn.gelu(vectors) if number else vectors
        vectors = linear(matrix, inputs) / math.sqrt(len(matrix)) + bias[None]
    arrays, structure = jax.tree.flatten(rows)
    for i, array in enumerate(arrays):
        if vectors.size:
            own, vectors = jnp.split(vectors, [array[0].size], axis=1)
            arrays[i] = array + own.reshape(array.shape)
    return jax.tree.unflatten(structure, arrays)
