"""What trees and phrases have in common once they are packed into arrays of a few shapes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Float, Int

Tensor = Array | np.ndarray  # Batches are made on the host and used on the device.


class Encoded(NamedTuple):
    """An example as arrays. A phrase has one label and no children."""

    rows: Int[np.ndarray, " words"]
    labels: Int[np.ndarray, " nodes"]
    children: Int[np.ndarray, "inner 2"] | None = None
    depths: Int[np.ndarray, " inner"] | None = None


class Batch(NamedTuple):
    """Examples packed for one call of a model, which has an output for each phrase or node.

    Attributes:
      rows: the distinct vocabulary rows in use, padded with numbers past the vocabulary's end.
        The layout refers to words by their place in this list.
      layout: `Waves` for trees, `Lanes` for phrases.
      targets: the weight in the loss of each label of each output; zero for padding and for
        unlabelled nodes. Prediction needs none.
      vectors: the pretrained vector of each of `rows`, if the model has them.
    """

    rows: Int[Tensor, " rows"]
    layout: Any
    targets: Float[Tensor, "outputs levels"] | None = None
    vectors: Float[Tensor, "rows size"] | None = None


class Packed(NamedTuple):
    """A batch, and which of its `outputs` belongs to each of its examples' labels, in order."""

    batch: Batch
    positions: Int[np.ndarray, " nodes"]
    outputs: int


def bucket(size: int, steps: int) -> int:
    """Rounds up to one of `steps` sizes (1, 2 or 4) for each doubling, to bound compilations.

    >>> [bucket(size, 4) for size in (15, 17, 21, 33)], bucket(17, 1)
    ([16, 20, 24, 40], 32)
    """
    unit = max(1, (1 << max(size - 1, 1).bit_length()) // (2 * steps))
    return max(1, -(-size // unit)) * unit


def distinct_rows(
    rows: Int[np.ndarray, " words"], slots: int, vocabulary_size: int
) -> tuple[Int[np.ndarray, " rows"], Int[np.ndarray, " words"]]:
    """`Batch.rows` for a layout with room for `slots` words, and each word's place in it."""
    distinct, places = np.unique(rows, return_inverse=True)
    # JAX would clamp a bad row silently.
    if distinct[0] < 0 or distinct[-1] >= vocabulary_size:
        raise IndexError(f"rows must lie in 0 … {vocabulary_size - 1}")
    padding = vocabulary_size + np.arange(min(slots, bucket(vocabulary_size, 4)) - len(distinct))
    return np.concatenate([distinct, padding]).astype(np.int32), places


def with_targets(
    packed: Packed,
    examples: Sequence[Encoded],
    meanings: Float[np.ndarray, "labels levels"],
) -> Batch:
    """The batch of `examples`, with row k of `meanings` as the target where the label is k."""
    labels = np.concatenate([example.labels for example in examples])
    targets = np.zeros((packed.outputs, meanings.shape[1]), np.float32)
    targets[packed.positions[labels >= 0]] = meanings[labels[labels >= 0]]
    return packed.batch._replace(targets=targets)


def with_vectors(batch: Batch, table: Float[np.ndarray, "words size"] | None) -> Batch:
    """The batch with its rows of `table`, if there is one."""
    return (
        batch if table is None else batch._replace(vectors=table.take(batch.rows, 0, mode="clip"))
    )
