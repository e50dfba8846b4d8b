"""The model types that `--model` names: their parts, how they are fitted, and their defaults."""

import dataclasses
import functools
from collections.abc import Callable, Mapping
from typing import Any

import jax
from jax.tree_util import Partial

from jaxsent.applied.text.examples import PARSED
from jaxsent.architecture import COMPOSITIONS, Architecture, reads_trees, with_cell_defaults
from jaxsent.errors import JaxsentError
from jaxsent.models.parts import Cell
from jaxsent.settings import ModelSettings


@dataclasses.dataclass(frozen=True)
class ModelType:
    """What one value of `--model` stands for.

    Attributes:
      composition: as in `Architecture`.
      head: likewise.
      fit: the way in which it is fitted, as a name in `SETTINGS_READ`.
      defaults: the settings in which it differs from `Config`'s defaults.
      pretrained: further defaults, for when it has pretrained vectors.
      pairs: whether adjacent pairs of words count as words too.
    """

    composition: str
    head: str
    fit: str
    defaults: Mapping[str, object] = dataclasses.field(default_factory=dict)
    pretrained: Mapping[str, object] = dataclasses.field(default_factory=dict)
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
_WITH_ENCODER = {
    "epochs": 3,
    "batch_size": 16,
    "optimizer": "adam",
    "learning_rate": 0.002,
    "projection_rate": 10.0,
    "encoder_rate": 0.3,
    "l2": 0.0,
    "l2_words": 0.0,
    "l2_tensor": 0.0,
    "clip": 1.0,
    "dropout": 0.1,
    "averaging": 0.4,
}
_LIFTED: dict[str, object] = {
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
    cell: str, pretrained: Mapping[str, object] = _TREE_WITH_VECTORS, **defaults: object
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
    "vector_average_tanh": ModelType(
        "tanh_mean",
        "softmax",
        "minibatches",
        {"batch_size": 256, "learning_rate": 0.1, "word_rate": 100.0, "train_on": "weighted"},
    ),
    "rnn": _over_trees("rnn"),
    "mvrnn": _over_trees("mvrnn"),
    "rntn": _over_trees("rntn"),
    "tree_lstm": _over_trees("tree_lstm", _LSTM_WITH_VECTORS, dim=150, epochs=8),
    "lifted": _over_trees("lifted", _TREE_WITH_VECTORS, dim=64, **_LIFTED),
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
# Users' cells came before "lifted" did, and a model saved under that name must still open.
_BUILT_IN = frozenset(MODEL_TYPES) - {"lifted"}
_OWN = "cell:"  # Keeps the names of users' cells apart from those of our compositions.


_SOLVING = "gradients", "solver", "float64", "l2_words"
# For each way of fitting, the settings that it reads, of those that only some ways do.
SETTINGS_READ = {
    "minibatches": (
        *(*_SOLVING, "seed", "dim", "l2", "l2_tensor", "epochs", "batch_size", "optimizer"),
        *("learning_rate", "word_rate", "tensor_rate", "projection_rate", "clip", "dropout"),
        *("rare_dropout", "averaging", "hidden", "components", "epochs_per_pass", "head_first"),
    ),
    "counts": ("smoothing",),
    "prank": ("seed", "epochs"),
    "lbfgs": _SOLVING,
    "algorithm_1": (*_SOLVING, "seed", "dim", "start", "rounds", "iterations", "shrink"),
}


def reads(settings: ModelSettings, name: str) -> bool:
    """Say whether a model's way of fitting reads a setting."""
    return name in SETTINGS_READ[model_type_for(settings).fit]


def model_type_for(settings: ModelSettings) -> ModelType:
    """Return the model type in the form, and with the head, that the settings call for."""
    if settings.model not in MODEL_TYPES:
        raise JaxsentError(
            f"there is no model type {settings.model!r}; the types are {', '.join(MODEL_TYPES)}. "
            "For a cell of your own, pass --import with the file or module that registers it"
        )
    model_type = MODEL_TYPES[settings.model]
    head = model_type.head if settings.head == "own" else settings.head
    if settings.unordered:
        if settings.head == "ordered_logit":
            raise JaxsentError("--unordered needs --head=softmax")
        head = "softmax" if head == "ordered_logit" else head
    if settings.encoder and (settings.vectors or settings.model == "parser"):
        raise JaxsentError("--encoder is not for the parser, and takes the place of --vectors")
    is_pretrained = bool(settings.vectors or settings.encoder)
    is_tuned = settings.init and settings.start != "init"
    if settings.minibatches or is_pretrained or is_tuned or head != model_type.head:
        model_type = IN_MINIBATCHES.get(settings.model, model_type)
        if model_type.fit != "minibatches":
            raise JaxsentError(
                f"--vectors, --encoder, --head, --init, --minibatches: not for {settings.model}"
            )
    defaults = {**model_type.defaults, **(model_type.pretrained if is_pretrained else {})}
    defaults |= _WITH_ENCODER if settings.encoder else {}
    return dataclasses.replace(model_type, head=head, defaults=defaults)


def architecture_for(settings: ModelSettings, levels: int, vector_size: int) -> Architecture:
    """Return the architecture that training with these settings makes."""
    model_type, hidden = model_type_for(settings), settings.hidden if vector_size else 0
    cell = with_cell_defaults(model_type.composition, settings.cell)
    parts = model_type.composition, model_type.head, settings.dim, levels, vector_size, hidden, cell
    architecture = Architecture(*parts, trees=settings.trees, ordered=not settings.unordered)
    if settings.trees != PARSED and not reads_trees(architecture):
        raise JaxsentError(
            f"--trees is for a model that composes over a tree, not {settings.model}"
        )
    return architecture


def register_cell(name: str, cell: Cell | Callable[..., Cell]) -> None:
    """Make `name` a type of tree model that trains, saves and predicts as the RNN does.

    Args:
      name: for `--model`. A process that loads such a model must register it first.
      cell: a `Cell`, or a function that makes one. Its keyword arguments, which all need defaults,
        are the cell's settings: `--cell=rank=4,gated=true`.
    """
    if name in _BUILT_IN:
        raise JaxsentError(f"{name!r} is a built-in model type; choose another name")
    COMPOSITIONS[_OWN + name] = _taking_modules(cell)
    MODEL_TYPES[name] = _over_trees(_OWN + name)


@functools.cache
def _taking_modules(cell: Cell | Callable[..., Cell]) -> Cell | Callable[..., Cell]:
    """Return a cell whose weights may hold functions, such as an Equinox module's activation."""
    if not isinstance(cell, Cell):
        wrapped: Any = functools.wraps(cell)(lambda **given: _taking_modules(cell(**given)))
        return wrapped

    def init(*arguments: Any) -> Any:  # A `Partial` is a function that JAX takes as a pytree.
        return jax.tree.map(lambda x: Partial(x) if callable(x) else x, cell.init(*arguments))

    return cell._replace(init=init)


def registered_cells() -> list[str]:
    """Return the names of users' own cells."""
    return [
        name for name, model_type in MODEL_TYPES.items() if model_type.composition.startswith(_OWN)
    ]
