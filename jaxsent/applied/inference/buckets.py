"""Cuts texts into batches, and pads each to one of a few shapes, so that little is compiled."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text.examples import Example
from jaxsent.batching.batches import Shape, round_up
from jaxsent.batching.dataset import Examples, Ragged, first_slot, rows_needed
from jaxsent.batching.waves import waves_needed

SEQUENCE = 64  # The words in a parser's sequence, and the most in a sentence of raw text.


class Bucket(NamedTuple):
    """The room in one batch.

    Attributes:
      waves: how many, each of `width` nodes. There is a leaf for each of those nodes too.
      sequences: those of the parser, or of a model of phrases.
      sentences: the most sentences, and the most texts.
      distinct: the usual length of the lexicon.
    """

    waves: int
    width: int
    sequences: int
    sentences: int
    distinct: int

    @property
    def words(self) -> int:
        return self.waves * self.width

    def for_trees(self) -> Shape:
        return Shape(self.waves, self.width, self.words, 2 * self.words)

    def for_parser(self) -> Shape:
        slots = self.sequences * SEQUENCE
        return Shape(self.sequences, SEQUENCE, slots, slots * SEQUENCE)

    def lexicon(self, distinct: int) -> int:
        """Return the length of a lexicon for so many words. Only a list of words needs more."""
        if distinct <= self.distinct:
            return self.distinct
        return round_up(max(distinct, self.words), 1)


BUCKETS = Bucket(48, 1, 1, 8, 64), Bucket(72, 8, 12, 96, 384), Bucket(72, 64, 84, 1024, 1792)
_MOST_CHARACTERS = 300_000  # In the rows of one batch, which may have many other cells.

Item = TypeVar("Item")


def filled(
    items: Iterable[Item], sizes_of: Callable[[Item], tuple[Sequence[int], int]]
) -> Iterator[list[Item]]:
    """Cut a stream into lists that fit the largest bucket. An overlong item stands alone.

    Args:
      items: texts, or whatever holds them.
      sizes_of: gives the lengths of an item's sentences, and how many characters it holds.
    """
    largest, batch = BUCKETS[-1], list[Item]()
    words = slots = sentences = joins = characters = 0
    for item in items:
        lengths, bulk = sizes_of(item)
        for _ in range(2):  # If it does not fit, it starts the next batch.
            words, characters = words + sum(lengths), characters + bulk
            sentences, joins = sentences + (len(lengths) or 1), max(joins, len(lengths) - 1)
            for length in lengths:
                slots = first_slot(slots, length, SEQUENCE) + length
            if not batch or (
                words + largest.width * joins.bit_length() <= largest.words
                and slots <= largest.sequences * SEQUENCE
                and sentences <= largest.sentences
                and characters <= _MOST_CHARACTERS
            ):
                break
            yield batch
            batch, words, slots, sentences, joins, characters = [], 0, 0, 0, 0, 0
        batch.append(item)
    if batch:
        yield batch


def in_batches(texts: Iterable[Example]) -> Iterator[list[Example]]:
    """Cut some texts or trees into lists that fit the largest bucket."""
    return filled(texts, lambda text: (sentence_lengths(text), 0))


def sentence_lengths(text: Example) -> list[int]:
    """Return the words in each sentence of a text. A blank is one unknown word."""
    if not text.breaks:
        return [len(text.words) or 1]
    return [end - start for start, end in text.sentence_spans()]


def for_texts(sentences: Sequence[Sequence[int]]) -> Bucket:
    """Return a bucket for texts that are not parsed yet, given the lengths of their sentences.

    A sentence's tree is at worst a chain, and a text's sentences are joined in a balanced tree.
    """
    lengths = np.fromiter((n for text in sentences for n in text), int)
    joins = [len(text) - 1 for text in sentences]
    above = np.repeat([n.bit_length() for n in joins], [n + 1 for n in joins])
    # Each sentence has one node at each depth, from `above` on. The joins count as the lowest.
    ending = np.bincount(above + lengths - 1)
    at_depth = np.cumsum(np.bincount(above, minlength=len(ending)) - ending)
    at_depth[max(above.max() - 1, 0)] += sum(joins)
    rows = rows_needed(lengths.tolist(), SEQUENCE)
    return _holding(int(lengths.sum()), len(lengths), at_depth, rows)


def for_trees(trees: Examples) -> Bucket:
    """Return a bucket for trees that are known."""
    depths = trees.structure.values[: trees.structure.offsets[-1], 2]
    return _holding(len(trees.words.values), len(trees.words.offsets) - 1, np.bincount(depths), 0)


def _holding(words: int, sentences: int, at_depth: Int[np.ndarray, " height"], rows: int) -> Bucket:
    """Return the first of the usual buckets that has room, or else one that is made to measure."""
    inner = np.trim_zeros(np.cumsum(at_depth[::-1])[::-1]).tolist()
    for bucket in BUCKETS:
        if words > bucket.words or sentences > bucket.sentences or rows > bucket.sequences:
            continue
        if waves_needed(inner, bucket.width) <= bucket.waves:
            return bucket
    width = round_up(math.ceil(words / max(2 * SEQUENCE, len(inner))), 1)
    waves = round_up(max(waves_needed(inner, width), math.ceil(words / width)), 2)
    sequences = round_up(max(rows, words // 48), 2)
    return Bucket(waves, width, sequences, round_up(max(sentences, words // 4), 1), 0)


def for_words(count: int) -> Bucket:
    """Return a bucket whose lexicon has room for so many words."""
    usual = (bucket for bucket in BUCKETS if count <= bucket.words)
    return next(usual, Bucket(round_up(count, 1), 1, 0, 0, 0))


def for_phrases(phrases: Examples) -> list[tuple[slice, Shape, int]]:
    """Cut phrases into parts, each with one of a few shapes and its room for phrases."""
    parts, first = [], 0
    for lengths in filled(np.diff(phrases.words.offsets).tolist(), lambda n: ([n], 0)):
        width = round_up(max(SEQUENCE, *lengths), 1)
        rows, most = rows_needed(lengths, width), BUCKETS[-1].sequences * SEQUENCE // width
        count = next((n for n in (most // 20, most // 4, most) if n >= rows), round_up(rows, 1))
        shape = Shape(count, width, count * width, min(count * width, BUCKETS[-1].sentences))
        parts.append((slice(first, first + len(lengths)), shape, shape.outputs))
        first += len(lengths)
    return parts


def padded(examples: Examples, part: slice, count: int, words: int) -> Examples:
    """Return some consecutive examples, followed by empty ones up to `count`.

    There is room for the values of so many words. Labels are counted but not kept.
    """

    def own(ragged: Ragged, size: int) -> Ragged:
        offsets = np.asarray(ragged.offsets[part.start : part.stop + 1])
        kept = ragged.values[offsets[0] : offsets[-1]][:size]
        values = np.zeros((size, *kept.shape[1:]), np.int32)
        values[: len(kept)] = kept
        starts = np.full(count + 1, offsets[-1] - offsets[0], np.int32)
        starts[: len(offsets)] = offsets - offsets[0]
        return Ragged(starts, values)

    return Examples(*map(own, examples[:3], (words, 1, words)))
