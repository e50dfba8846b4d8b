"""Softmax over the levels: P(y = k) ∝ exp(output_k + bias_k)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.models.parts import Head, HeadOutput


def init(levels: int) -> Float[Array, " levels"]:
    """Start with biases that favour no level."""
    return jnp.zeros(levels, jnp.float32)


def loss(
    bias: Float[Array, " levels"], outputs: Float[Array, " levels"], target: Float[Array, " levels"]
) -> Float[Array, ""]:
    """Return the cross-entropy."""
    return -jnp.sum(target * jax.nn.log_softmax(outputs + bias))


def predict(bias: Float[Array, " levels"], outputs: Float[Array, " levels"]) -> HeadOutput:
    """Predict the likeliest level. The score is the expected level, less the middle one."""
    log_probabilities = jax.nn.log_softmax(outputs + bias)
    centred = jnp.arange(len(bias), dtype=bias.dtype) - (len(bias) - 1) / 2
    score = jnp.exp(log_probabilities) @ centred
    return HeadOutput(jnp.argmax(log_probabilities), score, log_probabilities)


HEAD = Head(False, init, loss, predict)
