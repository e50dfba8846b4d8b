"""Compare runs: each group's mean and spread, and whether a difference is more than noise.

usage: jaxsent compare RUN RUN ... --data=PATH|sst|mpqa [--format=text|json|markdown|latex]

A RUN is a work directory or the folder of a sweep. Runs that differ only in seed or fold are a
group, and each group is tested against the first.

  jaxsent compare runs/rnn runs/rntn --data=sst --split=dev
"""

from absl import flags

from jaxsent.cli import common
from jaxsent.evaluation.comparison import compare
from jaxsent.evaluation.metrics import BY_EXAMPLE

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    common.define_reading(values)
    common.define_labelled_data(values)
    text = "By default ranking_loss if the first run has an ordered logit, or else accuracy."
    flags.DEFINE_enum("metric", None, BY_EXAMPLE, text, values)
    common.define_format(values, ("text", "json", "markdown", "latex"))


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    if not (arguments and values.data):
        raise flags.Error("name the runs, and --data")
    report = compare(arguments, metric=values.metric or "", **common.labelled_data(values))
    print(report.render(values.format))
    return 0
