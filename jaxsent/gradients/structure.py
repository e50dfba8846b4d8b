"""Backpropagation through structure, wave by wave from the roots down.

Automatic differentiation of the evaluator handles a whole buffer of nodes at every wave. Here a
node has one parent, so a wave only reads what its parents sent and writes what it sends on. The
weights' gradients are one product over all nodes, after the loop.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.waves import Waves
from jaxsent.models.parts import Arrays, CellRule, Tree
from jaxsent.models.recursive import climb, put, take, vectors


def forward(
    rule: CellRule, shared: Arrays, rows: Arrays, waves: Waves
) -> tuple[Float[Array, "nodes d"], Arrays]:
    """Return every node's vector given the words' states, and what `backward` needs."""
    prepared, rows = rule.prepare(shared), rule.arrange(rows)
    leaves = take(rows, waves.words)
    nodes, kept = climb(lambda left, right: rule.forward(prepared, left, right), leaves, waves)
    return vectors(nodes), (prepared, rows, nodes, kept, waves)


def backward(
    rule: CellRule, saved: Arrays, g: Float[Array, "nodes d"]
) -> tuple[Arrays, Arrays, None]:
    """Return ∂L/∂(weights, the words' states), given what each node's classifier sends it."""
    prepared, rows, nodes, kept, waves = saved
    count, width, _ = waves.children.shape
    leaves = len(waves.words)
    left, right = take(nodes, waves.children[..., 0]), take(nodes, waves.children[..., 1])

    def received(sent: Tree, mentions: Array, own: Array) -> Tree:
        (vector, *rest), structure = jax.tree.flatten(take(sent, mentions))
        return jax.tree.unflatten(structure, [vector + own, *rest])

    def step(sent: Tree, wave: tuple[Arrays, ...]) -> tuple[Tree, Tree]:
        at, mentions, own, *inputs = wave
        g_parents = received(sent, mentions, own)
        _, *given = rule.backward(prepared, *inputs, g_parents)
        g_children = [jax.tree.map(_message, inputs[0], own) for own in given]
        messages = jax.tree.map(
            lambda *pair: jax.lax.collapse(jnp.stack(pair, axis=1), 0, 2), *g_children
        )
        return put(sent, messages, at), g_parents

    # One message for each entry of `waves.children`, then the zero that roots receive.
    sent = jax.tree.map(lambda a: jnp.zeros((2 * count * width + 1, *a.shape[1:]), a.dtype), nodes)
    by_wave = (
        2 * width * jnp.arange(count),
        waves.mentions[leaves:].reshape(count, width),
        g[leaves:].reshape(count, width, -1),
        left,
        right,
        kept,
    )
    sent, g_parents = jax.lax.scan(step, sent, by_wave, reverse=True)

    everything = jax.tree.map(lambda a: jax.lax.collapse(a, 0, 2), (left, right, kept, g_parents))
    g_shared, _, _ = rule.backward(prepared, *everything)
    g_leaves = received(sent, waves.mentions[:leaves], g[:leaves])
    g_rows = jax.tree.map(lambda a, b: jnp.zeros_like(a).at[waves.words].add(b), rows, g_leaves)
    return g_shared, as_cotangents(rule.arrange(g_rows)), None


def as_cotangents(messages: Tree) -> Tree:
    """Give the zeros that stand for the gradients of a state's integers the type that JAX wants."""
    return jax.tree.map(
        lambda g: g if _is_real(g) else np.zeros(g.shape, jax.dtypes.float0), messages
    )


def _message(state: Array, g: object) -> object:
    """Return a rule's gradient for one array of a state. For integers it is always zero."""
    return g if _is_real(state) else jnp.zeros_like(state)


def _is_real(array: Array) -> bool:
    return bool(jnp.issubdtype(array.dtype, jnp.inexact))
