"""Predictions for a stream of lines or rows, in constant memory. A bad one stops no other."""

import array
import contextlib
import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxsent import files
from jaxsent.config import Config
from jaxsent.corpora import sheets
from jaxsent.corpora.columns import Table, open_table
from jaxsent.errors import JaxsentError
from jaxsent.inference import predicting
from jaxsent.inference.inputs import Input, as_texts, read_input, read_text
from jaxsent.inference.model import WORDS_AT_ONCE, Model
from jaxsent.text.tokens import MAX_CHARACTERS

AT_ONCE = 4096
_CHARACTERS_AT_ONCE = 300_000

_log = logging.getLogger(__name__)


class Answer(NamedTuple):
    """A row's number and cells, and its input or its prediction, or why it has none."""

    number: int
    cells: Sequence[str]
    result: Any


class Source(NamedTuple):
    """Inputs, and the table that holds them if they are not lines."""

    requests: Iterator[Answer]
    table: Table | None = None

    @property
    def header(self) -> Sequence[str]:
        return self.table.header if self.table else ["text"]


def of(
    model: Model, texts: Any, input_format: str | None, config: Config
) -> contextlib.AbstractContextManager[Source]:
    """The inputs of a file that is given as a path object, of a DataFrame, or of a list."""
    if isinstance(texts, os.PathLike):
        return opened(model, texts, input_format, config)
    if sheets.is_frame(texts):
        return contextlib.nullcontext(from_sheet(model, sheets.from_frame(texts), config))
    if isinstance(texts, str) and os.path.isfile(texts):  # noqa: PTH113
        _log.warning(
            "taking the words %r as a text; to read that file, pass Path(%r)", texts, texts
        )
    return contextlib.nullcontext(from_lines(model, as_texts(texts), input_format, "input"))


@contextlib.contextmanager
def opened(
    model: Model, given: files.PathLike | None, input_format: str | None, config: Config
) -> Iterator[Source]:
    """The rows or the lines of a file or, with None or "-", of standard input."""
    path = None if given is None or os.fspath(given) == "-" else Path(given).expanduser()
    name = str(path or "standard input")
    if input_format != "table" and (input_format or not path or not sheets.is_sheet(path)):
        with files.open_bytes(path) if path else sys.stdin.buffer as file:
            lines = files.read_lines(file, name, config.encoding, longest=MAX_CHARACTERS + 1)
            yield from_lines(model, (line.removesuffix("\n") for line in lines), input_format, name)
        return
    with tempfile.TemporaryDirectory() as scratch:
        if path is None or path.is_fifo():  # A table is read twice: for its layout, and its rows.
            with path.open("rb") if path else sys.stdin.buffer as file:
                opening = file.read(1024)
                path = Path(scratch, "input" + sheets.suffix_for(opening))
                with path.open("wb") as copy:
                    copy.write(opening)
                    shutil.copyfileobj(file, copy)
        yield from_sheet(model, sheets.open_sheet(path, config, name), config)


def from_lines(model: Model, lines: Iterable[str], input_format: str | None, name: str) -> Source:
    """A request for each line."""
    respell = model.vocabulary.respell
    return Source(
        Answer(number, (line,), _attempt(read_input, line, input_format, name, number, respell))
        for number, line in enumerate(lines, start=1)
    )


def from_sheet(model: Model, sheet: sheets.Sheet, config: Config) -> Source:
    """A request for each row that is not empty."""
    hints = model.config.text_column, ""
    table = open_table(sheet, config, labelled=False, hints=hints, labels=model.labels)

    def read(row: sheets.Row) -> Input:
        text = table.checked(row)[table.text_column]
        return read_text(text, table.where(row), model.vocabulary.respell)

    def requests() -> Iterator[Answer]:
        count = 0
        for row in table.rows():
            count += 1
            yield Answer(row.number, row.cells, _attempt(read, row))
        _log.info("%s: read %d row%s", sheet.name, count, "s" * (count != 1))

    return Source(requests(), table)


def chunks(requests: Iterable[Answer], at_once: int = AT_ONCE) -> Iterator[list[Answer]]:
    """Requests in lists of at most `at_once`, which are small enough to be scored together."""
    waiting: list[Answer] = []
    size = words = 0
    try:
        for request in requests:
            waiting.append(request)
            size += sum(map(len, request.cells))
            words += len(request.result.offsets) if isinstance(request.result, Input) else 0
            if len(waiting) >= at_once or size > _CHARACTERS_AT_ONCE or words > WORDS_AT_ONCE:
                ready, waiting, size, words = waiting, [], 0, 0
                yield ready
    except JaxsentError:  # The file has a fault. What came before it is still answered.
        yield waiting
        raise
    yield waiting


def answered(
    model: Model, lists: Iterable[list[Answer]], phrases: bool = True
) -> Iterator[list[Answer]]:
    """Each list of requests, with a prediction in place of each input."""
    known = array.array("f")

    def answer(requests: list[Answer]) -> list[Answer]:
        inputs = [request.result for request in requests if isinstance(request.result, Input)]
        found = predicting.predictions(model, inputs, phrases)
        known.extend([prediction.known for prediction in found if prediction.text.strip()])
        results = iter(found)
        return [
            r._replace(result=next(results)) if isinstance(r.result, Input) else r for r in requests
        ]

    yield from predicting.in_turn(answer, lists)
    predicting.warn_if_unreadable(known)


def _attempt(read: Callable[..., Input], *arguments: Any) -> Input | JaxsentError:
    try:
        return read(*arguments)
    except JaxsentError as error:
        return error
