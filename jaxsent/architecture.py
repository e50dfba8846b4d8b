"""Describes what a model is, apart from its parameters and from how it was trained."""

import dataclasses
import functools
import inspect
import json
from collections.abc import Callable

import jax
from jaxtyping import PRNGKeyArray

from jaxsent.applied.text.examples import PARSED
from jaxsent.batching.batches import Batch
from jaxsent.batching.contexts import Contexts
from jaxsent.batching.sequences import Sequences
from jaxsent.batching.waves import Waves
from jaxsent.errors import JaxsentError
from jaxsent.models import (
    bag_of_words,
    encoder,
    hinge,
    lifted,
    matrix_space,
    mvrnn,
    ordered_logit,
    parser,
    pretrained,
    recursive,
    rnn,
    rntn,
    softmax,
    top_down,
    tree_lstm,
    vector_average,
)
from jaxsent.models.network import Network
from jaxsent.models.parts import Cell, Composition, Params
from jaxsent.scales import ASPECT_LABELS

HEADS = {"softmax": softmax.HEAD, "ordered_logit": ordered_logit.HEAD, "hinge": hinge.HEAD}
# A cell with settings is the function that makes it.
COMPOSITIONS: dict[str, Composition | Cell | Callable[..., Cell]] = {
    "sum": bag_of_words.COMPOSITION,
    "mean": vector_average.COMPOSITION,
    "tanh_mean": vector_average.SQUASHED_COMPOSITION,
    "matrices": matrix_space.COMPOSITION,
    "free_matrices": matrix_space.FREE_COMPOSITION,
    "parser": parser.COMPOSITION,
    "rnn": rnn.CELL,
    "mvrnn": mvrnn.CELL,
    "rntn": rntn.CELL,
    "tree_lstm": tree_lstm.CELL,
    "lifted": lifted.CELL,
}


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class Architecture:
    """A hashable description of a model. It passes through `jax.jit` as a constant.

    Attributes:
      composition: how parts compose, as a name in `COMPOSITIONS`.
      head: how a score becomes a label: "softmax", "ordered_logit" or "hinge".
      dim: the size of a vector, or of a matrix's side.
      levels: the number of labels.
      vector_size: the size of each word's pretrained vector or state in an encoder, if it has one.
      hidden: the units between that vector and the word; with 0 the map is linear.
      cell: the settings of a registered cell, as in "rank=4".
      outside: the size of the top-down states of its aspect classifier, if it has one.
      encoder_layers: the number of layers in its encoder, if it has one.
      encoder_inner: the units inside each of those layers' feed-forward networks.
      rank: that of the updates to the encoder.
      trees: "parsed", or the fixed shape that takes the place of a text's parse.
      ordered: whether its labels have an order, and so a polarity and a score.
    """

    composition: str
    head: str = "softmax"
    dim: int = 25
    levels: int = 5
    vector_size: int = 0
    hidden: int = 0
    cell: str = ""
    outside: int = 0
    encoder_layers: int = 0
    encoder_inner: int = 0
    rank: int = 0
    trees: str = PARSED
    ordered: bool = True
    network: Network = dataclasses.field(init=False, repr=False)

    def __post_init__(self) -> None:
        if self.composition not in COMPOSITIONS:
            raise JaxsentError(
                f"the model's {self.composition!r} is not registered; pass --import with the file "
                "or module that registers it, or import that first"
            )
        if self.head not in HEADS:
            raise JaxsentError(f"there is no head {self.head!r}")
        composition = _composition(COMPOSITIONS[self.composition], self.cell)
        object.__setattr__(self, "network", Network(composition, HEADS[self.head]))

    def __reduce__(self) -> tuple[object, ...]:
        return Architecture, tuple(described(self).values())

    def init(self, key: PRNGKeyArray, vocabulary_size: int) -> Params:
        """Return the parameters that training starts from."""
        params = initial_params(self, self.network, self.levels, vocabulary_size, key)
        if self.outside:
            aspects = initial_params(self, aspect_network(self), len(ASPECT_LABELS), 1, key)
            params = params._replace(terms=aspects._replace(words=None, updates=None))
        return params


