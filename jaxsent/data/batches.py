"""What trees and phrases have in common once they are packed into arrays of a few shapes."""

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
      labels: each output's label; 0 where there is none.
      weights: each output's weight in the loss; 0 for padding and unlabelled nodes.
    """

    rows: Int[Tensor, " rows"]
    layout: Any
    labels: Int[Tensor, " outputs"]
    weights: Float[Tensor, " outputs"]


class Packed(NamedTuple):
    """A batch, and which of its outputs belongs to each of its examples' labels, in order."""

    batch: Batch
    positions: Int[np.ndarray, " nodes"]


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


def labelled_batch(
    rows: Int[np.ndarray, " rows"],
    layout: Any,
    labels: Int[np.ndarray, " nodes"],
    positions: Int[np.ndarray, " nodes"],
    outputs: int,
) -> Packed:
    """Puts `labels` at `positions` among a layout's outputs."""
    placed, weights = np.zeros(outputs, np.int32), np.zeros(outputs, np.float32)
    placed[positions], weights[positions] = np.maximum(labels, 0), labels >= 0
    return Packed(Batch(rows, layout, placed, weights), positions)
