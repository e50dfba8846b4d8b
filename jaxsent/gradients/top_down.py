"""The gradient of the top-down pass. It flows up, through the waves in their first order.

With g_s = ∂L/∂o_s, σ = σ(z_s) and t = tanh(u_s), for each child s:

∂L/∂z_s = g_s ⊙ (t − o) ⊙ σ (1 − σ)        ∂L/∂u_s = g_s ⊙ σ ⊙ (1 − t²)

With δ for the four together and x = [o; h_l; h_r], ∂L/∂W = x δᵀ and ∂L/∂x = W δ. The parent's o
also receives Σ_s g_s ⊙ (1 − σ).
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.batching.dataset import Tensor
from jaxsent.batching.waves import Waves
from jaxsent.models.recursive import put
from jaxsent.models.top_down import Weights, descend

_Kept = tuple[Array, Array, Array]  # x, σ and t.
_Saved = tuple[Weights, _Kept, Waves]


def forward(
    weights: Weights, inside: Float[Array, "nodes d"], waves: Waves
) -> tuple[Float[Array, "nodes k"], _Saved]:
    """Return every node's outside state, and keep x, σ and t."""
    k = len(weights.bias) // 4

    def divide_wave(o: Array, children: Array) -> tuple[Array, _Kept]:
        x = jnp.concatenate([o, children.reshape(len(o), -1)], axis=1)
        z, u = (x @ weights.matrix + weights.bias[None]).reshape(-1, 2, 2, k).swapaxes(0, 1)
        gate, t = jax.nn.sigmoid(z), jnp.tanh(u)
        return o[:, None] + gate * (t - o[:, None]), (x, gate, t)

    states, kept = descend(divide_wave, inside, waves, k)
    return states, (weights, kept, waves)


def backward(
    saved: _Saved, g: Float[Array, "nodes k"]
) -> tuple[Weights, Float[Array, "nodes d"], None]:
    """Return ∂L/∂(weights, every node's vector)."""
    weights, (xs, gates, ts), waves = saved
    (count, width, _), leaves, k = waves.children.shape, len(waves.words), g.shape[1]
    # Padding names leaf 0 as its child, but what it sends down is never read.
    real = (waves.children >= 0)[..., None]

    def step(totals: Array, wave: tuple[Tensor, ...]) -> tuple[Array, Array]:
        at, children, real, own, x, gate, t = wave
        g_s = jnp.where(real, totals[children], 0)
        g_z, g_u = g_s * (t - x[:, None, :k]) * gate * (1 - gate), g_s * gate * (1 - t * t)
        delta = jnp.concatenate([g_z, g_u], axis=1).reshape(width, -1)
        g_o = own + delta @ weights.matrix[:k].T + jnp.sum(g_s * (1 - gate), axis=1)
        return put(totals, g_o, at), delta

    own = g[leaves:].reshape(count, width, k)
    by_wave = leaves + width * jnp.arange(count), waves.children, real, own, xs, gates, ts
    deltas = jax.lax.collapse(jax.lax.scan(step, g, by_wave)[1], 0, 2)
    to_children = (deltas @ weights.matrix[k:].T).reshape(2 * len(deltas), -1)
    g_inside = jnp.pad(to_children, ((0, 1), (0, 0)))[waves.mentions]
    return Weights(jax.lax.collapse(xs, 0, 2).T @ deltas, deltas.sum(0)), g_inside, None
