"""Turns a user's input into words, with each word's offsets into its text."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from jaxsent.applied.tables import sheets
from jaxsent.applied.tables.columns import column_names, open_table
from jaxsent.applied.tables.table import Table
from jaxsent.applied.text.examples import Example, Span, spaced
from jaxsent.applied.text.markup import Plain, without_markup
from jaxsent.applied.text.tokens import check_size, split_at_spaces, split_plain
from jaxsent.corpora.trees import is_tree, parse_tree
from jaxsent.errors import JaxsentError
from jaxsent.settings import TableSettings

Texts = str | Iterable[str] | sheets.Frame


class Input(NamedTuple):
    """A text, the characters of each of its words, those words, and the text without markup.

    For a tree, `text` is its words joined by spaces.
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
    """Yield a request for each line, numbered from 1."""
    return numbered_requests(enumerate(lines, start=1), input_format, name, respell)


def numbered_requests(
    lines: Iterable[tuple[int, str]], input_format: str | None, name: str, respell: bool
) -> Iterator[Request]:
    """Yield a request for each input, which is read as "text", as "tokens" or as "trees".

    With no format, an input is text unless it is plainly a tree.
    """
    if input_format not in (None, "text", "tokens", "trees"):
        raise JaxsentError(f"input_format must be text, tokens or trees, not {input_format!r}")
    for number, line in lines:
        where = f"{name}, line {number}"
        try:
            if (input_format == "trees" and line.strip()) or (not input_format and is_tree(line)):
                check_size(line, where)
                tree = parse_tree(line, name, number)
                text = " ".join(tree.words)
                given = Input(text, spaced(tree.words), tree, Plain(text))
            elif input_format == "tokens":
                given = Input(line, *split_at_spaces(line, where), Plain(line))
            else:
                given = read_text(line, where, respell)
            yield Request(number, (line,), given)
        except JaxsentError as error:
            yield Request(number, (line,), error)


def read_text(text: str, where: str, respell: bool) -> Input:
    """Read raw text of any number of sentences. A blank text has no words."""
    check_size(text, where)
    plain = without_markup(text)
    return Input(text, *split_plain(plain, where, respell), plain)
