"""Reads the corpora of everyday English from the data folder."""

import functools
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from jaxsent import files, scales
from jaxsent.applied.tables import sheets
from jaxsent.applied.text.examples import Example
from jaxsent.corpora import loading
from jaxsent.errors import JaxsentError, log
from jaxsent.settings import CorpusSettings, TableSettings

T = TypeVar("T")

LEVELS = tuple(range(5))  # The labels of the models that ship.
# The labels of each domain that has training rows.
SCALES = {
    "tweets": (-1, 0, 1),
    "reddit": (-1, 0, 1),
    "pros_cons": (-1, 1),
    "finance": (-1, 0, 1),
    "programming": (-1, 0, 1),
    "restaurants": (1, 2, 3, 4, 5),
    "apps": (1, 2, 3, 4, 5),
    "clothing": (1, 2, 3, 4, 5),
    "films": (-1, 1),
    "survey": (-1, 0, 1),
    "market_news": (-1, 0, 1),
    "daily_life": (-1, 0, 1),
    "products": (1, 2, 3, 4, 5),
}
# Models are tested on these ten domains, whose mean is the headline figure, and on six more.
TEN = (
    *("dynasent_natural", "dynasent_hard", "tweets", "reddit", "pros_cons", "finance"),
    *("programming", "restaurants", "apps", "clothing"),
)
MORE = ("survey", "market_news", "daily_life", "products", "medicines", "games")
MOST_ROWS = 1500  # Of a domain's dev or test rows, so that none outweighs the rest.
_UNTRAINED = {"medicines": (1, 2, 3, 4, 5), "games": (-1, 1)}


def scale_of(domain: str) -> tuple[int, ...]:
    """Return the labels of any domain."""
    return (SCALES | _UNTRAINED).get(domain, (-1, 0, 1))


def find(data_dir: files.PathLike | None, name: str) -> Path:
    """Return the path of a file in the data folder, which must be there."""
    return _checked(files.data_folder(data_dir), name)


@functools.cache
def _checked(folder: Path, name: str) -> Path:
    """Warn, once, of a file that is not the one that `corpora.toml` lists."""
    listed = tomllib.loads(files.read_text(Path(__file__).with_name("corpora.toml")))
    [corpus] = (own for own in listed.values() if name in own["sha256"])
    if not (path := folder / name).is_file():
        raise JaxsentError(f"{path} is missing; it is prepared from: {corpus['source']}")
    if files.checksum([path.read_bytes()]) != corpus["sha256"][name]:
        log.warning("%s is not the copy that we used, so your results will differ from ours", path)
    return path


def records(data_dir: files.PathLike | None, name: str) -> list[dict[str, str]]:
    """Return the rows of a table in the data folder, by the names in its header."""
    sheet = sheets.open_sheet(find(data_dir, name), TableSettings())
    header, *rows = (row.cells for row in sheet.rows())
    return [dict(zip(header, cells, strict=True)) for cells in rows]


def rows(data_dir: files.PathLike | None, domain: str, split: str) -> list[tuple[str, int]]:
    """Return a domain's texts and labels."""
    return [
        (r["text"], int(r["label"])) for r in records(data_dir, f"domains/{domain}/{split}.csv")
    ]


def with_polarity(
    data_dir: files.PathLike | None, domains: Sequence[str], split: str, sign: int
) -> list[str]:
    """Return the texts of some domains whose labels have a polarity. Three stars have none."""
    found = []
    for domain in domains:
        scale = SCALES[domain]
        signs = dict(zip(scale, scales.signs(len(scale)), strict=True))
        if sign or len(scale) == 3:
            found += [text for text, y in rows(data_dir, domain, split) if signs[y] == sign]
    return found


def lines(data_dir: files.PathLike | None, name: str) -> list[str]:
    """Return the texts of an unlabelled corpus."""
    return files.read_text(find(data_dir, f"unlabelled/{name}.txt")).strip().split("\n")


def treebank(data_dir: files.PathLike | None, split: str) -> Sequence[Example]:
    """Return the trees of one split of the treebank."""
    return loading.load("sst", CorpusSettings(), [split], data_dir).splits[split]


def sample(items: Sequence[T], count: int) -> list[T]:
    """Draw the same items every time. A larger sample begins with a smaller one."""
    return [items[i] for i in np.random.RandomState(0).permutation(len(items))[:count]]
