"""Static word vectors from a Hugging Face encoder: its mean output on each word alone.

They are cached, so PyTorch and the network are needed only for words that are new to the cache.
"""

import functools
import logging
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np
from jaxtyping import Float
from tqdm import trange

from jaxsent import files
from jaxsent.errors import JaxsentError, missing_extra

_TOKENS_AT_ONCE = 1024
_MOST_TOKENS = 32
_MOST_COMMON_WORDS = 30_000  # A multilingual tokenizer has far more.

_log = logging.getLogger(__name__)


def encoder_vectors(
    name: str, training_words: Sequence[str]
) -> tuple[list[str], Float[np.ndarray, "words size"]]:
    """Vectors for the words that the encoder's tokenizer knows whole, and for `training_words`."""
    path = _cache_path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(path.with_suffix(".lock")):
        load = functools.cache(lambda: load_transformer(name, "vectors"))
        common, vectors = _read_cache(path) if path.exists() else (_common_words(load()[0]), {})
        words = list(dict.fromkeys([*common, *training_words]))
        if missing := [word for word in words if word not in vectors]:
            _log.info(
                "Making vectors for %d words with %s; they are kept in %s", len(missing), name, path
            )
            vectors |= _encode(*load(), missing)
            with files.replacing(path) as file:
                np.savez(
                    file,
                    common=len(common),
                    words=files.to_bytes(list(vectors)),
                    matrix=np.stack(list(vectors.values())),
                )
    return words, np.stack([vectors[word] for word in words])


def encoder_identity(name: str) -> Any:
    """A folder is known by its files' sizes and times, so a retrained model is read anew."""
    if not (folder := Path(name).expanduser()).is_dir():
        return name
    stats = [(path.name, path.stat()) for path in sorted(folder.iterdir())]
    return str(folder.resolve()), [(n, s.st_size, s.st_mtime_ns) for n, s in stats]


def _cache_path(name: str) -> Path:
    digest = files.checksum([repr(encoder_identity(name)).encode()])
    return files.cache_folder() / "vectors" / f"{digest[:16]}.npz"


def _read_cache(path: Path) -> tuple[list[str], dict[str, np.ndarray]]:
    try:
        with path.open("rb") as file, np.load(file, allow_pickle=False) as cached:
            words = files.from_bytes(cached["words"])
            return words[: cached["common"]], dict(zip(words, cached["matrix"], strict=True))
    except (EOFError, KeyError, ValueError, zipfile.BadZipFile):
        raise JaxsentError(f"the cached vectors in {path} are damaged; delete that file") from None


def load_transformer(name: str, flag: str, kind: str = "AutoModel") -> tuple[Any, Any]:
    """The tokenizer and the model that a flag names, on the hub or in a folder."""
    try:
        import torch  # noqa: F401
        import transformers
    except ImportError:
        raise missing_extra(f"--{flag}={name}, as a Hugging Face model,", "encoders") from None
    source = Path(name).expanduser() if Path(name).expanduser().is_dir() else name
    try:
        tokenizer, model = (
            getattr(transformers, part).from_pretrained(source, trust_remote_code=False)
            for part in ("AutoTokenizer", kind)
        )
    except Exception as error:  # Its HTTP clients and file formats each raise their own.
        raise JaxsentError(
            f"--{flag}={name} could not be loaded as a Hugging Face model "
            f"({str(error).partition(chr(10))[0][:200]}). Check the name and the connection to "
            "huggingface.co, or download the model elsewhere and give its folder"
        ) from None
    return tokenizer, model


def _common_words(tokenizer: Any) -> list[str]:
    """The tokens that are whole words: those that the tokenizer gives back for their own text."""
    texts = tokenizer.batch_decode([[i] for i in range(len(tokenizer))], skip_special_tokens=True)
    words = list(dict.fromkeys(t.strip().lower() for t in texts if t.strip().isalpha()))
    tokens = tokenizer([" " + word for word in words], add_special_tokens=False)["input_ids"]
    return [word for word, ids in zip(words, tokens, strict=True) if len(ids) == 1][
        :_MOST_COMMON_WORDS
    ]


def by_length(ids: Sequence[Sequence[int]], tokens: int) -> list[list[int]]:
    """Groups of texts that have the same length, so that nothing is padded, and about `tokens`."""
    alike: dict[int, list[int]] = {}
    for i, own in enumerate(ids):
        alike.setdefault(len(own), []).append(i)
    sizes = {length: max(1, tokens // length) for length in alike}
    return [g[i : i + sizes[n]] for n, g in alike.items() for i in range(0, len(g), sizes[n])]


def _encode(tokenizer: Any, model: Any, words: Sequence[str]) -> dict[str, np.ndarray]:
    import torch

    ids = tokenizer([" " + word for word in words], truncation=True, max_length=_MOST_TOKENS)[
        "input_ids"
    ]
    groups = by_length(ids, _TOKENS_AT_ONCE)
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    vectors: dict[int, np.ndarray] = {}
    with torch.inference_mode():
        for number in trange(len(groups), desc="vectors", leave=False, disable=None):
            states = encoder(
                input_ids=torch.tensor([ids[i] for i in groups[number]])
            ).last_hidden_state
            vectors |= zip(groups[number], states.mean(dim=1).half().numpy(), strict=True)
    return {word: vectors[i] for i, word in enumerate(words)}
