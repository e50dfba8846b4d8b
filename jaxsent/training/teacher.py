"""A Hugging Face classifier that labels texts. It needs the `encoders` extra.

Its answers are kept in the cache folder as they come, so a killed run loses none.
"""

import contextlib
import functools
import logging
import re
import sqlite3
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxsent import files
from jaxsent.corpora import scales
from jaxsent.errors import JaxsentError
from jaxsent.text.encoders import by_length, encoder_identity, load_transformer
from jaxsent.text.examples import Label

TERMS = "terms.npy"  # Beside a classifier: from a token's last state, and a 1, to a term's side.
_TOKENS_AT_ONCE, _MOST_TOKENS, _TEXTS_A_SAVE = 600, 128, 4000

_log = logging.getLogger(__name__)


class Opinion(NamedTuple):
    """A teacher's logits for a text and, if it has `TERMS`, each token's start, end and logits."""

    logits: Float[np.ndarray, " levels"]
    tokens: Float[np.ndarray, "tokens 5"]


class Teacher:
    """`labels` are its own, from the most negative up.

    Args:
      name: a model on the hub, or a folder.
      labels: the order of its labels, if their names do not tell.
      quick: whether to compute in bfloat16, on a processor that has it.
    """

    def __init__(self, name: str, labels: str = "", quick: bool = False) -> None:
        self._tokenizer, self._model = load_transformer(
            name, "teacher", "AutoModelForSequenceClassification"
        )
        if not any("Classification" in kind for kind in self._model.config.architectures or ()):
            raise JaxsentError(f"--teacher={name} has not been trained to classify texts")
        names = [
            scales.as_label(str(label)) for _, label in sorted(self._model.config.id2label.items())
        ]
        self.labels, self._order = _ordered(names, scales.stated(labels), name)
        self._terms = np.load(path) if (path := Path(name).expanduser() / TERMS).is_file() else None
        self._quick = quick
        identity = files.checksum([repr((encoder_identity(name), quick)).encode()])
        self._path = files.cache_folder() / "teachers" / f"{identity[:16]}.sqlite"

    def opinions(self, texts: Sequence[str]) -> dict[str, Opinion]:
        """Its opinion of each distinct text."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        keys = {text: text.encode(errors="replace") for text in texts}
        with contextlib.closing(sqlite3.connect(self._path, timeout=60)) as saved:
            saved.execute(
                "CREATE TABLE IF NOT EXISTS opinions (text BLOB PRIMARY KEY, numbers BLOB)"
            )

            def find(key: bytes) -> Any:
                return saved.execute(
                    "SELECT numbers FROM opinions WHERE text = ?", [key]
                ).fetchone()

            missing = [key for key in dict.fromkeys(keys.values()) if not find(key)]
            _log.info("The teacher has %d texts to label, of %d", len(missing), len(keys))
            with tqdm(desc="labelling", total=len(missing), leave=False, disable=None) as bar:
                for first in range(0, len(missing), _TEXTS_A_SAVE):
                    for rows in self._label(missing[first : first + _TEXTS_A_SAVE]):
                        with saved:
                            saved.executemany("INSERT OR REPLACE INTO opinions VALUES (?, ?)", rows)
                        bar.update(len(rows))
            found = {text: np.frombuffer(find(key)[0], np.float32) for text, key in keys.items()}
        levels = len(self.labels)
        return {t: Opinion(a[self._order], a[levels:].reshape(-1, 5)) for t, a in found.items()}

    @functools.cached_property
    def _runner(self) -> Any:
        import torch

        if torch.cuda.is_available():
            return self._model.cuda()
        return self._model.bfloat16() if self._quick and has_bfloat16() else self._model

    def _label(self, keys: Sequence[bytes]) -> Iterator[list[tuple[bytes, bytes]]]:
        import torch

        options = {"truncation": True, "max_length": _MOST_TOKENS}
        options |= {"return_offsets_mapping": self._terms is not None}
        tokens = self._tokenizer([" " + key.decode() for key in keys], **options)
        for group in by_length(tokens["input_ids"], _TOKENS_AT_ONCE):
            ids = torch.tensor([tokens["input_ids"][i] for i in group], device=self._runner.device)
            with torch.inference_mode():
                output = self._runner(input_ids=ids, output_hidden_states=self._terms is not None)
            numbers = output.logits.float().cpu().numpy()
            if self._terms is not None:
                states = output.hidden_states[-1].float().cpu().numpy()
                sides = states @ self._terms[:-1] + self._terms[-1]
                offsets = np.array([tokens["offset_mapping"][i] for i in group]) - 1
                numbers = np.hstack([numbers, np.dstack([offsets, sides]).reshape(len(group), -1)])
            yield [
                (keys[i], row.astype(np.float32).tobytes())
                for i, row in zip(group, numbers, strict=True)
            ]


def has_bfloat16() -> bool:
    """Whether the processor multiplies in bfloat16, which doubles a transformer's speed."""
    import torch

    found: dict[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()
    return any(has for name, has in found.items() if name.endswith("bf16"))


def _ordered(
    names: list[Label], stated: tuple[Label, ...], teacher: str
) -> tuple[tuple[Label, ...], list[int]]:
    """The scale, and which of the teacher's outputs each of its labels is."""
    keys = list(map(scales.identity, names))
    if stated and sorted(map(str, keys)) == sorted(str(scales.identity(x)) for x in stated):
        return stated, [keys.index(scales.identity(label)) for label in stated]
    if not stated and set(keys) <= set(scales.SIDES) and len(keys) > 1:
        scale = tuple(side for side in scales.SIDES if side in keys)
        return scale, list(map(keys.index, scale))
    if not stated and len(keys) > 1 and all(re.search(r"\d", str(key)) for key in keys):
        _log.info("Taking the teacher's labels in their own order: %s", scales.as_flag(names))
        return tuple(names), list(range(len(names)))
    raise JaxsentError(
        f"{teacher} has the labels {scales.as_flag(names)}; list them all in --labels, the most "
        "negative first. It needs two or more"
    )
