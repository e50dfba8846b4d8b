"""Measure a model on labelled data.

usage: jaxsent evaluate [--checkpoint=DIR] --data=PATH|sst|mpqa [--split=test] [--format=text|json]

Accuracies are percentages. A model trained on MPQA is measured on its own fold.

  jaxsent evaluate --checkpoint=runs/reviews --data=more_reviews.csv
  jaxsent evaluate --data=reviews.csv --errors=50 --output=errors.xlsx
  jaxsent evaluate --data=sst --from_text
"""

import sys
from typing import Any

from jaxsent.applied.report import results
from jaxsent.applied.report.exports import Output
from jaxsent.cli import common
from jaxsent.experiments.evaluation.evaluate import evaluate
from jaxsent.flags import Flag, UsageError

FLAGS = {
    **common.shared(*common.MODEL),
    **common.LABELLED,
    "from_text": Flag(
        bool, False, "Type each tree out as a person would, and read that as raw text."
    ),
    "errors": Flag(int, 0, "List so many of the rows that it gets most wrong.", range(sys.maxsize)),
    "format": common.format_flag("text", "json"),
}


def main(out: Output, **given: Any) -> None:
    if not given.get("data"):
        raise UsageError("--data is required")
    model = common.take_model(given)
    out.write(results.evaluation(evaluate(model, **given)))
