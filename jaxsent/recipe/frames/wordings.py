"""Reads the data files of this folder, and splits each of their lists three ways."""

import functools
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

_HELD_OUT = {4: "dev", 9: "test"}  # Of each ten entries, the fifth and the tenth.


@functools.cache
def read(name: str) -> dict[str, Any]:
    """Return the tables of one of the TOML files."""
    return tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text("utf-8"))


def part(entries: Sequence[T], split: str) -> list[T]:
    """Return the entries of one split. Their places decide, so a list may grow at its end."""
    return [entry for i, entry in enumerate(entries) if _HELD_OUT.get(i % 10, "train") == split]
