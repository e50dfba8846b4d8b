"""One line of a user's input as a tree, with each word's offsets into the line."""

import itertools
from typing import NamedTuple

from jaxsent.data.brackets import parse_trees
from jaxsent.data.examples import MAX_WORDS, Example, from_nested, right_branching
from jaxsent.data.text import token_spans
from jaxsent.errors import JaxsentError

MAX_CHARACTERS = 1_000_000


class Input(NamedTuple):
    """`offsets` are into `text`. For a tree that is its words, joined by spaces."""

    text: str
    offsets: list[tuple[int, int]]
    tree: Example


def read_input(line: str, input_format: str, source: str, number: int) -> Input:
    """Reads line `number` of `source` as "text" or as "trees". A blank line has no words."""
    where = f"{source}, line {number}"
    if len(line) > MAX_CHARACTERS:
        raise JaxsentError(f"{where}: an input may have at most {MAX_CHARACTERS:,} characters")
    if input_format == "text" or not line.strip():
        offsets = token_spans(line)
        if len(offsets) > MAX_WORDS:
            raise JaxsentError(f"{where}: an input may have at most {MAX_WORDS:,} words")
        # not (very good): the order in which the matrices act on v. A blank is one unknown word.
        tokens = [line[start:end] for start, end in offsets] or [""]
        return Input(line, offsets, from_nested(right_branching(tokens)))

    trees = list(parse_trees(line, levels=None, source=source, first_line=number))
    if len(trees) > 1:
        raise JaxsentError(f"{where}: found {len(trees)} trees, expected one in each input")
    words = trees[0].words
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    offsets = [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]
    return Input(" ".join(words), offsets, trees[0])
