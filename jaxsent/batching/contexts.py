"""Packs texts for an encoder: a row for each occurrence of a word, and their windows end to end."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.applied.text.windows import LENGTH, SubwordTokeniser, Window
from jaxsent.batching.batches import Encoded, Layout, Packed, Packing, Tensor, round_up

_SIZES_A_DOUBLING = 8  # Padding costs far more in the encoder than in what lies above it.


class Contexts(NamedTuple):
    """Windows laid end to end in padded sequences. Each also has a slot for each of its words.

    Attributes:
      positions: each subword's place in its window. A window starts at each 0, as padding does.
      starts: the first subword of the word in each slot.
      ends: the end of its subwords.
    """

    subwords: Int[Tensor, "*sequences length"]
    positions: Int[Tensor, "*sequences length"]
    starts: Int[Tensor, "*sequences length"]
    ends: Int[Tensor, "*sequences length"]


def pack_windows(
    windows: Sequence[Window], least: int = 1
) -> tuple[Contexts, list[Int[np.ndarray, " words"]]]:
    """Put each window, longest first, in the first sequence that has room for it.

    Returns:
      At least `least` sequences, and the slots of each window's words when they are flattened.
    """
    sizes = np.array([max(len(window.subwords), len(window.spans)) for window in windows])
    used, places = np.zeros(len(windows), int), np.zeros(len(windows), int)
    for i in np.argsort(-sizes, kind="stable").tolist():
        sequence = np.argmax(used + sizes[i] <= LENGTH)
        places[i] = sequence * LENGTH + used[sequence]
        used[sequence] += sizes[i]
    arrays = np.zeros((4, max(least, int(np.count_nonzero(used))) * LENGTH), np.int32)
    for (subwords, spans), at in zip(windows, places.tolist(), strict=True):
        arrays[:2, at : at + len(subwords)] = subwords, np.arange(len(subwords))
        arrays[2:, at : at + len(spans)] = spans.T + at % LENGTH
    slots = [at + np.arange(len(w.spans)) for w, at in zip(windows, places, strict=True)]
    return Contexts(*arrays.reshape(4, -1, LENGTH)), slots


def in_context(layout: Layout, tokeniser: SubwordTokeniser | None) -> Layout:
    """Return the layout or, for an encoder, one in which each text stays whole with its windows."""
    if tokeniser is None:
        return layout
    return layout._replace(
        encode=functools.partial(_encode, layout, tokeniser), pack=functools.partial(_pack, layout)
    )


class _Positions(Vocabulary):
    """Gives each word its position in its text, in place of a row."""

    def encode(self, words: Sequence[str]) -> Int[np.ndarray, " words"]:
        return np.arange(len(words) or 1)


def _encode(
    layout: Layout, tokeniser: SubwordTokeniser, vocabulary: Vocabulary, examples: Sequence[Example]
) -> list[Encoded]:
    encoded = []
    for example in examples:
        parts = layout.encode(_Positions(), [example])
        rows, labels = _Positions().encode(example.words), np.concatenate([p.labels for p in parts])
        windows = tokeniser.windows(vocabulary, example)
        encoded.append(Encoded(rows, labels, parts=parts, windows=windows))
    return encoded


def _pack(layout: Layout, examples: Sequence[Encoded], packing: Packing) -> Packed:
    """Pack the examples' parts. The shape gains the sequences and the capacity for parts."""
    *least, least_sequences, least_capacity = (*packing.least, 1, 1)[:4]
    firsts = np.cumsum([0, *(len(example.rows) for example in examples)])
    parts = [
        part._replace(rows=part.rows + first)
        for example, first in zip(examples, firsts, strict=False)
        for part in example.parts
    ]
    capacity = round_up(max(packing.capacity, len(parts), least_capacity), 1)
    packed = layout.pack(
        parts, Packing(int(firsts[-1]), capacity, 1, packing.wide, (least[0], least[1]))
    )
    windows = [window for example in examples for window in example.windows]
    needed = len(pack_windows(windows)[0].subwords)
    sequences = max(least_sequences, round_up(needed, _SIZES_A_DOUBLING))
    contexts, slots = pack_windows(windows, sequences)
    # Every row lies past the end of the embedding matrix, so a word is its state alone.
    rows = packing.vocabulary_size + np.arange(packed.batch.layout.words.size, dtype=np.int32)
    word_slots = np.pad(np.concatenate(slots), (0, len(rows) - firsts[-1])).astype(np.int32)
    batch = packed.batch._replace(rows=rows, contexts=contexts, context_slots=word_slots)
    return packed._replace(batch=batch, shape=(*packed.shape, sequences, capacity))
