"""A batch, and `pack`, which makes one from a dataset and the ids of some of its examples."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxsent.batching import contexts
from jaxsent.batching.dataset import NO_ROW, Dataset, Size, Slots, Tensor, rows_needed

# An index so far below zero that JAX reads the first entry for it, and writes nothing. So padding
# computes on a real word, which is finite, and its gradient is scattered nowhere.
PADDING = -(2**30)


class Batch(NamedTuple):
    """Examples packed for one call of a model, which has an output for each of their labels.

    Attributes:
      rows: the embedding row of each distinct word. For an encoder, every occurrence is distinct.
      layout: `Waves` or `Sequences`, whose `words` are places in `rows`.
      targets: for each output, the weight of each level in the loss; zero for padding and for
        unlabelled nodes. Prediction needs none.
      sets: as in `Targets`, for each output.
      corpora: likewise.
      vectors: the pretrained vector of each of `rows`, if the model has them.
      roots: from `Model.batch` and `Model.batches`, the output for each whole input.
      spans: from those too, each output's input, start and end; −1 for padding.
      contexts: for an encoder, the texts' subwords as `Contexts`.
      context_slots: the slot in `contexts` of each of `rows`.
      encoder: its frozen weights, which are no part of a model's parameters.
    """

    rows: Int[Tensor, " rows"]
    layout: Any
    targets: Float[Tensor, "outputs levels"] | None = None
    sets: Bool[Tensor, " outputs"] | None = None
    corpora: Float[Tensor, "outputs corpora"] | None = None
    vectors: Float[Tensor, "rows size"] | None = None
    roots: Int[Tensor, " inputs"] | None = None
    spans: Int[Tensor, "outputs 3"] | None = None
    contexts: Any = None
    context_slots: Int[Tensor, " rows"] | None = None
    encoder: Any = None


class Shape(NamedTuple):
    """The sizes of a batch's arrays.

    Attributes:
      height: the number of waves, or of sequences.
      width: the nodes in a wave, or the words in a sequence.
      words: the slots for words.
      outputs: the slots for outputs.
      contexts: for an encoder, the number of sequences of subwords.
    """

    height: int
    width: int
    words: int
    outputs: int
    contexts: int = 0


class Layout(NamedTuple):
    """A way to arrange examples.

    Attributes:
      shape: a `Size` for each place in a batch → a `Shape` that holds any examples of those sizes.
      arrange: (`Examples`, ids, `Shape`) → the layout, in which `pack` fills in `words`; the
        `Slots` of those words; and each output's index among the examples' labels, or −1.
    """

    shape: Callable[[Sequence[Size]], Shape]
    arrange: Callable[..., tuple[Any, Slots, Array]]


def shape_for(layout: Layout, data: Dataset, sizes: Sequence[Size]) -> Shape:
    """Return a shape that holds any of a dataset's examples which are no larger than `sizes`."""
    shape = layout.shape(sizes)
    if data.examples.windows is None:
        return shape
    return shape._replace(contexts=rows_needed((size.length for size in sizes), contexts.LENGTH))


def pack(
    layout: Layout, data: Dataset, ids: Int[Tensor, " chosen"], shape: Shape
) -> tuple[Batch, Int[Array, " outputs"]]:
    """Pack some examples, which `shape` must hold. The id −1 stands for no example.

    Returns:
      The batch, whose words are numbers in the lexicon, and each output's index among the
      dataset's labels, or −1 for padding.
    """
    examples = data.examples
    arranged, words, sources = layout.arrange(examples, ids, shape)
    batch = Batch(data.lexicon.rows, arranged, vectors=data.lexicon.vectors)
    places = examples.words.values[words.sources]
    if examples.windows is not None:  # A word is its state in the encoder, and has no row.
        windows, firsts = contexts.pack(examples.windows, ids, shape.contexts)
        batch = batch._replace(
            rows=jnp.full(shape.words, NO_ROW),
            contexts=windows,
            context_slots=firsts[words.owners] + places,
        )
        places = jnp.arange(shape.words, dtype=jnp.int32)
    places = jnp.where(words.sources >= 0, places, PADDING).reshape(arranged.words.shape)
    batch = batch._replace(layout=arranged._replace(words=places))
    if data.targets is not None:
        labels = jnp.where(sources >= 0, examples.labels.values[sources], -1)
        shares, sets, corpora = jax.tree.map(lambda a: or_zeros(a, labels), data.targets)
        batch = batch._replace(targets=shares, sets=sets, corpora=corpora)
    return batch, sources


def or_zeros(array: Tensor, index: Int[Tensor, "..."]) -> Array:
    """Return some rows of an array, with zeros wherever the index is negative or past the end."""
    return jnp.asarray(array).at[index].get(mode="fill", fill_value=0, wrap_negative_indices=False)


def round_up(size: int, steps: int) -> int:
    """Round up to one of `steps` sizes in each doubling, so that few programs are compiled.

    >>> [round_up(size, 4) for size in (15, 17, 21, 33)], round_up(17, 1)
    ([16, 20, 24, 40], 32)
    """
    unit = max(1, (1 << max(size - 1, 1).bit_length()) // (2 * steps))
    return max(1, math.ceil(size / unit)) * unit
