"""A transformer encoder of the BERT or RoBERTa family, with low-rank updates.

x ← norm(x + W_o attention(W_q x, W_k x, W_v x))        x ← norm(x + W_down gelu(W_up x))

Each W is a frozen matrix plus an update A B of low rank (Hu et al. 2022). A word is the mean of its
subwords' last states, as in SentiBERT (Yin, Meng and Chang 2020).
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxsent.batching.contexts import Contexts
from jaxsent.batching.dataset import Tensor
from jaxsent.models.recursive import uniform


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Constants:
    heads: int
    epsilon: float


class Affine(NamedTuple):
    """A layer's matrix, or a normalisation's scale, with its bias."""

    weight: Float[Tensor, "... outputs"]
    bias: Float[Tensor, " outputs"]


Layer = Mapping[str, Affine]  # By the names in `matrix_shapes`, and two norms.


class Weights(NamedTuple):
    """The frozen weights."""

    tokens: Float[Tensor, "subwords d"]
    positions: Float[Tensor, "length d"]
    norm: Affine
    layers: tuple[Layer, ...]
    constants: Constants


class Update(NamedTuple):
    a: Float[Tensor, "inputs rank"]
    b: Float[Tensor, "rank outputs"]


Updates = tuple[Mapping[str, Update], ...]  # For each layer, by the name of the matrix.


def matrix_shapes(d: int, inner: int) -> dict[str, tuple[int, int]]:
    """Return the inputs and outputs of each of a layer's matrices."""
    square = dict.fromkeys(("query", "key", "value", "output"), (d, d))
    return square | {"up": (d, inner), "down": (inner, d)}


def init(key: PRNGKeyArray, layers: int, d: int, inner: int, rank: int) -> Updates:
    """Return updates that change nothing yet, since each B is zero."""
    shapes = matrix_shapes(d, inner)
    keys = iter(jax.random.split(key, layers * len(shapes)))

    def update(inputs: int, outputs: int) -> Update:
        a = uniform(next(keys), (inputs, rank), (3 / inputs) ** 0.5)
        return Update(a, jnp.zeros((rank, outputs), jnp.float32))

    return tuple({name: update(*shape) for name, shape in shapes.items()} for _ in range(layers))


def merged(layer: Layer, updates: Mapping[str, Update]) -> Layer:
    """Return a layer with its updates added to its matrices, which is quicker to run."""
    changed = {n: Affine(layer[n].weight + a @ b, layer[n].bias) for n, (a, b) in updates.items()}
    return {**layer, **changed}


def in_bfloat16(weights: Weights) -> Weights:
    """Return the weights with their layers' matrices rounded to bfloat16, for mixed precision."""

    def rounded(own: Affine) -> Affine:
        return own._replace(weight=own.weight.astype(jnp.bfloat16)) if own.weight.ndim == 2 else own

    layers = tuple({name: rounded(own) for name, own in layer.items()} for layer in weights.layers)
    return weights._replace(layers=layers)


@jax.custom_vjp
def _times(
    x: Float[Array, "subwords inputs"], matrix: Float[Array, "inputs outputs"]
) -> Float[Array, "subwords outputs"]:
    """Multiply by a frozen matrix in its precision, and add up in that of x."""
    return jnp.dot(x.astype(matrix.dtype), matrix, preferred_element_type=x.dtype)


def _times_backward(matrix: Array, g: Array) -> tuple[Array, None]:
    """Round the gradient too. JAX's own rule would widen the matrix, and gain no speed."""
    rounded = g.astype(matrix.dtype)
    return jnp.einsum("so,io->si", rounded, matrix, preferred_element_type=g.dtype), None


_times.defvjp(lambda x, matrix: (_times(x, matrix), matrix), _times_backward)


def low_rank(
    update: Update, x: Float[Array, "subwords inputs"]
) -> Float[Array, "subwords outputs"]:
    """Return x A B."""
    return x @ update.a @ update.b


def _normalise(
    norm: Affine, x: Float[Array, "subwords d"], eps: float
) -> Float[Array, "subwords d"]:
    x -= x.mean(axis=1, keepdims=True)
    x *= jax.lax.rsqrt(jnp.mean(x * x, axis=1, keepdims=True) + eps)
    return x * norm.weight[None] + norm.bias[None]


def _attend(
    q: Float[Array, "length k"],
    k: Float[Array, "length k"],
    v: Float[Array, "length k"],
    positions: Int[Tensor, " length"],
) -> Float[Array, "length k"]:
    """Apply one head of attention to one sequence. A subword sees only its own window."""
    windows = jnp.cumsum(positions == 0)
    visible = windows[:, None] == windows[None, :]
    return jax.nn.softmax(jnp.where(visible, q @ k.T * q.shape[1] ** -0.5, -1e30)) @ v


def _pool(
    x: Float[Array, "length d"], starts: Int[Tensor, " length"], ends: Int[Tensor, " length"]
) -> Float[Array, "length d"]:
    """Return the mean of each word's subwords, in one sequence."""
    ahead = jnp.arange(len(x))[None, :] - jnp.arange(len(x))[:, None]
    is_own = ((starts[:, None] <= ahead) & (ahead < ends[:, None])).astype(x.dtype)
    return is_own / jnp.maximum(is_own.sum(axis=1, keepdims=True), 1) @ x


def word_states(
    weights: Weights,
    updates: Updates | None,
    contexts: Contexts,
    low_rank: Callable[..., Array] = low_rank,
) -> Float[Array, "slots d"]:
    """Return the states of all the sequences' words, end to end."""
    shape, (heads, epsilon) = contexts.subwords.shape, dataclasses.astuple(weights.constants)
    attend = jax.vmap(jax.vmap(_attend, (1, 1, 1, None), 1))  # Over sequences and heads.

    def dense(number: int, name: str, x: Array) -> Array:
        matrix, bias = weights.layers[number][name]
        y = (_times(x, matrix) if matrix.dtype == jnp.bfloat16 else x @ matrix) + bias[None]
        return y + low_rank(updates[number][name], x) if updates else y

    x = jnp.asarray(weights.tokens)[contexts.subwords.ravel()]
    x += jnp.asarray(weights.positions)[contexts.positions.ravel()]
    x = _normalise(weights.norm, x, epsilon)
    for i, layer in enumerate(weights.layers):
        q, k, v = (dense(i, n, x).reshape(*shape, heads, -1) for n in ("query", "key", "value"))
        attended = attend(q, k, v, contexts.positions).reshape(x.shape)
        x = _normalise(layer["attention_norm"], x + dense(i, "output", attended), epsilon)
        up = dense(i, "up", x)
        gelu = up * (1 + jax.lax.erf(up * 0.5**0.5)) / 2  # jax.nn's exact form is slower.
        x = _normalise(layer["output_norm"], x + dense(i, "down", gelu), epsilon)
    return jax.vmap(_pool)(x.reshape(*shape, -1), contexts.starts, contexts.ends).reshape(x.shape)
