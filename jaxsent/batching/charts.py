"""Packs sentences for the parser, which has an output for each span of their words."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching import batches
from jaxsent.batching.batches import Batch, Bucket, Encoded, Layout, Packed, Packing, Tensor
from jaxsent.errors import JaxsentError

MAX_WORDS = 256  # A chart grows with the square of a sentence, and decoding with its cube.
_SHORTEST = 16
_NO_LABELS = np.zeros(0, np.int32)


class Chart(NamedTuple):
    """Sentences padded to one length. Output (s, i, j) is for words i … j of sentence s."""

    words: Int[Tensor, "sentences length"]
    lengths: Int[Tensor, " sentences"]


@functools.cache
def _spans(words: int) -> tuple[Int[np.ndarray, " spans"], Int[np.ndarray, " spans"]]:
    """Return the first and last word of each span of two words or more."""
    first, last = np.triu_indices(words, 1)
    return first, last


def encode(vocabulary: Vocabulary, sentences: Sequence[Example]) -> list[Encoded]:
    """Label a span 1 if it is a node of the tree, and 0 if not. Unparsed words get no labels."""
    encoded, first = [], 0
    rows = vocabulary.encode([word for sentence in sentences for word in sentence.words])
    for sentence in sentences:
        if (size := len(sentence.words)) > MAX_WORDS:
            raise JaxsentError(f"the parser takes trees of up to {MAX_WORDS} words, not {size:,}")
        labels = _NO_LABELS
        if sentence.children is not None:
            chart, (starts, ends) = np.zeros((size, size), np.int32), np.array(sentence.spans()).T
            chart[starts, ends - 1] = 1
            labels = chart[_spans(size)]
        encoded.append(Encoded(rows[first : first + size], labels))
        first += size
    return encoded


def pack(sentences: Sequence[Encoded], packing: Packing) -> Packed:
    """Pad the sentences to one length, with one in each row."""
    count = packing.capacity
    lengths = np.zeros(count, np.int32)
    lengths[: len(sentences)] = [len(sentence.rows) for sentence in sentences]
    length = max(packing.least[1], batches.round_up(max(_SHORTEST, int(lengths.max())), 2))
    rows, places = batches.distinct_rows(
        np.concatenate([s.rows for s in sentences]), count * length, packing._replace(steps=1)
    )
    words = np.zeros((count, length), np.int32)
    words[np.arange(length) < lengths[:, None]] = places
    spans = ((s, *_spans(len(x.rows))) for s, x in enumerate(sentences) if len(x.labels))
    positions = np.concatenate([_NO_LABELS, *((s * length + i) * length + j for s, i, j in spans)])
    return Packed(Batch(rows, Chart(words, lengths)), positions, count * length**2, (count, length))


_BUCKETS = (4, 64), (64, 16), (48, 24), (32, 32), (16, 64)
LAYOUT = Layout(encode, pack, tuple(Bucket(*shape, shape) for shape in _BUCKETS), padded=True)
