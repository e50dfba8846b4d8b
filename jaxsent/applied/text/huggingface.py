"""Caches a large model's outputs on texts, and runs Hugging Face models that need PyTorch.

Outputs are saved as they come, so a killed run loses none, and PyTorch and the network are needed
only for texts that are new to the cache.
"""

import contextlib
import itertools
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxsent import files
from jaxsent.errors import JaxsentError, log, needing_extra

_TOKENS_AT_ONCE, _TEXTS_AT_ONCE = 2400, 2000

Output = Float[np.ndarray, " numbers"]


def load(name: str, flag: str, auto_class: str = "AutoModel") -> tuple[Any, Any]:
    """Load the tokenizer and the model that a flag names, from the hub or from a folder."""
    with needing_extra(f"--{flag}={name}, as a Hugging Face model,", "encoders"):
        import torch
        import transformers
    source = Path(name).expanduser() if Path(name).expanduser().is_dir() else name
    try:
        return (
            transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False),
            getattr(transformers, auto_class).from_pretrained(
                source, trust_remote_code=False, dtype=torch.float32
            ),
        )
    except Exception as error:  # Its HTTP clients and file formats each raise their own.
        raise JaxsentError(
            f"--{flag}={name} could not be loaded as a Hugging Face model "
            f"({reason(error)}). Check the name and the connection to "
            "huggingface.co, or download the model elsewhere and give its folder"
        ) from None


def reason(error: Exception) -> str:
    """Return the start of a library's long message."""
    return str(error).partition("\n")[0][:200]


def identity(name: str) -> object:
    """Identify a folder by its files' sizes and times, so that a retrained model is read anew."""
    if not (folder := Path(name).expanduser()).is_dir():
        return name
    stats = [(path.name, path.stat()) for path in sorted(folder.iterdir())]
    return str(folder.resolve()), [(n, s.st_size, s.st_mtime_ns) for n, s in stats]


def cached_outputs(
    name: str,
    purpose: str,
    texts: Sequence[str],
    compute: Callable[[list[str]], Iterator[dict[str, Output]]],
) -> dict[str, Output]:
    """Return a model's output for each distinct text, and compute those that are not cached.

    Args:
      name: the model's name or folder.
      purpose: tells apart the caches of one model.
      texts: the texts.
      compute: takes some texts, and yields their outputs a batch at a time.
    """
    digest = files.checksum([repr((identity(name), purpose)).encode()])
    path = files.cache_folder() / "answers" / f"{digest[:16]}.sqlite"
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    keys = {text: text.encode(errors="replace").decode() for text in texts}  # No lone surrogates.
    with contextlib.closing(sqlite3.connect(path, timeout=60)) as cache:
        cache.execute("CREATE TABLE IF NOT EXISTS outputs (digest TEXT PRIMARY KEY, numbers BLOB)")

        def find(key: str) -> tuple[bytes]:
            query = "SELECT numbers FROM outputs WHERE digest = ?"
            return cache.execute(query, [_digest(key)]).fetchone()

        if missing := [key for key in dict.fromkeys(keys.values()) if not find(key)]:
            log.info(
                "Reading %d texts with a large model; its outputs are kept in %s",
                len(missing),
                path,
            )
        with tqdm(desc=purpose, total=len(missing), leave=False, disable=None) as bar:
            for first in range(0, len(missing), _TEXTS_AT_ONCE):
                for outputs in compute(missing[first : first + _TEXTS_AT_ONCE]):
                    rows = [(_digest(key), np.float32(x).tobytes()) for key, x in outputs.items()]
                    with cache:
                        cache.executemany("INSERT OR REPLACE INTO outputs VALUES (?, ?)", rows)
                    bar.update(len(rows))
        return {text: np.frombuffer(find(key)[0], np.float32) for text, key in keys.items()}


def _digest(text: str) -> str:
    """Return what stands for a text in the cache, which must not hold users' words."""
    return files.checksum([text.encode()])[:32]


def mean_states(
    tokenizer: Any, model: Any, texts: Sequence[str], most_tokens: int
) -> Iterator[dict[str, Output]]:
    """Yield the mean of an encoder's last states on each text, a batch at a time."""
    import torch

    ids = tokenizer([" " + t for t in texts], truncation=True, max_length=most_tokens).input_ids
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    for batch in by_length(ids):
        with torch.inference_mode():
            states = encoder(input_ids=torch.tensor([ids[i] for i in batch])).last_hidden_state
        yield dict(zip([texts[i] for i in batch], states.mean(dim=1).float().numpy(), strict=True))


def by_length(ids: Sequence[Sequence[int]]) -> Iterator[list[int]]:
    """Yield the indices of tokenised texts in batches of one length, so that nothing is padded."""
    order = sorted(range(len(ids)), key=lambda i: len(ids[i]))
    for length, alike in itertools.groupby(order, key=lambda i: len(ids[i])):
        while batch := list(itertools.islice(alike, max(1, _TOKENS_AT_ONCE // length))):
            yield batch
