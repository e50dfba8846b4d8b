"""Finds a pretrained encoder, reads its files, and cuts texts into its windows of subwords."""

import bisect
import contextlib
import dataclasses
import functools
import itertools
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int

from jaxsent import files
from jaxsent.applied.text import emoji, huggingface, vectors
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.tokens import is_attached
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching.contexts import LENGTH
from jaxsent.errors import JaxsentError, needing_extra
from jaxsent.models.encoder import Affine, Constants, Weights

if TYPE_CHECKING:
    import tokenizers

_LONGEST_WORD = 60  # Characters. The encoder is shown no more of one.
_PROBE = " Él isn't 1,000% sure?!"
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


class Window(NamedTuple):
    """Subwords between the encoder's opening and closing marks, and each word's range of them."""

    subwords: Int[np.ndarray, " subwords"]
    spans: Int[np.ndarray, "words 2"]


class SubwordTokeniser:
    """An encoder's own tokeniser, applied to words that ours has split."""

    def __init__(self, tokenizer: "tokenizers.Tokenizer") -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A user's "[SEP]" is text.
        # A tokeniser with no post-processor adds no marks, though its encoder expects them.
        by_name = map(tokenizer.token_to_id, ("[CLS]", "<s>", "[SEP]", "</s>"))
        self._marks = tokenizer.encode("").ids or [i for i in by_name if i is not None]
        if not self._marks:
            raise ValueError("its tokeniser has neither [CLS] nor <s>")
        self._tokenizer = tokenizer
        tokens = tokenizer.get_added_tokens_decoder()
        self._unknown = {i for i, token in tokens.items() if token.content in ("[UNK]", "<unk>")}

    def described(self) -> bytes:
        """Return its subwords and how it splits one sample, however its file was written."""
        entries = sorted(self._tokenizer.get_vocab().items())
        return json.dumps([entries, self._tokenizer.encode(_PROBE).ids]).encode()

    def subwords_of(self, word: str) -> list[int]:
        """Return the subwords of a word that stands alone."""
        return self._tokenizer.encode(" " + _encodable(word), add_special_tokens=False).ids

    def as_one_word(self, text: str, most_subwords: int) -> Window:
        """Return a window whose one word is the start of a text, with both marks."""
        subwords = [self._marks[0], *self.subwords_of(text)[: most_subwords - 2], self._marks[-1]]
        return Window(np.array(subwords), np.array([[0, len(subwords)]]))

    def can_read(self, form: str) -> bool:
        """Say whether it has subwords for all of a normalised word."""
        return self._unknown.isdisjoint(self.subwords_of(_shown(form, form)))

    def pieces(self) -> list[str]:
        """Return the text of each of its subwords."""
        ids = [[i] for i in range(self._tokenizer.get_vocab_size())]
        return self._tokenizer.decode_batch(ids)

    def windows(self, vocabulary: Vocabulary, example: Example) -> list[Window]:
        """Return windows that hold each word once, in order. They end where sentences do."""
        words = example.words or ("",)
        forms = vocabulary.forms(words)
        # The encoder learned from text as people type it, so the words are joined in that way.
        spaces = [" " * (not is_attached(*pair)) for pair in itertools.pairwise(["", *forms])]
        shown = list(map(_shown, words, forms))
        parts = list(map(str.__add__, [" ", *spaces[1:]], shown))
        encoding = self._tokenizer.encode("".join(parts), add_special_tokens=False)

        ends = np.cumsum(list(map(len, parts)))
        ids, offsets = encoding.ids, np.reshape(encoding.offsets, (-1, 2))
        firsts = np.searchsorted(offsets[:, 1], ends - list(map(len, shown)), "right")
        spans = np.column_stack([firsts, np.searchsorted(offsets[:, 0], ends).clip(firsts)])
        bounds, found = [0, *spans[:, 1].tolist()], []
        for start, end in _divided(bounds, example.breaks):
            subwords = ids[bounds[start] : bounds[end]][: LENGTH - 2]
            within = (spans[start:end] - bounds[start]).clip(0, len(subwords)) + 1
            found.append(Window(np.array([self._marks[0], *subwords, self._marks[-1]]), within))
        return found


def _divided(bounds: Sequence[int], breaks: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the range of each window's words: as many whole sentences as fit, or else words.

    Args:
      bounds: the subwords that come before each word, and lastly the count of them all.
      breaks: the words that start a sentence.
    """
    start, words = 0, len(bounds) - 1
    while start < words:
        fits = min(start + LENGTH, bisect.bisect(bounds, bounds[start] + LENGTH - 2) - 1)
        sentences = bisect.bisect(breaks, fits)
        has_a_break = fits < words and sentences and breaks[sentences - 1] > start
        end = breaks[sentences - 1] if has_a_break else max(fits, start + 1)
        yield start, end
        start = end


def _shown(word: str, form: str) -> str:
    """Return a word as the encoder sees it. An emoji is its name, since WordPiece has none."""
    if emoji.is_emoji(form):
        return " ".join(emoji.name_of(form, emoji.CLDR)) or form
    return _encodable((word if word.lower() == form else form)[:_LONGEST_WORD])


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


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
