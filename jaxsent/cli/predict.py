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
from pathlib import Path
from typing import Any

from jaxsent.applied.inference.aspects import terms_named, with_aspects
from jaxsent.applied.inference.inputs import Stream, open_stream
from jaxsent.applied.inference.model import as_model, pipeline_of
from jaxsent.applied.inference.pipeline import log_refusals
from jaxsent.applied.inference.trained import scorer_of
from jaxsent.applied.report.exports import Output
from jaxsent.applied.report.formats import Writer
from jaxsent.applied.tables.columns import column_names
from jaxsent.applied.text.scored import Answer
from jaxsent.cli import common
from jaxsent.errors import keeping_warnings
from jaxsent.flags import Flag, UsageError
from jaxsent.settings import TableSettings

FLAGS = common.SCORING | {
    "phrases": Flag(bool, True, "Give every phrase, and not only the whole text."),
    "explain": Flag(bool, False, "Give each word its share of the score. It is slower."),
    "aspects": Flag(str, "", "Aspect terms whose polarity to give, as in pay,manager."),
    "format": common.format_flag("text", "json", "trees", "csv", "html", "markdown"),
}


def main(
    out: Output, *arguments: str, phrases: bool = True, explain: bool = False, **given: Any
) -> int:
    texts, terms = common.take_texts(arguments, given), terms_named(given.pop("aspects", ""))
    if out.format in ("trees", "html") and not phrases:
        raise UsageError(f"--format={out.format} needs the phrases")
    if out.format == "trees" and explain:
        raise UsageError("--format=trees has no place for --explain")
    if terms and out.format in ("trees", "html"):
        raise UsageError(f"--format={out.format} has no place for --aspects")
    phrases &= out.format not in ("csv", "markdown", "xlsx", "parquet")
    model, refused, tally = as_model(common.take_model(given)), [], None
    if terms:
        scorer_of(model, aspects=True)  # It raises if the model has no aspect classifier.
    # The page opens with a summary. No other format pays for its imports.
    if out.format == "html" and model.architecture.ordered:
        from jaxsent.applied.summaries.clauses import Tally
        from jaxsent.applied.summaries.summarise import summary_of

        tally = Tally(model)

    def answers(stream: Stream) -> Iterator[Answer]:
        is_typed = texts == Path("-") and not stream.table and sys.stdin.isatty()
        for chunk in pipeline_of(model).answer(stream.requests, phrases, is_typed, explain):
            refused.extend(log_refusals(chunk))
            if tally:
                tally.add(chunk)
            if terms:
                results = with_aspects(pipeline_of(model), [own.result for own in chunk], terms)
                chunk = [a._replace(result=r) for a, r in zip(chunk, results, strict=True)]
            yield from chunk

    input_format, columns = given.pop("input_format", None), given.pop("text_column", ())
    opened = open_stream(model, texts, input_format, TableSettings(**given), column_names(columns))
    with keeping_warnings() as warnings, opened as stream:
        summary = (lambda: summary_of(tally, texts, warnings)) if tally else None
        source = stream.header, stream.table, stream.survey
        Writer(out, model.labels, *source, explain, terms, summary).write(answers(stream))
    return int(bool(refused))
