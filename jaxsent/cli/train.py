"""Train a model.

usage: jaxsent train [--config=NAME|PATH] [--model=KIND] [--data=sst|mpqa|PATH] [--workdir=DIR]

With no flags, this trains the matrix-space model on a small built-in set of phrases and compares
it with a bag of words. Flags override the config wherever they stand.

  jaxsent train --config=sst_rntn --workdir=runs/rntn
  jaxsent train --model=rnn --data=my_trees.txt --workdir=runs/mine
"""

import logging

from absl import flags

from jaxsent.cli import common
from jaxsent.experiments.demo import beside_bag_of_words
from jaxsent.report.tables import text_table
from jaxsent.training import flagfiles
from jaxsent.training.run import train

TAKES_ARGUMENTS = False

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    names = ", ".join(flagfiles.shipped_configs())
    flags.DEFINE_string("config", None, f"The path of a flagfile, or one of {names}.", values)
    flags.DEFINE_string("workdir", None, "Where to save the model and its metrics.", values)
    flags.DEFINE_bool("overwrite", False, "Replace a finished run in --workdir.", values)
    common.define_data_dir(values)
    flagfiles.define_flags(values)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    config = flagfiles.configure(values.config, **flagfiles.given_settings(values))
    if not values.workdir:
        _log.info("Training %s on %s; pass --workdir to save it", config.model, config.data)
    model = train(
        config, workdir=values.workdir, overwrite=values.overwrite, data_dir=values.data_dir
    )
    if config.data == "demo" and config.model != "bag_of_words":
        print(text_table(beside_bag_of_words(model)))
    else:
        shown = {k: v for k, v in model.metrics.items() if k == "epoch" or k.startswith("dev_")}
        print(common.figures_table(shown))
    return 0
