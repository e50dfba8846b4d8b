"""Score texts and each of their phrases.

usage: jaxsent predict [--checkpoint=DIR] [TEXT ...] [--input=PATH|-] [--format=FORMAT]

Each argument, line or row is one input. With no TEXT and no --input, standard input is read.

  jaxsent predict "Not a bad film, but far too long."
  jaxsent predict --input=notes.txt --format=html > notes.html
  jaxsent predict --checkpoint=runs/reviews --input=reviews.csv --format=csv > scored.csv
"""

import contextlib
import io
import logging
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from absl import flags

from jaxsent.cli import common
from jaxsent.corpora import sheets
from jaxsent.corpora.columns import open_table
from jaxsent.errors import JaxsentError
from jaxsent.inference import stream
from jaxsent.inference.model import Model, load, predicting_model
from jaxsent.report.formats import FORMATS, Answer, Sheet

TAKES_ARGUMENTS = True
_LINES_AT_ONCE = 1024

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    common.define_model(values)
    text = "A table, or a file with one input on each line; - is standard input."
    flags.DEFINE_string("input", None, text, values)
    text = "By default a table is known by its name, and a line is text unless it opens with (3 (."
    flags.DEFINE_enum("input_format", None, ["text", "trees", "table"], text, values)
    common.define_format(values, FORMATS)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    if arguments and (values.input or values.input_format == "table"):
        raise flags.Error("give either TEXT or an input file, not both")
    model = predicting_model(load(values.checkpoint, parser=values.parser))
    refused = False

    def reported(answer: Answer) -> Answer:
        nonlocal refused
        if isinstance(answer.result, JaxsentError):
            _log.error("%s", answer.result)
            refused = True
        return answer

    at_once = 1 if not (arguments or values.input) and sys.stdin.isatty() else _LINES_AT_ONCE
    with contextlib.ExitStack() as stack:
        header, requests = _open(stack, values, arguments, model)
        answers = map(reported, stream.answer(model, requests, at_once))
        FORMATS[values.format](sys.stdout, answers, Sheet(header, model.labels))
    return int(refused)


def _open(
    stack: contextlib.ExitStack, values: flags.FlagValues, arguments: list[str], model: Model
) -> tuple[Sequence[str], Iterator[stream.Request]]:
    """The names of an input's cells, and the inputs."""
    if arguments:
        return ["text"], stream.from_lines(arguments, values.input_format, "input")
    path = None if values.input in (None, "-") else Path(values.input).expanduser()
    name = str(path or "standard input")
    if values.input_format == "table" or (
        not values.input_format and path and sheets.is_sheet(path)
    ):
        if path is None or path.is_fifo():  # A table is read twice: for its layout, and its rows.
            source = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
            path = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "input.csv"
            with path.open("wb") as copy:
                shutil.copyfileobj(source, copy)
        hints = model.config.text_column, ""
        table = open_table(
            path, values.text_column, labelled=False, name=name, hints=hints, labels=model.labels
        )
        return table.header, stream.from_table(table)
    file = io.TextIOWrapper(path.open("rb") if path else sys.stdin.buffer, encoding="utf-8-sig")
    lines = stream.read_lines(stack.enter_context(file), name)
    return ["text"], stream.from_lines(lines, values.input_format, name)
