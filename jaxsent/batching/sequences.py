"""Packs phrases end to end into padded sequences, so that little work goes on padding."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Int

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching import batches
from jaxsent.batching.batches import Batch, Bucket, Encoded, Layout, Packed, Packing, Tensor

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


def encode(vocabulary: Vocabulary, examples: Sequence[Example]) -> list[Encoded]:
    """Return a record for each phrase, and for each node of each tree."""
    encoded = []
    for example in examples:
        rows, labels = vocabulary.encode(example.words), np.array(example.labels, np.int32)
        for node, (start, end) in enumerate(example.spans()):
            # A slice takes no room, where a deep tree's phrases would take the square of its own.
            own = (
                vocabulary.encode(example.words[start:end])
                if vocabulary.pairs
                else rows[start : end or 1]
            )
            encoded.append(Encoded(own, labels[node : node + 1]))
    return encoded


def pack(phrases: Sequence[Encoded], packing: Packing) -> Packed:
    """Fill each sequence in turn, and start the next when a phrase does not fit."""
    sizes = np.array([len(phrase.rows) for phrase in phrases])
    length = batches.round_up(max(_SHORTEST_SEQUENCE, packing.least[1], int(sizes.max())), 1)
    firsts = np.empty(len(phrases), np.int32)
    used = 0
    for i, size in enumerate(sizes.tolist()):
        if used % length + size > length:
            used += -used % length
        firsts[i] = used
        used += size
    shape = (
        max(packing.least[0], batches.round_up(math.ceil(used / length), min(packing.steps, 4))),
        length,
    )
    slots = shape[0] * length
    outputs = batches.round_up(packing.capacity, packing.steps)

    rows, places = batches.distinct_rows(
        np.concatenate([phrase.rows for phrase in phrases]), slots, packing
    )
    at = np.arange(len(places)) + np.repeat(firsts - (np.cumsum(sizes) - sizes), sizes)
    positions = np.arange(len(phrases), dtype=np.int32)
    words, owners = np.zeros(slots, np.int32), np.full(slots, outputs, np.int32)
    words[at], owners[at] = places, np.repeat(positions, sizes)
    starts = owners == outputs
    starts[firsts] = True
    ends = np.zeros(outputs, np.int32)
    ends[positions] = firsts + sizes - 1
    layout = Sequences(words.reshape(shape), owners.reshape(shape), starts.reshape(shape), ends)
    return Packed(Batch(rows, layout), positions, outputs, shape, at)


LAYOUT = Layout(
    encode,
    pack,
    (Bucket(64, 180, (4, 64)), Bucket(256, 800, (16, 64)), Bucket(2048, 3400, (64, 64))),
)
