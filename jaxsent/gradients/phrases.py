"""Gradients of the compositions that read phrases. Each takes g = ∂L/∂(a phrase's output)."""

from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.data.lanes import Lanes
from jaxsent.models import matrix_space as model
from jaxsent.models.network import gather
from jaxsent.models.vector_average import lengths


def bag_of_words(
    g: Float[Array, "phrases width"], shared: None, rows: Float[Array, "rows width"], lanes: Lanes
) -> tuple[None, Float[Array, "rows width"]]:
    """∂L/∂w_j = Σ_i c_ij ∂L/∂ξ_i, with c_ij the count of word j in phrase i (section 2.3)."""
    return None, jnp.zeros_like(rows).at[lanes.words].add(gather(g, lanes.phrases))


def vector_average(
    g: Float[Array, "phrases d"], shared: None, rows: Float[Array, "rows d"], lanes: Lanes
) -> tuple[None, Float[Array, "rows d"]]:
    """The bag of words' gradient, with each phrase's share divided by its length."""
    return bag_of_words(g / lengths(rows, lanes), shared, rows, lanes)


def matrix_space_forward(
    shared: None, rows: Float[Array, "rows m m"], lanes: Lanes
) -> tuple[Float[Array, "phrases 1"], Any]:
    """The scores, and the prefixes that the backward pass needs."""
    matrices = rows[lanes.words]
    products, scales = jax.vmap(model.prefixes)(matrices, lanes.starts)
    return model.scores(products, lanes), (rows, lanes, matrices, products, scales)


def matrix_space_backward(
    saved: Any, g: Float[Array, "phrases 1"]
) -> tuple[None, Float[Array, "rows m m"], None]:
    """∂ξ/∂W_j = (uᵀ W₁ … W_{j−1})ᵀ (W_{j+1} … W_p v)ᵀ, summed over repeats (section 2.2.1)."""
    rows, lanes, *by_lane = saved
    u, v = model.boundary_vectors(rows.shape[-1], rows.dtype)

    def step(suffix: Array, word: tuple[Array, ...]) -> tuple[Array, Array]:
        matrix, end, g_phrase, scale = word
        suffix = scale * jnp.where(end, g_phrase * v, suffix)
        return model.times(suffix, matrix.T), suffix

    def lane(starts: Array, g: Array, matrices: Array, products: Array, scales: Array) -> Array:
        before = jnp.where(starts[:, None], u[None, :], jnp.roll(products, 1, axis=0))
        _, after = jax.lax.scan(step, v, (matrices, jnp.roll(starts, -1), g, scales), reverse=True)
        return before[:, :, None] * after[:, None, :]

    by_word = jax.vmap(lane)(lanes.starts, gather(g[:, 0], lanes.phrases), *by_lane)
    return None, jnp.zeros_like(rows).at[lanes.words].add(by_word), None
