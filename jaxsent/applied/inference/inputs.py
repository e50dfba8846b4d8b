"""Turns a user's texts, file, standard input or DataFrame into a stream of requests."""

import contextlib
import itertools
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, NamedTuple

from jaxsent import files
from jaxsent.applied.inference.trained import Trained
from jaxsent.applied.tables import cell_types, sheets
from jaxsent.applied.tables.cell_types import Survey
from jaxsent.applied.tables.columns import column_names, is_header_line, open_table
from jaxsent.applied.tables.table import Table
from jaxsent.applied.text.examples import spaced
from jaxsent.applied.text.markup import Plain
from jaxsent.applied.text.tokens import (
    MAX_CHARACTERS,
    Input,
    check_size,
    split_at_spaces,
    split_text,
)
from jaxsent.corpora import trees
from jaxsent.errors import JaxsentError, log
from jaxsent.settings import TableSettings

Texts = str | Iterable[str] | sheets.Frame

# How files open whose lines are not texts.
_SUBTITLES = re.compile(r"WEBVTT\b|\d\d:\d\d:\d\d,\d{3} --> ")
_CHAT = re.compile(r"\W{0,2}\d{1,4}[./-]\d\d?[./-]\d{2,4},? \d\d?[:.]\d\d.{0,9}(?: -|\]) ")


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
    for number, line in enumerate(lines, start=1):
        yield _request(number, line, input_format, name, respell)


def _request(number: int, line: str, input_format: str | None, name: str, respell: bool) -> Request:
    """Read an input as "text", "tokens" or "trees". By default it is text unless it is a tree."""
    if input_format not in (None, "text", "tokens", "trees"):
        raise JaxsentError(f"input_format must be text, tokens or trees, not {input_format!r}")
    where = f"{name}, line {number}"
    try:
        if (input_format == "trees" and line.strip()) or (not input_format and trees.is_tree(line)):
            check_size(line, where)
            tree = trees.parse_tree(line, name, number)
            text = " ".join(tree.words)
            return Request(number, (line,), Input(spaced(tree.words), tree, text, Plain(text)))
        if input_format == "tokens":
            return Request(number, (line,), split_at_spaces(line, where))
        return Request(number, (line,), split_text(line, where, respell))
    except JaxsentError as error:
        return Request(number, (line,), error)


class Stream(NamedTuple):
    """Requests that are read on demand, and the table that holds them if they are not lines.

    `survey` reads the input ahead for its size and its types, if it can be read twice.
    """

    requests: Iterator[Request]
    table: Table | None = None
    survey: Callable[[], Survey] = lambda: Survey(0)

    @property
    def header(self) -> Sequence[str]:
        """The names of a request's cells."""
        return self.table.header if self.table else ["text"]


@contextlib.contextmanager
def open_stream(
    model: Trained,
    texts: Texts | os.PathLike[str],
    input_format: str | None,
    settings: TableSettings,
    text_columns: Sequence[str],
    names_columns: bool = False,
) -> Iterator[Stream]:
    """Open texts for a model to read. A file is given as a `Path`, and standard input as "-".

    A file is a table if a setting that only a table can use is given, or with `names_columns`.
    """
    respell, encoding = model.vocabulary.respell, settings.encoding
    if sheets.is_frame(texts):
        yield _from_sheet(model, sheets.open_sheet(texts, settings), settings, text_columns)
        return
    if not isinstance(texts, os.PathLike):
        yield Stream(line_requests(as_texts(texts), input_format, "input", respell))
        return
    path = None if os.fspath(texts) == "-" else Path(texts).expanduser()
    name = str(path or "standard input")
    has_table_flags = settings != TableSettings(encoding=encoding)
    if names_columns or text_columns or has_table_flags or (path and sheets.is_sheet(path)):
        input_format = input_format or "table"
    elif path and ".conllu" in map(str.lower, path.suffixes[-2:]):
        input_format = input_format or "trees"
    if input_format == "table":
        with _as_a_file(path) as stored:
            sheet = sheets.open_sheet(stored, settings, name)
            yield _from_sheet(model, sheet, settings, text_columns)
    else:
        with files.open_bytes(path) if path else sys.stdin.buffer as file:
            inputs = _inputs(file, name, encoding, input_format)
            requests = (_request(*own, input_format, name, respell) for own in inputs)
            yield Stream(requests, survey=lambda: _survey(path, encoding, input_format))


