"""Make a small model of phrases from a larger one and unlabelled text.

usage: jaxsent distil --teacher=large|NAME|DIR --input=PATH --workdir=DIR

The teacher labels each text, its sentences, some of their phrases and their words. A Hugging Face
classifier needs the encoders extra, but the result never does. The same command resumes.

  jaxsent distil --teacher=large --input=messages.txt --workdir=runs/messages
  jaxsent distil --teacher=distilbert/distilbert-base-uncased-finetuned-sst-2-english \\
      --input=messages.txt --workdir=runs/messages
"""

import sys
from pathlib import Path

from absl import flags

from jaxsent.applied.report import results
from jaxsent.cli import common, output
from jaxsent.experiments.distil import distil
from jaxsent.flags import Flag, define, given_settings, setting_flags


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            "teacher": Flag(str, None, "large, a work directory, or a Hugging Face classifier."),
            **common.shared("input", "input_format", "workdir", "overwrite"),
            **common.READING,
            "labels": Flag(
                str,
                "",
                "The teacher's labels from the most negative up, if their names do not tell.",
            ),
            "phrases": Flag(
                int, 2, "How many phrases of a sentence it labels.", range(sys.maxsize)
            ),
            **setting_flags(["dev_data", "epochs", "learning_rate", "seed"], with_defaults=False),
            **output.FLAG,
        },
    )


def main(values: flags.FlagValues, arguments: list[str]) -> None:
    out = output.chosen(values, arguments)
    if not (values.teacher and values.input and values.workdir):
        raise flags.Error("--teacher, --input and --workdir are required")
    model = distil(
        values.teacher,
        Path(values.input),
        workdir=values.workdir,
        overwrite=values.overwrite,
        phrases=values.phrases,
        input_format=values.input_format,
        **given_settings(values),
    )
    out.write(results.training(model.metrics))
