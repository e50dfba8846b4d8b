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
import shutil
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import jax
import numpy as np

from jaxsent import files
from jaxsent.config import Config
from jaxsent.errors import JaxsentError
from jaxsent.inference.parsing import Parser
from jaxsent.inference.trained import Trained, check_process, stated
from jaxsent.models.architecture import Architecture
from jaxsent.models.parts import Params
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import Vocabulary

FORMAT_VERSION = 2
INDEX = "checkpoint.json"
# Format 1 leaned on this parser and its table of vectors without naming them. The package will
# always hold both, so a checkpoint names them and need not carry them.
HELD = Path(__file__).parent.parent / "bundled" / "parser"
HELD_PARSER = "4dc0a12c255c190678f1d77a0d74746f7f466c7c8c8b50d37c198928fc04c746"
HELD_VECTORS = "dd63a9edcfea56b79a6e22cb25b6a6e1315b998e72487dc96f0390ae6d438ae3"
_HELD_FILE = "c5a638570588bdae"
WORD_UNIT = np.float32(0.03)  # A table of words in multiples of this takes one byte an entry.
_LIBRARIES = (
    *("jaxsent", "jax", "jaxlib", "jaxopt", "optax", "numpy", "scipy"),
    *("simplemma", "sentencex", "syntok"),
)

_log = logging.getLogger(__name__)


def save(model: Trained, folder: Path, *, finished: bool = True) -> None:
    """Replaces the checkpoint in `folder`."""
    parser, vectors = getattr(model, "parser", None), model.vectors
    digests = {"params": model.digest, "vectors": vectors and vectors.digest}
    digests["parser"] = parser and parser.digest
    _write(_path(folder, "params", model.digest), _params_file(model.params))
    if vectors and vectors.digest != HELD_VECTORS:
        _write(_path(folder, "vectors", vectors.digest), _vectors_file(vectors))
    if parser and parser.digest != HELD_PARSER:
        inner = _path(folder, "parser", parser.digest)
        if not (inner / INDEX).exists():
            inner.mkdir(exist_ok=True)
            save(parser, inner)
    index = {
        "format_version": FORMAT_VERSION,
        "finished": finished,
        **{f"{part}_sha256": digest for part, digest in digests.items() if digest},
        "config": dataclasses.asdict(model.config),
        "data_checksum": model.data_checksum,
        "metrics": model.metrics,
        "versions": _versions(),
        **stated(model),
    }
    with files.replacing(folder / INDEX) as file:
        file.write(json.dumps(index, indent=1).encode())
    for part, digest in digests.items():
        for old in folder.glob(f"{part}-{'[0-9a-f]' * 16}*"):
            if old != _path(folder, part, digest or ""):
                shutil.rmtree(old) if old.is_dir() else old.unlink()


def read(folder: Path, kind: type[Any], *, warn: bool = True) -> Any:
    """The parser in `folder`, or else its sentiment model as a `kind`."""
    check_process()
    index = read_index(folder)
    with _checked(folder):
        model = _from_index(folder, index, kind)
    if warn and not index.get("finished"):
        _log.warning("the run in %s did not finish; this is its last good model", folder)
    return model


def read_index(folder: Path) -> dict[str, Any]:
    """The contents of `checkpoint.json`, if this release can read them."""
    if not (folder / INDEX).is_file():
        raise JaxsentError(f"{folder} is not a checkpoint: it has no {INDEX}")
    try:
        index = json.loads((folder / INDEX).read_bytes())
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


def recorded_config(index: dict[str, Any]) -> Config:
    """How the model was made. Nothing predicts by it, so what cannot be read is left out."""
    config = Config()
    for name, value in dict(index.get("config") or {}).items():
        with contextlib.suppress(JaxsentError, TypeError):
            if value != getattr(config, name, value):
                config = dataclasses.replace(config, **{name: value})
    return config


@functools.cache
def held_parser() -> Parser:
    if (parser := read(HELD, Parser)).digest != HELD_PARSER:
        raise JaxsentError(f"the parser in {HELD} has been replaced; install jaxsent again")
    return parser


@functools.cache
def held_vectors() -> Vectors:
    with _checked(HELD):
        return _read_vectors(_path(HELD, "vectors", _HELD_FILE), HELD_VECTORS)


