"""One of a user's inputs as words, with each word's offsets into its text."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from jaxsent.config import Config
from jaxsent.corpora import sheets
from jaxsent.corpora.brackets import parse_trees
from jaxsent.corpora.columns import open_table
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example
from jaxsent.text.tokens import check_size, split_text

_OPENS_A_TREE = re.compile(r"\s*\((?:-?\d+|[_?])\s*\(")


class Input(NamedTuple):
    """`offsets` are into `text`. For a tree that is its words, joined by spaces."""

    text: str
    offsets: list[tuple[int, int]]
    example: Example


def as_texts(texts: Any, text_column: str = "") -> Iterator[str]:
    """A string, an iterable of them, or a DataFrame's text. A missing value is an empty text."""
    if sheets.is_frame(texts):
        sheet = sheets.from_frame(texts)
        column = open_table(sheet, Config(text_column=str(text_column)), labelled=False).text_column
        texts = (row.cells[column] for row in sheet.rows() if row.number)
    elif not isinstance(texts, Iterable) or _holds_columns(texts):
        raise JaxsentError(
            f"texts must be a list, a column or a DataFrame, not {type(texts).__name__}"
        )
    for number, text in enumerate([texts] if isinstance(texts, str) else texts, start=1):
        if not isinstance(text, str) and not sheets.is_missing(text):
            raise JaxsentError(f"input {number} is a {type(text).__name__}, not text")
        yield text if isinstance(text, str) else ""


def _holds_columns(texts: Any) -> bool:
    """Whether it is like {"review": [a, b]}, whose keys are not the texts."""
    columns = texts.values() if isinstance(texts, Mapping) else ()
    return any(isinstance(c, list) and c and isinstance(c[0], str) for c in columns)


def read_input(
    line: str, input_format: str | None, source: str, number: int, respell: bool
) -> Input:
    """Reads line `number` of `source` as "text" or as "trees". A blank line has no words.

    With no format, a line is text unless it opens as `(3 (` or `(_ (` do.
    """
    if input_format not in (None, "text", "trees"):
        raise JaxsentError(f"input_format must be text or trees, not {input_format!r}")
    where = f"{source}, line {number}"
    is_tree = input_format == "trees" or (input_format is None and _OPENS_A_TREE.match(line))
    if not is_tree or not line.strip():
        return read_text(line, where, respell)
    check_size(line, where)
    trees = list(parse_trees(line, levels=None, source=source, first_line=number))
    if len(trees) > 1:
        raise JaxsentError(f"{where}: found {len(trees)} trees, expected one in each input")
    words = trees[0].words
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    offsets = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
    return Input(" ".join(words), offsets, trees[0])


def read_text(text: str, where: str, respell: bool) -> Input:
    """Raw text of any number of sentences."""
    return Input(text, *split_text(text, where, respell))
