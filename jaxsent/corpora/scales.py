"""A user's labels, whole numbers or words, as an ordered scale."""

import re
from collections.abc import Mapping, Sequence

from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Label

MAX_LEVELS = 101
_NUMBER = re.compile(r"[+-]?\d{1,15}(?:[.,]\d+)?(?:[eE][+-]?0?\d)?", re.ASCII)


def as_number(cell: str) -> tuple[float] | None:
    """The cell's value, alone in a tuple so that zero is true. A decimal comma is read too."""
    cell = cell.strip().replace("−", "-")
    return (float(cell.replace(",", ".")),) if _NUMBER.fullmatch(cell) else None


def as_label(cell: str) -> Label:
    """5, 5.0, 5e+00 and +5 are the number 5. Anything else is a word."""
    number = as_number(cell)
    return int(number[0]) if number and number[0].is_integer() else " ".join(cell.split())


def identity(label: Label) -> Label:
    """What two spellings of a label share."""
    return label.casefold() if isinstance(label, str) else label


def as_flag(labels: str | Sequence[Label]) -> str:
    """A list of labels as `--labels` takes it."""
    return labels if isinstance(labels, str) else ",".join(map(str, labels))


def stated(text: str) -> tuple[Label, ...]:
    """The scale that `--labels` gives, or none."""
    labels = tuple(map(as_label, text.split(","))) if text else ()
    if text and ("" in labels or not 2 <= len(set(map(identity, labels))) == len(labels)):
        raise JaxsentError(
            f"--labels={text} must list two or more different labels, as in --labels=bad,ok,good"
        )
    return labels


def inferred(places: Mapping[Label, str], name: str) -> tuple[Label, ...]:
    """The scale of whole numbers that covers some labels, given where each first occurs.

    Two numbers are two classes. With more, a number between them that is absent is still a level.
    """
    if len(set(map(identity, places))) == 1:
        raise JaxsentError(f"{name} has one class only, {next(iter(places))!r}; it needs two")
    numbers = sorted(label for label in places if isinstance(label, int))
    if words := [label for label in places if isinstance(label, str)]:
        found = ", ".join(repr(word[:30]) for word in sorted({w.casefold() for w in words})[:12])
        problem = (
            f"{places[words[0]]}: the label {words[0][:30]!r} is not a whole number"
            if numbers or as_number(words[0])
            else f"{name} has the labels {found}, whose order is not known"
        )
        raise JaxsentError(f"{problem}; list every label in --labels, the most negative first")
    if len(numbers) == 2:
        return tuple(numbers)
    levels = numbers[-1] - numbers[0] + 1
    if levels > min(MAX_LEVELS, max(11, 2 * len(numbers))):
        low, high = numbers[0], numbers[-1]
        raise JaxsentError(
            f"the labels run from {low} ({places[low]}) to {high} ({places[high]}), which is too "
            "wide a scale for those in use; correct them, or list them in --labels"
        )
    return tuple(range(numbers[0], numbers[-1] + 1))
