"""Measure a model on labelled data.

usage: jaxsent evaluate [--checkpoint=DIR] --data=PATH|sst|mpqa [--split=test] [--format=text|json]

Accuracies are percentages. A model trained on MPQA is measured on its own fold.

  jaxsent evaluate --checkpoint=runs/reviews --data=more_reviews.csv
  jaxsent evaluate --data=reviews.csv --errors=50 --output=errors.xlsx
  jaxsent evaluate --data=sst --from_text
"""

import sys

from absl import flags

from jaxsent.applied.report import results
from jaxsent.cli import common, output
from jaxsent.experiments.evaluation.evaluate import evaluate
from jaxsent.flags import Flag, define, given_settings, setting_flags


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            **common.shared("checkpoint", "parser", "encoder", "languages"),
            **common.shared("data", "split", "data_dir"),
            **common.READING,
            **setting_flags(["label_column", "labels"]),
            "from_text": Flag(
                bool, False, "Type each tree out as a person would, and read that as raw text."
            ),
            "errors": Flag(
                int, 0, "List so many of the rows that it gets most wrong.", range(sys.maxsize)
            ),
            "format": common.format_flag("text", "json"),
            **output.FLAG,
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    out = output.chosen(values, arguments)
    if not values.data:
        raise flags.Error("--data is required")
    model = common.load_checkpoint(values)
    figures = evaluate(
        model,
        from_text=values.from_text,
        errors=values.errors,
        split=values.split,
        data_dir=values.data_dir,
        **given_settings(values),
    )
    out.write(results.evaluation(figures))
