"""The records and steps that every way of packing examples into a batch shares."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.applied.text.windows import Window
from jaxsent.corpora.targets import Targets

Tensor = Array | np.ndarray  # Batches are made on the host and used on the device.


class Encoded(NamedTuple):
    """An example as arrays. A phrase has one label and no children.

    For an encoder a text stays whole. It then has its `windows`, and its tree or its phrases are
    `parts`, whose rows are positions in the text.
    """

    rows: Int[np.ndarray, " words"]
    labels: Int[np.ndarray, " nodes"]
    children: Int[np.ndarray, "inner 2"] | None = None
    depths: Int[np.ndarray, " inner"] | None = None
    parts: Sequence["Encoded"] = ()
    windows: Sequence[Window] = ()


class Batch(NamedTuple):
    """Examples packed for one call of a model, which has an output for each of their labels.

    Attributes:
      rows: the distinct vocabulary rows in use, padded with numbers past the vocabulary's end. For
        an encoder there is one for each occurrence of a word, and all are past that end.
      layout: `Waves`, `Sequences` or `Chart`, whose `words` are places in `rows`.
      targets: for each output, the weight of each level in the loss; zero for padding and for
        unlabelled nodes. Prediction needs none.
      vectors: the pretrained vector of each of `rows`, if the model has them.
      sets: whether an output's targets are a set of allowed levels, if any are.
      corpus_ids: the corpus of an output's label, if any corpus has its own conventions.
      roots: from `Model.batch`, the output for each whole input.
      spans: from `Model.batch`, each output's input, start and end; −1 for padding.
      contexts: for an encoder, the texts' subwords as `Contexts`.
      context_slots: the slot in `contexts` of each of `rows`.
      encoder: its frozen weights, which are no part of a model's parameters.
    """

    rows: Int[Tensor, " rows"]
    layout: Any  # The type that goes with the model's `Layout`.
    targets: Float[Tensor, "*shards outputs levels"] | None = None
    vectors: Float[Tensor, "rows size"] | None = None
    sets: Bool[Tensor, "*shards outputs"] | None = None
    corpus_ids: Int[Tensor, "*shards outputs"] | None = None
    roots: Int[Tensor, " inputs"] | None = None
    spans: Int[Tensor, "outputs 3"] | None = None
    contexts: Any = None
    context_slots: Int[Tensor, "*shards rows"] | None = None
    encoder: Any = None


class Packing(NamedTuple):
    """What decides a batch's shape, besides its examples.

    Attributes:
      vocabulary_size: the number of rows in the model's embedding matrix.
      capacity: the most examples that a batch may have.
      steps: how finely sizes are rounded up; see `round_up`.
      wide: whether few wide steps beat many full ones, as on an accelerator.
      least: the smallest `Packed.shape` to give.
      least_rows: the shortest `Batch.rows` to give.
    """

    vocabulary_size: int
    capacity: int
    steps: int = 1
    wide: bool = False
    least: tuple[int, ...] = (1, 1)
    least_rows: int = 1


class Bucket(NamedTuple):
    """One of the few shapes that prediction compiles, by the examples and words that it holds."""

    capacity: int
    words: int
    least: tuple[int, int] = (1, 1)


class Packed(NamedTuple):
    """A batch, and the position among its `outputs` of each node of its examples.

    For one capacity, the numbers in `shape` fix the shapes of the layout. Where a layout has
    `slots`, they are the place of each of the examples' words in its flattened `words`.
    """

    batch: Batch
    positions: Int[np.ndarray, " nodes"]
    outputs: int
    shape: tuple[int, ...]
    slots: Int[np.ndarray, " words"] | None = None


class Layout(NamedTuple):
    """A way to arrange examples.

    Attributes:
      encode: (vocabulary, examples) → a list of `Encoded`.
      pack: (some of those, `Packing`) → `Packed`.
      buckets: the shapes to predict in, from the cheapest up.
      padded: whether each example takes the room of the longest in its batch. A bucket's `words`
        are then for each example, and otherwise for all together.
    """

    encode: Callable[[Vocabulary, Sequence[Example]], list[Encoded]]
    pack: Callable[[Sequence[Encoded], Packing], Packed]
    buckets: tuple[Bucket, ...]
    padded: bool = False


def round_up(size: int, steps: int) -> int:
    """Round up to one of `steps` sizes in each doubling, so that few programs are compiled.

    >>> [round_up(size, 4) for size in (15, 17, 21, 33)], round_up(17, 1)
    ([16, 20, 24, 40], 32)
    """
    unit = max(1, (1 << max(size - 1, 1).bit_length()) // (2 * steps))
    return max(1, math.ceil(size / unit)) * unit


def distinct_rows(
    rows: Int[np.ndarray, " words"], slots: int, packing: Packing
) -> tuple[Int[np.ndarray, " rows"], Int[np.ndarray, " words"]]:
    """Return `Batch.rows` for a layout of `slots` words, and each word's index in it."""
    distinct, places = np.unique(rows, return_inverse=True)
    size = packing.vocabulary_size
    if distinct[0] < 0 or distinct[-1] >= size:  # JAX would clamp a bad row silently.
        raise IndexError(f"rows must lie in 0 … {size - 1}")
    if packing.steps > 1:
        slots = min(slots, round_up(max(64, len(distinct)), 2))
        slots = packing.least_rows if len(distinct) <= packing.least_rows else slots
    elif slots > 2048 and 2 * len(distinct) <= slots:  # As in any large batch of real text.
        slots //= 2
    padding = size + np.arange(min(slots, round_up(size, 4)) - len(distinct))
    return np.concatenate([distinct, padding]).astype(np.int32), places


