"""The linear SVM's head: a squared hinge for each level against the rest.

It predicts as the softmax does, so its probabilities rank the levels but are not calibrated.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.models import softmax


def loss(
    bias: Float[Array, " levels"], outputs: Float[Array, " levels"], target: Float[Array, " levels"]
) -> Float[Array, ""]:
    """Return max(0, 1 − f_k)² for the label's output, plus max(0, 1 + f_k)² for each other."""
    f, others = outputs + bias, target.sum() - target
    return jnp.sum(target * jax.nn.relu(1 - f) ** 2 + others * jax.nn.relu(1 + f) ** 2)


HEAD = softmax.HEAD._replace(loss=loss)
