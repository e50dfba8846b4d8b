"""A model on disk: `checkpoint.json`, and the files of arrays that it names.

The arrays are written in full under a name of their own before the JSON is replaced, so a reader
finds the old model or the new one and never a mixture. Nothing is pickled.
"""

import contextlib
import dataclasses
import functools
import importlib.metadata
import io
import json
import logging
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import jax
import numpy as np
from jaxtyping import Float, Int8

from jaxsent import files
from jaxsent.config import Config
from jaxsent.errors import JaxsentError
from jaxsent.inference.trained import Trained
from jaxsent.models import network
from jaxsent.models.kinds import kind_for
from jaxsent.models.parts import Params
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import Vocabulary

FORMAT_VERSION = 1
INDEX = "checkpoint.json"
_LIBRARIES = ("jaxsent", "jax", "jaxlib", "jaxopt", "optax", "numpy", "scipy", "simplemma")

_log = logging.getLogger(__name__)


def save(model: Trained, folder: Path, *, finished: bool, unit: float = 0) -> None:
    """Replaces the checkpoint in `folder`.

    Args:
      model: what to save.
      folder: where.
      finished: whether training has ended.
      unit: if given, the table of words is stored in one byte an entry, as multiples of this.
    """
    arrays = _named_arrays(model.params)
    if unit:
        arrays |= {"words": in_units(arrays["words"], unit), "words_unit": unit}
    parts = {"params": _serialise(arrays)}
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


def in_units(array: Float[np.ndarray, "*shape"], unit: float) -> Int8[np.ndarray, "*shape"]:
    """The nearest multiples of `unit` that fit in a byte."""
    return np.round(np.asarray(array, np.float32) / unit).clip(-127, 127).astype(np.int8)


def read(folder: Path, vectors: Vectors | None = None, *, warn: bool = True) -> Trained:
    """The model in `folder`. If it has vectors they are read too, unless they are given."""
    index = read_index(folder)
    with _checked(folder):
        model = _from_index(folder, index, vectors)
    if warn and not index.get("finished"):
        _log.warning("the run in %s did not finish; this is its last good model", folder)
    return model


def read_config(folder: Path) -> Config:
    """Only the settings of the model in `folder`."""
    with _checked(folder):
        return Config(**read_index(folder)["config"])


def read_vectors(folder: Path) -> Vectors:
    """Only the pretrained vectors of the model in `folder`."""
    with _checked(folder):
        stored = _read_arrays(folder, "vectors", read_index(folder))
        words = tuple(files.from_bytes(stored["words"]))
        return Vectors(words, stored["matrix"], float(stored["unit"]))


@contextlib.contextmanager
def _checked(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile, zlib.error) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise JaxsentError(f"the checkpoint in {folder} is damaged: {reason}") from None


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


def _from_index(folder: Path, index: dict[str, Any], vectors: Vectors | None) -> Trained:
    config, labels = Config(**index["config"]), tuple(index["labels"])
    words = index["vocabulary"]
    vocabulary = Vocabulary(**{**words, "entries": tuple(words["entries"])})
    vectors = vectors or (read_vectors(folder) if config.vectors else None)

    sizes = config.dim, len(vocabulary), len(labels), vectors.matrix.shape[1] if vectors else 0
    net = kind_for(config).network
    template = jax.eval_shape(lambda: network.init(net, jax.random.key(0), *sizes, config.hidden))
    arrays, leaves = _read_arrays(folder, "params", index), []
    if "words_unit" in arrays:
        arrays["words"] = arrays["words"] * np.float32(arrays["words_unit"])
    for name, expected in _named_arrays(template).items():
        if arrays[name].shape != expected.shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, not {expected.shape}")
        leaves.append(jax.device_put(np.asarray(arrays[name], expected.dtype)))
    params = jax.tree.unflatten(jax.tree.structure(template), leaves)
    return Trained(
        config, labels, vocabulary, params, index["data_checksum"], index["metrics"], vectors
    )


def _serialise(arrays: dict[str, Any]) -> tuple[str, bytes]:
    """An npz file's SHA-256, and its bytes. Only quantised tables are worth compressing."""
    buffer = io.BytesIO()
    quantised = any(getattr(array, "dtype", None) == np.int8 for array in arrays.values())
    (np.savez_compressed if quantised else np.savez)(buffer, allow_pickle=False, **arrays)
    return files.checksum([content := buffer.getvalue()]), content


@functools.lru_cache(maxsize=1)  # They are large, and the same after every epoch.
def _serialise_vectors(vectors: Vectors) -> tuple[str, bytes]:
    words = files.to_bytes(vectors.words)
    return _serialise({"words": words, "matrix": vectors.matrix, "unit": vectors.unit})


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
