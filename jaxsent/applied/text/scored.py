"""A text with a score for each of its phrases: what a model produces and a report draws."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.text.examples import Example, Label, Span
from jaxsent.applied.text.markup import Plain
from jaxsent.errors import JaxsentError

POLARITIES = ("negative", "neutral", "positive")
NO_POLARITY = len(POLARITIES)  # The index for classes that have no order.
POLARITY_NAMES = (*POLARITIES, None)
# Why a text may have no answer: each reason's name, and its wording in messages.
UNSCORED = {"blank": "no text", "language": "a language that the model did not learn"}


class Sentiment(NamedTuple):
    """A model's answer for one phrase, as plain Python values.

    Classes with no order have no score or polarity.
    """

    label: Label
    score: float | None
    probabilities: tuple[float, ...]
    polarity: str | None


class Scores(NamedTuple):
    """A model's answers for many phrases, as arrays. `polarities` index `POLARITY_NAMES`."""

    levels: Int[np.ndarray, " nodes"]
    scores: Float[np.ndarray, " nodes"]
    probabilities: Float[np.ndarray, "nodes levels"]
    polarities: Int[np.ndarray, " nodes"]

    def at(self, nodes: slice | Int[np.ndarray, " chosen"]) -> "Scores":
        """Return the answers for some of the phrases."""
        return Scores._make([array[nodes] for array in self])

    def sentiments(self, labels: Sequence[Label]) -> list[Sentiment]:
        """Return each phrase's answer, with its level as one of `labels`."""
        columns = [array.tolist() for array in self]
        return [
            Sentiment(
                labels[level], None if i == NO_POLARITY else score, tuple(p), POLARITY_NAMES[i]
            )
            for level, score, p, i in zip(*columns, strict=True)
        ]


class Shares(NamedTuple):
    """Each word's characters and its share of a score. The shares sum to that less `baseline`."""

    offsets: Sequence[Span]
    weights: Sequence[float]
    baseline: float


class ScoredText(NamedTuple):
    """One input and a model's answers. Nodes are numbered as in `Example`.

    Attributes:
      labels: the model's labels, from the most negative up.
      whole: the answer for the whole text.
      known: the share of the words that the model can read.
      mixed: whether it has plain clauses of both polarities.
      tree: the parse of the text.
      offsets: the characters of each word. It is empty if its phrases were not asked for.
      nodes: the answer for each node of `tree`, if there are `offsets`.
      plain: the text without its markup.
      shares: what each word did to the score, if that was asked for.
      aspects: its polarity towards the terms that were asked for, if it mentions any.
    """

    text: str
    labels: tuple[Label, ...]
    whole: Sentiment
    known: float
    mixed: bool | None
    tree: Example
    offsets: Sequence[Span]
    nodes: Scores
    plain: Plain
    shares: Shares | None = None
    aspects: Mapping[str, str | None] = {}

    def shown(self) -> "ScoredText":
        """Return it with the text that was read in place of the original, markup and all."""
        plain, shares = self.plain, self.shares
        return self._replace(
            text=plain.text,
            offsets=plain.from_original(self.offsets),
            plain=Plain(plain.text),
            shares=shares and shares._replace(offsets=plain.from_original(shares.offsets)),
        )

    def explained(self) -> list[tuple[str, int, int, float]]:
        """Return each word, its start, its end and its share of the score."""
        offsets, weights, _ = self.shares or ((), (), 0)
        return [(self.text[a:b], a, b, w) for (a, b), w in zip(offsets, weights, strict=True)]

    def spans(self) -> list[Span]:
        """Return the characters of each node."""
        return self.tree.node_spans(self.offsets) if self.offsets else []

    def sentences(self) -> list[int]:
        """Return the node of each sentence."""
        if not self.offsets or not self.tree.breaks:
            return [len(self.tree.labels) - 1] if self.offsets else []
        node_at = {span: node for node, span in enumerate(self.tree.spans())}
        return [node_at[span] for span in self.tree.sentence_spans()]

    def children(self, node: int) -> tuple[int, ...]:
        """Return the two parts of a phrase, or nothing for a word."""
        inner = node - len(self.tree.words)
        return self.tree.children[inner] if self.tree.children and inner >= 0 else ()

    def walk(self, top: int) -> Iterator[tuple[int, int, bool]]:
        """Yield `top` and the nodes below it in preorder, as (node, depth, is a right child)."""
        stack = [(top, 0, True)]
        while stack:
            node, depth, is_right = stack.pop()
            yield node, depth, is_right
            if pair := self.children(node):
                stack += [(pair[1], depth + 1, True), (pair[0], depth + 1, False)]


class Unscored(NamedTuple):
    """An input that has no answer, for one of the reasons in `UNSCORED`."""

    text: str
    labels: tuple[Label, ...]
    known: float
    reason: str
    plain: Plain

    def shown(self) -> "Unscored":
        """Return it with the text that was read in place of the original."""
        return self._replace(text=self.plain.text)


def polarities_towards(terms: Sequence[str], result: object) -> dict[str, str | None]:
    """Return a result's polarity towards each term. It is None if absent, or in no scored text."""
    return dict.fromkeys(terms) | dict(result.aspects if isinstance(result, ScoredText) else {})


class Answer(NamedTuple):
    """A line or a table's row, with its scores, or the reason why it has none or was refused.

    If several of a row's cells are texts, each has an answer, which names its `column`. `values`
    are the row's cells before they became text, if its file has types.
    """

    number: int
    cells: Sequence[str]
    result: ScoredText | Unscored | JaxsentError
    column: str = ""
    values: Sequence[object] = ()
