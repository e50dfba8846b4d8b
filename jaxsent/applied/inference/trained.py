"""The fields, the checks and the identity that `Model` and `Parser` share."""

import dataclasses
import functools
import json
import os
from collections.abc import Mapping
from typing import Any, TypeVar

import jax
import numpy as np
import orjson

from jaxsent import files
from jaxsent.applied.inference.reading import Reader
from jaxsent.applied.inference.scoring import Scorer
from jaxsent.applied.inference.states import StateReader
from jaxsent.applied.text.encoders import Encoder
from jaxsent.applied.text.examples import Label
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.architecture import Architecture, aspect_network
from jaxsent.errors import InvalidModelError, JaxsentError
from jaxsent.models.parts import Params
from jaxsent.settings import Config

# The fields that a digest covers, beside the parameters, the vectors, the parser and the encoder.
# Each is left out when it has the value here: the one that models had before the field existed. So
# a new field changes the digest of no saved model. A test checks that none is missing from these.
ALWAYS = object()
IDENTITY: dict[str, dict[str, object]] = {
    "model": {"labels": ALWAYS, "neutral_odds": 1.4, "languages": None},
    "architecture": {
        **dict.fromkeys(["composition", "head", "dim", "levels"], ALWAYS),
        **{"vector_size": 0, "hidden": 0, "cell": "", "outside": 0},
        **{"encoder_layers": 0, "encoder_inner": 0, "rank": 0},
        **{"trees": "parsed", "ordered": True},
    },
    "vocabulary": {
        "entries": ALWAYS,
        "lemmatise": False,
        "pairs": False,
        "respell": False,
        "emoji_names": "unicode",
        "corrects_typos": False,
    },
}

_computed_in: list[int] = []  # The process that first used JAX for us.

T = TypeVar("T", bound="Trained")


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    """An architecture, its parameters and its vocabulary, with a record of how they were made."""

    config: Config
    labels: tuple[Label, ...]
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: Params = dataclasses.field(repr=False)
    data_checksum: str = dataclasses.field(repr=False)
    metrics: Mapping[str, Any] = dataclasses.field(repr=False)
    vectors: Vectors | None = dataclasses.field(repr=False)
    architecture: Architecture = dataclasses.field(kw_only=True)
    encoder: Encoder | None = dataclasses.field(default=None, kw_only=True, repr=False)
    # Runs that differ only in their seed or fold share this. An edited model has none.
    _experiment: str = dataclasses.field(default="", kw_only=True, repr=False)

    def __post_init__(self) -> None:
        labels = tuple(x.item() if isinstance(x, np.generic) else x for x in self.labels)
        if not all(isinstance(x, str | int | float) and x == _as_json(x) for x in labels):
            raise InvalidModelError(f"labels must be strings or finite numbers, not {labels}")
        architecture = self.architecture
        if bool(self.encoder) != bool(architecture.rank):
            raise InvalidModelError("a model has an encoder only if its architecture has a rank")
        vector_size = self.vectors.matrix.shape[1] if self.vectors else 0
        vector_size = architecture.vector_size if self.encoder else vector_size
        vars(self).update(labels=labels, metrics=_as_json(dict(self.metrics)))

        given = len(labels), vector_size, _shapes(stored_params(self))
        shapes = _shapes(shapes_of(architecture, len(self.vocabulary)))
        if given != (wanted := (architecture.levels, architecture.vector_size, shapes)):
            raise InvalidModelError(
                "the architecture's number of labels, size of pretrained vectors and shapes of "
                f"parameters are {wanted}, not {given}"
            )
        if not are_finite(stored_params(self)):
            raise InvalidModelError(
                "a model's parameters must be finite, and these hold NaN or infinity"
            )

    def __getstate__(self) -> dict[str, object]:
        """Pickle the fields alone, with NumPy's arrays so that unpickling needs no device."""
        state = {field.name: vars(self)[field.name] for field in dataclasses.fields(self)}
        return state | {"params": jax.device_get(state["params"])}

    @functools.cached_property
    def digest(self) -> str:
        """The SHA-256 of everything that its answers depend on."""
        fields = _identifying(self, "model") | {
            "architecture": _identifying(self.architecture, "architecture") | {"join": "balanced"},
            "vocabulary": _identifying(self.vocabulary, "vocabulary"),
        }
        parts = [part.digest if part else None for part in (self.vectors, parser_of(self))]
        parts += [self.encoder.digest] if self.encoder else []
        text = json.dumps([fields, parts], sort_keys=True)
        leaves = jax.tree.leaves(stored_params(self))
        arrays = (np.ascontiguousarray(a, np.float32).data for a in leaves)
        return files.checksum([text.encode(), *arrays])

    @functools.cached_property
    def _state_reader(self) -> StateReader | None:
        return StateReader(self.encoder.load(), self.params.updates) if self.encoder else None

    @functools.cached_property
    def _reader(self) -> Reader:
        return Reader(self.vocabulary, self.vectors, self.encoder.load() if self.encoder else None)

    @functools.cached_property
    def _scorer(self) -> Scorer:
        net, params = self.architecture.network, self.params._replace(terms=None, updates=None)
        return Scorer(net, params, self._reader, self._state_reader)

    @functools.cached_property
    def _aspect_scorer(self) -> Scorer:
        if self.params.terms is None:
            raise JaxsentError(
                "this model has not learned the polarity of aspects. Use the bundled model, or "
                "train one with --init=DIR on a table of text,start,end,label"
            )
        net = aspect_network(self.architecture)
        params = self.params.terms._replace(words=self.params.words)
        return Scorer(net, params, self._reader, self._state_reader)


