"""Compare runs: each group's mean and spread, and whether a difference is more than noise.

usage: jaxsent compare RUN RUN ... --data=PATH|sst|mpqa [--format=text|json|markdown|latex]

A RUN is a work directory or the folder of a sweep. Runs that differ in nothing but their seed or
fold are a group, and each group is tested against the first.

  jaxsent compare runs/rnn runs/rntn --data=sst --split=dev
"""

from typing import Any

from jaxsent.applied.report.exports import Output
from jaxsent.cli import common
from jaxsent.experiments.evaluation.comparison import compare
from jaxsent.experiments.evaluation.metrics import BY_EXAMPLE
from jaxsent.flags import Flag, UsageError

_METRIC = "By default ranking_loss if the first run has an ordered logit, or else accuracy."
FLAGS = common.LABELLED | {
    "metric": Flag(str, None, _METRIC, BY_EXAMPLE),
    "format": common.format_flag("text", "json", "markdown", "latex"),
}


def main(out: Output, *runs: str, **given: Any) -> None:
    if not (runs and given.get("data")):
        raise UsageError("name the runs, and --data")
    out.write(compare(runs, **given))
