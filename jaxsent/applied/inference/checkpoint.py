"""Writes and reads a model on disk: `checkpoint.json`, and the files of arrays that it names.

The arrays are written in full under a name of their own before the JSON is replaced, so a reader
finds the old model or the new one and never a mixture. Nothing is pickled.
"""

import contextlib
import dataclasses
import functools
import importlib.metadata
import io
import json
import shutil
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import filelock
import jax
import numpy as np

from jaxsent import files
from jaxsent.applied.inference import locations
from jaxsent.applied.inference.locations import BASE_EMBEDDINGS, INDEX, PARSERS, part_path
from jaxsent.applied.inference.trained import Trained, by_name, parser_of, shapes_of, stored_params
from jaxsent.applied.inference.upgrades import FORMAT_VERSION, Index, upgraded
from jaxsent.applied.text.encoders import Encoder
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.architecture import Architecture, described
from jaxsent.errors import JaxsentError
from jaxsent.models.parts import Params
from jaxsent.settings import Config

WORD_UNIT = np.float32(0.03)  # Embeddings that are multiples of this are saved as one byte each.
_LIBRARIES = (
    *("jaxsent", "jax", "jaxlib", "jaxopt", "optax", "numpy", "scipy"),
    *("emoji", "simplemma", "sentencex", "syntok"),
)


def save(model: Trained, folder: Path, *, finished: bool = True) -> None:
    """Replace the checkpoint in `folder`. Saves to one folder take turns, so the last survives."""
    parser, vectors = parser_of(model), model.vectors
    parts: dict[str, Trained | Vectors | None] = {
        "params": model,
        "vectors": vectors,
        "parser": parser,
    }
    digests = {name: part.digest if part else "" for name, part in parts.items()}
    paths = {name: part_path(folder, name, digest) for name, digest in digests.items()}
    index = {
        "format_version": FORMAT_VERSION,
        "finished": finished,
        **{f"{part}_sha256": digest for part, digest in digests.items() if digest},
        "config": dataclasses.asdict(model.config),
        "data_checksum": model.data_checksum,
        "experiment": model._experiment,
        "metrics": model.metrics,
        "versions": _versions(),
        "architecture": described(model.architecture),
        "encoder": model.encoder and dataclasses.asdict(model.encoder),
        "neutral_odds": getattr(model, "neutral_odds", None),
        "languages": getattr(model, "languages", None),
        "labels": model.labels,
        "vocabulary": {
            f.name: getattr(model.vocabulary, f.name) for f in dataclasses.fields(Vocabulary)
        },
    }
    folder.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(folder / ".saving"):
        files.remove_partial(folder)
        _write_if_changed(paths["params"], _params_file(stored_params(model)))
        if vectors and vectors.digest != BASE_EMBEDDINGS:
            _write_if_changed(paths["vectors"], vectors_file(vectors))
        if parser and parser.digest not in PARSERS and not (paths["parser"] / INDEX).exists():
            save(parser, paths["parser"])
        files.write(folder / INDEX, json.dumps(index, separators=(",\n", ": ")).encode())
        for part, path in paths.items():
            for old in set(folder.glob(f"{part}-{'[0-9a-f]' * 16}*")) - {path}:
                shutil.rmtree(old) if old.is_dir() else old.unlink()


def read_index(folder: Path) -> Index:
    """Return the contents of `checkpoint.json`, upgraded to the current format."""
    if not (folder / INDEX).is_file():
        raise JaxsentError(f"{folder} is not a checkpoint: it has no {INDEX}")
    with reporting_damage(folder):
        index = json.loads((folder / INDEX).read_bytes())
        if not isinstance(index, dict) or not isinstance(index.get("format_version"), int):
            raise JaxsentError(f"{folder / INDEX} was not written by jaxsent")
        if index["format_version"] > FORMAT_VERSION:
            raise JaxsentError(
                f"{folder} has format version {index['format_version']}, and this release reads up "
                f"to {FORMAT_VERSION}; upgrade jaxsent"
            )
        return upgraded(index, folder)


def recorded_config(settings: Mapping[str, Any] | None) -> Config:
    """Return the settings that made a model. No score depends on them, so a bad one is dropped."""
    config = Config()
    for name, value in dict(settings or {}).items():
        with contextlib.suppress(JaxsentError, TypeError):
            if value != getattr(config, name, value):
                config = dataclasses.replace(config, **{name: value})
    return config


