"""Bag of words: ξ = Σ_j w[x_j]. Yessenalina and Cardie (2011), equation 1."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.lanes import LAYOUT, Lanes
from jaxsent.models.parts import Composition, Params


def init(key: PRNGKeyArray, dim: int, vocabulary_size: int, width: int) -> Params:
    """Zero weights, one for each of the head's inputs."""
    return Params(jnp.zeros((vocabulary_size, width), jnp.float32))


def compose(
    shared: None, rows: Float[Array, "rows width"], lanes: Lanes
) -> Float[Array, "phrases width"]:
    """Sums the words of each phrase."""
    return jax.ops.segment_sum(rows[lanes.words.ravel()], lanes.phrases.ravel(), len(lanes.ends))


COMPOSITION = Composition(init, compose, LAYOUT)
