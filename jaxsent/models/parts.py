"""The parts that a model is put together from, and the parameters that they share out."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jaxtyping import Array, Float

from jaxsent.batching.batches import Layout


class Params(NamedTuple):
    """Any model's parameters.

    Attributes:
      words: what a word is. Every array in it has one row for each word of the vocabulary.
      shared: the composition's own weights, if it has any.
      readout: turns a phrase's vector into the head's input; None if it is that already.
      head: thresholds or biases.
      projection: from pretrained vectors to rows, to which `words` is then a residual.
      corrections: while training, a change to the classifier for each source that has its own.
      terms: the parameters that find the side taken towards a term, less `words`, which they share.
    """

    words: Any
    shared: Any = None
    readout: Float[Array, "features width"] | None = None
    head: Any = None
    projection: Any = None
    corrections: Any = None
    terms: Any = None


class CellRule(NamedTuple):
    """A cell's hand-derived passes over many nodes, which lie along the first axis of every state.

    Attributes:
      forward: (prepared weights, left, right) → (parents, values to keep for `backward`).
      backward: (prepared weights, left, right, kept, ∂L/∂parents) → ∂L/∂(weights, left, right).
        It is called for its last two results at each wave and for its first at the end; the
        compiler drops the part that a call does not use.
      prepare: rearranges the weights, once for a batch.
      arrange: swaps the states' axes into the order that the passes want, and back again.
    """

    forward: Callable[..., tuple[Any, Any]]
    backward: Callable[..., tuple[Any, Any, Any]]
    prepare: Callable[..., Any] = lambda shared: shared
    arrange: Callable[..., Any] = lambda states: states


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

    init: Callable[..., tuple[Any, Any]]
    compose: Callable[..., Any]
    leaf: Callable[..., Any] = lambda shared, row: row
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
      top_down: whether a pass down the tree follows the cell's pass up.
    """

    init: Callable[..., Params]
    compose: Callable[..., Array]
    layout: Layout
    cell: Cell | None = None
    states: Callable[..., Array] | None = None
    word: Callable[..., Any] = lambda shared, row: row
    top_down: bool = False


class Head(NamedTuple):
    """How a phrase's outputs become a label. The functions take one phrase.

    Attributes:
      ordinal: whether it reads one score and thresholds, or one output for each level.
      init: levels → its parameters.
      loss: (parameters, outputs, the weight of each label) → the loss.
      predict: (parameters, outputs) → HeadOutput.
    """

    ordinal: bool
    init: Callable[[int], Any]
    loss: Callable[..., Array]
    predict: Callable[..., Any]


class HeadOutput(NamedTuple):
    """What a head says of one phrase or, with a leading axis, of many."""

    label: Any
    score: Any
    log_probabilities: Any