def read_fields(folder: Path, index: Index) -> dict[str, Any]:
    """Return the constructor's arguments that a model and a parser have in common."""
    architecture = Architecture(**index["architecture"])
    words = index["vocabulary"]
    vocabulary = Vocabulary(**words | {"entries": tuple(words["entries"])})
    vectors = None
    if (digest := index.get("vectors_sha256")) == BASE_EMBEDDINGS:
        vectors = base_embeddings()
    elif digest:
        vectors = read_vectors(part_path(folder, "vectors", digest))
    params_path = part_path(folder, "params", index["params_sha256"])
    return {
        "config": recorded_config(index.get("config")),
        "labels": index["labels"],
        "vocabulary": vocabulary,
        "params": _read_params(params_path, shapes_of(architecture, len(vocabulary))),
        "data_checksum": index.get("data_checksum", ""),
        "metrics": index.get("metrics", {}),
        "vectors": vectors,
        "architecture": architecture,
        "encoder": index["encoder"] and Encoder(**index["encoder"]),
        "_experiment": index["experiment"],
    }


@functools.cache
def base_embeddings() -> Vectors:
    """Return the pretrained word embeddings that every release holds."""
    with reporting_damage(locations.BASE_EMBEDDINGS_FILE.parent):
        return read_vectors(locations.BASE_EMBEDDINGS_FILE)


@contextlib.contextmanager
def reporting_damage(folder: Path) -> Iterator[None]:
    """Turn whatever a damaged file raises into one error that names the checkpoint."""
    try:
        yield
    except (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile, zlib.error) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise JaxsentError(f"the checkpoint in {folder} is damaged: {reason}") from None


def quantised(embeddings: np.ndarray) -> np.ndarray:
    """Return the nearest multiples of `WORD_UNIT`, as one byte each."""
    return np.round(embeddings / WORD_UNIT).clip(-127, 127).astype(np.int8)


def _read_params(path: Path, shapes: Params) -> Params:
    arrays = files.read_arrays(path)
    if "words_unit" in arrays:
        arrays["words"] = arrays["words"] * np.float32(arrays["words_unit"])
    leaves = [np.asarray(arrays[name], np.float32) for name in by_name(shapes)]
    return jax.tree.unflatten(jax.tree.structure(shapes), leaves)


def read_vectors(path: Path) -> Vectors:
    """Read a file that holds the bytes from `vectors_file`."""
    stored = files.read_arrays(path)
    return Vectors(
        tuple(files.from_bytes(stored["words"])), stored["matrix"], float(stored["unit"])
    )


def _params_file(params: Params) -> bytes:
    arrays = by_name(jax.tree.map(lambda a: np.asarray(a, np.float32), params))
    if "words" in arrays:
        small = quantised(arrays["words"])
        if (small * WORD_UNIT).tobytes() == arrays["words"].tobytes():
            arrays |= {"words": small, "words_unit": np.array(WORD_UNIT)}
    if params.updates is not None and all(map(_fits_float16, arrays.values())):
        arrays = {name: array.astype(np.float16) for name, array in arrays.items()}
    return _serialise(arrays)


def _fits_float16(array: np.ndarray) -> bool:
    with np.errstate(over="ignore"):
        return np.array_equal(array.astype(np.float16), array)


@functools.lru_cache(maxsize=1)  # They are large, and the same after every epoch.
def vectors_file(vectors: Vectors) -> bytes:
    """Return the bytes of a file of embeddings."""
    words = files.to_bytes(vectors.words)
    return _serialise({"words": words, "matrix": vectors.matrix, "unit": np.array(vectors.unit)})


def _serialise(arrays: dict[str, np.ndarray]) -> bytes:
    """Return the bytes of an npz file. Only quantised arrays are worth compressing."""
    buffer = io.BytesIO()
    is_quantised = any(array.dtype == np.int8 for array in arrays.values())
    write = np.savez_compressed if is_quantised else np.savez
    write(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _write_if_changed(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        files.write(path, content)


@functools.cache
def _versions() -> dict[str, str]:
    found = ((n, d) for n in _LIBRARIES for d in importlib.metadata.distributions(name=n))
    return {name: distribution.version for name, distribution in found}
