"""Packs phrases, or a parser's sentences, end to end into padded sequences."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxsent.batching.batches import Layout, Shape, round_up
from jaxsent.batching.dataset import Examples, Size, Slots, Tensor, lay_out, next_fit, rows_needed

_SHORTEST_SEQUENCE = 64


class Sequences(NamedTuple):
    """Phrases laid end to end in sequences of one length. No phrase crosses between two.

    Attributes:
      words: each word's place in `Batch.rows`.
      phrases: the phrase that each word belongs to; past the last phrase for padding.
      starts: true at a phrase's first word, and throughout the padding.
      ends: where each phrase's last word is in the flattened sequences.
    """

    words: Int[Tensor, "sequences length"]
    phrases: Int[Tensor, "sequences length"]
    starts: Bool[Tensor, "sequences length"]
    ends: Int[Tensor, " phrases"]


def phrases_shape(sizes: Sequence[Size]) -> Shape:
    """Return a shape with an output for each phrase."""
    width = round_up(max(_SHORTEST_SEQUENCE, *(size.words for size in sizes)), 4)
    count = round_up(rows_needed((size.words for size in sizes), width), 8)
    return Shape(count, width, count * width, round_up(sum(size.labels for size in sizes), 8))


def arrange_phrases(
    examples: Examples, ids: Int[Tensor, " chosen"], shape: Shape
) -> tuple[Sequences, Slots, Int[Array, " phrases"]]:
    """Arrange examples whose `structure` says which of its phrases each word is in."""
    words = _words(examples, ids, shape)
    labels = lay_out(examples.labels, ids, shape.outputs)
    phrases = labels.firsts[words.owners] + examples.structure.values[words.sources]
    return _sequences(words, phrases, shape.outputs, shape), words, labels.sources


def spans_shape(sizes: Sequence[Size]) -> Shape:
    """Return a shape with an output for each pair of a first and a last word in a sequence."""
    shape = phrases_shape(sizes)
    return shape._replace(outputs=shape.words * shape.width)


def arrange_spans(
    examples: Examples, ids: Int[Tensor, " chosen"], shape: Shape
) -> tuple[Sequences, Slots, Int[Array, " spans"]]:
    """Arrange sentences whose `structure` has the first and the last word of each inner node.

    A sentence has two labels: one for its spans that are not nodes, and one for those that are.
    Output (s, i, j) is for the words from i to j of sequence s.
    """
    words = _words(examples, ids, shape)
    sequences = _sequences(words, words.owners, len(ids), shape)
    nodes = lay_out(examples.structure, ids, shape.words)
    first, last = words.firsts[nodes.owners] + examples.structure.values[nodes.sources].T
    places = jnp.where(nodes.sources >= 0, first * shape.width + last % shape.width, shape.outputs)
    is_node = jnp.zeros(shape.outputs, jnp.int32).at[places].set(1, mode="drop")

    own, other = sequences.phrases[:, :, None], sequences.phrases[:, None, :]
    is_span = jnp.triu((own == other) & (own < len(ids)), 1)
    labels = examples.labels.offsets[ids][own] + is_node.reshape(is_span.shape)
    return sequences, words, jnp.where(is_span, labels, -1).ravel()


def _words(examples: Examples, ids: Int[Tensor, " chosen"], shape: Shape) -> Slots:
    firsts = next_fit(examples.words.counts(ids), shape.width)
    return lay_out(examples.words, ids, shape.words, firsts)


def _sequences(words: Slots, phrases: Int[Array, " slots"], count: int, shape: Shape) -> Sequences:
    """Return the layout in which each word is in one of `count` phrases."""
    slots = jnp.arange(shape.words, dtype=jnp.int32)
    phrases = jnp.where(words.sources >= 0, phrases, count)
    starts = (phrases != jnp.roll(phrases, 1)) | (phrases == count) | (slots == 0)
    ends = jnp.zeros(count, jnp.int32).at[phrases].max(slots, mode="drop")
    grid = shape.height, shape.width
    return Sequences(slots.reshape(grid), phrases.reshape(grid), starts.reshape(grid), ends)


PHRASES = Layout(phrases_shape, arrange_phrases)
SPANS = Layout(spans_shape, arrange_spans)