def stored_params(model: Trained) -> Params:
    """Return a model's parameters from wherever they are, without starting JAX's backend."""
    return vars(model)["params"]


def _params_on_device(model: Trained) -> Params:
    if "_is_on_device" not in vars(model):
        check_process()
        vars(model).update(params=jax.device_put(stored_params(model)), _is_on_device=True)
    return stored_params(model)


# The parameters move to the device when they are first read. So a process that has only loaded a
# model has not started JAX's threads, and may fork.
Trained.params = property(  # type: ignore[assignment]
    _params_on_device, lambda model, params: vars(model).update(params=params)
)


def in_mixed_precision(model: T) -> T:
    """Return a copy that multiplies by its encoder's matrices in bfloat16, to label much text."""
    copy = dataclasses.replace(model)
    if model.encoder:
        vars(copy)["_state_reader"] = StateReader(model.encoder.load(), model.params.updates, True)
    return copy


def scorer_of(model: Trained, aspects: bool = False) -> Scorer:
    """Return what runs a model's main network, or its aspect classifier."""
    check_process()
    return model._aspect_scorer if aspects else model._scorer


def reader_of(model: Trained) -> Reader:
    """Return what turns a model's words into arrays."""
    return model._reader


def parser_of(model: Trained) -> Trained | None:
    """Return a model's parser. A parser has none of its own."""
    return getattr(model, "parser", None)


@functools.lru_cache(maxsize=32)
def shapes_of(architecture: Architecture, vocabulary_size: int) -> Params:
    """Return an architecture's parameters, with a shape and no numbers in place of each array."""
    return jax.eval_shape(lambda: architecture.init(jax.random.key(0), vocabulary_size))


def by_name(params: Params) -> dict[str, Any]:
    """Return each array under the dotted path of its field, as in "shared.matrix"."""
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(params)
    }


def _shapes(params: Params) -> dict[str, tuple[int, ...]]:
    return {name: np.shape(array) for name, array in by_name(params).items()}


def are_finite(params: Params) -> bool:
    """Say whether every parameter is finite in float32, in which it is saved and used."""
    with np.errstate(over="ignore"):
        return all(np.isfinite(np.asarray(a, np.float32)).all() for a in jax.tree.leaves(params))


def check_process() -> None:
    """Refuse to compute in a forked worker, which would wait for ever for JAX's lost threads."""
    if not _computed_in:
        _computed_in.append(os.getpid())
    if _computed_in[0] != os.getpid():
        raise JaxsentError(
            "this process was forked from one that had used JAX, and would hang. Fork before "
            'the first prediction, or start workers with multiprocessing.get_context("spawn")'
        )


def _identifying(value: object, part: str) -> dict[str, object]:
    """Return those of a value's fields that go into the digest."""
    fields = {name: getattr(value, name, usual) for name, usual in IDENTITY[part].items()}
    return {name: own for name, own in fields.items() if own != IDENTITY[part][name]}


def _as_json(value: object) -> Any:
    """Return a value as it will be read back from a checkpoint: arrays as lists, NaN as None."""
    try:
        text = orjson.dumps(value, lambda array: array.tolist(), orjson.OPT_NON_STR_KEYS)
    except TypeError as error:
        raise InvalidModelError(f"a model's labels and metrics must fit in JSON: {error}") from None
    return orjson.loads(text)
