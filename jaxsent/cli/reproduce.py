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

from typing import Any

from jaxsent.applied.report.exports import Output
from jaxsent.cli import common
from jaxsent.flags import Flag, UsageError, setting_flags
from jaxsent.papers.reproduce import DEFAULT_WORKDIR, SETTINGS, TABLES, reproduce
from jaxsent.settings import FOLDS

FLAGS = {
    "workdir": Flag(str, DEFAULT_WORKDIR, "Holds the runs and the report."),
    "rows": Flag(tuple, None, "Only these rows, or cells of your own, by commas."),
    "pretrained": Flag(bool, False, "Add the rows that use pretrained embeddings."),
    "folds": Flag(int, FOLDS, "matrix_space: how many folds."),
    "seeds": Flag(int, None, "How many. By default 2 for matrix_space, 3 for trees, else 5."),
    **common.shared("workers", "data_dir"),
    "format": common.format_flag("text", "json", "markdown", "latex"),
    **setting_flags(SETTINGS, with_defaults=False),
}


def main(out: Output, *arguments: str, **given: Any) -> None:
    if not arguments:
        raise UsageError(f"name a table: {', '.join(TABLES)}")
    out.write(reproduce(arguments[0], checkpoints=arguments[1:], **given))