def _inputs(
    file: IO[bytes], name: str, encoding: str, input_format: str | None
) -> Iterator[tuple[int, str]]:
    """Yield the inputs of a file that is no table, each with the number of its first line."""
    ended = files.read_lines(file, name, encoding, longest=MAX_CHARACTERS + 1)
    lines = (line.removesuffix("\n") for line in ended)
    if input_format not in (None, "trees"):
        return enumerate(lines, start=1)
    inputs = trees.inputs_in(lines, are_trees=bool(input_format))
    return inputs if input_format else _only_texts(inputs, name)


def _survey(path: Path | None, encoding: str, input_format: str | None) -> Survey:
    count, longest = 0, (0, 0)
    if path and path.is_file():
        for number, text in _inputs(files.open_bytes(path), str(path), encoding, input_format):
            count, longest = count + 1, max(longest, (cell_types.utf16_length(text), number))
    return Survey(count, longest=longest)


def _only_texts(inputs: Iterator[tuple[int, str]], name: str) -> Iterator[tuple[int, str]]:
    """Yield the inputs, unless they open as a table, subtitles or a chat log do."""
    opening = list(itertools.islice(inputs, 1))
    if opening == [(1, "1")]:  # The number of a subtitle.
        opening += itertools.islice(inputs, 1)
    advice = ""
    if opening and (_SUBTITLES.match(opening[-1][1]) or _CHAT.match(opening[0][1])):
        advice = "subtitles or a chat log; docs/tables.md shows how to make a table of it"
    elif opening and is_header_line(opening[0][1]) and not trees.is_tree(opening[0][1]):
        advice = "a table; pass --input_format=table"
    if advice:
        raise JaxsentError(
            f"{name} looks like {advice}. With --input_format=text each line is a text"
        )
    yield from itertools.chain(opening, inputs)


@contextlib.contextmanager
def _as_a_file(path: Path | None) -> Iterator[Path]:
    """Copy a piped table to a file, since it is read twice: for its layout, and for its rows."""
    with contextlib.ExitStack() as stack:
        if path is None or path.is_fifo():
            with files.in_temporary_folder(), path.open("rb") if path else sys.stdin.buffer as pipe:
                folder = stack.enter_context(files.removed_afterwards(Path(tempfile.mkdtemp())))
                path = folder / f"input{sheets.suffix_for(opening := pipe.read(1024))}"
                with path.open("wb") as file:
                    file.write(opening)
                    shutil.copyfileobj(pipe, file)
        yield path


def _from_sheet(
    model: Trained, sheet: sheets.Sheet, settings: TableSettings, text_columns: Sequence[str]
) -> Stream:
    """Return a request for each text column of each row that is not empty."""
    hints = model.config.text_column, ""
    table = open_table(sheet, settings, text_columns, None, hints, model.labels)

    def requests() -> Iterator[Request]:
        count, respell = 0, model.vocabulary.respell
        for row in table.rows():
            count += 1
            for column in table.text_columns:
                given: Input | JaxsentError
                try:
                    given = split_text(table.checked(row)[column], table.where(row), respell)
                except JaxsentError as error:
                    given = error
                yield Request(row.number, row.cells, given, table.text_name(column), row.values)
        log.info("%s: read %d row%s", sheet.name, count, "s" * (count != 1))

    return Stream(requests(), table, lambda: cell_types.survey(table))
