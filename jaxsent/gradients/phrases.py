"""Gradients of the compositions that read phrases. Each takes g = ∂L/∂(a phrase's output)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.data.lanes import Lanes
from jaxsent.models import matrix_space as model
from jaxsent.models.network import gather


def bag_of_words(
    g: Float[Array, "phrases width"], shared: None, rows: Float[Array, "rows width"], lanes: Lanes
) -> tuple[None, Float[Array, "rows width"]]:
    """∂L/∂w_j = Σ_i c_ij ∂L/∂ξ_i, with c_ij the count of word j in phrase i (section 2.3)."""
    return None, jnp.zeros_like(rows).at[lanes.words].add(gather(g, lanes.phrases))


def matrix_space(
    g: Float[Array, "phrases 1"], shared: None, rows: Float[Array, "rows m m"], lanes: Lanes
) -> tuple[None, Float[Array, "rows m m"]]:
    """∂ξ/∂W_j = (uᵀ W₁ … W_{j−1})ᵀ (W_{j+1} … W_p v)ᵀ, summed over repeats (section 2.2.1)."""
    u, v = model.boundary_vectors(rows.shape[-1], rows.dtype)

    def lane(matrices: Array, starts: Array, g_phrase: Array) -> Array:
        def step(suffix: Array, word: tuple[Array, ...]) -> tuple[Array, Array]:
            matrix, end, g_word, scale = word
            suffix = scale * jnp.where(end, g_word * v, suffix)
            return jnp.sum(matrix * suffix[None, :], axis=1), suffix

        products, scales = model.prefixes(matrices, starts)
        before = jnp.where(starts[:, None], u[None, :], jnp.roll(products, 1, axis=0))
        words = (matrices, jnp.roll(starts, -1), g_phrase, scales)
        _, after = jax.lax.scan(step, v, words, reverse=True)
        return before[:, :, None] * after[:, None, :]

    by_word = jax.vmap(lane)(rows[lanes.words], lanes.starts, gather(g[:, 0], lanes.phrases))
    return None, jnp.zeros_like(rows).at[lanes.words].add(by_word)