def pack_with_targets(
    layout: Layout, examples: Sequence[Encoded], packing: Packing, targets: Targets
) -> Batch:
    """Pack labelled examples."""
    labels = np.concatenate([example.labels for example in examples])
    return with_targets(layout.pack(examples, packing), labels, targets)


def with_targets(packed: Packed, labels: Int[np.ndarray, " nodes"], targets: Targets) -> Batch:
    """Return the batch with row k of `targets` wherever a node has the label k."""
    places, labels = packed.positions[labels >= 0], labels[labels >= 0]

    def spread(column: np.ndarray, dtype: type) -> np.ndarray:
        by_output: np.ndarray = np.zeros((packed.outputs, *column.shape[1:]), dtype)
        by_output[places] = column[labels]
        return by_output

    return packed.batch._replace(
        targets=spread(targets.shares, np.float32),
        sets=spread(targets.is_set, bool) if targets.is_set.any() else None,
        corpus_ids=spread(targets.corpus_ids, np.int32) if targets.corpus_ids.any() else None,
    )


def with_vectors(batch: Batch, matrix: Float[np.ndarray, "words size"] | None) -> Batch:
    """Return the batch with its rows of a pretrained matrix. Rows past the end wrap round."""
    if matrix is None:
        return batch
    return batch._replace(vectors=matrix.take(batch.rows, 0, mode="wrap"))


def in_shards(
    layout: Layout,
    examples: Sequence[Encoded],
    packing: Packing,
    targets: Targets,
    shards: int,
) -> Batch:
    """Pack a batch whose layout and targets have a leading axis of shards, which share `rows`."""
    idle = examples[0]._replace(labels=np.full_like(examples[0].labels, -1))
    by_length = sorted(examples, key=lambda example: len(example.rows))
    groups = [by_length[i::shards] or [idle] for i in range(shards)]
    packing = packing._replace(capacity=math.ceil(packing.capacity / shards))
    shapes = [layout.pack(group, packing).shape for group in groups]
    packing = packing._replace(least=tuple(np.max(shapes, axis=0).tolist()))
    parts = [pack_with_targets(layout, group, packing, targets) for group in groups]

    stacked = jax.tree.map(
        lambda *a: np.stack(a), *(part._replace(rows=np.zeros(0)) for part in parts)
    )
    if stacked.contexts is not None:  # Each shard's rows are its own occurrences.
        return stacked._replace(rows=parts[0].rows)
    words = np.stack([part.rows[part.layout.words] for part in parts])
    rows, places = distinct_rows(words.ravel(), words.size, packing)
    places = places.reshape(words.shape).astype(np.int32)
    return stacked._replace(rows=rows, layout=stacked.layout._replace(words=places))
