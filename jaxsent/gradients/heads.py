"""Gradients of the heads' losses, of the linear maps and of L2."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.models.encoder import Update
from jaxsent.models.ordered_logit import TAU_FLOOR, Thresholds, cuts


def ordered_logit(
    g: Float[Array, ""],
    thresholds: Thresholds,
    outputs: Float[Array, "1"],
    target: Float[Array, " levels"],
) -> tuple[Thresholds, Float[Array, "1"]]:
    """Yessenalina and Cardie (2011), section 2.2, with A = F(κ_y − ξ) and B = F(κ_{y−1} − ξ).

        ∂L/∂κ₀  = A + B − 1 = −∂L/∂ξ
        ∂L/∂τ_j = A + B − 1 for j < y,    −A (1 − A) / (A − B) for j = y,    0 for j > y

    The case j = y is 0/0 in the tails, so it is computed as its equal, A − 1 − 1 / (e^τ − 1).
    """
    margins = cuts(thresholds) - outputs[0]
    a_less_one = -jnp.pad(jax.nn.sigmoid(-margins), (0, 1))  # For each label y.
    b = jnp.pad(jax.nn.sigmoid(margins), (1, 0))
    by_label = g * target * (a_less_one + b)
    own_gap = a_less_one[1:-1] - 1 / jnp.expm1(jnp.maximum(thresholds.tau, TAU_FLOOR / 2))
    higher_labels = jnp.cumsum(by_label[::-1])[::-1][2:]
    tau = higher_labels + g * target[1:-1] * own_gap
    return Thresholds(by_label.sum(), tau), -by_label.sum()[None]


def softmax(
    g: Float[Array, ""],
    bias: Float[Array, " levels"],
    outputs: Float[Array, " levels"],
    target: Float[Array, " levels"],
) -> tuple[Float[Array, " levels"], Float[Array, " levels"]]:
    """∂L/∂outputs = ∂L/∂bias = softmax(outputs + bias) − target."""
    error = g * (target.sum() * jax.nn.softmax(outputs + bias) - target)
    return error, error


def hinge(
    g: Float[Array, ""],
    bias: Float[Array, " levels"],
    outputs: Float[Array, " levels"],
    target: Float[Array, " levels"],
) -> tuple[Float[Array, " levels"], Float[Array, " levels"]]:
    """∂L/∂f_k = −2 max(0, 1 − f_k) for the label, and 2 max(0, 1 + f_k) for the others."""
    f, others = outputs + bias, target.sum() - target
    error = 2 * g * (others * jnp.maximum(0, 1 + f) - target * jnp.maximum(0, 1 - f))
    return error, error


def linear(
    g: Float[Array, "outputs width"],
    readout: Float[Array, "features width"],
    features: Float[Array, "outputs features"],
) -> tuple[Float[Array, "features width"], Float[Array, "outputs features"]]:
    """For Y = P C:  ∂L/∂C = Pᵀ g  and  ∂L/∂P = g Cᵀ."""
    return features.T @ g, g @ readout.T


def half_square(
    g: Float[Array, ""], weights: Float[Array, "*shape"]
) -> tuple[Float[Array, "*shape"]]:
    """∂(‖w‖² / 2)/∂w = w. Yessenalina and Cardie (2011), section 2.3."""
    return (g * weights,)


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
