"""The table of kinds: for each model, its network, the input it takes and how it is fitted."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jaxsent.batching import charts, lanes, waves
from jaxsent.batching.batches import Layout
from jaxsent.config import Config
from jaxsent.errors import JaxsentError
from jaxsent.models import (
    bag_of_words,
    hinge,
    matrix_space,
    mvrnn,
    ordered_logit,
    parser,
    recursive,
    rnn,
    rntn,
    softmax,
    tree_lstm,
    vector_average,
)
from jaxsent.models.network import Network
from jaxsent.models.parts import Cell, Composition


@dataclasses.dataclass(frozen=True)
class Kind:
    """One kind of model.

    Attributes:
      network: its forward functions.
      fit: the name of its entry in `training.run.FITTERS`.
      defaults: the settings in which it differs from `Config`'s defaults.
      pairs: whether adjacent pairs of words count as words too.
      neural: the form that it takes in order to be trained in minibatches, if that is another.
      pretrained: further defaults, for when it has pretrained vectors.
      parses: whether it finds trees, and not sentiment.
    """

    network: Network
    fit: str
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    pairs: bool = False
    neural: "Kind | None" = None
    pretrained: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    parses: bool = False

    @property
    def reads_trees(self) -> bool:
        return self.network.composition.cell is not None

    @property
    def layout(self) -> Layout:
        return charts.LAYOUT if self.parses else waves.LAYOUT if self.reads_trees else lanes.LAYOUT


# Chosen on the treebank's dev trees. The tensor's 62,500 entries must move far more slowly than
# the other weights, or the model collapses; the words, each seldom seen, must move faster.
_TREE_RECIPE = {
    "epochs": 12,
    "word_rate": 10.0,
    "tensor_rate": 0.1,
    "l2": 1e-3,
    "l2_words": 1e-3,
    "l2_tensor": 0.03,
    "dropout": 0.2,
    "rare_dropout": 1.0,
    "averaging": 2.0,
}
_TREE_WITH_VECTORS = {"epochs": 18, "word_rate": 5.0, "projection_rate": 15.0, "l2": 1e-4}
_LSTM_WITH_VECTORS = {
    "dim": 100,
    "epochs": 14,
    "optimizer": "adam",
    "learning_rate": 0.003,
    "word_rate": 2.0,
    "projection_rate": 10.0,
    "l2": 1e-4,
    "l2_words": 0.005,
    "dropout": 0.3,
    "averaging": 1.5,
}
# Products of matrices that are linear in the vectors, or whose gradients are not clipped, diverge.
_PHRASE_WITH_VECTORS = {
    "hidden": 128,
    "projection_rate": 3.0,
    "clip": 1.0,
    "l2_words": 1e-3,
    "dropout": 0.3,
}
_PHRASE_RECIPE = {"batch_size": 64, "optimizer": "adam", "learning_rate": 0.003, "averaging": 2.0}
_PARSER_RECIPE = {
    "dim": 100,
    "epochs": 8,
    "batch_size": 32,
    "learning_rate": 0.005,
    "projection_rate": 6.0,
    "dropout": 0.3,
    "averaging": 0.7,
}
_HEADS = {"softmax": softmax.HEAD, "ordered_logit": ordered_logit.HEAD}


def _over_trees(
    cell: Cell, pretrained: Mapping[str, Any] = _TREE_WITH_VECTORS, **defaults: Any
) -> Kind:
    network = Network(recursive.composition(cell), softmax.HEAD)
    return Kind(network, "minibatches", _TREE_RECIPE | defaults, pretrained=pretrained)


def _over_phrases(composition: Composition, **defaults: Any) -> Kind:
    network = Network(composition, ordered_logit.HEAD)
    return Kind(network, "minibatches", _PHRASE_RECIPE | defaults, pretrained=_PHRASE_WITH_VECTORS)


KINDS: dict[str, Kind] = {
    "bag_of_words": Kind(
        Network(bag_of_words.COMPOSITION, ordered_logit.HEAD),
        "lbfgs",
        {"l2_words": 1.0},
        neural=_over_phrases(bag_of_words.COMPOSITION),
    ),
    "matrix_space": Kind(
        Network(matrix_space.COMPOSITION, ordered_logit.HEAD),
        "algorithm_1",
        {"dim": 3, "l2_words": 1.0},
        neural=_over_phrases(matrix_space.FREE_COMPOSITION, dim=6),
    ),
    "prank": Kind(Network(bag_of_words.COMPOSITION, ordered_logit.HEAD), "prank", {"epochs": 50}),
    "naive_bayes": Kind(Network(bag_of_words.COMPOSITION, softmax.HEAD), "counts"),
    "bigram_naive_bayes": Kind(
        Network(bag_of_words.COMPOSITION, softmax.HEAD), "counts", pairs=True
    ),
    "svm": Kind(Network(bag_of_words.COMPOSITION, hinge.HEAD), "lbfgs", {"l2_words": 10.0}),
    "vector_average": Kind(
        Network(vector_average.COMPOSITION, softmax.HEAD),
        "minibatches",
        {"batch_size": 256, "optimizer": "adam", "learning_rate": 0.003},
    ),
    "rnn": _over_trees(rnn.CELL),
    "mvrnn": _over_trees(mvrnn.CELL),
    "rntn": _over_trees(rntn.CELL),
    "tree_lstm": _over_trees(tree_lstm.CELL, _LSTM_WITH_VECTORS, dim=150, epochs=8),
    "parser": Kind(
        Network(parser.COMPOSITION, softmax.HEAD),
        "minibatches",
        _PHRASE_RECIPE | _PARSER_RECIPE,
        parses=True,
    ),
}
_BUILT_IN = frozenset(KINDS)


def find_kind(name: str) -> Kind:
    """The entry for `name`."""
    if name not in KINDS:
        raise JaxsentError(f"there is no kind of model {name!r}; the kinds are {', '.join(KINDS)}")
    return KINDS[name]


def kind_for(config: Config) -> Kind:
    """The config's kind, in the form and with the head that its settings call for."""
    kind = find_kind(config.model)
    head = _HEADS.get(config.head, kind.network.head)
    if config.minibatches or config.vectors or config.init or head != kind.network.head:
        kind = kind.neural or kind
        if kind.fit != "minibatches":
            raise JaxsentError(f"--vectors, --head, --init, --minibatches: not for {config.model}")
    defaults = {**kind.defaults, **(kind.pretrained if config.vectors else {})}
    return dataclasses.replace(kind, network=kind.network._replace(head=head), defaults=defaults)


def register_cell(name: str, cell: Cell) -> None:
    """Makes `name` a kind of tree model that trains, saves and predicts like the RNN.

    A process that loads such a model must register its cell first.
    """
    if name in _BUILT_IN:
        raise JaxsentError(f"{name!r} is a built-in kind; choose another name")
    KINDS[name] = _over_trees(cell)