def described(architecture: Architecture) -> dict[str, str | int]:
    """Return the fields that a checkpoint stores."""
    return {
        f.name: getattr(architecture, f.name) for f in dataclasses.fields(architecture) if f.init
    }


# So that `jax.export` can serialise a function of a model's parameters and a batch.
for _record in (
    *(Params, Batch, Waves, Sequences, Contexts, pretrained.Layer, ordered_logit.Thresholds),
    *(encoder.Affine, encoder.Update, top_down.Both),
    *(part.Weights for part in (rnn, mvrnn, rntn, tree_lstm, lifted, top_down, encoder)),
    mvrnn.Node,
):
    _name = f"{_record.__module__}.{_record.__name__}"
    jax.export.register_namedtuple_serialization(_record, serialized_name=_name)
jax.export.register_pytree_node_serialization(
    Architecture,
    serialized_name="jaxsent.Architecture",
    serialize_auxdata=lambda architecture: json.dumps(described(architecture)).encode(),
    deserialize_auxdata=lambda text: Architecture(**json.loads(text)),
    from_children=lambda architecture, _: architecture,
)


def reads_trees(architecture: Architecture) -> bool:
    """Say whether the model composes over a parse tree."""
    return architecture.network.composition.cell is not None


def aspect_network(architecture: Architecture) -> Network:
    """Return the aspect classifier: the cell again, the top-down pass, and a softmax."""
    cell = architecture.network.composition.cell
    assert cell is not None
    return Network(top_down.composition(cell, architecture.outside), softmax.HEAD)


def initial_params(
    architecture: Architecture, net: Network, levels: int, vocabulary_size: int, key: PRNGKeyArray
) -> Params:
    """Return the initial parameters of one of the architecture's networks."""
    width = 1 if net.head.ordinal else levels
    params = net.composition.init(key, architecture.dim, vocabulary_size, width)
    if size := architecture.vector_size:
        filled = jax.tree.leaves(params.words)[: None if architecture.rank else 1]
        layers = pretrained.init(jax.random.fold_in(key, 2), size, architecture.hidden, filled)
        params = params._replace(projection=layers)
    if rank := architecture.rank:
        sizes = architecture.encoder_layers, size, architecture.encoder_inner, rank
        params = params._replace(updates=encoder.init(jax.random.fold_in(key, 3), *sizes))
    return params._replace(head=net.head.init(levels))


def with_cell_defaults(composition: str, settings: str) -> str:
    """Add a registered cell's default settings to those given, so that a checkpoint has them all.

    A default that a flag cannot spell, such as a function, is left to the cell's code.
    """
    entry, values = COMPOSITIONS[composition], _parsed(settings)
    parameters = {} if isinstance(entry, tuple) else inspect.signature(entry).parameters
    for name, parameter in parameters.items():
        text = "null" if parameter.default is None else str(parameter.default)
        is_plain = isinstance(parameter.default, str | int | float | None) and "," not in text
        if is_plain and _value(text) == parameter.default:
            values.setdefault(name, text)
    return ",".join(f"{name}={text}" for name, text in values.items())


def _parsed(settings: str) -> dict[str, str]:
    pairs = [setting.partition("=") for setting in settings.split(",") if setting]
    return {name: text for name, _, text in pairs}


@functools.cache
def _composition(entry: Composition | Cell | Callable[..., Cell], settings: str) -> Composition:
    """Return the composition of an entry of `COMPOSITIONS`, given a cell's settings."""
    given = _parsed(settings)
    known = () if isinstance(entry, tuple) else tuple(inspect.signature(entry).parameters)
    if unknown := [name for name in given if name not in known]:
        has = ", ".join(known) or "none"
        raise JaxsentError(f"--cell: this model has no setting {unknown[0]!r}; it has {has}")
    if not isinstance(entry, tuple):
        entry = entry(**{name: _value(text) for name, text in given.items()})
    return recursive.composition(entry) if isinstance(entry, Cell) else entry


def _value(text: str) -> object:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text
