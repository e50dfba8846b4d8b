"""Score inputs and each of their phrases.

usage: jaxsent predict --checkpoint=DIR [TEXT ...] [--input=PATH|-] [--format=text|json|trees]

Tree models read bracketed trees, whose labels are ignored; the other models read text or trees.
With no TEXT and no --input, standard input is read.

  jaxsent predict --checkpoint=runs/matrix "not very good"
  jaxsent predict --checkpoint=runs/rntn "(_ (_ not) (_ bad))"
"""

import contextlib
import io
import json
import logging
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from absl import flags

from jaxsent.cli import common
from jaxsent.errors import JaxsentError
from jaxsent.inference.checkpoint import load
from jaxsent.inference.stream import predict_lines, read_lines
from jaxsent.report.predictions import FORMATS

TAKES_ARGUMENTS = True
_LINES_AT_ONCE = 256

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    common.define_checkpoint(values)
    flags.DEFINE_string("input", None, "A file with one input on each line; - is stdin.", values)
    text = "What an input is. By default trees for tree models, and text for the others."
    flags.DEFINE_enum("input_format", None, ["text", "trees"], text, values)
    common.define_format(values, FORMATS)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    if arguments and values.input:
        raise flags.Error("give either TEXT or --input, not both")
    model = load(values.checkpoint)
    status = 0
    with _open(values.input, arguments) as (lines, source, at_once):
        for result in predict_lines(
            model, lines, input_format=values.input_format, source=source, at_once=at_once
        ):
            if isinstance(result, JaxsentError):
                _log.error("%s", result)
                status = 1
                # A placeholder keeps the answers in step with the inputs.
                print(json.dumps({"error": str(result)}) if values.format == "json" else "")
            else:
                print(FORMATS[values.format](result))
    return status


@contextlib.contextmanager
def _open(path: str | None, arguments: list[str]) -> Iterator[tuple[Iterable[str], str, int]]:
    """The inputs, their name, and how many to wait for before answering."""
    if arguments:
        yield arguments, "input", _LINES_AT_ONCE
        return
    named = path not in (None, "-")
    source = str(path) if named else "standard input"
    stream = Path(source).expanduser().open("rb") if named else sys.stdin.buffer
    with io.TextIOWrapper(stream, encoding="utf-8-sig") as file:
        yield read_lines(file, source), source, 1 if file.isatty() else _LINES_AT_ONCE
