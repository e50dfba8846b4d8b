"""A model on disk: `checkpoint.json`, and the files of arrays that it names.

The arrays are written in full under a name of their own before the JSON is replaced, so a reader
finds the old model or the new one and never a mixture. Nothing is pickled.
"""

import dataclasses
import functools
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
from jaxsent.data.vectors import Vectors
from jaxsent.data.vocabulary import Vocabulary
from jaxsent.errors import JaxsentError
from jaxsent.inference.model import Model
from jaxsent.models import network
from jaxsent.models.kinds import kind_for
from jaxsent.models.parts import Params

FORMAT_VERSION = 1
INDEX = "checkpoint.json"
_LIBRARIES = ("jaxsent", "jax", "jaxlib", "jaxopt", "optax", "numpy", "scipy", "simplemma")

_log = logging.getLogger(__name__)


def save(model: Model, folder: Path, *, finished: bool) -> None:
    """Replaces the checkpoint in `folder`. `finished` says whether training has ended."""
    parts = {"params": _serialise(_named_arrays(model.params))}
    if model.vectors is not None:
        parts["vectors"] = _serialise_vectors(model.vectors)
    digests = {part: digest for part, (digest, _) in parts.items()}
    for part, (digest, content) in parts.items():
        path = _arrays_path(folder, part, digest)
        if not path.exists() or path.read_bytes() != content:
            with files.replacing(path) as file:
                file.write(content)
    index = {
        "format_version": FORMAT_VERSION,
        "finished": finished,
        **{f"{part}_sha256": digest for part, digest in digests.items()},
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
    with files.replacing(folder / INDEX) as file:
        file.write(json.dumps(index, indent=1).encode())
    for part in "params", "vectors":
        for old in folder.glob(f"{part}-{'[0-9a-f]' * 16}.npz"):
            if old != _arrays_path(folder, part, digests.get(part, "")):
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
    vectors = None
    if config.vectors:
        stored = _read_arrays(folder, "vectors", index)
        vectors = Vectors(tuple(files.from_bytes(stored["words"])), stored["matrix"])

    sizes = config.dim, len(vocabulary), len(labels), vectors.matrix.shape[1] if vectors else 0
    net = kind_for(config).network
    template = jax.eval_shape(lambda: network.init(net, jax.random.key(0), *sizes, config.hidden))
    arrays, leaves = _read_arrays(folder, "params", index), []
    for name, expected in _named_arrays(template).items():
        if arrays[name].shape != expected.shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, not {expected.shape}")
        leaves.append(jnp.asarray(arrays[name], expected.dtype))
    params = jax.tree.unflatten(jax.tree.structure(template), leaves)
    return Model(
        config, labels, vocabulary, params, index["data_checksum"], index["metrics"], vectors
    )


def _serialise(arrays: dict[str, Any]) -> tuple[str, bytes]:
    """An npz file's SHA-256, and its bytes."""
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays)
    return files.checksum([content := buffer.getvalue()]), content


@functools.lru_cache(maxsize=1)  # They are large, and the same after every epoch.
def _serialise_vectors(vectors: Vectors) -> tuple[str, bytes]:
    return _serialise({"words": files.to_bytes(vectors.words), "matrix": vectors.matrix})


def _read_arrays(folder: Path, part: str, index: dict[str, Any]) -> dict[str, Any]:
    digest = index[f"{part}_sha256"]
    path = _arrays_path(folder, part, digest)
    if files.checksum([content := path.read_bytes()]) != digest:
        raise ValueError(f"{path.name} is cut short or altered")
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(arrays)


def _arrays_path(folder: Path, part: str, digest: str) -> Path:
    return folder / f"{part}-{digest[:16]}.npz"


def _named_arrays(params: Params) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(params)
    }
