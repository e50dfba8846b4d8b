"""Reproduce a paper's table, with its published figures beside ours.

usage: jaxsent reproduce TABLE [CHECKPOINT ...] [--workdir=DIR]

  matrix_space  Tables 2 and 3 of Yessenalina and Cardie (2011), on MPQA
  treebank      the table of Socher et al. (2013), with analyses by length and label
  trees         the RNTN and the Tree-LSTM on the parse, and on trees of fixed shapes
  composition   "X but Y" and negation, for the checkpoints named or else the treebank's models
  domains       everyday English: the bundled model or the checkpoints, VADER and DistilBERT
  frames        the same on constructions such as negation, and on swapped names and groups
  tasks         the same on the treebank's sentences as typed text, and on aspects

Run the same command again to resume. For a quick look:

  jaxsent reproduce matrix_space --folds=2 --seeds=1 --rounds=5 --epochs=20
  jaxsent reproduce treebank --seeds=1 --rows=naive_bayes,rntn
"""

from absl import flags

from jaxsent.cli import common, output
from jaxsent.flags import Flag, define, given_settings, setting_flags
from jaxsent.papers.reproduce import DEFAULT_WORKDIR, SETTINGS, TABLES, reproduce
from jaxsent.settings import FOLDS

TAKES_ARGUMENTS = True


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            "workdir": Flag(str, DEFAULT_WORKDIR, "Holds the runs and the report."),
            "rows": Flag(tuple, None, "Only these rows, or cells of your own, by commas."),
            "pretrained": Flag(bool, False, "Add the rows that use pretrained vectors."),
            "folds": Flag(int, FOLDS, "matrix_space: how many folds."),
            "seeds": Flag(
                int,
                None,
                "How many. By default 2 for matrix_space, 3 for trees, and otherwise 5.",
            ),
            **common.shared("workers", "data_dir"),
            "format": common.format_flag("text", "json", "markdown", "latex"),
            **setting_flags(SETTINGS, with_defaults=False),
            **output.FLAG,
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    out = output.chosen(values, arguments)
    if not arguments:
        raise flags.Error(f"name a table: {', '.join(TABLES)}")
    report = reproduce(
        arguments[0],
        checkpoints=arguments[1:],
        workdir=values.workdir,
        rows=values.rows,
        pretrained=values.pretrained,
        folds=values.folds,
        seeds=values.seeds,
        workers=values.workers,
        data_dir=values.data_dir,
        **given_settings(values),
    )
    out.write(report)
