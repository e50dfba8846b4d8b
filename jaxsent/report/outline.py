"""A prediction's shape, as the terminal and the web page both show it."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxsent.inference.prediction import POLARITIES, Prediction, nodes_of
from jaxsent.text.examples import Label


class Outline(NamedTuple):
    """The phrases' tree. Nodes are places in `Prediction.phrases`.

    Attributes:
      children: the two parts of each node that has any.
      sentences: the node of each sentence.
      spans: each node's characters.
      rows: each node's label, score, probabilities and polarity.
    """

    children: dict[int, tuple[int, int]]
    sentences: list[int]
    spans: list[tuple[int, int]]
    rows: list[tuple[Any, ...]]

    def below(self, top: int) -> Iterator[tuple[int, int, bool]]:
        """Each node from `top` down, before its parts: itself, its depth, and if it is a second."""
        stack = [(top, 0, True)]
        while stack:
            yield (entry := stack.pop())
            if pair := self.children.get(entry[0]):
                stack += [(pair[1], entry[1] + 1, True), (pair[0], entry[1] + 1, False)]


def outline(prediction: Prediction) -> Outline:
    nodes = nodes_of(prediction)
    children = dict(enumerate(nodes.tree.children or (), start=len(nodes.tree.words)))
    rows = nodes.own_scores().rows(prediction.labels) if nodes.offsets else []
    return Outline(children, nodes.sentences(), nodes.spans(), rows)


def shade(labels: Sequence[Label], label: Label, polarity: str) -> int:
    """A place in `SIDES`: the polarity, and "very" for a label near that end of a long scale."""
    offset = 2 * labels.index(label) / (len(labels) - 1) - 1
    side = POLARITIES.index(polarity) - 1 if polarity else (offset > 0) - (offset < 0)
    return 2 + side * (2 if side * offset > 0.7 and len(labels) > 3 else 1)


def turns(prediction: Prediction, shape: Outline, most: int) -> list[tuple[int, int]]:
    """(part, whole) where a whole does not take the side of its part, the largest changes first.

    A whole that is merely neutral counts if it moved the expected label by a quarter of the scale.
    """
    scores = nodes_of(prediction).own_scores()
    expected = (scores.probabilities @ np.linspace(0, 1, len(prediction.labels))).tolist()
    sides, found = (scores.sides - 1).tolist(), []
    for top in shape.sentences:
        for whole, _, _ in shape.below(top):
            for part in shape.children.get(whole, ()):
                if sides[part] and sides[part] * sides[whole] <= 0:
                    change = abs(expected[whole] - expected[part])
                    found += [(change, part, whole)] if sides[whole] or change > 0.25 else []
    return [(part, whole) for _, part, whole in sorted(found, reverse=True)[:most]]


def shortened(text: str, width: int) -> str:
    """On one line, with its middle left out if it is longer than `width`."""
    if len(text) > width:
        text = f"{text[: (width - 3) // 2]} … {text[-((width - 2) // 2) :]}"
    return " ".join(text.split())
