"""Measure a model on labelled data.

usage: jaxsent evaluate [--checkpoint=DIR] --data=PATH|sst|mpqa [--split=test] [--format=text|json]

Accuracies are percentages. A model trained on MPQA is measured on its own fold.

  jaxsent evaluate --checkpoint=runs/reviews --data=more_reviews.csv
  jaxsent evaluate --data=sst --from_text
"""

import json

from absl import flags

from jaxsent.cli import common
from jaxsent.evaluation.evaluate import evaluate
from jaxsent.inference.model import load
from jaxsent.report.tables import text_table

TAKES_ARGUMENTS = False


def define_flags(values: flags.FlagValues) -> None:
    common.define_model(values)
    common.define_labelled_data(values)
    text = "Type each tree out as a person would, then tokenise and parse it as raw text."
    flags.DEFINE_bool("from_text", False, text, values)
    common.define_format(values)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    if not values.data:
        raise flags.Error("--data is required")
    model = load(values.checkpoint, parser=values.parser)
    figures = evaluate(model, from_text=values.from_text, **common.labelled_data(values))
    if values.format == "json":
        print(json.dumps(figures))
        return 0
    labels, confusion = list(map(str, figures.pop("labels", []))), figures.pop("confusion", [])
    classes = figures.pop("classes", {})
    print(text_table([[k, common.shown(k, v)] for k, v in figures.items() if v is not None]))
    if confusion:
        rows = [[label, *map(str, row)] for label, row in zip(labels, confusion, strict=True)]
        print("\n" + text_table([["true / predicted", *labels], *rows]))
        names = list(classes[labels[0]])
        rows = [[k, *(common.shown(n, c[n]) for n in names)] for k, c in classes.items()]
        print("\n" + text_table([["label", *names], *rows]))
    return 0
