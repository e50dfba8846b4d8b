"""Turns a user's input into words, with each word's offsets into its text."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from jaxsent.applied.tables import sheets
from jaxsent.applied.tables.columns import column_names, open_table
from jaxsent.applied.tables.table import Table
from jaxsent.applied.text.examples import Example, Span
from jaxsent.applied.text.markup import Plain, without_markup
from jaxsent.applied.text.tokens import check_size, split_at_spaces, split_plain
from jaxsent.corpora.trees import parse_trees
from jaxsent.errors import JaxsentError
from jaxsent.settings import TableSettings

Texts = str | Iterable[str] | sheets.Frame

_OPENS_A_TREE = re.compile(r"\s*\((?:-?\d+|[_?])\s*\(")


class Input(NamedTuple):
    """A text, the characters of each of its words, those words, and the text without markup.

    For a bracketed tree, `text` is its words joined by spaces.
    """

    text: str
    offsets: list[Span]
    example: Example
    plain: Plain


class Request(NamedTuple):
    """A line or a table's row, with its input or with the reason why it was refused."""

    number: int
    cells: Sequence[str]
    given: Input | JaxsentError
    column: str = ""  # As in `Answer`, and so are the values.
    values: Sequence[object] = ()


def frame_table(frame: sheets.Frame, text_column: str = "", hint: str = "") -> Table:
    """Return a DataFrame as a table whose text column has been chosen, as in `open_table`."""
    if isinstance(text_column, list | tuple):
        raise JaxsentError(
            "there is one prediction for each row, so name one text_column at a time"
        )
    sheet = sheets.open_sheet(frame, TableSettings())
    return open_table(sheet, TableSettings(), column_names(text_column), None, (hint, ""))


def as_texts(texts: Texts, text_column: str = "", hint: str = "") -> Iterator[str]:
    """Yield a string, the strings of an iterable, or a DataFrame's. A missing value is empty."""
    if isinstance(texts, str) and names_a_file(texts):
        raise JaxsentError(
            f"{texts!r} is the name of a file. Read the file, or pass Path({texts!r}) where a path "
            "is taken; to score these words, put them in a list"
        )
    if sheets.is_frame(texts):
        table = frame_table(texts, text_column, hint)
        texts = (row.cells[table.text_columns[0]] for row in table.sheet.rows() if row.number)
    elif not isinstance(texts, Iterable) or isinstance(texts, Mapping):
        raise JaxsentError(
            f"texts must be a list, a column or a DataFrame, not {type(texts).__name__}"
        )
    for number, text in enumerate([texts] if isinstance(texts, str) else texts, start=1):
        if not isinstance(text, str) and not sheets.is_missing(text):
            raise JaxsentError(f"input {number} is a {type(text).__name__}, not text")
        yield text if isinstance(text, str) else ""


def names_a_file(text: str) -> bool:
    """Say whether a text is the name of a file that exists, with a suffix or in a folder."""
    return bool(re.search(r"\.\w+$|/", text[-300:])) and os.path.isfile(text)  # noqa: PTH113


def line_requests(
    lines: Iterable[str], input_format: str | None, name: str, respell: bool
) -> Iterator[Request]:
    """Yield a request for each line, which is read as "text", as "tokens" or as "trees".

    With no format, a line is text unless it opens as `(3 (` or `(_ (` do.
    """
    if input_format not in (None, "text", "tokens", "trees"):
        raise JaxsentError(f"input_format must be text, tokens or trees, not {input_format!r}")
    for number, line in enumerate(lines, start=1):
        is_tree = input_format == "trees" or (input_format is None and _OPENS_A_TREE.match(line))
        try:
            if is_tree and line.strip():
                yield Request(number, (line,), _read_tree(line, name, number))
            elif input_format == "tokens":
                found = split_at_spaces(line, f"{name}, line {number}")
                yield Request(number, (line,), Input(line, *found, Plain(line)))
            else:
                yield Request(number, (line,), read_text(line, f"{name}, line {number}", respell))
        except JaxsentError as error:
            yield Request(number, (line,), error)


def read_text(text: str, where: str, respell: bool) -> Input:
    """Read raw text of any number of sentences. A blank text has no words."""
    check_size(text, where)
    plain = without_markup(text)
    return Input(text, *split_plain(plain, where, respell), plain)


def _read_tree(line: str, name: str, number: int) -> Input:
    check_size(line, f"{name}, line {number}")
    tree, *more = parse_trees(line, levels=None, source=name, first_line=number)
    if more:
        raise JaxsentError(
            f"{name}, line {number}: found {len(more) + 1} trees, expected one in each input"
        )
    starts = itertools.accumulate((len(word) + 1 for word in tree.words), initial=0)
    offsets = [(start, start + len(word)) for start, word in zip(starts, tree.words, strict=False)]
    text = " ".join(tree.words)
    return Input(text, offsets, tree, Plain(text))
