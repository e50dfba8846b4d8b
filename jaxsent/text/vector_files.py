"""GloVe, word2vec and fastText text files: a word and its numbers on each line."""

import codecs
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxsent.errors import JaxsentError
from jaxsent.text.tokens import normalise

# Files list the commonest words first. A model keeps this many, and every word that it trains on.
COMMON_WORDS = 50_000


def read_vectors(
    path: Path, training_words: Sequence[str]
) -> tuple[list[str], Float[np.ndarray, "words size"]]:
    """The words that a model keeps, and their vectors. Of "Good" and "good", the first wins."""
    wanted = set(training_words)
    vectors: dict[str, np.ndarray] = {}
    size, promised, count, number = 0, None, 0, 0
    with path.open("rb") as file:
        for number, line in enumerate(tqdm(file, path.name, leave=False, disable=None), start=1):
            fields = line.removeprefix(codecs.BOM_UTF8).split()
            if not fields:
                continue
            if not size and len(fields) == 2 and all(field.isdigit() for field in fields):
                promised, size = map(int, fields)  # word2vec's and fastText's header.
                continue
            size = size or len(fields) - 1
            count += 1
            try:
                word = _word(fields, size)
                if word not in vectors and (count <= COMMON_WORDS or word in wanted):
                    vectors[word] = _numbers(fields[-size:])
            except ValueError as error:
                raise JaxsentError(f"{path}, line {number}: {error}") from None
    if promised not in (None, count):
        raise JaxsentError(
            f"{path} ends at line {number} with {count} vectors; its header has {promised}"
        )
    if not wanted & vectors.keys():
        raise JaxsentError(f"{path} has a vector for none of the training words")
    return list(vectors), np.stack(list(vectors.values()))


def _word(fields: Sequence[bytes], size: int) -> str:
    """The text before the numbers. A few of GloVe's words hold spaces."""
    if not size:
        raise ValueError("expected a word and its numbers, separated by spaces")
    if len(fields) <= size or (len(fields) > size + 1 and _is_number(fields[-size - 1])):
        raise ValueError(f"found {len(fields) - 1} numbers, expected {size} as on the first line")
    try:
        return normalise(b" ".join(fields[:-size]).decode(), False)
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text; a binary file must be saved as text first") from None


def _numbers(fields: Sequence[bytes]) -> Float[np.ndarray, " size"]:
    if (bad := next((field for field in fields if not _is_number(field)), None)) is not None:
        raise ValueError(f"found {bad[:40].decode(errors='replace')!r}, expected a finite number")
    return np.array(list(map(float, fields)), np.float32)


def _is_number(field: bytes) -> bool:
    try:
        return abs(float(field)) < 1e15  # Its square must be finite in float32.
    except ValueError:
        return False
