"""The parts that a model is put together from, and its parameters."""

from collections.abc import Callable
from typing import NamedTuple, TypeAlias, TypeVar

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PyTree, Real

from jaxsent.batching.batches import Layout
from jaxsent.batching.dataset import Tensor

# Arrays in whatever nesting of tuples a part chooses. The tests check that the leaves are arrays.
Arrays: TypeAlias = PyTree[Tensor]
Tree = TypeVar("Tree")  # Such a nesting, which a function gives back in the same form.


class Params(NamedTuple):
    """A model's parameters.

    Attributes:
      words: the embedding matrix. Every array in it has one row for each word of the vocabulary.
      shared: the composition's own weights, if it has any.
      readout: turns a phrase's vector into the head's input; None if it is that already.
      head: thresholds or biases.
      projection: from pretrained vectors or an encoder's states to rows,
        to which `words` is then a residual.
      corrections: while training, a change to the classifier for each corpus that has its own.
      terms: those of the aspect classifier, if there is one, without `words` and `updates`,
        which it shares.
      updates: the low-rank updates to the encoder, if there is one.
    """

    words: Arrays
    shared: Arrays = None
    readout: Float[Array, "features width"] | None = None
    head: Arrays = None
    projection: Arrays = None
    corrections: Arrays = None
    terms: "Params | None" = None
    updates: Arrays = None


class CellRule(NamedTuple):
    """A cell's hand-derived passes over many nodes, which lie along the first axis.

    Attributes:
      forward: (prepared weights, left, right) → (parents, values to keep for `backward`).
      backward: (prepared weights, left, right, kept, ∂L/∂parents) → ∂L/∂(weights, left, right).
        It is called for its last two results at each wave and for its first at the end; the
        compiler drops the part that a call does not use.
      prepare: rearranges the weights, once for a batch.
      arrange: swaps the states' axes into the order that the passes want, and back again.
    """

    forward: Callable[..., tuple[Arrays, Arrays]]
    backward: Callable[..., tuple[Arrays, Arrays, Arrays]]
    prepare: Callable[..., Arrays] = lambda shared: shared
    arrange: Callable[..., Arrays] = lambda states: states


class Cell(NamedTuple):
    """How two nodes of a tree make their parent.

    A node's state is an array or a NamedTuple of arrays, the first of which is the vector
    that is classified.

    Attributes:
      init: (key, dim, vocabulary size) → (words, shared).
      compose: (shared, left state, right state) → the parent's state, for one node.
      leaf: (shared, a word's row) → its state.
      rule: its hand-derived gradient. Without one, JAX differentiates `compose`.
      tensors: the names of the shared weights that take `--tensor_rate` and `--l2_tensor`. By
        default, any with three axes or more.
    """

    init: Callable[..., tuple[Arrays, Arrays]]
    compose: Callable[..., Arrays]
    leaf: Callable[..., Arrays] = lambda shared, row: row
    rule: CellRule | None = None
    tensors: tuple[str, ...] | None = None


class Composition(NamedTuple):
    """How words become a vector for each phrase.

    Attributes:
      init: (key, dim, vocabulary size, the head's width) → Params without a head.
      compose: (shared, a batch's word rows, its layout) → a vector for each output.
      layout: how it wants its examples arranged.
      cell: the cell that `compose` applies over trees; None if it reads phrases.
      states: like `compose`, where that gives less than a phrase's whole vector.
      word: (shared, a word's row) → what the word is to a reader: a vector or a matrix.
      top_down: whether a top-down pass follows the cell's bottom-up one.
      blank: an array of a word's row → that of a word which says nothing, for attribution.
    """

    init: Callable[..., Params]
    compose: Callable[..., Array]
    layout: Layout
    cell: Cell | None = None
    states: Callable[..., Array] | None = None
    word: Callable[..., Arrays] = lambda shared, row: row
    top_down: bool = False
    blank: Callable[..., Array] = jnp.zeros_like


class Head(NamedTuple):
    """How a phrase's outputs become a label. The functions take one phrase.

    Attributes:
      ordinal: whether it reads one score and thresholds, or one output for each level.
      init: levels → its parameters.
      loss: (parameters, outputs, the weight of each label) → the loss.
      predict: (parameters, outputs) → HeadOutput.
    """

    ordinal: bool
    init: Callable[[int], Arrays]
    loss: Callable[..., Array]
    predict: Callable[..., "HeadOutput"]


class HeadOutput(NamedTuple):
    """A head's prediction for one phrase or, with a leading axis, for many. `label` is a level."""

    label: Int[Tensor, "*phrases"]
    score: Real[Tensor, "*phrases"]
    log_probabilities: Float[Tensor, "*phrases levels"]
