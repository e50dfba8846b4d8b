"""Compare runs: each group's mean and spread, and whether a difference is more than noise.

usage: jaxsent compare RUN RUN ... --data=PATH|sst|mpqa [--format=text|json|markdown|latex]

A RUN is a work directory or the folder of a sweep. Runs that differ in nothing but their seed or
fold are a group, and each group is tested against the first.

  jaxsent compare runs/rnn runs/rntn --data=sst --split=dev
"""

from absl import flags

from jaxsent.cli import common, output
from jaxsent.experiments.evaluation.comparison import compare
from jaxsent.experiments.evaluation.metrics import BY_EXAMPLE
from jaxsent.flags import Flag, define, given_settings, setting_flags

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            **common.shared("data", "split", "data_dir"),
            **common.READING,
            **setting_flags(["label_column", "labels"]),
            "metric": Flag(
                str,
                None,
                "By default ranking_loss if the first run has an ordered logit, or else accuracy.",
                BY_EXAMPLE,
            ),
            "format": common.format_flag("text", "json", "markdown", "latex"),
            **output.FLAG,
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    out = output.chosen(values, arguments)
    if not (arguments and values.data):
        raise flags.Error("name the runs, and --data")
    report = compare(
        arguments,
        metric=values.metric or "",
        split=values.split,
        data_dir=values.data_dir,
        **given_settings(values),
    )
    out.write(report)