def _from_index(folder: Path, index: dict[str, Any], kind: type[Any]) -> Trained:
    """Format 1 has the SHA-256 of each file, and format 2 that of the contents."""
    old = index["format_version"] == 1
    config = Config(**index["config"]) if old else recorded_config(index)
    words = index["vocabulary"]
    vocabulary = Vocabulary(**{**words, "entries": tuple(words["entries"])})
    digests = {part: index.get(f"{part}_sha256", "") for part in ("params", "vectors", "parser")}
    paths = {part: _path(folder, part, digest) for part, digest in digests.items()}
    if old:
        for part in filter(digests.get, digests):
            if files.checksum([paths[part].read_bytes()]) != digests[part]:
                raise ValueError(f"{paths[part].name} is cut short or altered")
        digests["parser"] = HELD_PARSER
        if config.vectors and digests["vectors"][:16] in ("", _HELD_FILE):
            digests["vectors"] = HELD_VECTORS

    vectors = held_vectors() if digests["vectors"] == HELD_VECTORS else None
    if digests["vectors"] and not vectors:
        vectors = _read_vectors(paths["vectors"], "" if old else digests["vectors"])
    record = index.get("data_checksum", ""), index.get("metrics", {})
    parts: Any = config, tuple(index["labels"]), vocabulary, None, *record, vectors
    architecture = Trained(*parts).architecture if old else Architecture(**index["architecture"])
    params = _read_params(paths["params"], architecture, len(vocabulary))
    parts = *parts[:3], params, *parts[4:]
    if architecture.composition == "parser":
        model = Parser(*parts, architecture=architecture)
    else:
        parser = (
            held_parser() if digests["parser"] == HELD_PARSER else read(paths["parser"], Parser)
        )
        model = kind(*parts, parser=parser, architecture=architecture)
    if not old and model.digest != digests["params"]:
        raise ValueError("its vocabulary, labels, architecture, parser or arrays have been altered")
    return model


def _read_params(path: Path, architecture: Architecture, words: int) -> Params:
    template = jax.eval_shape(lambda: architecture.init(jax.random.key(0), words))
    arrays, leaves = _read_arrays(path), []
    if "words_unit" in arrays:
        arrays["words"] = arrays["words"] * np.float32(arrays["words_unit"])
    for name, expected in _named_arrays(template).items():
        if arrays[name].shape != expected.shape:
            raise ValueError(f"{name} has shape {arrays[name].shape}, not {expected.shape}")
        leaves.append(jax.device_put(np.asarray(arrays[name], np.float32)))
    return jax.tree.unflatten(jax.tree.structure(template), leaves)


def _read_vectors(path: Path, digest: str) -> Vectors:
    stored = _read_arrays(path)
    words = tuple(files.from_bytes(stored["words"]))
    vectors = Vectors(words, stored["matrix"], float(stored["unit"]))
    if digest and vectors.digest != digest:
        raise ValueError(f"{path.name} has been altered")
    return vectors


def _params_file(params: Params) -> bytes:
    arrays = _named_arrays(jax.tree.map(lambda a: np.asarray(a, np.float32), params))
    if "words" in arrays:
        small = np.round(np.nan_to_num(arrays["words"]) / WORD_UNIT).clip(-127, 127).astype(np.int8)
        if (small * WORD_UNIT).tobytes() == arrays["words"].tobytes():
            arrays |= {"words": small, "words_unit": WORD_UNIT}
    return _serialise(arrays)


@functools.lru_cache(maxsize=1)  # They are large, and the same after every epoch.
def _vectors_file(vectors: Vectors) -> bytes:
    words = files.to_bytes(vectors.words)
    return _serialise({"words": words, "matrix": vectors.matrix, "unit": vectors.unit})


def _serialise(arrays: dict[str, Any]) -> bytes:
    """Only tables of bytes are worth compressing."""
    buffer = io.BytesIO()
    quantised = any(getattr(array, "dtype", None) == np.int8 for array in arrays.values())
    (np.savez_compressed if quantised else np.savez)(buffer, allow_pickle=False, **arrays)
    return buffer.getvalue()


def _write(path: Path, content: bytes) -> None:
    if not path.exists() or path.read_bytes() != content:
        with files.replacing(path) as file:
            file.write(content)


def _read_arrays(path: Path) -> dict[str, Any]:
    with path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
        return dict(arrays)


def _path(folder: Path, part: str, digest: str) -> Path:
    return folder / f"{part}-{digest[:16]}{'' if part == 'parser' else '.npz'}"


def _named_arrays(params: Params) -> dict[str, Any]:
    return {
        jax.tree_util.keystr(path, simple=True, separator="."): leaf
        for path, leaf in jax.tree.leaves_with_path(params)
    }


@functools.cache
def _versions() -> dict[str, str]:
    found = ((n, d) for n in _LIBRARIES for d in importlib.metadata.distributions(name=n))
    return {name: distribution.version for name, distribution in found}


@contextlib.contextmanager
def _checked(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, LookupError, TypeError, ValueError, BadZipFile, zlib.error) as error:
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise JaxsentError(f"the checkpoint in {folder} is damaged: {reason}") from None
