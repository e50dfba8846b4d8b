"""The cells' gradients, derived in docs/gradients.md. Here g = ∂L/∂p and δ = g ⊙ (1 − p²)."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.models import lifted, mvrnn, rnn, rntn, tree_lstm
from jaxsent.models.parts import CellRule

Vectors = Float[Array, "nodes d"]


def rnn_forward(weights: rnn.Weights, b: Vectors, c: Vectors) -> tuple[Vectors, Vectors]:
    """Compose a wave, and keep p."""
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
    """Lay the slices S_k = V_k + V_kᵀ side by side, with W under them, for one matrix product."""
    s = weights.tensor + weights.tensor.transpose(0, 2, 1)
    slices = jnp.concatenate([s.transpose(1, 0, 2), weights.matrix[None]])
    return slices.reshape(len(slices), -1), weights.bias


def _by_slices(slices: Array, x: Float[Array, "nodes n"]) -> Float[Array, "nodes d n"]:
    """Return S_k x + W_k. It is cheaper to find twice than to keep, and slower if XLA fuses it."""
    product = jnp.pad(x, ((0, 0), (0, 1)), constant_values=1) @ slices
    return jax.lax.optimization_barrier(product).reshape(len(x), -1, x.shape[1])


def rntn_forward(prepared: tuple[Array, ...], b: Vectors, c: Vectors) -> tuple[Vectors, Vectors]:
    """Compose a wave by xᵀ V_k x + W_k x = xᵀ (S_k x / 2 + W_k), and keep p."""
    slices, bias = prepared
    x = jnp.concatenate([b, c], axis=1)
    p = jnp.tanh(jnp.einsum("nkj,nj->nk", _by_slices(slices, x / 2), x) + bias[None])
    return p, p


def rntn_backward(
    prepared: tuple[Array, ...], b: Vectors, c: Vectors, p: Vectors, g: Vectors
) -> tuple[rntn.Weights, Vectors, Vectors]:
    """∂L/∂V_k = δ_k x xᵀ,  ∂L/∂W = δ xᵀ  and  ∂L/∂x = Σ_k δ_k (S_k x + W_k)."""
    x = jnp.concatenate([b, c], axis=1)
    delta = g * (1 - p * p)
    g_b, g_c = jnp.split(jnp.einsum("nkj,nk->nj", _by_slices(prepared[0], x), delta), 2, axis=1)
    return rntn.Weights(_weighted_squares(delta, x), delta.T @ x, delta.sum(0)), g_b, g_c


def _weighted_squares(delta: Vectors, x: Float[Array, "nodes n"]) -> Float[Array, "d n n"]:
    """Return Σ δ_k x xᵀ over the nodes. An accelerator is quickest with one large product."""
    return jax.lax.platform_dependent(delta, x, cpu=_by_diagonals, default=_at_once)


def _at_once(delta: Vectors, x: Float[Array, "nodes n"]) -> Float[Array, "d n n"]:
    return jnp.einsum("nki,nj->kij", delta[:, :, None] * x[:, None, :], x)


def _by_diagonals(delta: Vectors, x: Float[Array, "nodes n"]) -> Float[Array, "d n n"]:
    """Return Σ δ_k x xᵀ from half its wrapped diagonals, which suffice since it is symmetric.

    One diagonal at a time also keeps the products x_i x_j in a CPU's cache.
    """
    n, twice = x.shape[1], jnp.tile(x.T, (2, 1))
    diagonals = jax.lax.map(
        lambda s: (twice[:n] * jax.lax.dynamic_slice_in_dim(twice, s, n)) @ delta,
        jnp.arange(n // 2 + 1),
    )
    i, j = np.indices((n, n))
    s = (j - i) % n
    places = np.where(s <= n // 2, s * n + i, (n - s) * n + j)
    return diagonals.reshape(-1, delta.shape[1])[places].transpose(2, 0, 1)


def mvrnn_arrange(nodes: mvrnn.Node) -> mvrnn.Node:
    """Transpose the matrices, so that W_M meets a whole wave in one product."""
    return mvrnn.Node(nodes.vector, nodes.matrix.mT)


def _mvrnn_inputs(left: mvrnn.Node, right: mvrnn.Node) -> tuple[Vectors, Vectors]:
    """Return C b and B c."""
    return (
        jnp.sum(right.matrix * left.vector[:, :, None], axis=1),
        jnp.sum(left.matrix * right.vector[:, :, None], axis=1),
    )


def mvrnn_forward(
    weights: mvrnn.Weights, left: mvrnn.Node, right: mvrnn.Node
) -> tuple[mvrnn.Node, mvrnn.Node]:
    """Compose a wave, and keep (p, P). The vector is an RNN's on (C b, B c)."""
    p, _ = rnn_forward(rnn.Weights(weights.matrix, weights.bias), *_mvrnn_inputs(left, right))
    stacked = jnp.concatenate([left.matrix, right.matrix], axis=2)
    parent = mvrnn.Node(p, jnp.tanh(stacked @ weights.mixer.T))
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
    to_left, to_right = jnp.split(delta @ weights.mixer, 2, axis=2)
    g_left = mvrnn.Node(
        jnp.sum(right.matrix * e[:, None, :], axis=2),
        to_left + right.vector[:, :, None] * f[:, None, :],
    )
    g_right = mvrnn.Node(
        jnp.sum(left.matrix * f[:, None, :], axis=2),
        to_right + left.vector[:, :, None] * e[:, None, :],
    )
    stacked = jnp.concatenate([left.matrix, right.matrix], axis=2)
    g_mixer = jax.lax.collapse(delta, 0, 2).T @ jax.lax.collapse(stacked, 0, 2)
    return mvrnn.Weights(*g_linear, g_mixer), g_left, g_right


