"""Measure a saved model on labelled data.

usage: jaxsent evaluate --checkpoint=DIR --data=sst|mpqa|PATH [--split=test] [--format=text|json]

Accuracies are percentages. A model trained on MPQA is measured on its own fold.
"""

import json

from absl import flags

from jaxsent.cli import common
from jaxsent.data.corpus import SPLITS
from jaxsent.evaluation.evaluate import evaluate
from jaxsent.inference.checkpoint import load

TAKES_ARGUMENTS = False


def define_flags(values: flags.FlagValues) -> None:
    common.define_checkpoint(values)
    flags.DEFINE_string("data", None, "sst, mpqa, demo, a file of trees, or a folder.", values)
    flags.DEFINE_enum("split", "test", SPLITS, "Which split. A lone file is used whole.", values)
    common.define_data_dir(values)
    common.define_format(values)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    if not values.data:
        raise flags.Error("--data is required")
    model = load(values.checkpoint)
    figures = evaluate(model, values.data, split=values.split, data_dir=values.data_dir)
    print(json.dumps(figures) if values.format == "json" else common.figures_table(figures))
    return 0
