"""Flags and output that several subcommands share."""

import dataclasses
import logging
import os
from collections.abc import Iterable
from typing import Any

from absl import flags

from jaxsent.config import READING, Config, define_flag
from jaxsent.corpora.corpus import SPLITS
from jaxsent.inference.model import Model, load
from jaxsent.inference.parsing import Parser

_log = logging.getLogger(__name__)


def define_model(values: flags.FlagValues) -> None:
    text = "A folder that train's --workdir wrote. By default, the bundled model."
    flags.DEFINE_string("checkpoint", None, text, values)
    text = "The folder of a trained parser. By default, the model's own."
    flags.DEFINE_string("parser", None, text, values)
    define_reading(values)


def define_reading(values: flags.FlagValues) -> None:
    define_settings(values, READING)


def define_settings(values: flags.FlagValues, names: Iterable[str], defaults: bool = True) -> None:
    """Flags for some fields of `Config`."""
    for field in dataclasses.fields(Config):
        if field.name in names:
            define_flag(values, field, field.default if defaults else None)


def reading(values: flags.FlagValues) -> dict[str, Any]:
    return {name: getattr(values, name) for name in READING}


def define_labelled_data(values: flags.FlagValues) -> None:
    flags.DEFINE_string("data", None, "A table, trees, a folder, sst, mpqa or demo.", values)
    flags.DEFINE_enum("split", "test", SPLITS, "Which split. A lone file is used whole.", values)
    flags.DEFINE_string("label_column", "", "A table's column of labels.", values)
    text = "A table's labels from the most negative up, if that is not obvious."
    flags.DEFINE_string("labels", "", text, values)
    define_data_dir(values)


def labelled_data(values: flags.FlagValues) -> dict[str, Any]:
    names = "data", "split", "label_column", "labels", "data_dir"
    return {name: getattr(values, name) for name in names} | reading(values)


def define_input(values: flags.FlagValues) -> None:
    text = "A table, or a file with one input on each line; - is standard input."
    flags.DEFINE_string("input", None, text, values)
    text = "By default a table is known by its name, and a line is text unless it opens with (3 (."
    flags.DEFINE_enum("input_format", None, ["text", "trees", "table"], text, values)


def check_texts(values: flags.FlagValues, arguments: list[str]) -> None:
    if arguments and (values.input or values.input_format == "table"):
        raise flags.Error("give either TEXT or an input file, not both")
    for name in filter(os.path.isfile, arguments):
        _log.warning("scoring the words %r; to read that file, pass --input=%s", name, name)


def load_model(values: flags.FlagValues) -> Model:
    """The model that the flags name. A parser's trees are scored by the bundled model."""
    model = load(values.checkpoint, parser=values.parser)
    return load().replace(parser=model) if isinstance(model, Parser) else model


def define_data_dir(values: flags.FlagValues) -> None:
    text = "Where sst and mpqa are kept. By default $JAXSENT_DATA, or else your cache folder."
    flags.DEFINE_string("data_dir", None, text, values)


def define_workers(values: flags.FlagValues) -> None:
    text = "How many runs train at once. By default one more than the cores or accelerators."
    flags.DEFINE_integer("workers", None, text, 1, flag_values=values)


def define_format(values: flags.FlagValues, formats: Iterable[str] = ("text", "json")) -> None:
    flags.DEFINE_enum("format", "text", list(formats), "How results are printed.", values)


def shown(name: str, value: Any) -> str:
    """A figure, to the digits that suit its name."""
    if isinstance(value, float):
        return f"{value:.{4 if name.endswith(('loss', 'spearman')) else 2}f}"
    return "" if value is None else str(value)
