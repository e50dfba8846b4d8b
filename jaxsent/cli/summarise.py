"""Say what people complain about and praise, for which groups, and since when.

usage: jaxsent summarise --input=PATH [--by=COLUMN ...] [--period=PERIOD] [--themes=A,B]

It reads anything that predict does. With no TEXT and no --input, standard input is read.

  jaxsent summarise --input=reviews.csv
  jaxsent summarise --input=reviews.csv --by=product --period=week --output=summary.html
  jaxsent summarise --input=reviews.csv --themes=price,baggage:bag+luggage
  jaxsent summarise --input=survey.csv --dislikes_column=worst --assignments=themes.csv
"""

from pathlib import Path
from typing import Any

from jaxsent.applied.inference.model import as_model
from jaxsent.applied.report.exports import Output
from jaxsent.applied.summaries.dates import PERIODS
from jaxsent.applied.summaries.summarise import TOP, summarise
from jaxsent.cli import common
from jaxsent.flags import Flag, UsageError

FLAGS = common.SCORING | {
    "themes": Flag(str, "", "Names the themes and any keywords: price,baggage:bag+luggage."),
    "by": Flag(list, None, "A column whose values are compared. Two are crossed"),
    "dislikes_column": Flag(list, None, "A column whose answers are complaints"),
    "likes_column": Flag(list, None, "A column whose answers are praise"),
    "assignments": Flag(str, None, "A file for each row's themes, points and polarities."),
    "period": Flag(str, None, "What dates are grouped by; by default the month.", PERIODS),
    "date_format": Flag(str, "", "How the dates are written, as in %d/%m/%Y."),
    "top": Flag(int, TOP, "How many complaints, pieces of praise and themes to give."),
    "format": common.format_flag("text", "json", "csv", "html", "markdown"),
}


def main(out: Output, *arguments: str, **given: Any) -> int:
    if (name := given.get("assignments")) and Path(name).expanduser().resolve() == out.path:
        raise UsageError("--assignments and --output must be two files")
    texts, model = common.take_texts(arguments, given), as_model(common.take_model(given))
    report = summarise(texts, model=model, **given)
    out.write(report)
    return int(bool(report.data["refused_rows"]))
