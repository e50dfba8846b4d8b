"""Score texts and each of their phrases.

usage: jaxsent predict [--checkpoint=DIR] [TEXT ...] [--input=PATH|-] [--output=PATH]

Each argument, line or row is one input. With no TEXT and no --input, standard input is read.

  jaxsent predict "Not a bad film, but far too long."
  jaxsent predict --explain "The food was not good but the staff was good."
  jaxsent predict --aspects=pay,manager "The pay is good, but my manager is rude."
  jaxsent predict --input=notes.txt --output=notes.html
  jaxsent predict --checkpoint=runs/reviews --input=reviews.csv --output=scored.xlsx
"""

import sys
from collections.abc import Iterator

from absl import flags

from jaxsent.applied.inference.aspects import terms_named, with_aspects
from jaxsent.applied.inference.inputs import Stream, open_stream
from jaxsent.applied.inference.model import pipeline_of
from jaxsent.applied.inference.pipeline import log_refusals
from jaxsent.applied.inference.trained import scorer_of
from jaxsent.applied.report import exports, rows
from jaxsent.applied.report.formats import FORMATS, Context
from jaxsent.applied.tables.columns import column_names
from jaxsent.applied.text.scored import Answer
from jaxsent.cli import common, output
from jaxsent.errors import keeping_warnings
from jaxsent.flags import Flag, define, given_settings
from jaxsent.settings import TableSettings

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            **common.shared(
                "checkpoint", "parser", "encoder", "languages", "input", "input_format"
            ),
            **common.READING_COLUMNS,
            "phrases": Flag(bool, True, "Give every phrase, and not only the whole text."),
            "explain": Flag(bool, False, "Give each word its share of the score. It is slower."),
            "aspects": Flag(
                str, "", "Terms towards which to give the polarity, as in pay,manager."
            ),
            "format": common.format_flag(*FORMATS),
            **output.FLAG,
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    texts, out = common.texts(values, arguments), output.chosen(values, arguments)
    if out.format in ("trees", "html") and not values.phrases:
        raise flags.Error(f"--format={out.format} needs the phrases")
    if out.format == "trees" and values.explain:
        raise flags.Error("--format=trees has no place for --explain")
    if (terms := terms_named(values.aspects)) and out.format in ("trees", "html"):
        raise flags.Error(f"--format={out.format} has no place for --aspects")
    model, refused = common.load_model(values), []
    if terms:
        scorer_of(model, aspects=True)  # It raises if the model has no aspect classifier.
    tally = None
    # The page opens with a summary. No other format pays for its imports.
    if out.format == "html" and model.architecture.ordered:
        from jaxsent.applied.summaries.summarise import summary_of
        from jaxsent.applied.summaries.tally import Tally

        tally = Tally(model)

    def answers(stream: Stream) -> Iterator[Answer]:
        phrases = values.phrases and out.format not in ("csv", "markdown", *exports.FORMATS)
        is_typed = not (arguments or values.input or stream.table) and sys.stdin.isatty()
        for chunk in pipeline_of(model).answer(stream.requests, phrases, is_typed, values.explain):
            refused.extend(log_refusals(chunk))
            if tally:
                tally.add(chunk)
            if terms:
                results = with_aspects(pipeline_of(model), [own.result for own in chunk], terms)
                chunk = [a._replace(result=r) for a, r in zip(chunk, results, strict=True)]
            yield from chunk

    reading = given_settings(values)
    columns = column_names(reading.pop("text_column", ()))
    settings = TableSettings(**reading)
    with (
        keeping_warnings() as warnings,
        open_stream(model, texts, values.input_format, settings, columns) as stream,
        out.opened() as file,
    ):
        is_several = stream.table is not None and len(stream.table.text_columns) > 1
        table = rows.Columns(stream.header, model.labels, is_several, values.explain, terms)
        if out.format in exports.FORMATS:
            rows.export(
                file.buffer, out.format, answers(stream), table, stream.survey, stream.table
            )
        else:
            in_array = out.suffix == ".json"
            context = Context(
                table,
                lambda: summary_of(tally, texts, warnings) if tally else None,
                in_array,
                stream.table is not None,
                out.separator,
            )
            FORMATS["json" if out.format == "jsonl" else out.format](file, answers(stream), context)
    return int(bool(refused))
