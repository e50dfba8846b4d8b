"""The cells' gradients, derived in docs/gradients.md. Here g = ∂L/∂p and δ = g ⊙ (1 − p²)."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.gradients.structure import CellRule
from jaxsent.models import mvrnn, rnn, rntn

Vectors = Float[Array, "nodes d"]


def rnn_forward(weights: rnn.Weights, b: Vectors, c: Vectors) -> tuple[Vectors, Vectors]:
    """Keeps p."""
    p = jnp.tanh(jnp.concatenate([b, c], axis=1) @ weights.matrix.T + weights.bias[None])
    return p, p


def rnn_backward(
    weights: rnn.Weights, b: Vectors, c: Vectors, p: Vectors, g: Vectors
) -> tuple[rnn.Weights, Vectors, Vectors]:
    """With x = [b; c]:  ∂L/∂W = δ xᵀ  and  ∂L/∂x = Wᵀ δ."""
    delta = g * (1 - p * p)
    g_b, g_c = jnp.split(delta @ weights.matrix, 2, axis=1)
    return rnn.Weights(delta.T @ jnp.concatenate([b, c], axis=1), delta.sum(0)), g_b, g_c


def rntn_prepare(weights: rntn.Weights) -> tuple[Array, ...]:
    """Only S_k = V_k + V_kᵀ matters. Each pass gets it laid out for one matrix product.

    The two layouts let both passes then sum over a middle axis, which is much the fastest on a CPU.
    """
    s = weights.tensor + weights.tensor.transpose(0, 2, 1)
    by_input, by_slice = (s.transpose(a).reshape(s.shape[1], -1) for a in [(1, 2, 0), (1, 0, 2)])
    return by_input, by_slice, weights.matrix, weights.bias


def rntn_forward(prepared: tuple[Array, ...], b: Vectors, c: Vectors) -> tuple[Vectors, Vectors]:
    """xᵀ V_k x = xᵀ S_k x / 2. Keeps p."""
    by_input, _, matrix, bias = prepared
    x = jnp.concatenate([b, c], axis=1)
    bilinear = jnp.sum((x @ by_input).reshape(*x.shape, -1) * x[:, :, None], axis=1) / 2
    p = jnp.tanh(bilinear + x @ matrix.T + bias[None])
    return p, p


def rntn_backward(
    prepared: tuple[Array, ...], b: Vectors, c: Vectors, p: Vectors, g: Vectors
) -> tuple[rntn.Weights, Vectors, Vectors]:
    """∂L/∂V_k = δ_k x xᵀ,  ∂L/∂W = δ xᵀ  and  ∂L/∂x = Wᵀ δ + Σ_k δ_k S_k x."""
    _, by_slice, matrix, _ = prepared
    x = jnp.concatenate([b, c], axis=1)
    delta = g * (1 - p * p)
    s_x = (x @ by_slice).reshape(*delta.shape, -1)
    g_b, g_c = jnp.split(delta @ matrix + jnp.sum(s_x * delta[:, :, None], axis=1), 2, axis=1)
    delta_x = (delta[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    g_tensor = (x.T @ delta_x).reshape(-1, *matrix.shape).transpose(1, 0, 2)
    return rntn.Weights(g_tensor, delta.T @ x, delta.sum(0)), g_b, g_c


def _mvrnn_inputs(left: mvrnn.Node, right: mvrnn.Node) -> tuple[Vectors, Vectors]:
    """C b and B c."""
    return (
        jnp.sum(right.matrix * left.vector[:, None, :], axis=2),
        jnp.sum(left.matrix * right.vector[:, None, :], axis=2),
    )


def mvrnn_forward(
    weights: mvrnn.Weights, left: mvrnn.Node, right: mvrnn.Node
) -> tuple[mvrnn.Node, mvrnn.Node]:
    """The vector is an RNN's on (C b, B c). Keeps (p, P)."""
    p, _ = rnn_forward(rnn.Weights(weights.matrix, weights.bias), *_mvrnn_inputs(left, right))
    stacked = jnp.concatenate([left.matrix, right.matrix], axis=1)
    parent = mvrnn.Node(p, jnp.tanh(jnp.einsum("ik,nkj->nij", weights.mixer, stacked)))
    return parent, parent


def mvrnn_backward(
    weights: mvrnn.Weights, left: mvrnn.Node, right: mvrnn.Node, parent: mvrnn.Node, g: mvrnn.Node
) -> tuple[mvrnn.Weights, mvrnn.Node, mvrnn.Node]:
    """With [e; f] = Wᵀ δ and Δ = ∂L/∂P ⊙ (1 − P²):

    ∂L/∂b = Cᵀ e        ∂L/∂[B; C] = [f cᵀ; e bᵀ] + W_Mᵀ Δ
    ∂L/∂c = Bᵀ f        ∂L/∂W_M    = Δ [B; C]ᵀ
    """
    linear = rnn.Weights(weights.matrix, weights.bias)
    g_linear, e, f = rnn_backward(linear, *_mvrnn_inputs(left, right), parent.vector, g.vector)
    delta = g.matrix * (1 - parent.matrix * parent.matrix)
    to_left, to_right = jnp.split(jnp.einsum("ik,nij->nkj", weights.mixer, delta), 2, axis=1)
    stacked = jnp.concatenate([left.matrix, right.matrix], axis=1)
    g_left = mvrnn.Node(
        jnp.sum(right.matrix * e[:, :, None], axis=1),
        to_left + f[:, :, None] * right.vector[:, None, :],
    )
    g_right = mvrnn.Node(
        jnp.sum(left.matrix * f[:, :, None], axis=1),
        to_right + e[:, :, None] * left.vector[:, None, :],
    )
    return mvrnn.Weights(*g_linear, jnp.einsum("nij,nkj->ik", delta, stacked)), g_left, g_right


RULES = {
    rnn.CELL: CellRule(rnn_forward, rnn_backward),
    rntn.CELL: CellRule(rntn_forward, rntn_backward, rntn_prepare),
    mvrnn.CELL: CellRule(mvrnn_forward, mvrnn_backward),
}
