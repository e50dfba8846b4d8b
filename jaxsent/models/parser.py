"""A constituency parser: a bidirectional LSTM scores every span, and CKY finds the best tree.

Each span is trained as a question of its own: is it a node of the tree?
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

from jaxsent.batching.batches import Tensor
from jaxsent.batching.charts import LAYOUT, Chart
from jaxsent.models.parts import Composition, Params
from jaxsent.models.recursive import uniform

_LAYERS = 2


class Direction(NamedTuple):
    """An LSTM. Its gates are in the order i, f, o, u."""

    inputs: Float[Array, "inputs four_d"]
    recurrent: Float[Array, "d four_d"]
    bias: Float[Array, " four_d"]


class Weights(NamedTuple):
    layers: tuple[tuple[Direction, Direction], ...]
    edges: Float[Array, "two_d two_d"]
    edge_bias: Float[Array, " two_d"]


def init(key: PRNGKeyArray, d: int, vocabulary_size: int, width: int) -> Params:
    """Initialise embeddings of size d, and LSTMs of d units whose forget gates start open."""
    keys = iter(jax.random.split(key, 4 * _LAYERS + 2))

    def matrix(inputs: int, outputs: int) -> Array:
        return uniform(next(keys), (inputs, outputs), (3 / inputs) ** 0.5)

    def direction(inputs: int) -> Direction:
        bias = jnp.zeros(4 * d, jnp.float32).at[d : 2 * d].set(1)
        return Direction(matrix(inputs, 4 * d), matrix(d, 4 * d) / 2, bias)

    layers = tuple((direction(n), direction(n)) for n in [d, *[2 * d] * (_LAYERS - 1)])
    weights = Weights(layers, matrix(2 * d, 2 * d), jnp.zeros(2 * d, jnp.float32))
    readout = jnp.linspace(-0.5, 0.5, width, dtype=jnp.float32)[None]
    return Params(uniform(next(keys), (vocabulary_size, d), 0.01), weights, readout)


def _read(
    lstm: Direction,
    words: Float[Array, "length sentences inputs"],
    real: Bool[Array, "length sentences 1"],
    reverse: bool,
) -> Float[Array, "length sentences d"]:
    """Run one direction of an LSTM over padded sentences."""

    def step(state: tuple[Array, Array], word: tuple[Array, Array]) -> tuple[tuple, Array]:
        (hidden, memory), (z, is_real) = state, word
        *gates, u = jnp.split(z + hidden @ lstm.recurrent, 4, axis=1)
        i, f, o = map(jax.nn.sigmoid, gates)
        memory = is_real * (f * memory + i * jnp.tanh(u))
        hidden = o * jnp.tanh(memory)
        return (hidden, memory), hidden

    zeros = jnp.zeros((words.shape[1], len(lstm.recurrent)), words.dtype)
    z = words @ lstm.inputs + lstm.bias[None, None]
    return jax.lax.scan(step, (zeros, zeros), (z, real), reverse=reverse)[1]


def compose(
    weights: Weights, rows: Float[Array, "rows d"], chart: Chart
) -> Float[Array, "spans 1"]:
    """Score each span by the product of vectors for the gaps before and after it."""
    real = jnp.arange(chart.words.shape[1])[:, None, None] < chart.lengths[None, :, None]
    states = rows[chart.words.T]
    for ahead, back in weights.layers:
        forward, backward = _read(ahead, states, real, False), _read(back, states, real, True)
        states = jnp.concatenate([forward, backward], axis=2)
    zeros = jnp.zeros_like(forward[:1])
    gaps = jnp.concatenate([jnp.vstack([zeros, forward]), jnp.vstack([backward, zeros])], axis=2)
    edges = jax.nn.gelu(gaps @ weights.edges + weights.edge_bias[None, None])
    opens, closes = jnp.split(edges, 2, axis=2)
    signs = 1 - 2 * (jnp.arange(opens.shape[2]) % 2).astype(opens.dtype)  # For and against.
    return jnp.einsum("isd,jsd->sij", opens[:-1] * signs[None, None], closes[1:]).reshape(-1, 1)


def best_splits(
    scores: Float[Tensor, "count length length"], longest: Int[Tensor, ""]
) -> Int[Array, "count length length"]:
    """Run CKY on some sentences, given a score at [first word, last word] of each span.

    Spans of more than `longest` words are left out.

    Returns:
      At [size − 1, first word] of each span, the size of the left child in its best tree.
    """
    count, length, _ = scores.shape
    sizes, firsts = jnp.arange(length)[:, None], jnp.arange(length)[None, :]
    # With the sentences last, every step reads and writes whole blocks.
    own = jnp.moveaxis(scores, 0, 2)[firsts, jnp.minimum(firsts + sizes, length - 1)]

    def fill(chart: Array, row: tuple[Array, Array]) -> tuple[Array, Array]:
        """Fill row k of the chart, which has the best trees of k + 1 words by their first word."""
        size, score = row

        def split(k: Array, best: tuple[Array, Array]) -> tuple[Array, Array]:
            left, right = (
                jax.lax.dynamic_slice(chart, (at, first, 0), (1, length, count))[0]
                for at, first in ((k, 0), (size - 1 - k, k + 1))
            )
            total = left + right
            return jnp.maximum(best[0], total), jnp.where(total > best[0], k + 1, best[1])

        none = jnp.full_like(score, -jnp.inf), jnp.ones_like(score, int)
        total, splits = jax.lax.fori_loop(0, size * (size < longest), split, none)
        return jax.lax.dynamic_update_slice(chart, (total + score)[None], (size, 0, 0)), splits

    chart = jnp.zeros((length, 2 * length, count), own.dtype)
    _, splits = jax.lax.scan(fill, chart, (jnp.arange(1, length), own[1:]))
    return jnp.moveaxis(jnp.pad(splits, ((1, 0), (0, 0), (0, 0))), 2, 0)


COMPOSITION = Composition(init, compose, LAYOUT)
