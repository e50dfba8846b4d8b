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
from typing import Any

from jaxsent.applied.report import results
from jaxsent.applied.report.exports import Output
from jaxsent.cli import common
from jaxsent.experiments.distil import distil
from jaxsent.flags import Flag, UsageError, setting_flags

FLAGS = {
    "teacher": Flag(str, None, "large, a work directory, or a Hugging Face classifier."),
    **common.shared("input", "input_format", "workdir", "overwrite"),
    **common.READING,
    "labels": Flag(
        str, "", "The teacher's labels from the most negative up, if their names do not tell."
    ),
    "phrases": Flag(int, 2, "How many phrases of a sentence it labels.", range(sys.maxsize)),
    **setting_flags(["dev_data", "epochs", "learning_rate", "seed"], with_defaults=False),
}


def main(out: Output, **given: Any) -> None:
    if not all(map(given.get, ("teacher", "input", "workdir"))):
        raise UsageError("--teacher, --input and --workdir are required")
    texts = Path(given.pop("input"))
    out.write(results.training(distil(texts=texts, **given).metrics))
