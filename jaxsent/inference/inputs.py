"""One of a user's inputs as words, with each word's offsets into its text."""

import itertools
import re
from typing import NamedTuple

from jaxsent.corpora.brackets import parse_trees
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example
from jaxsent.text.tokens import check_size, split_text

_OPENS_A_TREE = re.compile(r"\s*\((?:-?\d+|[_?])\s*\(")


class Input(NamedTuple):
    """`offsets` are into `text`. For a tree that is its words, joined by spaces."""

    text: str
    offsets: list[tuple[int, int]]
    example: Example


def read_input(line: str, input_format: str | None, source: str, number: int) -> Input:
    """Reads line `number` of `source` as "text" or as "trees". A blank line has no words.

    With no format, a line is text unless it opens as `(3 (` or `(_ (` do.
    """
    where = f"{source}, line {number}"
    is_tree = input_format == "trees" or (input_format is None and _OPENS_A_TREE.match(line))
    if not is_tree or not line.strip():
        return read_text(line, where)
    check_size(line, where)
    trees = list(parse_trees(line, levels=None, source=source, first_line=number))
    if len(trees) > 1:
        raise JaxsentError(f"{where}: found {len(trees)} trees, expected one in each input")
    words = trees[0].words
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    offsets = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
    return Input(" ".join(words), offsets, trees[0])


def read_text(text: str, where: str) -> Input:
    """Raw text of any number of sentences."""
    return Input(text, *split_text(text, where))
