"""Flags and output that several subcommands share."""

from collections.abc import Iterable, Mapping
from typing import Any

from absl import flags

from jaxsent.report.tables import text_table


def define_checkpoint(values: flags.FlagValues) -> None:
    flags.DEFINE_string("checkpoint", None, "A folder that train's --workdir wrote.", values)


def define_data_dir(values: flags.FlagValues) -> None:
    text = "Where sst and mpqa are kept. By default $JAXSENT_DATA, or else your cache folder."
    flags.DEFINE_string("data_dir", None, text, values)


def define_format(values: flags.FlagValues, formats: Iterable[str] = ("text", "json")) -> None:
    flags.DEFINE_enum("format", "text", list(formats), "How results are printed.", values)


def figures_table(figures: Mapping[str, Any]) -> str:
    """Named numbers, one to a line, without those that do not apply."""
    return text_table(
        [
            [
                name,
                f"{value:.{4 if name.endswith('loss') else 2}f}"
                if isinstance(value, float)
                else str(value),
            ]
            for name, value in figures.items()
            if value is not None
        ]
    )
