"""Turns examples into the arrays that a layout packs, once their words have numbers."""

import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text.encoders import Window
from jaxsent.applied.text.examples import Example
from jaxsent.batching.batches import Layout
from jaxsent.batching.contexts import LENGTH
from jaxsent.batching.dataset import Examples, Ragged, Size, Tensor, first_slot
from jaxsent.batching.sequences import SPANS
from jaxsent.batching.waves import TREES
from jaxsent.errors import JaxsentError

MAX_PARSED_WORDS = 256  # A chart grows with the square of a sentence, and decoding with its cube.


def ragged(counts: Sequence[int] | np.ndarray, values: Tensor | Sequence[object]) -> Ragged:
    """Join each example's values. If there are none there is a spare one, which JAX can index."""
    offsets = np.pad(np.cumsum(counts, dtype=np.int32), (1, 0))
    values = np.asarray(values, np.int32)
    return Ragged(offsets, values if len(values) else np.zeros((1, *values.shape[1:]), np.int32))


def ranges(starts: Int[np.ndarray, " n"], counts: Int[np.ndarray, " n"]) -> Int[np.ndarray, " all"]:
    """Return some ranges of numbers, end to end."""
    shifts = (starts - np.cumsum(counts) + counts).astype(np.int32)
    return np.repeat(shifts, counts) + np.arange(counts.sum(), dtype=np.int32)


def encode(
    layout: Layout, examples: Sequence[Example], words: Ragged, whole_texts: bool = False
) -> Examples:
    """Return trees, a parser's sentences or phrases, whichever the layout takes.

    Args:
      layout: how they will be packed.
      examples: a text that is not parsed has a blank structure, for the parser to fill in.
      words: the numbers of their words.
      whole_texts: whether a text's phrases stay together as one example, as an encoder needs.
    """
    sizes = np.diff(words.offsets)
    if layout is TREES:
        return Examples(words, _node_labels(examples, sizes), _inner_nodes(examples, sizes))
    if layout is SPANS:
        if (longest := sizes.max()) > MAX_PARSED_WORDS:
            raise JaxsentError(
                f"the parser takes trees of up to {MAX_PARSED_WORDS} words, not {longest:,}"
            )
        spans = [(a, b - 1) for tree in examples for a, b in tree.spans()[len(tree.words) :]]
        labels = ragged([2] * len(sizes), [0, 1] * len(sizes))
        return Examples(words, labels, ragged(sizes - 1, np.reshape(spans, (-1, 2))))

    counts = np.array([len(example.labels) for example in examples])
    flat_labels = [label for example in examples for label in example.labels]
    if (counts > 1).any() or any(example.aspects for example in examples):
        starts, ends = np.array([span for example in examples for span in example.spans()]).T
        sizes = np.maximum(ends - starts, 1)
        firsts = np.repeat(words.offsets[:-1], counts) + starts
        words = ragged(sizes, words.values[ranges(firsts, sizes)])
    if not whole_texts:
        counts = np.ones_like(sizes)
    labels = ragged(counts, flat_labels)
    phrases = np.repeat(ranges(np.zeros_like(counts), counts), sizes)
    offsets = words.offsets[labels.offsets]
    return Examples(Ragged(offsets, words.values), labels, Ragged(offsets, phrases))


def _node_labels(trees: Sequence[Example], sizes: Int[np.ndarray, " trees"]) -> Ragged:
    if trees[0].children is None:
        return ragged(2 * sizes - 1, [])
    labels = itertools.chain.from_iterable(tree.node_labels() for tree in trees)
    return ragged(2 * sizes - 1, np.fromiter(labels, np.int32))


def children_of(trees: Sequence[Example]) -> Int[np.ndarray, "inner 2"]:
    """Return the children of each inner node of some trees, end to end."""
    pairs = itertools.chain.from_iterable(tree.children or () for tree in trees)
    return np.fromiter(itertools.chain.from_iterable(pairs), np.int32).reshape(-1, 2)


def _inner_nodes(trees: Sequence[Example], sizes: Int[np.ndarray, " trees"]) -> Ragged:
    """Return each inner node's children and its depth, which is found by pointer jumping."""
    if trees[0].children is None:
        return ragged(sizes - 1, np.zeros((0, 3)))
    children = children_of(trees)
    own, firsts = np.arange(len(children)), np.cumsum(sizes - 1) - (sizes - 1)
    places = children - np.repeat(sizes, sizes - 1)[:, None]  # Negative for a word.
    parents, sides = np.nonzero(places >= 0)
    above = own.copy()
    above[places[parents, sides] + np.repeat(firsts, sizes - 1)[parents]] = parents
    depths = (above != own).astype(np.int32)
    while (further := depths[above]).any():
        depths, above = depths + further, above[above]
    return ragged(sizes - 1, np.column_stack([children, depths]))


def window_slots(window: Window) -> Int[np.ndarray, "slots 4"]:
    """Return a window as the four numbers of `Contexts` for each of its slots."""
    subwords, spans = window
    slots = np.zeros((max(len(subwords), len(spans)), 4), np.int32)
    slots[: len(subwords), 0], slots[: len(subwords), 1] = subwords, np.arange(len(subwords))
    slots[: len(spans), 2:] = spans - np.arange(len(spans))[:, None]
    return slots


def in_windows(texts: Sequence[Sequence[Window]]) -> tuple[Ragged, Ragged]:
    """Return `Examples.words` and `Examples.windows`, given the windows of each text."""
    words, slots = [], []
    for windows in texts:
        own, firsts, used = list(map(window_slots, windows)), [], 0
        for window in own:
            firsts.append(first_slot(used, len(window), LENGTH))
            used = firsts[-1] + len(window)
        slots.append(np.zeros((used, 4), np.int32))
        for first, window in zip(firsts, own, strict=True):
            slots[-1][first : first + len(window)] = window
        words.append(ranges(np.array(firsts), np.array([len(w.spans) for w in windows])))
    of_words = ragged(list(map(len, words)), np.hstack(words))
    return of_words, ragged(list(map(len, slots)), np.vstack(slots))


def size_counts(examples: Examples, are_trees: bool) -> tuple[tuple[Size, int], ...]:
    """Return `Profile.sizes`."""
    lengths = np.diff((examples.words if examples.windows is None else examples.windows).offsets)
    lengths, group, counts = np.unique(lengths, return_inverse=True, return_counts=True)
    nodes = np.diff(examples.structure.offsets)
    depths = examples.structure.values[: nodes.sum(), 2] if are_trees else np.zeros(0, int)
    most = np.zeros((len(lengths), 3 + depths.max(initial=-1)), int)
    for column, part in enumerate((examples.words, examples.labels)):
        np.maximum.at(most[:, column], group, np.diff(part.offsets))
    if are_trees:  # With a tree's nodes from the deepest up, the nth has n at its depth or deeper.
        trees = np.repeat(np.arange(len(nodes)), nodes)
        deepest_first = depths[np.lexsort((-depths, trees))]
        np.maximum.at(most, (group[trees], 2 + deepest_first), ranges(np.ones_like(nodes), nodes))
    rows = zip(lengths.tolist(), np.maximum.accumulate(most).tolist(), strict=True)
    sizes = [
        Size(n, words, labels, tuple(filter(None, inner))) for n, (words, labels, *inner) in rows
    ]
    return tuple(zip(sizes, counts.tolist(), strict=True))
