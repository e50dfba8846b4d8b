"""Score texts and each of their phrases.

usage: jaxsent predict [--checkpoint=DIR] [TEXT ...] [--input=PATH|-] [--format=FORMAT]

Each argument, line or row is one input. With no TEXT and no --input, standard input is read.

  jaxsent predict "Not a bad film, but far too long."
  jaxsent predict --input=notes.txt --format=html > notes.html
  jaxsent predict --checkpoint=runs/reviews --input=reviews.csv --format=csv > scored.csv
"""

import contextlib
import logging
import sys
from collections.abc import Iterator

from absl import flags

from jaxsent.cli import common
from jaxsent.config import Config
from jaxsent.errors import JaxsentError
from jaxsent.inference import stream
from jaxsent.report.formats import FORMATS, Columns

TAKES_ARGUMENTS = True

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    common.define_model(values)
    common.define_input(values)
    flags.DEFINE_bool("phrases", True, "Give every phrase, and not only the verdicts.", values)
    common.define_format(values, FORMATS)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    common.check_texts(values, arguments)
    if values.format in ("trees", "html") and not values.phrases:
        raise flags.Error(f"--format={values.format} needs the phrases")
    model, refused = common.load_model(values), False

    def answers(source: stream.Source) -> Iterator[stream.Answer]:
        nonlocal refused
        typed = not (arguments or values.input) and sys.stdin.isatty()
        lists = stream.chunks(source.requests, 1 if typed else stream.AT_ONCE)
        for answered in stream.answered(model, lists, values.phrases and values.format != "csv"):
            for answer in answered:
                if isinstance(answer.result, JaxsentError):
                    _log.error("%s", answer.result)
                    refused = True
                yield answer

    with (
        contextlib.nullcontext(stream.from_lines(model, arguments, values.input_format, "input"))
        if arguments
        else stream.opened(
            model, values.input, values.input_format, Config(**common.reading(values))
        )
    ) as source:
        FORMATS[values.format](sys.stdout, answers(source), Columns(source.header, model))
    return int(refused)
