"""Packs trees into waves: rows of inner nodes that can be composed at the same time."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxsent.batching.batches import PADDING, Layout, Shape, round_up
from jaxsent.batching.dataset import Examples, Size, Slots, Tensor, lay_out

_USUAL_WAVES = 48  # Long texts get wider waves, not more of them.


class Waves(NamedTuple):
    """A forest laid out as one buffer of nodes: the leaves, then each wave in turn.

    Attributes:
      words: each leaf's place in `Batch.rows`.
      children: each inner node's children, which are leaves or lie in earlier waves.
        Padding composes leaf 0 with itself, and nothing reads the result.
      mentions: where each node stands in the flattened `children`; past its end for a root.
    """

    words: Int[Tensor, " leaves"]
    children: Int[Tensor, "waves width 2"]
    mentions: Int[Tensor, " nodes"]


def trees_shape(sizes: Sequence[Size]) -> Shape:
    """Return a shape whose waves are so narrow that most of them are full."""
    words = sum(size.words for size in sizes)
    inner = list(map(sum, itertools.zip_longest(*(size.inner for size in sizes), fillvalue=0)))
    usual = max(math.ceil(len(sizes) / 2), words // _USUAL_WAVES)
    width = round_up(min(usual, words // max(len(inner) // 2, 1)), 1)  # Deep trees fill no more.
    count = waves_needed(inner, width)
    return Shape(count, width, words, words + count * width)


def waves_needed(inner: Sequence[int], width: int) -> int:
    """Return how many waves a forest takes, given its inner nodes at each depth or deeper.

    The nodes at depth d or deeper fill some waves, and the last of them has d more above it.
    `schedule` needs no more than the largest of those sums (Hu 1961).
    """
    return max((depth + math.ceil(n / width) for depth, n in enumerate(inner)), default=1)


def arrange_trees(
    examples: Examples, ids: Int[Tensor, " chosen"], shape: Shape
) -> tuple[Waves, Slots, Int[Array, " nodes"]]:
    """Arrange trees whose `structure` has each inner node's two children, and then its depth.

    A tree's nodes are numbered words first, and its labels are in the same order.
    """
    leaves = lay_out(examples.words, ids, shape.words)
    inner = lay_out(examples.structure, ids, shape.words)
    words = examples.words.counts(ids)

    # Number the forest's nodes as one tree's are: all the leaves, then all the inner nodes.
    nodes, tree = examples.structure.values[inner.sources], inner.owners[:, None]
    children = nodes[:, :2] + jnp.where(
        nodes[:, :2] < words[tree],
        leaves.firsts[tree],
        shape.words + inner.firsts[tree] - words[tree],
    )
    waves, places = as_waves(children, nodes[:, 2], inner.sources >= 0, shape)

    first_label, slots = examples.labels.offsets[ids], jnp.arange(shape.words, dtype=jnp.int32)
    of_leaves = (first_label - leaves.firsts)[leaves.owners] + slots
    of_inner = (first_label + words - inner.firsts)[inner.owners] + slots
    labels = jnp.concatenate([jnp.where(leaves.sources >= 0, of_leaves, -1), of_inner])
    return waves, leaves, jnp.full(shape.outputs, -1).at[places].set(labels, mode="drop")


def as_waves(
    children: Int[Array, "leaves 2"],
    depths: Int[Array, " leaves"],
    is_real: Bool[Array, " leaves"],
    shape: Shape,
) -> tuple[Waves, Int[Array, " nodes"]]:
    """Lay out a forest whose nodes are numbered leaves first, and return each node's place too."""
    leaves, size = jnp.arange(shape.words, dtype=jnp.int32), shape.height * shape.width
    slots = schedule(children, depths, is_real, shape)
    places = jnp.concatenate([leaves, shape.words + slots])
    children = jnp.where(is_real[:, None], places[children], PADDING)
    grid = jnp.full((size, 2), PADDING).at[slots].set(children, mode="drop")
    where = 2 * slots[:, None] + jnp.arange(2, dtype=jnp.int32)[None]
    mentions = jnp.full(shape.outputs, 2 * size).at[children].set(where, mode="drop")
    return Waves(leaves, grid.reshape(shape.height, shape.width, 2), mentions), places


def schedule(
    children: Int[Array, "leaves 2"],
    depths: Int[Array, " leaves"],
    is_real: Bool[Array, " leaves"],
    shape: Shape,
) -> Int[Array, " leaves"]:
    """Return each inner node's slot in the waves. That of padding is past their end.

    Each wave takes the deepest of the nodes whose children are done. This is Hu's algorithm, which
    needs the fewest waves.
    """
    count, unplaced = len(depths), shape.height * shape.width
    order = jnp.argsort(-depths)
    ranks = jnp.zeros_like(order).at[order].set(jnp.arange(count, dtype=order.dtype))
    # From here on the nodes are in that order. A leaf stands past them, where all is done.
    left, right = jnp.concatenate([jnp.full(count, count), ranks])[children[order]].T

    def fill(slots: Array, first: Array) -> tuple[Array, None]:
        is_done = jnp.append(slots < unplaced, True)
        is_ready = is_real[order] & (slots == unplaced) & is_done[left] & is_done[right]
        place = jnp.cumsum(is_ready, dtype=jnp.int32) - 1
        return jnp.where(is_ready & (place < shape.width), first + place, slots), None

    firsts = shape.width * jnp.arange(shape.height, dtype=jnp.int32)
    return jax.lax.scan(fill, jnp.full(count, unplaced, jnp.int32), firsts)[0][ranks]


TREES = Layout(trees_shape, arrange_trees)
