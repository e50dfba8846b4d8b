"""Say what a set of texts likes and dislikes: its themes, their polarity, and quotes.

usage: jaxsent summarise --input=PATH [--by=COLUMN] [--themes=A,B] [--format=text|json|csv|html]

It reads anything that predict does. With no TEXT and no --input, standard input is read.

  jaxsent summarise --input=reviews.csv
  jaxsent summarise --input=reviews.csv --by=product --format=html > summary.html
"""

from absl import flags

from jaxsent.cli import common, output
from jaxsent.flags import Flag, define, given_settings
from jaxsent.summaries.figures import THEMES
from jaxsent.summaries.summarise import summarise

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            **common.shared("checkpoint", "parser", "input", "input_format"),
            **common.READING_COLUMNS,
            "themes": Flag(str, "", "Names the themes, as in price,delivery."),
            "by": Flag(str, "", "A column whose values are compared. Dates are grouped by month."),
            "top": Flag(int, THEMES, "How many themes to find."),
            "format": common.format_flag("text", "json", "csv", "html", "markdown"),
            **output.FLAG,
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    out = output.chosen(values, arguments)
    report = summarise(
        common.texts(values, arguments),
        model=common.load_model(values),
        themes=values.themes,
        by=values.by,
        top=values.top,
        input_format=values.input_format,
        **given_settings(values),
    )
    out.write(report)
    return int(bool(report.data["refused_rows"]))
