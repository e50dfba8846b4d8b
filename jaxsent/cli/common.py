"""The flags that several commands share, and what those flags name."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxsent.applied.inference.inputs import names_a_file
from jaxsent.applied.inference.model import Model, Parser, load
from jaxsent.corpora.corpus import SPLITS
from jaxsent.flags import Flag, UsageError, setting_flags
from jaxsent.settings import TableSettings, names_in

MODEL = "checkpoint", "parser", "encoder", "languages"
_SHARED = {
    "checkpoint": Flag(
        str, None, "A folder that train's --workdir wrote, or large. By default, the fast model."
    ),
    "parser": Flag(str, None, "The folder of a trained parser. By default, the model's own."),
    "encoder": Flag(
        str, None, "A folder with the model's encoder, if it has moved or there is no network."
    ),
    "languages": Flag(
        str, None, "The languages to score, as in en,fr, or any. By default those that it learned."
    ),
    "input": Flag(
        str, None, "A table, or a file with one input on each line; - is standard input."
    ),
    "input_format": Flag(
        str,
        None,
        "By default a table is known by its name, and a bracketed or CoNLL-U tree by its start.",
        ("text", "tokens", "trees", "table"),
    ),
    "data": Flag(str, None, "A table, trees, a folder, sst, mpqa or demo."),
    "split": Flag(str, "test", "Which split. A lone file is used whole.", SPLITS),
    "data_dir": Flag(
        str, None, "Where sst and mpqa are kept. By default $JAXSENT_DATA, or else your cache."
    ),
    "workdir": Flag(str, None, "Where to save the model and its metrics."),
    "overwrite": Flag(bool, False, "Replace a finished run in --workdir."),
    "workers": Flag(
        int,
        None,
        "How many runs train at once. By default one a core, or all that fit a GPU.",
    ),
}


def shared(*names: str) -> dict[str, Flag]:
    """Return some of the flags that several commands have."""
    return {name: _SHARED[name] for name in names}


READING = setting_flags(["text_column", *names_in(TableSettings)])
LABELLED = shared("data", "split", "data_dir") | READING | setting_flags(["label_column", "labels"])
# For the commands that score texts, which may be in several columns.
SCORING = shared(*MODEL, "input", "input_format") | READING
SCORING["text_column"] = Flag(list, None, "A table's column of text, by name or number")


def format_flag(*formats: str) -> Flag:
    """Return the flag that chooses among a command's formats."""
    return Flag(str, "text", "How results are printed.", formats)


def take_texts(arguments: Sequence[str], given: dict[str, Any]) -> list[str] | Path:
    """Return the texts on the command line, or else their file. Take --input out of `given`."""
    path, input_format = given.pop("input", None), given.get("input_format")
    if arguments and (path or input_format == "table"):
        raise UsageError("give either TEXT or an input file, not both")
    for name in filter(names_a_file, () if input_format else arguments):
        raise UsageError(
            f"to read that file, pass --input={name}; to score its name, --input_format=text"
        )
    return list(arguments) or Path(path or "-")


def take_model(given: dict[str, Any]) -> Model | Parser:
    """Load the sentiment model or the parser that some flags name, and take them out of `given`."""
    checkpoint, parser, encoder, languages = (given.pop(name, None) for name in MODEL)
    return load(checkpoint, parser=parser, encoder=encoder, languages=languages)
