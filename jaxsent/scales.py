"""Label scales: how labels are spelt, which scale they imply, and what they mean on another.

A scale is a tuple of labels, from the most negative up. A level is a place on a scale.
"""

import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.text.examples import Label
from jaxsent.errors import JaxsentError, log

Scale = tuple[Label, ...]

MAX_LEVELS = 101
POLARITY_WORDS = ("very negative", "negative", "neutral", "positive", "very positive")
ASPECT_LABELS: Scale = (-1, 0, 1)
# Each of these is a whole scale as often as it is a part of a longer one.
_COMMON_SCALES = ({0, 1}, {0, 1, 2}, {1, 2, 3, 4, 5})
_ABSENT = ("", "n/a", "na", "#n/a", "null", "nan", "none", "-")
_NUMBER = re.compile(r"[+-]?\d{1,15}(?:[.,]\d+)?(?:[eE][+-]?0?\d)?", re.ASCII)


class Usage(NamedTuple):
    """The table and the row in which a label first occurs, and how many rows have it."""

    table: str
    row: int
    rows: int

    def __str__(self) -> str:
        return f"{self.table}, row {self.row}"


# The labels that some rows have. Nobody has said what scale they are on.
Found = Mapping[Label, Usage]


def as_number(cell: str) -> float | None:
    """Return the number in a cell, which may have a decimal comma, or None if it holds none."""
    cell = cell.strip().replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def as_label(value: object) -> Label:
    """Return a cell or a Python value as a label. 5, 5.0 and "+5" are all the number 5."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, int | np.integer):
        return int(value)
    number = as_number(str(value))
    return (
        int(number) if number is not None and number.is_integer() else " ".join(str(value).split())
    )


def key(label: Label) -> Label:
    """Return what all the spellings of a label share."""
    return label.casefold().replace("_", " ") if isinstance(label, str) else label


def has_all(scale: Scale, labels: Iterable[Label]) -> bool:
    """Say whether a scale has each of some labels, in any spelling."""
    return set(map(key, labels)) <= set(map(key, scale))


def is_absent(cell: str) -> bool:
    """Say whether a cell is empty, or says that it has no value."""
    return cell.strip().casefold() in _ABSENT


def as_flag(labels: Iterable[Label]) -> str:
    """Write labels as `--labels` takes them."""
    return ",".join(map(str, labels))


def stated(flag: str) -> Scale:
    """Return the scale that `--labels` gives, which is empty if the flag is."""
    labels = tuple(map(as_label, flag.split(","))) if flag else ()
    if flag and ("" in labels or not 2 <= len(set(map(key, labels))) == len(labels)):
        raise JaxsentError(
            f"--labels={flag} must list two or more different labels, as in --labels=bad,ok,good"
        )
    return labels


def together(usages: Iterable[tuple[Label, Usage]]) -> Found:
    """Add up the uses of each label, and keep its first spelling and its first row."""
    found: dict[Label, tuple[Label, Usage]] = {}
    for label, usage in usages:
        spelling, first = found.get(key(label), (label, usage._replace(rows=0)))
        found[key(label)] = spelling, first._replace(rows=first.rows + usage.rows)
    return dict(found.values())


def inferred(found: Found) -> Scale:
    """Return the shortest scale that covers the labels of some rows.

    Two numbers are two classes. With more, a number between them that is absent is still a level.
    """
    spellings = {key(label): label for label in found}
    first_label, (table, _, _) = next(iter(found.items()))
    if len(found) == 1:
        raise JaxsentError(f"{table} has one class only, {first_label!r}; it needs two")
    for usual in POLARITY_WORDS[1::2], POLARITY_WORDS[1:4], POLARITY_WORDS, ("false", "true"):
        if spellings.keys() <= set(usual):
            return tuple(spellings.get(word, word) for word in usual)
    numbers = sorted(label for label in found if isinstance(label, int))
    if words := [label for label in found if isinstance(label, str)]:
        listed = ", ".join(repr(word[:30]) for word in sorted(map(str.casefold, words))[:12])
        problem = (
            f"{found[words[0]]}: the label {words[0][:30]!r} is not a whole number"
            if numbers or as_number(words[0]) is not None
            else f"{table} has the labels {listed}, whose order is not known"
        )
        raise JaxsentError(f"{problem}; list every label in --labels, the most negative first")
    if len(numbers) == 2:
        return tuple(numbers)
    low, high = numbers[0], numbers[-1]
    if (stray := _stray(numbers, found)) is not None:
        raise JaxsentError(
            f"{found[stray]}: the label {stray} stands apart from the others, and would make the "
            f"scale {low} to {high}; correct it, or list every label in --labels"
        )
    if high - low >= min(MAX_LEVELS, max(11, 2 * len(numbers))):
        raise JaxsentError(
            f"the labels run from {low} ({found[low]}) to {high} ({found[high]}), which is too "
            "wide a scale for those in use; correct them, or list them in --labels"
        )
    return tuple(range(low, high + 1))


def _stray(numbers: Sequence[int], found: Found) -> int | None:
    """Return a label of very few rows that lies past a gap, or outside a scale of five stars."""
    total = sum(usage.rows for usage in found.values())
    for at, (below, above) in enumerate(itertools.pairwise(numbers), start=1):
        for few, rest in (numbers[at:], numbers[:at]), (numbers[:at], numbers[at:]):
            outside = list(rest) == [1, 2, 3, 4, 5] and total >= 20
            apart = above - below > 2 and numbers[-1] - numbers[0] > 4 and len(rest) > 1
            if (outside or apart) and sum(found[n].rows for n in few) <= max(1, total // 100):
                return few[0]
    return None


def signs(levels: int) -> Int[np.ndarray, " levels"]:
    """Return the polarity of each level of a scale, as −1, 0 or 1."""
    return np.sign(2 * np.arange(levels) - (levels - 1))


def by_polarity(levels: int, onto: int) -> Float[np.ndarray, "levels onto"]:
    """Spread each level evenly over the levels of another scale that have its polarity."""
    same = signs(levels)[:, None] == signs(onto)
    return same / np.maximum(same.sum(axis=1, keepdims=True), 1)


def meanings(scale: Scale) -> dict[Label, Float[np.ndarray, " levels"]]:
    """Return the levels that a row may name on a scale, by the `key` of each name.

    A label names its own level. The word for a polarity names all the levels that have it.
    """
    by_word = zip(POLARITY_WORDS[1:4], by_polarity(3, len(scale)), strict=True)
    by_label = zip(map(key, scale), np.eye(len(scale)), strict=True)
    return {name: levels for name, levels in [*by_word, *by_label] if levels.any()}


def check_known(found: Found, scale: Scale, hint: str = "", by_polarity: bool = True) -> None:
    """Raise an error that names the first row whose label has no meaning on `scale`."""
    known = meanings(scale).keys() if by_polarity else set(map(key, scale))
    for label, usage in found.items():
        if key(label) not in known:
            raise JaxsentError(
                f"{usage}: unknown label {str(label)[:40]!r}; the labels are "
                f"{', '.join(map(str, scale))}{hint}"
            )


def check_unambiguous(found: Found, scale: Scale) -> None:
    """Raise if numbers that lie on `scale` could as well belong to another.

    0 and 1 may be two classes. On a scale from 0, numbers without a 0 may be stars.
    """
    is_numeric = all(isinstance(label, int) for label in found)
    may_be_whole = set(found) in _COMMON_SCALES
    may_count_from_one = is_numeric and scale[0] == 0 and 0 not in found
    if set(found) != set(scale) and (may_be_whole or may_count_from_one):
        is_short = sorted(found) in ([1, 2], [1, 2, 3])  # As polarities are sometimes numbered.
        others: list[Iterable[Label]] = [sorted(found)] if may_be_whole or is_short else []
        others += [] if may_be_whole else [range(1, len(scale) + 1)]
        flags = dict.fromkeys(f"--labels={as_flag(own)}" for own in (scale, *others))
        raise JaxsentError(
            f"{next(iter(found.values())).table} has only the labels {as_flag(sorted(found))}, "
            f"which could be on more than one scale; say which, with {' or '.join(flags)} "
            "(labels= in Python, for each corpus of a mixture)"
        )


def guessed(found: Found, instead_of: Scale) -> Scale:
    """Return the scale of labels that are not on `instead_of`, and say that it is a guess.

    It must be a whole scale that can be converted. Numbers such as 4 and 5 are only part of one.
    """
    try:
        scale = inferred(found)
    except JaxsentError:
        scale = ()
    low, high = (scale[0], scale[-1]) if scale else (0, 0)
    is_whole = isinstance(low, str) or low in (0, 1) or as_number(f"-{high}") == low
    if not scale or not is_whole or len(scale) not in (2, 3, len(instead_of)):
        check_known(found, instead_of, ". For another scale, list its labels in --labels")
    log.info(
        "%s: its labels are taken to run %s, from the most negative up",
        next(iter(found.values())).table,
        as_flag(scale),
    )
    return scale
