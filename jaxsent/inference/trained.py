"""What a sentiment model and a parser have in common, and a checkpoint holds."""

import dataclasses
import functools
import json
import os
from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxsent import files
from jaxsent.config import Config
from jaxsent.errors import JaxsentError
from jaxsent.models.architecture import Architecture, described
from jaxsent.models.model_types import architecture_for
from jaxsent.models.parts import Params
from jaxsent.text.examples import Label
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import Vocabulary

_computed_in: list[int] = []  # The process that first used JAX for us.


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    """An architecture, its parameters and its words, with a record of how they were made."""

    config: Config
    labels: tuple[Label, ...]
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: Params = dataclasses.field(repr=False)
    data_checksum: str = dataclasses.field(repr=False)
    metrics: Mapping[str, Any] = dataclasses.field(repr=False)
    vectors: Vectors | None = dataclasses.field(default=None, repr=False)
    architecture: Architecture = dataclasses.field(default=None, kw_only=True)  # type: ignore[assignment]

    def __post_init__(self) -> None:
        if self.architecture is None:  # As in format 1, where the settings stood for it.
            size = self.vectors.matrix.shape[1] if self.vectors else 0
            vars(self)["architecture"] = architecture_for(self.config, len(self.labels), size)

    def __getstate__(self) -> dict[str, Any]:
        """With NumPy's arrays, so that unpickling needs no device."""
        state = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return state | {"params": jax.device_get(self.params)}

    @functools.cached_property
    def _on_device(self) -> Params:
        return jax.device_put(self.params)

    @functools.cached_property
    def digest(self) -> str:
        """The SHA-256 of everything that its answers depend on."""
        parser = getattr(self, "parser", None)
        names = [part and part.digest for part in (self.vectors, parser)]
        text = json.dumps([stated(self), names], sort_keys=True)
        arrays = (np.ascontiguousarray(a, np.float32).data for a in jax.tree.leaves(self.params))
        return files.checksum([text.encode(), *arrays])


def stated(model: Trained) -> dict[str, Any]:
    """The part of `checkpoint.json` that the digest covers."""
    # Without the defaults, a field that a later release adds leaves old digests as they are.
    usual = described(Architecture("sum")) | {"composition": None}
    shape = {k: v for k, v in described(model.architecture).items() if v or v != usual[k]}
    words = {k: v for k, v in vars(model.vocabulary).items() if k[0] != "_" and v is not False}
    return {"architecture": shape, "labels": model.labels, "vocabulary": words}


def on_device(model: Trained) -> Params:
    """Its parameters, moved once."""
    check_process()
    return model._on_device


def check_process() -> None:
    """JAX's threads do not survive a fork, so a forked worker would wait for them for ever."""
    if not _computed_in:
        _computed_in.append(os.getpid())
    if _computed_in[0] != os.getpid():
        raise JaxsentError(
            "this process was forked from one that had used JAX, and would hang. Start workers "
            'with multiprocessing.get_context("spawn")'
        )
