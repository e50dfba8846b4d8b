"""Defines absl flags from a description of each, and reads settings back from them."""

import dataclasses
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from absl import flags

from jaxsent.settings import Config, type_of

UsageError = flags.Error  # The command exits with 2, and points to its help.

_DEFINERS: dict[type, Callable[..., object]] = {
    str: flags.DEFINE_string,
    int: flags.DEFINE_integer,
    float: flags.DEFINE_float,
    bool: flags.DEFINE_bool,
    tuple: flags.DEFINE_list,  # Values between commas.
    list: flags.DEFINE_multi_string,  # A flag that may be repeated.
}


class Flag(NamedTuple):
    """A flag's type, default and help, and its only allowed `values` if it has any."""

    type: type
    default: Any
    help: str
    values: Collection[str] | range = ()


def define(values: flags.FlagValues, described: Mapping[str, Flag]) -> None:
    """Define each of the described flags among `values`."""
    for name, (kind, default, text, allowed) in described.items():
        if isinstance(allowed, range):
            flags.DEFINE_integer(name, default, text, allowed[0], allowed[-1], values)
        elif allowed:
            flags.DEFINE_enum(name, default, list(allowed), text, values)
        else:
            _DEFINERS[kind](name, default, text, flag_values=values)


def setting_flags(names: Collection[str], with_defaults: bool = True) -> dict[str, Flag]:
    """Describe the flags of some settings. `Config` checks their values."""
    return {
        field.name: Flag(
            type_of(field), field.default if with_defaults else None, field.metadata["help"]
        )
        for field in dataclasses.fields(Config)
        if field.name in names
    }


def given_settings(values: flags.FlagValues) -> dict[str, Any]:
    """Return the value of each flag that was given."""
    return {name: values[name].value for name in values if values[name].present}
