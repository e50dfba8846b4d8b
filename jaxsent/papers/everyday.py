"""The corpora of everyday English: where they lie, and what the bundled model takes from each."""

from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from jaxsent import files
from jaxsent.config import Config
from jaxsent.corpora import loading, sheets
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example

T = TypeVar("T")

WITH_TRAINING_ROWS = (
    *("tweets", "reddit", "pros_cons", "finance", "programming"),
    *("restaurants", "apps", "clothing"),
)
DOMAINS = ("dynasent_natural", "dynasent_hard", *WITH_TRAINING_ROWS)
UNLABELLED = ("dynasent", "support", "hotels_cars_gadgets", "subtitles")
IN_STARS = ("restaurants", "apps", "clothing")


def find(data_dir: files.PathLike | None, name: str) -> Path:
    """A file of the data folder."""
    if not (path := files.data_folder(data_dir) / name).is_file():
        raise JaxsentError(f"{path} is missing; docs/data.md says where each corpus is published")
    return path


def records(data_dir: files.PathLike | None, name: str) -> list[dict[str, str]]:
    """The rows of one of its tables, by the names in the header."""
    header, *rows = (row.cells for row in sheets.open_sheet(find(data_dir, name), Config()).rows())
    return [dict(zip(header, cells, strict=True)) for cells in rows]


def rows(data_dir: files.PathLike | None, domain: str, split: str) -> list[tuple[str, int]]:
    """A domain's texts and labels."""
    return [
        (r["text"], int(r["label"])) for r in records(data_dir, f"domains/{domain}/{split}.csv")
    ]


def lines(data_dir: files.PathLike | None, name: str) -> list[str]:
    """Unlabelled texts."""
    return files.read_text(find(data_dir, f"unlabelled/{name}.txt")).strip().split("\n")


def treebank(data_dir: files.PathLike | None, split: str) -> Sequence[Example]:
    return loading.load(Config(data="sst"), [split], data_dir).splits[split]


def sample(items: Sequence[T], count: int) -> list[T]:
    """The same ones every time. A larger sample begins with a smaller."""
    return [items[i] for i in np.random.RandomState(0).permutation(len(items))[:count]]
