"""Gradients of the compositions that read phrases. Each takes g = ∂L/∂(a phrase's output)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.batching.dataset import Tensor
from jaxsent.batching.sequences import Sequences
from jaxsent.models import matrix_space as model
from jaxsent.models.network import gather
from jaxsent.models.vector_average import compose_squashed, lengths

# The embeddings, the sequences, and at each word its matrix, its prefix and the scale of that.
_Saved = tuple[Array, Sequences, Array, Array, Array]


def bag_of_words(
    g: Float[Array, "phrases width"],
    shared: None,
    rows: Float[Array, "rows width"],
    sequences: Sequences,
) -> tuple[None, Float[Array, "rows width"]]:
    """∂L/∂w_j = Σ_i c_ij ∂L/∂ξ_i, with c_ij the count of word j in phrase i (section 2.3)."""
    return None, jnp.zeros_like(rows).at[sequences.words].add(gather(g, sequences.phrases))


def vector_average(
    g: Float[Array, "phrases d"], shared: None, rows: Float[Array, "rows d"], sequences: Sequences
) -> tuple[None, Float[Array, "rows d"]]:
    """Take the bag of words' gradient, with each phrase's share divided by its length."""
    return bag_of_words(g / lengths(rows, sequences), shared, rows, sequences)


def squashed_average(
    g: Float[Array, "phrases d"], shared: None, rows: Float[Array, "rows d"], sequences: Sequences
) -> tuple[None, Float[Array, "rows d"]]:
    """Take the mean's gradient of δ = g ⊙ (1 − p²)."""
    p = compose_squashed(shared, rows, sequences)
    return vector_average(g * (1 - p * p), shared, rows, sequences)


def matrix_space_forward(
    shared: None, rows: Float[Array, "rows m m"], sequences: Sequences
) -> tuple[Float[Array, "phrases 1"], tuple[_Saved, Array]]:
    """Return the scores ξ, and what the backward pass needs."""
    _, v = model.boundary_vectors(rows.shape[-1], rows.dtype)
    products, saved = _products_forward(rows, sequences)
    return products @ v[:, None], (saved, v)


def matrix_space_backward(
    saved_with_v: tuple[_Saved, Array], g: Float[Array, "phrases 1"]
) -> tuple[None, Float[Array, "rows m m"], None]:
    """∂ξ/∂W_j = (uᵀ W₁ … W_{j−1})ᵀ (W_{j+1} … W_p v)ᵀ, summed over repeats (section 2.2.1)."""
    saved, v = saved_with_v
    return products_backward(saved, g * v[None, :])


def free_matrices_forward(
    shared: None, rows: Float[Array, "rows m m"], sequences: Sequences
) -> tuple[Float[Array, "phrases m"], _Saved]:
    """Return the products of I + each row, and what the backward pass needs."""
    return _products_forward(rows + jnp.eye(rows.shape[-1], dtype=rows.dtype)[None], sequences)


def _products_forward(rows: Float[Array, "rows m m"], sequences: Sequences) -> tuple[Array, _Saved]:
    matrices = rows[sequences.words]
    prefixes, scales = jax.vmap(model.prefixes)(matrices, sequences.starts)
    return model.at_ends(prefixes, sequences), (rows, sequences, matrices, prefixes, scales)


def products_backward(
    saved: _Saved, g: Float[Array, "phrases m"]
) -> tuple[None, Float[Array, "rows m m"], None]:
    """Take the paper's gradient, with each phrase's g = ∂L/∂(uᵀ W₁ … W_p) in the place of v."""
    rows, sequences, *by_sequence = saved
    u, _ = model.boundary_vectors(rows.shape[-1], rows.dtype)

    def step(suffix: Array, word: tuple[Array, ...]) -> tuple[Array, Array]:
        matrix, end, g_phrase, scale = word
        suffix = scale * jnp.where(end, g_phrase, suffix)
        return model.times(suffix, matrix.T), suffix

    def one_sequence(
        starts: Tensor, g: Array, matrices: Array, prefixes: Array, scales: Array
    ) -> Array:
        before = jnp.where(starts[:, None], u[None, :], jnp.roll(prefixes, 1, axis=0))
        words = matrices, jnp.roll(starts, -1), g, scales
        _, after = jax.lax.scan(step, jnp.zeros_like(u), words, reverse=True)
        return before[:, :, None] * after[:, None, :]

    by_word = jax.vmap(one_sequence)(sequences.starts, gather(g, sequences.phrases), *by_sequence)
    return None, jnp.zeros_like(rows).at[sequences.words].add(by_word), None
