"""Finds a pretrained encoder on the Hugging Face hub or in a folder, and reads its files."""

import contextlib
import dataclasses
import functools
import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsent import files
from jaxsent.applied.text import huggingface, vectors
from jaxsent.applied.text.windows import LENGTH, SubwordTokeniser
from jaxsent.errors import JaxsentError, needing_extra
from jaxsent.models.encoder import Affine, Constants, Weights

_FAMILIES = ("bert", "roberta", "xlm-roberta", "camembert")
_WEIGHTS = "model.safetensors"
# What transformers takes for the fields that a config leaves out.
_DEFAULTS = {"layer_norm_eps": 1e-12, "max_position_embeddings": 512, "pad_token_id": 1}
_PARTS = {
    "query": "attention.self.query",
    "key": "attention.self.key",
    "value": "attention.self.value",
    "output": "attention.output.dense",
    "attention_norm": "attention.output.LayerNorm",
    "up": "intermediate.dense",
    "down": "output.dense",
    "output_norm": "output.LayerNorm",
}


class UnsupportedEncoderError(JaxsentError):
    """The encoder is there, but it is not of a family or in a format that is read here."""


class Loaded(NamedTuple):
    """An encoder's weights on the device, its tokeniser, and the SHA-256 of both."""

    weights: Weights
    tokeniser: SubwordTokeniser
    digest: str


@dataclasses.dataclass(frozen=True)
class Encoder:
    """A pretrained encoder as a checkpoint records it. Its files are read on first use.

    Attributes:
      name: its name on the Hugging Face hub, or its folder.
      digest: the SHA-256 of its weights and its tokeniser.
      revision: its commit on the hub, if that is known.
    """

    name: str
    digest: str
    revision: str = ""

    def at(self, name: files.PathLike) -> "Encoder":
        """Return the same encoder, to be read from another place."""
        name = _absolute(str(name))
        return self if name == self.name else Encoder(name, self.digest)

    def load(self) -> Loaded:
        """Return its weights and tokeniser, and refuse any but those that were recorded."""
        for revision in [self.revision] if self.revision else _revisions(self.name):
            loaded = _read(self.name, revision, repr(vectors.identity(self.name)))
            if loaded.digest == self.digest:
                return loaded
        raise JaxsentError(
            f"the encoder {self.name} is not the one that this model was trained with: its "
            "weights or its tokeniser differ. Give the original's folder as --encoder"
        )


def open_encoder(name: str) -> Encoder:
    """Return the encoder that a name or a folder has now."""
    name = _absolute(name)
    revision = _revisions(name)[-1]
    return Encoder(name, _read(name, revision, repr(vectors.identity(name))).digest, revision)


def _revisions(name: str) -> list[str]:
    """Return the commits whose weights are cached, and lastly the current one. A folder has ""."""
    if Path(name).is_dir():
        return [""]
    with needing_extra(f"the encoder {name}", "large"):
        __import__("tokenizers")  # Before anything is downloaded.
    current = _find(name, "config.json", "").parent
    cached = {path.parent.name for path in current.parent.glob(f"*/{_WEIGHTS}")}
    return [*sorted(cached - {current.name}), current.name]


def _absolute(name: str) -> str:
    return str(path.resolve()) if (path := Path(name).expanduser()).is_dir() else name


@functools.lru_cache(maxsize=1)
def _read(name: str, revision: str, written: str) -> Loaded:
    """Read an encoder. `written` changes when its folder does."""
    with needing_extra(f"the encoder {name}", "large"):
        import safetensors
        import tokenizers

    config_path = _find(name, "config.json", revision)
    with _reporting_damage(name):
        config = _DEFAULTS | json.loads(config_path.read_bytes())
        _check(name, config)
    tokenizer_path, weights_path = (_find(name, f, revision) for f in ("tokenizer.json", _WEIGHTS))
    with _reporting_damage(name), safetensors.safe_open(weights_path, "numpy") as stored:
        tokeniser = SubwordTokeniser(tokenizers.Tokenizer.from_file(str(tokenizer_path)))
        weights = _weights(stored, config)
    described = repr(dataclasses.astuple(weights.constants)).encode() + tokeniser.described()
    arrays = (np.asarray(array).data for array in jax.tree.leaves(weights))
    return Loaded(weights, tokeniser, files.checksum([described, *arrays]))


def _check(name: str, config: dict[str, Any]) -> None:
    """Refuse an encoder that `models.encoder` would compute wrongly."""
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    odd = [f"{key}={config[key]}" for key, own in usual.items() if config.get(key, own) != own]
    if config.get("model_type") not in _FAMILIES:
        odd = [f"the model type {config.get('model_type')}"]
    elif config["max_position_embeddings"] < _first_position(config) + LENGTH:
        odd = [f"fewer than {LENGTH} positions"]
    if odd:
        raise UnsupportedEncoderError(
            f"the encoder {name} has {odd[0]}; take one of the families {', '.join(_FAMILIES)}"
        )


def _first_position(config: dict[str, Any]) -> int:
    return 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1


def _weights(stored: Any, config: dict[str, Any]) -> Weights:
    """Read the arrays of a safetensors file. Their names may have a prefix, such as "bert."."""
    stored_as = {
        re.sub(r"^\w+\.(?=embeddings|encoder)", "", key)
        .replace("Norm.gamma", "Norm.weight")
        .replace("Norm.beta", "Norm.bias"): key
        for key in stored.keys()  # noqa: SIM118
    }

    def array(name: str) -> np.ndarray:
        return stored.get_tensor(stored_as[name]).astype(np.float32, copy=False)

    def affine(name: str) -> Affine:
        weight = np.ascontiguousarray(array(f"{name}.weight").T)
        return jax.device_put(Affine(weight, array(f"{name}.bias")))

    positions = array("embeddings.position_embeddings.weight")[_first_position(config) :]
    segment = array("embeddings.token_type_embeddings.weight")[:1]  # A text is one segment.
    return Weights(
        jax.device_put(array("embeddings.word_embeddings.weight")),
        jax.device_put(positions[:LENGTH] + segment),
        affine("embeddings.LayerNorm"),
        tuple(
            {ours: affine(f"encoder.layer.{i}.{theirs}") for ours, theirs in _PARTS.items()}
            for i in range(config["num_hidden_layers"])
        ),
        Constants(config["num_attention_heads"], config["layer_norm_eps"]),
    )


def _find(name: str, file: str, revision: str) -> Path:
    """Return the path of one of an encoder's files, and download it if it is not cached."""
    is_local = (folder := Path(name)).is_dir()
    if not is_local and (folder.is_absolute() or name.startswith(tuple(".~"))):
        raise JaxsentError(f"the encoder's folder {name} is missing; give its place as --encoder")
    path = folder / file if is_local else huggingface.cached_file(name, file, revision)
    if path is None or not path.is_file():
        raise UnsupportedEncoderError(f"the encoder {name} has no {file}")
    return path


@contextlib.contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        yield
    except JaxsentError:
        raise
    except Exception as error:  # tokenizers raises nothing more specific.
        reason = f"{error} is missing" if isinstance(error, KeyError) else error
        raise JaxsentError(f"the files of the encoder {name} are damaged: {reason}") from None
