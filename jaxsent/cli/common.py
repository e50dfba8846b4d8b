"""Flags and output that several subcommands share."""

from collections.abc import Iterable
from typing import Any

from absl import flags


def define_model(values: flags.FlagValues) -> None:
    text = "A folder that train's --workdir wrote. By default, the bundled model."
    flags.DEFINE_string("checkpoint", None, text, values)
    text = "The folder of a trained parser. By default, the bundled one."
    flags.DEFINE_string("parser", None, text, values)
    flags.DEFINE_string("text_column", "", "A table's column of text, by name or number.", values)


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
        return f"{value:.{4 if name.endswith('loss') else 2}f}"
    return "" if value is None else str(value)
