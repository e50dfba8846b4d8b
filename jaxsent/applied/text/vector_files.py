"""Reads GloVe, word2vec and fastText files as they are published."""

import codecs
import contextlib
import itertools
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxsent import files
from jaxsent.applied.text.vocabulary import AS_TYPED
from jaxsent.errors import JaxsentError

# Files list the commonest words first. A model keeps this many, and every word that it trains on.
COMMON_WORDS = 50_000


def read_vectors(
    path: Path, training_words: Sequence[str]
) -> tuple[list[str], Float[np.ndarray, "words size"]]:
    """Return the words that a model keeps, and their vectors. Of two cases, the first wins."""
    wanted = set(training_words)
    vectors: dict[str, np.ndarray] = {}
    size, promised, count, number = 0, None, 0, 0
    with _opened(path) as (file, name):
        if file.peek(3).startswith(codecs.BOM_UTF8):
            file.read(3)
        records = _binary_records(file, path) if name.endswith(".bin") else map(bytes.split, file)
        for number, fields in enumerate(tqdm(records, path.name, leave=False, disable=None), 1):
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


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, str]]:
    """Open the file, decompressed, and give its name inside any archive."""
    # A zip of several files is given as glove.6B.zip/glove.6B.300d.txt.
    archive = path.parent if path.parent.is_file() else path
    try:
        if archive.suffix.lower() != ".zip":
            with files.open_bytes(path) as file:
                yield file, path.name.lower().removesuffix(".gz")
            return
        with zipfile.ZipFile(archive) as zipped:
            names = [name for name in zipped.namelist() if name.endswith((".txt", ".vec", ".bin"))]
            chosen = [name for name in names if archive == path or Path(name).name == path.name]
            if len(chosen) != 1:
                listed = ", ".join(str(archive / Path(name).name) for name in names)
                raise JaxsentError(f"set --vectors to one file of the archive: {listed}")
            with zipped.open(chosen[0]) as member:
                yield member, chosen[0]
    except files.DAMAGED as error:
        raise JaxsentError(f"cannot read {path}: {error}") from None


def _binary_records(file: IO[bytes], path: Path) -> Iterator[list[bytes]]:
    """Yield the header of word2vec's binary format, and then each word with its numbers."""
    header = file.readline(100).split()
    if len(header) != 2 or not all(field.isdigit() for field in header):
        raise JaxsentError(f"{path} is not word2vec's binary format; for fastText, give the .vec")
    yield header
    size = 4 * int(header[1])
    characters = iter(lambda: file.read(1), b"")
    while word := b"".join(itertools.takewhile(lambda c: c != b" ", characters)).strip():
        if len(numbers := file.read(size)) < size:
            return
        yield [word.decode(errors="replace").encode(), *np.frombuffer(numbers, "<f4").tolist()]


def _word(fields: Sequence[bytes], size: int) -> str:
    """Return the text before the numbers. A few of GloVe's words hold spaces."""
    if not size:
        raise ValueError("expected a word and its numbers, separated by spaces")
    if len(fields) <= size or (len(fields) > size + 1 and _is_number(fields[-size - 1])):
        raise ValueError(f"found {len(fields) - 1} numbers, expected {size} as on the first line")
    try:  # word2vec cuts a long word short, even inside a character. Only that end is dropped.
        decode = codecs.getincrementaldecoder("utf-8")().decode
        return AS_TYPED.form(decode(b" ".join(fields[:-size])))
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text; the name of a binary file must end in .bin") from None


def _numbers(fields: Sequence[bytes]) -> Float[np.ndarray, " size"]:
    if bad := [field for field in fields if not _is_number(field)]:
        shown = bad[0][:40].decode(errors="replace") if isinstance(bad[0], bytes) else bad[0]
        raise ValueError(f"found {str(shown)!r}, expected a finite number")
    return np.array(list(map(float, fields)), np.float32)


def _is_number(field: bytes) -> bool:
    try:
        return abs(float(field)) < 1e15  # Its square must be finite in float32.
    except ValueError:
        return False
