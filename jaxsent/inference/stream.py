"""Predictions for a stream of lines or rows, in constant memory. A bad one stops no other."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple, TextIO

from jaxsent.corpora.columns import Table
from jaxsent.errors import JaxsentError
from jaxsent.inference.inputs import Input, read_input, read_text
from jaxsent.inference.model import Model, predict_inputs
from jaxsent.report.formats import Answer
from jaxsent.text.tokens import MAX_CHARACTERS

_CHARACTERS_AT_ONCE = 100_000


class Request(NamedTuple):
    """An input or the reason why it could not be read, and the cells of the row that held it."""

    cells: tuple[str, ...]
    given: Input | JaxsentError


def read_lines(file: TextIO, source: str) -> Iterator[str]:
    """The lines of `file`. One that is too long is cut just past the limit, to be refused."""
    try:
        while line := file.readline(MAX_CHARACTERS + 1):
            yield line.removesuffix("\n")
            while line and not line.endswith("\n"):
                line = file.readline(MAX_CHARACTERS)
    except UnicodeDecodeError:
        raise JaxsentError(f"{source} is not UTF-8 text; save it as UTF-8") from None


def from_lines(lines: Iterable[str], input_format: str | None, source: str) -> Iterator[Request]:
    """A request for each line."""
    for number, line in enumerate(lines, start=1):
        try:
            yield Request((line,), read_input(line, input_format, source, number))
        except JaxsentError as error:
            yield Request((line,), error)


def from_table(table: Table) -> Iterator[Request]:
    """A request for each row that is not empty."""
    for row in table.rows():
        try:
            text = table.checked(row)[table.text_column]
            yield Request(row.cells, read_text(text, table.where(row)))
        except JaxsentError as error:
            yield Request(row.cells, error)


def answer(model: Model, requests: Iterable[Request], at_once: int) -> Iterator[Answer]:
    """An answer for each request, in order. At most `at_once` wait to be scored together."""
    waiting: list[Request] = []
    size = 0
    try:
        for request in requests:
            waiting.append(request)
            size += sum(map(len, request.cells))
            if len(waiting) >= at_once or size > _CHARACTERS_AT_ONCE:
                ready, waiting, size = waiting, [], 0
                yield from _answers(model, ready)
    except JaxsentError:  # The file has a fault. What came before it is still answered.
        yield from _answers(model, waiting)
        raise
    yield from _answers(model, waiting)


def _answers(model: Model, requests: list[Request]) -> Iterator[Answer]:
    predictions = iter(predict_inputs(model, [i for _, i in requests if isinstance(i, Input)]))
    for cells, given in requests:
        yield Answer(cells, next(predictions) if isinstance(given, Input) else given)
