"""A prediction in each of `predict`'s formats."""

import dataclasses
import json
from collections.abc import Callable

from jaxsent.data.brackets import format_tree
from jaxsent.data.examples import Example
from jaxsent.data.predictions import Phrase, Prediction
from jaxsent.report.tables import printable

_DEEPEST_INDENT = 40


def outline(prediction: Prediction) -> list[tuple[int, Phrase]]:
    """Each phrase with its depth, before its parts."""
    ends: list[int] = []
    lines = []
    for phrase in sorted(prediction.phrases, key=lambda p: (p.start, -p.end)):
        while ends and ends[-1] <= phrase.start:
            ends.pop()
        lines.append((len(ends), phrase))
        ends.append(phrase.end)
    return lines


def as_text(prediction: Prediction) -> str:
    """A line for each phrase: its label, its score, and its text indented under the whole."""
    lines: list[tuple[int, Phrase | Prediction]] = [*outline(prediction)] or [(0, prediction)]
    return "\n".join(
        f"{p.label}  {p.score:+6.2f}  {'  ' * min(depth, _DEEPEST_INDENT)}{printable(p.text)}"
        for depth, p in lines
    )


def as_json(prediction: Prediction) -> str:
    """One line of JSON."""
    return json.dumps(dataclasses.asdict(prediction))


def as_brackets(prediction: Prediction) -> str:
    """The treebank's format, with the predicted labels."""
    return format_tree(as_tree(prediction))


def as_tree(prediction: Prediction) -> Example:
    """The phrases as the tree that they came from, with their predicted labels."""
    phrases = prediction.phrases
    count = (len(phrases) + 1) // 2
    starting: dict[int, int] = {}  # The longest phrase so far that starts or ends at each offset.
    ending: dict[int, int] = {}
    children = []
    for node, phrase in enumerate(phrases):
        if node >= count:
            children.append((starting[phrase.start], ending[phrase.end]))
        starting[phrase.start] = ending[phrase.end] = node
    # A no-break space is part of a word here, and must not become a separator.
    words = tuple(printable(word.text).replace(" ", "\xa0") for word in phrases[:count])
    return Example(words, tuple(p.label for p in phrases), tuple(children))


FORMATS: dict[str, Callable[[Prediction], str]] = {
    "text": as_text,
    "json": as_json,
    "trees": as_brackets,
}
