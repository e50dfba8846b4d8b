"""A user's labels, whole numbers or words, as an ordered scale."""

import collections
import itertools
import re
from collections.abc import Mapping, Sequence

from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Label

MAX_LEVELS = 101
SIDES = ("very negative", "negative", "neutral", "positive", "very positive")
_ABSENT = ("", "n/a", "na", "#n/a", "null", "nan", "none", "-")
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
    return label.casefold().replace("_", " ") if isinstance(label, str) else label


def is_absent(cell: str) -> bool:
    """Whether a cell is empty, or says that it has no value."""
    return cell.strip().casefold() in _ABSENT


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


def inferred(found: Sequence[Label], places: Mapping[Label, str], name: str) -> tuple[Label, ...]:
    """The scale that covers the labels of some rows, given where each label first occurs.

    Two numbers are two classes. With more, a number between them that is absent is still a level.
    """
    spelt = {identity(label): label for label in reversed(list(places))}
    if len(spelt) == 1:
        raise JaxsentError(f"{name} has one class only, {next(iter(places))!r}; it needs two")
    for sides in SIDES[1::2], SIDES[1:4], SIDES, ("false", "true"):
        if spelt.keys() <= set(sides):
            return tuple(spelt.get(side, side) for side in sides)
    numbers = sorted(label for label in places if isinstance(label, int))
    if words := [label for label in places if isinstance(label, str)]:
        listed = ", ".join(repr(word[:30]) for word in sorted({w.casefold() for w in words})[:12])
        problem = (
            f"{places[words[0]]}: the label {words[0][:30]!r} is not a whole number"
            if numbers or as_number(words[0])
            else f"{name} has the labels {listed}, whose order is not known"
        )
        raise JaxsentError(f"{problem}; list every label in --labels, the most negative first")
    if len(numbers) == 2:
        return tuple(numbers)
    low, high = numbers[0], numbers[-1]
    if (stray := _stray(numbers, collections.Counter(found))) is not None:
        raise JaxsentError(
            f"{places[stray]}: the label {stray} stands apart from the others, and would make the "
            f"scale {low} to {high}; correct it, or list every label in --labels"
        )
    if high - low >= min(MAX_LEVELS, max(11, 2 * len(numbers))):
        raise JaxsentError(
            f"the labels run from {low} ({places[low]}) to {high} ({places[high]}), which is too "
            "wide a scale for those in use; correct them, or list them in --labels"
        )
    return tuple(range(low, high + 1))


def _stray(numbers: Sequence[int], counts: Mapping[Label, int]) -> int | None:
    """A label of very few rows that lies past a gap, or outside a full scale of five stars."""
    total = sum(counts.values())
    for at, (below, above) in enumerate(itertools.pairwise(numbers), start=1):
        for few, rest in (numbers[at:], numbers[:at]), (numbers[:at], numbers[at:]):
            outside = list(rest) == [1, 2, 3, 4, 5] and total >= 20
            apart = above - below > 2 and numbers[-1] - numbers[0] > 4 and len(rest) > 1
            if (outside or apart) and sum(counts[n] for n in few) <= max(1, total // 100):
                return few[0]
    return None
