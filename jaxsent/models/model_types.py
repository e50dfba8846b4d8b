"""What `--model` names: an architecture's parts, a way of fitting them, and its usual settings."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

from jaxsent.config import Config
from jaxsent.errors import JaxsentError
from jaxsent.models.architecture import COMPOSITIONS, Architecture
from jaxsent.models.parts import Cell


@dataclasses.dataclass(frozen=True)
class ModelType:
    """One kind of model.

    Attributes:
      composition: as in `Architecture`.
      head: likewise.
      fit: the name of its entry in `training.run.FITTERS`.
      defaults: the settings in which it differs from `Config`'s defaults.
      pretrained: further defaults, for when it has pretrained vectors.
      pairs: whether adjacent pairs of words count as words too.
    """

    composition: str
    head: str
    fit: str
    defaults: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    pretrained: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    pairs: bool = False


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
_LIFTED: dict[str, Any] = {
    "optimizer": "adam",
    "learning_rate": 0.003,
    "word_rate": 4.0,
    "l2": 1e-4,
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


def _over_trees(
    cell: str, pretrained: Mapping[str, Any] = _TREE_WITH_VECTORS, **defaults: Any
) -> ModelType:
    return ModelType(cell, "softmax", "minibatches", _TREE_RECIPE | defaults, pretrained)


MODEL_TYPES: dict[str, ModelType] = {
    "bag_of_words": ModelType("sum", "ordered_logit", "lbfgs", {"l2_words": 1.0}),
    "matrix_space": ModelType(
        "matrices", "ordered_logit", "algorithm_1", {"dim": 3, "l2_words": 1.0}
    ),
    "prank": ModelType("sum", "ordered_logit", "prank", {"epochs": 50}),
    "naive_bayes": ModelType("sum", "softmax", "counts"),
    "bigram_naive_bayes": ModelType("sum", "softmax", "counts", pairs=True),
    "svm": ModelType("sum", "hinge", "lbfgs", {"l2_words": 10.0}),
    "vector_average": ModelType(
        "mean",
        "softmax",
        "minibatches",
        {"batch_size": 256, "optimizer": "adam", "learning_rate": 0.003},
    ),
    "rnn": _over_trees("rnn"),
    "mvrnn": _over_trees("mvrnn"),
    "rntn": _over_trees("rntn"),
    "tree_lstm": _over_trees("tree_lstm", _LSTM_WITH_VECTORS, dim=150, epochs=8),
    "lifted": _over_trees("lifted", dim=64, **_LIFTED),
    "parser": ModelType("parser", "softmax", "minibatches", _PHRASE_RECIPE | _PARSER_RECIPE),
}
# What two of them become when their settings call for minibatches.
IN_MINIBATCHES = {
    name: ModelType(composition, "ordered_logit", "minibatches", defaults, _PHRASE_WITH_VECTORS)
    for name, composition, defaults in [
        ("bag_of_words", "sum", _PHRASE_RECIPE),
        ("matrix_space", "free_matrices", _PHRASE_RECIPE | {"dim": 6}),
    ]
}
_BUILT_IN = frozenset(MODEL_TYPES) - {"lifted"}  # It came after users could have taken that name.
_OWN = "cell:"  # Keeps the names of users' cells apart from those of our compositions.


def model_type_for(config: Config) -> ModelType:
    """The config's kind, in the form and with the head that its settings call for."""
    if config.model not in MODEL_TYPES:
        raise JaxsentError(
            f"there is no kind of model {config.model!r}; the kinds are {', '.join(MODEL_TYPES)}. For a "
            "cell of your own, pass --import with the file or module that registers it"
        )
    kind = MODEL_TYPES[config.model]
    head = kind.head if config.head == "own" else config.head
    if config.minibatches or config.vectors or config.init or head != kind.head:
        kind = IN_MINIBATCHES.get(config.model, kind)
        if kind.fit != "minibatches":
            raise JaxsentError(f"--vectors, --head, --init, --minibatches: not for {config.model}")
    defaults = {**kind.defaults, **(kind.pretrained if config.vectors else {})}
    return dataclasses.replace(kind, head=head, defaults=defaults)


def architecture_for(config: Config, levels: int, vector_size: int) -> Architecture:
    """The architecture that training with these settings makes."""
    kind, hidden = model_type_for(config), config.hidden if vector_size else 0
    return Architecture(
        kind.composition, kind.head, config.dim, levels, vector_size, hidden, config.cell
    )


def register_cell(name: str, cell: Cell | Callable[..., Cell]) -> None:
    """Makes `name` a kind of tree model that trains, saves and predicts like the RNN.

    Args:
      name: for `--model`. A process that loads such a model must register it first.
      cell: a `Cell`, or a function that makes one. Its keyword arguments, which all need defaults,
        are the cell's settings: `--cell=rank=4,gated=true`.
    """
    if name in _BUILT_IN:
        raise JaxsentError(f"{name!r} is a built-in kind; choose another name")
    COMPOSITIONS[_OWN + name] = cell
    MODEL_TYPES[name] = _over_trees(_OWN + name)


def registered_cells() -> list[str]:
    """The names of the registered cells."""
    return [name for name, kind in MODEL_TYPES.items() if kind.composition.startswith(_OWN)]
