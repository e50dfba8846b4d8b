"""The gradient of an encoder's low-rank update. The frozen layers are left to `jax.grad`."""

import jax
from jaxtyping import Array, Float

from jaxsent.models.encoder import Update


def low_rank(
    g: Float[Array, "subwords outputs"], update: Update, x: Float[Array, "subwords inputs"]
) -> tuple[Update, Float[Array, "subwords inputs"]]:
    """For Y = x A B, with e = g Bᵀ:  ∂L/∂A = xᵀ e,  ∂L/∂B = (x A)ᵀ g  and  ∂L/∂x = e Aᵀ.

    Only the narrow matrices are transposed, and the barriers keep XLA from changing that. On a CPU,
    transposing x and g takes longer than the rest of the backward pass.
    """
    barrier = jax.lax.optimization_barrier
    e, h = barrier((g @ update.b.T, x @ update.a))
    e_transposed, h_transposed = barrier((e.T, h.T))
    return Update(barrier(e_transposed @ x).T, h_transposed @ g), e @ update.a.T
