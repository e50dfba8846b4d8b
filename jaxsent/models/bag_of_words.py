"""Bag of words: ξ = Σ_j w[x_j]. Yessenalina and Cardie (2011), equation 1."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.sequences import PHRASES, Sequences
from jaxsent.models.parts import Composition, Params


def init(key: PRNGKeyArray, dim: int, vocabulary_size: int, width: int) -> Params:
    """Give each word a zero weight for each of the head's inputs."""
    return Params(jnp.zeros((vocabulary_size, width), jnp.float32))


def compose(
    shared: None, rows: Float[Array, "rows width"], sequences: Sequences
) -> Float[Array, "phrases width"]:
    """Sum the words of each phrase."""
    return jax.ops.segment_sum(
        rows[sequences.words.ravel()], sequences.phrases.ravel(), len(sequences.ends)
    )


COMPOSITION = Composition(init, compose, PHRASES)