def tree_lstm_prepare(weights: tree_lstm.Weights) -> tuple[Array, ...]:
    """Hold W both ways round, so that neither pass transposes it at every wave."""
    return weights.matrix.T, *weights


def _apply(matrix: Float[Array, "m n"], x: Float[Array, "nodes n"]) -> Float[Array, "nodes m"]:
    """Return x Wᵀ as (W xᵀ)ᵀ. A CPU repacks the right operand each time, so that is the small one.

    The barrier keeps the compiler from swapping the two back.
    """
    return jax.lax.optimization_barrier(jnp.inner(matrix, x)).T


def tree_lstm_forward(
    prepared: tuple[Array, ...], left: tree_lstm.Node, right: tree_lstm.Node
) -> tuple[tree_lstm.Node, tuple[Array, ...]]:
    """Compose a wave, and keep the gates, tanh(u) and tanh(c)."""
    _, matrix, bias = prepared
    z = _apply(matrix, jnp.concatenate([left.hidden, right.hidden], axis=1)) + bias[None]
    *gates, u = jnp.split(z, 5, axis=1)
    i, f_left, f_right, o = map(jax.nn.sigmoid, gates)
    u = jnp.tanh(u)
    memory = i * u + f_left * left.memory + f_right * right.memory
    squashed = jnp.tanh(memory)
    return tree_lstm.Node(o * squashed, memory), (i, f_left, f_right, o, u, squashed)


def tree_lstm_backward(
    prepared: tuple[Array, ...],
    left: tree_lstm.Node,
    right: tree_lstm.Node,
    kept: tuple[Array, ...],
    g: tree_lstm.Node,
) -> tuple[tree_lstm.Weights, tree_lstm.Node, tree_lstm.Node]:
    """With e = ∂L/∂c + ∂L/∂h ⊙ o ⊙ (1 − tanh² c), a child's memory gets e ⊙ its forget gate.

    δ is what each gate multiplies, times e (or ∂L/∂h for o), times the gate's slope.
    """
    transposed, _, _ = prepared
    i, f_left, f_right, o, u, squashed = kept
    e = g.memory + g.hidden * o * (1 - squashed * squashed)
    by_gate = [
        e * u * i * (1 - i),
        e * left.memory * f_left * (1 - f_left),
        e * right.memory * f_right * (1 - f_right),
        g.hidden * squashed * o * (1 - o),
        e * i * (1 - u * u),
    ]
    delta = jnp.concatenate(by_gate, axis=1)
    x = jnp.concatenate([left.hidden, right.hidden], axis=1)
    g_left, g_right = jnp.split(_apply(transposed, delta), 2, axis=1)
    return (
        tree_lstm.Weights(delta.T @ x, delta.sum(0)),
        tree_lstm.Node(g_left, e * f_left),
        tree_lstm.Node(g_right, e * f_right),
    )


def lifted_forward(
    weights: lifted.Weights, b: Vectors, c: Vectors
) -> tuple[Vectors, tuple[Array, ...]]:
    """Compose a wave, and keep A = tanh(W H_l + B₁) and p."""
    shape = len(b), *weights.matrix.shape
    inner = jnp.einsum("ij,njk->nik", weights.matrix, b.reshape(shape))
    inner = jnp.tanh(inner + weights.inner_bias.reshape(1, *shape[1:]))
    p = jnp.tanh((inner @ c.reshape(shape)).reshape(b.shape) + weights.outer_bias[None])
    return p, (inner, p)


def lifted_backward(
    weights: lifted.Weights, b: Vectors, c: Vectors, kept: tuple[Array, ...], g: Vectors
) -> tuple[lifted.Weights, Vectors, Vectors]:
    """With δ as a matrix and E = (δ H_rᵀ) ⊙ (1 − A²):

    ∂L/∂H_r = Aᵀ δ        ∂L/∂H_l = Wᵀ E        ∂L/∂W = E H_lᵀ
    """
    inner, p = kept
    delta = (g * (1 - p * p)).reshape(inner.shape)
    e = (delta @ c.reshape(inner.shape).mT) * (1 - inner * inner)
    g_matrix = jnp.einsum("nik,njk->ij", e, b.reshape(inner.shape))
    return (
        lifted.Weights(g_matrix, e.sum(0).ravel(), delta.sum(0).ravel()),
        jnp.einsum("ij,nik->njk", weights.matrix, e).reshape(b.shape),
        (inner.mT @ delta).reshape(c.shape),
    )


RULES = {
    lifted.CELL: CellRule(lifted_forward, lifted_backward),
    tree_lstm.CELL: CellRule(tree_lstm_forward, tree_lstm_backward, tree_lstm_prepare),
    rnn.CELL: CellRule(rnn_forward, rnn_backward),
    rntn.CELL: CellRule(rntn_forward, rntn_backward, rntn_prepare),
    mvrnn.CELL: CellRule(mvrnn_forward, mvrnn_backward, arrange=mvrnn_arrange),
}
