"""Predictions for a stream of lines, in constant memory. A bad line does not stop the others."""

import itertools
from collections.abc import Iterable, Iterator
from typing import TextIO

from jaxsent.data.predictions import Prediction
from jaxsent.errors import JaxsentError
from jaxsent.inference.inputs import MAX_CHARACTERS, Input, read_input
from jaxsent.inference.model import Model, choose_format, predict_inputs


def read_lines(file: TextIO, source: str) -> Iterator[str]:
    """The lines of `file`. One that is too long is cut just past the limit, to be refused."""
    try:
        while line := file.readline(MAX_CHARACTERS + 1):
            yield line.removesuffix("\n")
            while line and not line.endswith("\n"):
                line = file.readline(MAX_CHARACTERS)
    except UnicodeDecodeError:
        raise JaxsentError(f"{source} is not UTF-8 text; save it as UTF-8") from None


def predict_lines(
    model: Model, lines: Iterable[str], *, input_format: str | None, source: str, at_once: int
) -> Iterator[Prediction | JaxsentError]:
    """For each line in order, its prediction or the reason why it has none."""
    input_format = choose_format(model, input_format)

    def read(number: int, line: str) -> Input | JaxsentError:
        try:
            return read_input(line, input_format, source, number)
        except JaxsentError as error:
            return error

    inputs = itertools.starmap(read, enumerate(lines, start=1))
    while chunk := list(itertools.islice(inputs, at_once)):
        predictions = iter(predict_inputs(model, [i for i in chunk if isinstance(i, Input)]))
        yield from (next(predictions) if isinstance(i, Input) else i for i in chunk)
