"""Packs the windows of subwords that an encoder reads end to end, into padded sequences."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int

from jaxsent.batching.dataset import Ragged, Tensor, lay_out, next_fit

LENGTH = 128  # The most subwords in a window, and the most words.


class Contexts(NamedTuple):
    """Windows laid end to end in padded sequences. Each also has a slot for each of its words.

    Attributes:
      positions: each subword's place in its window. A window starts at each 0, as padding does.
      starts: the first subword of the word in each slot, counted from that slot.
      ends: the end of its subwords.
    """

    subwords: Int[Tensor, "*sequences length"]
    positions: Int[Tensor, "*sequences length"]
    starts: Int[Tensor, "*sequences length"]
    ends: Int[Tensor, "*sequences length"]


def pack(
    windows: Ragged, ids: Int[Tensor, " chosen"], count: int
) -> tuple[Contexts, Int[Array, " chosen"]]:
    """Return `count` sequences that hold some texts, and the first slot of each text.

    `windows` has the four numbers of `Contexts` for each slot. A text that is longer than a
    sequence starts one, and is already padded so that no window crosses into the next.
    """
    slots = lay_out(windows, ids, count * LENGTH, next_fit(windows.counts(ids), LENGTH))
    values = jnp.where(slots.sources[:, None] >= 0, windows.values[slots.sources], 0)
    return Contexts(*values.T.reshape(4, count, LENGTH)), slots.firsts
