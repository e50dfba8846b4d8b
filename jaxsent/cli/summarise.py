"""Say what people complain about and praise, for which groups, and since when.

usage: jaxsent summarise --input=PATH [--by=COLUMN ...] [--period=PERIOD] [--themes=A,B]

It reads anything that predict does. With no TEXT and no --input, standard input is read.

  jaxsent summarise --input=reviews.csv
  jaxsent summarise --input=reviews.csv --by=product --period=week --output=summary.html
  jaxsent summarise --input=reviews.csv --themes=price,baggage:bag+luggage
  jaxsent summarise --input=survey.csv --dislikes_column=worst --assignments=themes.csv
"""

from pathlib import Path

from absl import flags

from jaxsent.applied.summaries.dates import PERIODS
from jaxsent.applied.summaries.summarise import TOP, summarise
from jaxsent.cli import common, output
from jaxsent.flags import Flag, define, given_settings

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            **common.shared(
                "checkpoint", "parser", "encoder", "languages", "input", "input_format"
            ),
            **common.READING_COLUMNS,
            "themes": Flag(
                str, "", "Names the themes and any keywords: price,baggage:bag+luggage."
            ),
            "by": Flag(list, None, "A column whose values are compared. Two are crossed"),
            "dislikes_column": Flag(list, None, "A column whose answers are complaints"),
            "likes_column": Flag(list, None, "A column whose answers are praise"),
            "assignments": Flag(str, None, "A file for each row's themes, points and polarities."),
            "period": Flag(str, None, "What dates are grouped by; by default the month.", PERIODS),
            "date_format": Flag(str, "", "How the dates are written, as in %d/%m/%Y."),
            "top": Flag(int, TOP, "How many complaints, pieces of praise and themes to give."),
            "format": common.format_flag("text", "json", "csv", "html", "markdown"),
            **output.FLAG,
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    out = output.chosen(values, arguments)
    if values.assignments and Path(values.assignments).expanduser().resolve() == out.path:
        raise flags.Error("--assignments and --output must be two files")
    report = summarise(
        common.texts(values, arguments),
        model=common.load_model(values),
        themes=values.themes,
        by=values.by or (),
        period=values.period,
        date_format=values.date_format,
        top=values.top,
        input_format=values.input_format,
        dislikes_column=values.dislikes_column or (),
        likes_column=values.likes_column or (),
        assignments=values.assignments,
        **given_settings(values),
    )
    out.write(report)
    return int(bool(report.data["refused_rows"]))
