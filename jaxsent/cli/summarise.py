"""Say what a set of texts likes and dislikes: its themes, their sides, and quotes.

usage: jaxsent summarise --input=PATH [--by=COLUMN] [--themes=A,B] [--format=text|json|csv|html]

It reads anything that predict does. With no TEXT and no --input, standard input is read.

  jaxsent summarise --input=reviews.csv
  jaxsent summarise --input=reviews.csv --by=product --format=html > summary.html
"""

from pathlib import Path

from absl import flags

from jaxsent.cli import common
from jaxsent.summaries.figures import THEMES
from jaxsent.summaries.summarise import summarise

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    common.define_model(values)
    common.define_input(values)
    flags.DEFINE_string("themes", "", "Names the themes, as in price,delivery.", values)
    text = "A column whose values are compared. Dates are grouped by month."
    flags.DEFINE_string("by", "", text, values)
    flags.DEFINE_integer("top", THEMES, "How many themes to find.", 1, flag_values=values)
    common.define_format(values, ("text", "json", "csv", "html", "markdown"))


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    common.check_texts(values, arguments)
    options = {name: getattr(values, name) for name in ("themes", "by", "top", "input_format")}
    texts = arguments or Path(values.input or "-")
    report = summarise(texts, model=common.load_model(values), **options, **common.reading(values))
    print(report.render(values.format))
    return int(bool(report.data["refused_rows"]))
