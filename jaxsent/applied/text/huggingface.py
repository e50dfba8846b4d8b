"""Fetches Hugging Face models, runs those that need PyTorch, and caches a large model's outputs.

Outputs are saved as they come, so a killed run loses none, and PyTorch and the network are needed
only for texts that are new to the cache.
"""

import contextlib
import functools
import hashlib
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


def cached_file(name: str, file: str, revision: str = "") -> Path | None:
    """Return the path of a file of a model on the hub, or None if the model has no such file.

    It is downloaded only if it is not cached. Its folder's name is its commit.
    """
    with needing_extra(f"the model {name}", "large"):
        import huggingface_hub as hub
    try:
        path = hub.try_to_load_from_cache(name, file, revision=revision or None)
        if path is None:
            log.info("Downloading %s of %s", file, name)
            path = hub.hf_hub_download(name, file, revision=revision or None)
    except hub.errors.RemoteEntryNotFoundError:
        return None
    except Exception as error:  # Its HTTP clients each raise their own.
        raise JaxsentError(
            f"could not download {name} ({_reason(error)}). You can also get its files elsewhere "
            "and give their folder in its place (for a saved model, as --encoder)"
        ) from None
    return Path(path) if isinstance(path, str) else None


def version(name: str) -> str:
    """Return the commit that a model's name on the hub stands for, or the SHA-256 of its folder."""
    if (folder := Path(name).expanduser()).is_dir():
        paths = filter(Path.is_file, sorted(folder.iterdir()))
        return files.checksum(file_digest(path).encode() for path in paths)
    if (config := cached_file(name, "config.json")) is None:
        raise JaxsentError(f"the model {name} has no config.json")
    return config.parent.name


def file_digest(path: Path) -> str:
    """Return the SHA-256 of a file. It is read again only if it has been written to."""
    status = path.stat()
    return _file_digest(path.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns)


@functools.cache
def _file_digest(path: Path, *written: int) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def load(name: str, flag: str, auto_class: str = "AutoModel") -> tuple[Any, Any]:
    """Load the tokenizer and the model that a flag names, at its `version`."""
    with needing_extra(f"--{flag}={name}, as a Hugging Face model,", "encoders"):
        import torch
        import transformers
    source = Path(name).expanduser() if Path(name).expanduser().is_dir() else name
    options = {"trust_remote_code": False, "revision": version(name) if source == name else None}
    try:
        return (
            transformers.AutoTokenizer.from_pretrained(source, **options),
            getattr(transformers, auto_class).from_pretrained(
                source, dtype=torch.float32, **options
            ),
        )
    except Exception as error:  # Its HTTP clients and file formats each raise their own.
        raise JaxsentError(
            f"--{flag}={name} could not be loaded as a Hugging Face model ({_reason(error)})"
        ) from None


def _reason(error: BaseException) -> str:
    """Return the hub's own answer, or else the first cause. The libraries wrap both in advice."""
    while error.__cause__ and not hasattr(error, "response"):
        error = error.__cause__
    return " ".join(str(error).split())[:600]


def cached_outputs(
    model: str,
    purpose: str,
    texts: Sequence[str],
    compute: Callable[[list[str]], Iterator[dict[str, Output]]],
) -> dict[str, Output]:
    """Return a model's output for each distinct text, and compute those that are not cached.

    Args:
      model: what identifies the model's contents: its digest, or its `version`.
      purpose: tells apart the caches of one model.
      texts: the texts.
      compute: takes some texts, and yields their outputs a batch at a time.
    """
    digest = files.checksum([repr((model, purpose)).encode()])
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


def outputs_of(
    tokenizer: Any, run: Callable[[Any], Any], texts: Sequence[str], most_tokens: int
) -> Iterator[dict[str, Output]]:
    """Yield what a PyTorch function of token ids gives for each text, a batch at a time.

    A batch's texts have one length, so that nothing is padded.
    """
    import torch

    ids = tokenizer([" " + t for t in texts], truncation=True, max_length=most_tokens).input_ids
    order = sorted(range(len(ids)), key=lambda i: len(ids[i]))
    for length, alike in itertools.groupby(order, key=lambda i: len(ids[i])):
        while batch := list(itertools.islice(alike, max(1, _TOKENS_AT_ONCE // length))):
            with torch.inference_mode():
                outputs = run(torch.tensor([ids[i] for i in batch])).float().cpu().numpy()
            yield dict(zip([texts[i] for i in batch], outputs, strict=True))
