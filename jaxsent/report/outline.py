"""A prediction's shape, as the terminal and the web page both show it."""

from collections.abc import Iterator
from typing import NamedTuple

from jaxsent.inference.prediction import Phrase, ScoredText, as_tree

_SIGNS = ("--", "-", "0", "+", "++")


class Outline(NamedTuple):
    """The phrases' tree. Nodes are places in `ScoredText.phrases`.

    Attributes:
      children: the two parts of each node that has any.
      sentences: the node of each sentence.
      shades: each node's label, from 0 (most negative) through 2 (the middle) to 4.
    """

    children: dict[int, tuple[int, int]]
    sentences: list[int]
    shades: list[int]

    def below(self, top: int) -> Iterator[tuple[int, int, bool]]:
        """Each node from `top` down, before its parts: itself, its depth, and if it is a second."""
        stack = [(top, 0, True)]
        while stack:
            yield (entry := stack.pop())
            if pair := self.children.get(entry[0]):
                stack += [(pair[1], entry[1] + 1, True), (pair[0], entry[1] + 1, False)]


def outline(scored: ScoredText) -> Outline:
    tree = as_tree(scored)
    nodes = {(phrase.start, phrase.end): node for node, phrase in enumerate(scored.phrases)}
    return Outline(
        dict(enumerate(tree.children or (), start=len(tree.words))),
        [nodes[sentence.start, sentence.end] for sentence in scored.sentences],
        [shade(level, len(scored.labels)) for level in tree.labels],
    )


def shade(level: int, levels: int) -> int:
    """A level of any scale on one of five, where only a true middle is 2."""
    offset = 2 * level / (levels - 1) - 1
    strength = 0 if offset == 0 else 2 if abs(offset) > 0.7 and levels > 3 else 1
    return 2 + (strength if offset > 0 else -strength)


def sign(shade: int) -> str:
    """A shade for those who cannot see its colour."""
    return _SIGNS[shade]


def turns(scored: ScoredText, shape: Outline, most: int) -> list[tuple[Phrase, Phrase]]:
    """(part, whole) where a whole does not take the side of its part, the largest changes first.

    A whole that is merely neutral counts if it moved the expected label by a quarter of the scale.
    """
    levels = len(scored.labels)

    def expected(node: int) -> float:
        return sum(k * p for k, p in enumerate(scored.phrases[node].probabilities)) / (levels - 1)

    found = []
    for top in shape.sentences:
        for whole, _, _ in shape.below(top):
            for part in shape.children.get(whole, ()):
                before, after = shape.shades[part] - 2, shape.shades[whole] - 2
                if before and before * after <= 0:
                    change = abs(expected(whole) - expected(part))
                    found += [(change, part, whole)] if after or change > 0.25 else []
    best = sorted(found, reverse=True)[:most]
    return [(scored.phrases[part], scored.phrases[whole]) for _, part, whole in best]


def shortened(text: str, width: int) -> str:
    """On one line, with its middle left out if it is longer than `width`."""
    if len(text) > width:
        text = f"{text[: (width - 3) // 2]} … {text[-((width - 2) // 2) :]}"
    return " ".join(text.split())
