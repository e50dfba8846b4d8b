"""Reads opinion phrases from MPQA 1.2, as Yessenalina and Cardie (2011) take them."""

import re
import tarfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxsent import files
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.tokens import tokenise
from jaxsent.errors import JaxsentError
from jaxsent.settings import FOLDS

_NAME = "database.mpqa.1.2"
_MEMBER = re.compile(
    r"(?:^|/)(?:docs/([^/]+/[^/]+)|man_anns/([^/]+/[^/]+)/gateman\.mpqa\.lre\.1\.2)$"
)
_INTENSITY = {
    "GATE_expressive-subjectivity": "intensity",
    "GATE_direct-subjective": "expression-intensity",
}
_LABELS = {  # The paper's Table 1.
    "negative": {"medium": 1, "high": 0, "extreme": 0},
    "neutral": {"medium": 2, "high": 2, "extreme": 2},
    "positive": {"medium": 3, "high": 4, "extreme": 4},
}
_FOLD_SEED = 2011  # Fixed, so that every model and seed sees the same folds.


class Phrase(NamedTuple):
    document: str
    example: Example


def locate(data_dir: files.PathLike | None) -> Path:
    """Return the path of the unpacked folder or of the archive."""
    folder = files.data_folder(data_dir)
    for name in (_NAME, f"{_NAME}.tar.gz", f"{_NAME}.tar"):
        if (folder / name).exists():
            return folder / name
    raise JaxsentError(
        f"MPQA may not be redistributed. Get {_NAME}.tar.gz from https://mpqa.cs.pitt.edu and put "
        f"it, or its unpacked folder, in {folder}; or name another folder with --data_dir"
    )


def read_phrases(path: Path, *, neutral: bool) -> list[Phrase]:
    """Return a phrase for each annotated span. A span's first qualifying annotation wins."""
    documents: dict[str, bytes] = {}
    annotations: dict[str, bytes] = {}
    for name, content in _members(path):
        if match := _MEMBER.search(name):
            (documents if match[1] else annotations)[match[1] or match[2]] = content
    if not annotations:
        raise JaxsentError(f"{path} is not MPQA 1.2: it has no man_anns/*/*/gateman.mpqa.lre.1.2")

    phrases = []
    for document in sorted(annotations):
        if document not in documents:
            raise JaxsentError(f"{path} lacks docs/{document}")
        labels: dict[tuple[int, int], int] = {}
        for span, label in _labelled_spans(annotations[document], f"{path}: {document}"):
            if neutral or label != 2:
                labels.setdefault(span, label)
        for (start, end), label in labels.items():
            if not start <= end <= len(documents[document]):
                raise JaxsentError(f"{path}: span {start},{end} lies outside docs/{document}")
            words = tokenise(documents[document][start:end].decode("latin-1"))
            phrases.append(Phrase(document, Example(words, (label,))))
    return phrases


def _members(path: Path) -> Iterator[tuple[str, bytes]]:
    """Yield each needed file's name and bytes. An archive is never unpacked to disk."""
    try:
        if path.is_dir():
            for file in path.rglob("*"):
                name = file.relative_to(path).as_posix()
                if _MEMBER.search(name) and file.is_file():
                    yield name, file.read_bytes()
            return
        with tarfile.open(path) as archive:
            for member in archive:
                if member.isfile() and (stream := archive.extractfile(member)):
                    yield member.name, stream.read()
    except (*files.DAMAGED, tarfile.TarError) as error:
        reason = str(error).splitlines()[0].rstrip(":")
        raise JaxsentError(f"cannot read {path} as MPQA 1.2: {reason}") from None


def _labelled_spans(annotations: bytes, source: str) -> Iterator[tuple[tuple[int, int], int]]:
    for number, line in enumerate(annotations.decode("latin-1").split("\n"), start=1):
        fields = line.split(None, 4)
        if line.startswith("#") or len(fields) < 5 or fields[3] not in _INTENSITY:
            continue
        attributes = dict(re.findall(r'([\w-]+)="([^"]*)"', fields[4]))
        labels = _LABELS.get(attributes.get("polarity", ""), {})
        if (intensity := attributes.get(_INTENSITY[fields[3]], "")) in labels:
            if not (span := re.fullmatch(r"(\d+),(\d+)", fields[1])):
                raise JaxsentError(f"{source}, line {number}: {fields[1]!r} is not a span")
            yield (int(span[1]), int(span[2])), labels[intensity]


def split_folds(phrases: Sequence[Phrase], fold: int, by: str) -> dict[str, list[Example]]:
    """Deal phrases or documents into ten folds. `fold` is test, the next dev, and eight train."""
    units = [p.document if by == "document" else i for i, p in enumerate(phrases)]
    distinct = list(dict.fromkeys(units))
    if len(distinct) < FOLDS:
        raise JaxsentError(f"{FOLDS} folds need {FOLDS} {by}s, and the corpus has {len(distinct)}")
    # RandomState's stream is frozen across NumPy releases; a saved model must keep its fold.
    dealt = np.random.RandomState(_FOLD_SEED).permutation(len(distinct)) % FOLDS
    fold_of = dict(zip(distinct, dealt.tolist(), strict=True))
    roles = {fold: "test", (fold + 1) % FOLDS: "dev"}
    splits: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
    for unit, phrase in zip(units, phrases, strict=True):
        splits[roles.get(fold_of[unit], "train")].append(phrase.example)
    return splits
