"""A model on disk: `checkpoint.json`, and the file of arrays that it names.

The arrays are written in full under a name of their own before the JSON is replaced, so a reader
finds the old model or the new one and never a mixture. Nothing is pickled.
"""

import dataclasses
import importlib.metadata
import io
import json
import logging
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxsent.config import Config
from jaxsent.data import files
from jaxsent.data.vocabulary import Vocabulary
from jaxsent.errors import JaxsentError
from jaxsent.inference.model import Model
from jaxsent.models import network
from jaxsent.models.kinds import find_kind
from jaxsent.models.parts import Params

FORMAT_VERSION = 1
INDEX = "checkpoint.json"
_LIBRARIES = ("jaxsent", "jax", "jaxlib", "jaxopt", "optax", "numpy", "scipy", "simplemma")

_log = logging.getLogger(__name__)


def save(model: Model, folder: Path, *, finished: bool) -> None:
    """Replaces the checkpoint in `folder`. `finished` says whether training has ended."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **_named_arrays(model.params))
    digest = files.checksum([buffer.getvalue()])
    arrays = _arrays_path(folder, digest)
    index = {
        "format_version": FORMAT_VERSION,
        "finished": finished,
        "params_sha256": digest,
        "config": dataclasses.asdict(model.config),
        "labels": model.labels,
        "data_checksum": model.data_checksum,
        "metrics": model.metrics,
        "versions": {
            name: distribution.version
            for name in _LIBRARIES
            for distribution in importlib.metadata.distributions(name=name)
        },
        "vocabulary": dataclasses.asdict(model.vocabulary),
    }
    with files.replacing(arrays) as file:
        file.write(buffer.getvalue())
    with files.replacing(folder / INDEX) as file:
        file.write(json.dumps(index, indent=1).encode())
    for old in folder.glob(f"params-{'[0-9a-f]' * 16}.npz"):
        if old != arrays:
            old.unlink()


def load(path: files.PathLike | None = None) -> Model:
    """Opens the model in a work directory that `train` wrote."""
    if path is None:
        raise JaxsentError(
            "name a model with --checkpoint: the folder that train's --workdir wrote"
        )
    folder = Path(path).expanduser()
    index = read_index(folder)
    try:
        model = _from_index(folder, index)
    except (OSError, KeyError, TypeError, ValueError) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise JaxsentError(f"the checkpoint in {folder} is damaged: {reason}") from None
    if not index.get("finished"):
        _log.warning("the run in %s did not finish; this is its last good model", folder)
    return model


def read_index(folder: Path) -> dict[str, Any]:
    """The contents of `checkpoint.json`, if this release can read them."""
    if not (folder / INDEX).is_file():
        raise JaxsentError(f"{folder} is not a checkpoint: it has no {INDEX}")
    try:
        index = json.loads(files.read_text(folder / INDEX))
    except ValueError as error:
        raise JaxsentError(f"{folder / INDEX} is damaged: {error}") from None
    if not isinstance(index, dict) or not isinstance(index.get("format_version"), int):
        raise JaxsentError(f"{folder / INDEX} was not written by jaxsent")
    if index["format_version"] > FORMAT_VERSION:
        raise JaxsentError(
            f"{folder} has format version {index['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}; upgrade jaxsent"
        )
    return index


def _from_index(folder: Path, index: dict[str, Any]) -> Model:
    config, labels = Config(**index["config"]), tuple(index["labels"])
    words = index["vocabulary"]
    vocabulary = Vocabulary(**{**words, "entries": tuple(words["entries"])})
    path = _arrays_path(folder, index["params_sha256"])
    content = path.read_bytes()
    if files.checksum([content]) != index["params_sha256"]:
        raise ValueError(f"{path.name} is cut short or altered")

    net = find_kind(config.model).network
    template = jax.eval_shape(
        lambda: network.init(net, jax.random.key(0), config.dim, len(vocabulary), len(labels))
    )
    leaves = []
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        for name, expected in _named_arrays(template).items():
            array = arrays[name]
            if array.shape != expected.shape:
                raise ValueError(f"{name} has shape {array.shape}, not {expected.shape}")
            leaves.append(jnp.asarray(array, expected.dtype))
    params = jax.tree.unflatten(jax.tree.structure(template), leaves)
    return Model(config, labels, vocabulary, params, index["data_checksum"], index["metrics"])


def _arrays_path(folder: Path, digest: str) -> Path:
    return folder / f"params-{digest[:16]}.npz"


def _named_arrays(params: Params) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(params)
    }
