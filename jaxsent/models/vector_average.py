"""VecAvg: a phrase is the mean of its words' vectors. Socher et al. (2013)."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxsent.batching.sequences import PHRASES, Sequences
from jaxsent.models import bag_of_words
from jaxsent.models.parts import Composition, Params
from jaxsent.models.recursive import uniform


def init(key: PRNGKeyArray, dim: int, vocabulary_size: int, width: int) -> Params:
    """Initialise small uniform embeddings, and a classifier."""
    words_key, readout_key = jax.random.split(key)
    words = uniform(words_key, (vocabulary_size, dim), 0.01)
    return Params(words, None, uniform(readout_key, (dim, width), dim**-0.5))


def lengths(rows: Float[Array, "rows d"], sequences: Sequences) -> Float[Array, "phrases 1"]:
    """Return the number of words in each phrase, and 1 for padding."""
    return jnp.maximum(bag_of_words.compose(None, jnp.ones_like(rows[:, :1]), sequences), 1)


def compose(
    shared: None, rows: Float[Array, "rows d"], sequences: Sequences
) -> Float[Array, "phrases d"]:
    """Average the words of each phrase."""
    return bag_of_words.compose(shared, rows, sequences) / lengths(rows, sequences)


def compose_squashed(
    shared: None, rows: Float[Array, "rows d"], sequences: Sequences
) -> Float[Array, "phrases d"]:
    """Return tanh of the mean.

    A mean shrinks as a phrase grows, so one linear classifier cannot serve words and sentences.
    Under tanh, a strong word can be large enough to carry a sentence, and saturate when alone.
    """
    return jnp.tanh(compose(shared, rows, sequences))


COMPOSITION = Composition(init, compose, PHRASES)
SQUASHED_COMPOSITION = Composition(init, compose_squashed, PHRASES)
