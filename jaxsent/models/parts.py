"""The parts that a model is put together from, and the parameters that they share out."""

from collections.abc import Callable
from typing import Any, NamedTuple

from jaxtyping import Array, Float


class Params(NamedTuple):
    """Any model's parameters.

    Attributes:
      words: what a word is. Every array in it has one row for each word of the vocabulary.
      shared: the composition's own weights, if it has any.
      readout: turns a phrase's vector into the head's input; None if it is that already.
      head: thresholds or biases.
      projection: from pretrained vectors to rows, to which `words` is then a residual.
    """

    words: Any
    shared: Any = None
    readout: Float[Array, "features width"] | None = None
    head: Any = None
    projection: Any = None


class Cell(NamedTuple):
    """How two nodes of a tree make their parent.

    A node's state is an array or a NamedTuple of arrays, the first of which is the vector
    that is classified.

    Attributes:
      init: (key, dim, vocabulary size) → (words, shared).
      compose: (shared, left state, right state) → the parent's state, for one node.
      leaf: (shared, a word's row) → its state.
    """

    init: Callable[..., tuple[Any, Any]]
    compose: Callable[..., Any]
    leaf: Callable[..., Any] = lambda shared, row: row


class Composition(NamedTuple):
    """How words become a vector for each phrase.

    Attributes:
      init: (key, dim, vocabulary size, the head's width) → Params without a head.
      compose: (shared, a batch's word rows, its layout) → a vector for each output.
      cell: the cell that `compose` applies over trees; None if it reads phrases.
    """

    init: Callable[..., Params]
    compose: Callable[..., Array]
    cell: Cell | None = None


class Head(NamedTuple):
    """How a phrase's outputs become a label. The functions take one phrase.

    Attributes:
      ordinal: whether it reads one score and thresholds, or one output for each level.
      init: levels → its parameters.
      loss: (parameters, outputs, the weight of each label) → the loss.
      predict: (parameters, outputs) → Verdict.
    """

    ordinal: bool
    init: Callable[[int], Any]
    loss: Callable[..., Array]
    predict: Callable[..., Any]


class Verdict(NamedTuple):
    """What a head says of one phrase or, with a leading axis, of many."""

    label: Any
    score: Any
    log_probabilities: Any
