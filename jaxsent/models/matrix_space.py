"""Words as matrices: ξ = uᵀ W₁ W₂ … W_p v. Yessenalina and Cardie (2011), equation 2."""

import functools
import math

import jax
import jax.numpy as jnp
from jax.typing import DTypeLike
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxsent.batching.dataset import UNKNOWN, Tensor
from jaxsent.batching.sequences import PHRASES, Sequences
from jaxsent.errors import JaxsentError
from jaxsent.models.parts import Composition, Params

# A running product is scaled back to this size, so that a long phrase cannot overflow. The
# score keeps its sign, and so far past the thresholds its size no longer changes the label.
LARGEST_PREFIX = 1e12


def boundary_vectors(m: int, dtype: DTypeLike) -> tuple[Float[Array, " m"], Float[Array, " m"]]:
    """Return u = [1, √2, 0, …, 0, 1] and v = [1, −√2, 0, …, 0, 1] (section 2.4)."""
    u, v = ([1, sign * math.sqrt(2), *[0] * (m - 3), 1] for sign in (1, -1))
    return jnp.array(u, dtype), jnp.array(v, dtype)


def init(key: PRNGKeyArray, dim: int, vocabulary_size: int, width: int) -> Params:
    """Draw matrices from N(0, 0.1²), as the paper does. The unknown word is the identity."""
    if dim < 3:
        raise JaxsentError(f"--dim must be at least 3 for word matrices, not {dim}")
    matrices = 0.1 * jax.random.normal(key, (vocabulary_size, dim, dim), jnp.float32)
    return Params(matrices.at[UNKNOWN].set(jnp.eye(dim, dtype=jnp.float32)))


def from_weights(
    weights: Float[Array, " words"], m: int, seed: int = 0
) -> Float[Array, "words m m"]:
    """Return translations that score every phrase as the bag of words does (section 2.4).

    For m > 3 words also move at random along the axes that u does not read. That changes no
    score, and without it those axes would never get a gradient.
    """
    identities = jnp.tile(jnp.eye(m, dtype=weights.dtype), (len(weights), 1, 1))
    moves = 0.1 * jax.random.normal(jax.random.key(seed), (len(weights), m - 3), weights.dtype)
    return identities.at[:, 0, -1].set(weights).at[:, 2:-1, -1].set(moves.at[UNKNOWN].set(0))


def project(matrix: Float[Array, "m m"], h: float | Float[Array, ""]) -> Float[Array, "m m"]:
    """Make a matrix affine, with its linear part's singular values σ^h (section 2.2.3)."""
    left, singular_values, right = jnp.linalg.svd(matrix[:-1, :-1])
    linear = left @ (singular_values[:, None] ** h * right)
    return matrix.at[:-1, :-1].set(linear).at[-1].set(0).at[-1, -1].set(1)


def times(vector: Float[Array, " m"], matrix: Float[Array, "m m"]) -> Float[Array, " m"]:
    """Return vectorᵀ matrix. A small product is written out, which a CPU runs much faster."""
    if len(vector) > 8:
        return vector @ matrix
    return functools.reduce(jnp.add, (x * row for x, row in zip(vector, matrix, strict=True)))


def prefixes(
    matrices: Float[Array, "length m m"], starts: Bool[Tensor, " length"]
) -> tuple[Float[Array, "length m"], Float[Array, " length"]]:
    """Return uᵀ W₁ … W_j at each word j of a sequence, and the factor that kept it finite."""
    u, _ = boundary_vectors(matrices.shape[-1], matrices.dtype)

    def step(prefix: Array, word: tuple[Array, Tensor]) -> tuple[Array, tuple[Array, Array]]:
        matrix, start = word
        prefix = times(jnp.where(start, u, prefix), matrix)
        size = jax.lax.stop_gradient(jnp.abs(prefix).max())
        scale = LARGEST_PREFIX / jnp.maximum(size, LARGEST_PREFIX)
        return scale * prefix, (scale * prefix, scale)

    return jax.lax.scan(step, u, (matrices, starts))[1]


def at_ends(
    by_word: Float[Array, "sequences length m"], sequences: Sequences
) -> Float[Array, "phrases m"]:
    """Return the prefix at each phrase's last word."""
    return by_word.reshape(-1, by_word.shape[-1])[sequences.ends]


def products(rows: Float[Array, "rows m m"], sequences: Sequences) -> Float[Array, "phrases m"]:
    """Return uᵀ W₁ … W_p for each phrase."""
    return at_ends(jax.vmap(prefixes)(rows[sequences.words], sequences.starts)[0], sequences)


def compose(
    shared: None, rows: Float[Array, "rows m m"], sequences: Sequences
) -> Float[Array, "phrases 1"]:
    """Return ξ for each phrase."""
    return products(rows, sequences) @ boundary_vectors(rows.shape[-1], rows.dtype)[1][:, None]


def init_free(key: PRNGKeyArray, dim: int, vocabulary_size: int, width: int) -> Params:
    """Start every word as the identity, with a learned v for each of the head's inputs."""
    words = jnp.zeros_like(init(key, dim, vocabulary_size, width).words)
    return Params(words, None, jax.random.normal(key, (dim, width), jnp.float32) / math.sqrt(dim))


def compose_free(
    shared: None, rows: Float[Array, "rows m m"], sequences: Sequences
) -> Float[Array, "phrases m"]:
    """Compose for minibatch training. An embedding is W − I, which L2 and dropout pull to zero.

    u stays fixed, since a change of basis turns any other u into it.
    """
    return products(rows + jnp.eye(rows.shape[-1], dtype=rows.dtype)[None], sequences)


COMPOSITION = Composition(
    init,
    compose,
    PHRASES,
    states=lambda _, *given: products(*given),
    blank=lambda row: jnp.eye(len(row), dtype=row.dtype),
)
FREE_COMPOSITION = Composition(
    init_free, compose_free, PHRASES, word=lambda _, row: row + jnp.eye(len(row), dtype=row.dtype)
)
