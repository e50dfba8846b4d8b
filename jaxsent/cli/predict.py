"""Score texts and each of their phrases.

usage: jaxsent predict [--checkpoint=DIR] [TEXT ...] [--input=PATH|-] [--format=FORMAT]

Each argument, line or row is one input. With no TEXT and no --input, standard input is read.

  jaxsent predict "Not a bad film, but far too long."
  jaxsent predict --input=notes.txt --format=html > notes.html
  jaxsent predict --checkpoint=runs/reviews --input=reviews.csv --format=csv > scored.csv
"""

import sys
from collections.abc import Iterator

from absl import flags

from jaxsent.cli import common
from jaxsent.errors import JaxsentError, log
from jaxsent.flags import Flag, define, given_settings
from jaxsent.inference.model import pipeline_of
from jaxsent.inference.stream import Stream, open_stream
from jaxsent.report.formats import FORMATS, Context
from jaxsent.settings import TableSettings
from jaxsent.summaries.figures import summary
from jaxsent.summaries.tally import Tally
from jaxsent.text.scored import Answer

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            **common.shared("checkpoint", "parser", "input", "input_format"),
            **common.READING_COLUMNS,
            "phrases": Flag(bool, True, "Give every phrase, and not only the whole text."),
            "format": common.format_flag(*FORMATS),
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    texts = common.texts(values, arguments)
    if values.format in ("trees", "html") and not values.phrases:
        raise flags.Error(f"--format={values.format} needs the phrases")
    model, refused = common.load_model(values), []
    tally = Tally(model)  # For the summary at the top of the page.

    def answers(stream: Stream) -> Iterator[Answer]:
        phrases = values.phrases and values.format != "csv"
        is_typed = not (arguments or values.input) and sys.stdin.isatty()
        for chunk in pipeline_of(model).answer(stream.requests, phrases, interactive=is_typed):
            for _, _, result, _ in chunk:
                if isinstance(result, JaxsentError):
                    log.error("%s", result)
                    refused.append(result)
            tally.add(chunk if values.format == "html" else [])
            yield from chunk

    reading = given_settings(values)
    columns = list(filter(None, reading.pop("text_column", ())))
    settings = TableSettings(**reading)
    with open_stream(model, texts, values.input_format, settings, columns) as stream:
        is_several = stream.table is not None and len(stream.table.text_columns) > 1
        context = Context(
            stream.header,
            model.labels,
            lambda: summary(tally) if tally.groups else None,
            is_several,
        )
        FORMATS[values.format](sys.stdout, answers(stream), context)
    return int(bool(refused))
