"""Make a small model of phrases from a Hugging Face classifier and unlabelled text.

usage: jaxsent distil --teacher=NAME|DIR --input=PATH --workdir=DIR

The teacher labels each text, its sentences, some of their phrases and their words. That needs the
encoders extra, but the model that comes of it does not. The same command resumes.

  jaxsent distil --teacher=distilbert/distilbert-base-uncased-finetuned-sst-2-english \\
      --input=messages.txt --workdir=runs/messages
"""

from pathlib import Path

from absl import flags

from jaxsent.cli import common
from jaxsent.cli.train import dev_table
from jaxsent.training import flagfiles
from jaxsent.training.distil import distil

TAKES_ARGUMENTS = False


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("teacher", None, "The name or the folder of a classifier.", values)
    common.define_input(values)
    common.define_reading(values)
    text = "The teacher's labels from the most negative up, if their names do not tell."
    flags.DEFINE_string("labels", "", text, values)
    flags.DEFINE_integer(
        "phrases", 2, "How many phrases of a sentence it labels.", 0, flag_values=values
    )
    flags.DEFINE_string("workdir", None, "Where to save the model and its metrics.", values)
    flags.DEFINE_bool("overwrite", False, "Replace a finished run in --workdir.", values)
    common.define_settings(values, ("dev_data", "epochs", "learning_rate", "seed"), defaults=False)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    if not (values.teacher and values.input and values.workdir):
        raise flags.Error("--teacher, --input and --workdir are required")
    options = {
        name: getattr(values, name) for name in ("workdir", "overwrite", "phrases", "input_format")
    }
    model = distil(
        values.teacher, Path(values.input), **options, **flagfiles.given_settings(values)
    )
    print(dev_table(model.metrics))
    return 0
