"""Packs trees into waves: rows of inner nodes that can be composed at the same time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.data import batches
from jaxsent.data.batches import Batch, Encoded, Packed, Tensor
from jaxsent.data.examples import Example
from jaxsent.data.vocabulary import Vocabulary
from jaxsent.errors import JaxsentError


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


def encode_trees(vocabulary: Vocabulary, trees: Sequence[Example]) -> list[Encoded]:
    """One record for each tree."""
    encoded = []
    for tree in trees:
        if tree.children is None:
            raise JaxsentError(
                "this kind of model reads bracketed trees, such as (3 (2 not) (1 bad)), and was "
                "given plain phrases; matrix_space and bag_of_words read those"
            )
        depths = [0] * len(tree.labels)
        for node, (left, right) in reversed(list(enumerate(tree.children, len(tree.words)))):
            depths[left] = depths[right] = depths[node] + 1
        encoded.append(
            Encoded(
                vocabulary.encode(tree.words),
                np.array(tree.labels, np.int32),
                np.array(tree.children, np.int32).reshape(-1, 2),
                np.array(depths[len(tree.words) :], np.int32),
            )
        )
    return encoded


def pack_trees(trees: Sequence[Encoded], vocabulary_size: int, capacity: int, steps: int) -> Packed:
    """Packs at most `capacity` trees. For one capacity, the shapes depend only on the waves.

    Args:
      trees: what `encode_trees` made.
      vocabulary_size: the number of rows in the model's table of words.
      capacity: sets the width of a wave.
      steps: how finely the number of waves is rounded up; see `batches.bucket`.
    """
    width = batches.bucket(-(-capacity // 2), 1)  # Narrow enough that most waves are full.
    words = np.array([len(tree.rows) for tree in trees])
    # Number the forest's nodes tree after tree, as their labels are.
    sizes = 2 * words - 1
    firsts = np.cumsum(sizes) - sizes
    is_leaf = np.arange(sizes.sum()) < np.repeat(firsts + words, sizes)
    inner = np.flatnonzero(~is_leaf)
    children = np.concatenate([t.children for t in trees]) + np.repeat(firsts, words - 1)[:, None]
    order = np.argsort(-np.concatenate([tree.depths for tree in trees]), kind="stable")
    inner, children = inner[order], children[order]

    slots = _schedule(inner, children, len(is_leaf), width)
    waves = batches.bucket(max(4, int(slots.max(initial=0)) // width + 1), steps)
    leaves = waves * width + capacity  # A tree has one more leaf than it has inner nodes.
    positions = np.empty(len(is_leaf), np.int32)
    positions[is_leaf], positions[inner] = np.arange(words.sum()), leaves + slots

    rows, places = batches.distinct_rows(
        np.concatenate([tree.rows for tree in trees]), leaves, vocabulary_size
    )
    leaf_words = np.zeros(leaves, np.int32)
    leaf_words[: len(places)] = places
    grid = np.zeros((waves * width, 2), np.int32)
    grid[slots] = positions[children]
    mentions = np.full(leaves + waves * width, grid.size, np.int32)
    mentions[positions[children]] = 2 * slots[:, None] + np.arange(2)
    layout = Waves(leaf_words, grid.reshape(waves, width, 2), mentions)
    return Packed(Batch(rows, layout), positions, len(mentions))


def _schedule(
    inner: Int[np.ndarray, " inner"], children: Int[np.ndarray, "inner 2"], nodes: int, width: int
) -> Int[np.ndarray, " inner"]:
    """Gives each node in turn the first free slot in a wave after its children's.

    With the deepest nodes first this is Hu's algorithm, which needs the fewest waves.
    """
    ready = [0] * nodes  # The first wave that may read each node.
    filled = [0] * (len(inner) + 1)
    slots = []
    first_open = 0
    for node, (left, right) in zip(inner.tolist(), children.tolist(), strict=True):
        wave = max(ready[left], ready[right], first_open)
        while filled[wave] == width:
            wave += 1
        slots.append(wave * width + filled[wave])
        filled[wave] += 1
        ready[node] = wave + 1
        while filled[first_open] == width:
            first_open += 1
    return np.array(slots, np.int32)
