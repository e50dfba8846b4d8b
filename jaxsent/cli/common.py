"""Flags and output that several subcommands share."""

from pathlib import Path

from absl import flags

from jaxsent.applied.inference.inputs import names_a_file
from jaxsent.applied.inference.model import Model, Parser, as_model, load
from jaxsent.corpora.corpus import SPLITS
from jaxsent.flags import Flag, setting_flags
from jaxsent.settings import TableSettings, names_in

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
        "By default a table is known by its name, and a line is text unless it opens with (3 (.",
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
READING = setting_flags(["text_column", *names_in(TableSettings)])
# For the commands that can read several columns.
READING_COLUMNS = READING | {
    "text_column": Flag(list, None, "A table's column of text, by name or number")
}


def shared(*names: str) -> dict[str, Flag]:
    """Return some of the flags that several commands have."""
    return {name: _SHARED[name] for name in names}


def format_flag(*formats: str) -> Flag:
    """Return the flag that chooses among a command's formats."""
    return Flag(str, "text", "How results are printed.", formats)


def texts(values: flags.FlagValues, arguments: list[str]) -> list[str] | Path:
    """Return the texts on the command line, or else the file to read them from."""
    if arguments and (values.input or values.input_format == "table"):
        raise flags.Error("give either TEXT or an input file, not both")
    for name in filter(names_a_file, () if values.input_format else arguments):
        raise flags.Error(
            f"to read that file, pass --input={name}; to score its name, --input_format=text"
        )
    return arguments or Path(values.input or "-")


def load_model(values: flags.FlagValues) -> Model:
    """Load the sentiment model that the flags name."""
    return as_model(load_checkpoint(values))


def load_checkpoint(values: flags.FlagValues) -> Model | Parser:
    """Load the sentiment model or the parser that the flags name."""
    return load(
        values.checkpoint, parser=values.parser, encoder=values.encoder, languages=values.languages
    )
