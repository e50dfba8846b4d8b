"""Packs trees into waves: rows of inner nodes that can be composed at the same time."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching import batches
from jaxsent.batching.batches import Batch, Bucket, Encoded, Layout, Packed, Packing, Tensor

_FEWEST_WAVES = 8
_WORDS_A_SLOT = 48  # Long texts get wider waves, not more of them.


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


def encode(vocabulary: Vocabulary, trees: Sequence[Example]) -> list[Encoded]:
    """Return a record for each tree."""
    if not trees:
        return []
    inner = np.array([len(tree.words) - 1 for tree in trees])
    pairs = itertools.chain.from_iterable(tree.children or () for tree in trees)
    children = np.fromiter(itertools.chain.from_iterable(pairs), np.int32).reshape(-1, 2)
    assert len(children) == inner.sum(), "phrases must be parsed first"
    ends = np.cumsum(inner)
    depths = _depths(children, inner, ends)
    labels = np.fromiter(itertools.chain.from_iterable(t.node_labels() for t in trees), np.int32)
    rows = vocabulary.encode(list(itertools.chain.from_iterable(tree.words for tree in trees)))
    # Tree i has the inner nodes from a to b. Each tree has one more word than it has inner nodes.
    return [
        Encoded(
            rows[a + i : b + i + 1], labels[2 * a + i : 2 * b + i + 1], children[a:b], depths[a:b]
        )
        for i, (a, b) in enumerate(itertools.pairwise([0, *ends.tolist()]))
    ]


def _depths(
    children: Int[np.ndarray, "inner 2"],
    sizes: Int[np.ndarray, " trees"],
    ends: Int[np.ndarray, " trees"],
) -> Int[np.ndarray, " inner"]:
    """Return each inner node's depth below its root, found by pointer jumping."""
    own = np.arange(len(children))
    places = children - np.repeat(sizes + 1, sizes)[:, None]  # Negative for a word.
    parents, sides = np.nonzero(places >= 0)
    above = own.copy()
    above[places[parents, sides] + np.repeat(ends - sizes, sizes)[parents]] = parents
    depths = (above != own).astype(np.int32)
    while (further := depths[above]).any():
        depths, above = depths + further, above[above]
    return depths


def pack(trees: Sequence[Encoded], packing: Packing) -> Packed:
    """Schedule the inner nodes of all the trees together."""
    words = np.array([len(tree.rows) for tree in trees])
    # Number the forest's nodes tree after tree, as their labels are.
    sizes = 2 * words - 1
    firsts = np.cumsum(sizes) - sizes
    is_leaf = np.arange(sizes.sum()) < np.repeat(firsts + words, sizes)
    inner = np.flatnonzero(~is_leaf)
    children = np.concatenate([t.children for t in trees]) + np.repeat(firsts, words - 1)[:, None]
    depths = np.concatenate([tree.depths for tree in trees])
    order = np.argsort(-depths, kind="stable")
    inner, children = inner[order], children[order]

    width, height = packing.least[1], int(depths.max(initial=0)) + 1
    if width == 1 or height > 2 * packing.least[0]:
        width = _width(int(words.sum()), height, packing)
    slots = _schedule(inner, children, len(is_leaf), width)
    needed = int(slots.max(initial=0)) // width + 1
    waves = max(packing.least[0], batches.round_up(max(_FEWEST_WAVES, needed), packing.steps))
    leaves = waves * width + packing.capacity  # A tree has one more leaf than it has inner nodes.
    positions = np.empty(len(is_leaf), np.int32)
    positions[is_leaf], positions[inner] = np.arange(words.sum()), leaves + slots

    rows, places = batches.distinct_rows(
        np.concatenate([tree.rows for tree in trees]), leaves, packing
    )
    leaf_words = np.zeros(leaves, np.int32)
    leaf_words[: len(places)] = places
    grid = np.zeros((waves * width, 2), np.int32)
    grid[slots] = positions[children]
    mentions = np.full(leaves + waves * width, grid.size, np.int32)
    mentions[positions[children]] = 2 * slots[:, None] + np.arange(2)
    layout = Waves(leaf_words, grid.reshape(waves, width, 2), mentions)
    return Packed(
        Batch(rows, layout), positions, len(mentions), (waves, width), np.arange(len(places))
    )


def _width(words: int, height: int, packing: Packing) -> int:
    """Choose how many nodes a wave holds: on a CPU, so few that most waves are full."""
    width = max(math.ceil(packing.capacity / 2), words // _WORDS_A_SLOT) * (
        4 if packing.wide else 1
    )
    if height > _WORDS_A_SLOT:
        width = min(width, 2 * words // height)
    return batches.round_up(width, 1)


def _schedule(
    inner: Int[np.ndarray, " inner"], children: Int[np.ndarray, "inner 2"], nodes: int, width: int
) -> Int[np.ndarray, " inner"]:
    """Give each node in turn the first free slot in a wave after its children's.

    With the deepest nodes first this is Hu's algorithm, which needs the fewest waves.
    """
    ready = [0] * nodes  # The first wave that may read each node.
    filled = [0] * (len(inner) + 1)
    slots = []
    first_open = 0
    # By column: a list for each node would set off the garbage collector.
    for node, left, right in zip(inner.tolist(), *children.T.tolist(), strict=True):
        wave = ready[left] if ready[left] > ready[right] else ready[right]  # Faster than max.
        if wave < first_open:
            wave = first_open
        while (used := filled[wave]) == width:
            first_open += wave == first_open
            wave += 1
        slots.append(wave * width + used)
        filled[wave] = used + 1
        ready[node] = wave + 1
    return np.array(slots, np.int32)


LAYOUT = Layout(
    encode, pack, (Bucket(8, 64, (32, 4)), Bucket(32, 440, (64, 8)), Bucket(512, 4050, (64, 64)))
)
