"""What a model says of an input: a verdict, and a tree of arrays that becomes phrases on demand."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.corpora.targets import sides
from jaxsent.errors import missing_extra
from jaxsent.text.examples import Example, Label

POLARITIES = ("negative", "neutral", "positive")
_LEAN = 0.2  # Of the way from the middle of the scale to its end, past which nothing is neutral.
_NEUTRAL_ODDS = 1.4  # Against each other side. It was chosen on the three-class dev sets.


@dataclasses.dataclass(frozen=True, slots=True)
class Phrase:
    """One scored part of an input.

    Attributes:
      text: the input's characters from `start` to `end`.
      label: on the scale of the training data.
      score: higher is more positive.
      probabilities: one for each label, from the most negative up.
      polarity: "negative", "neutral" or "positive".
    """

    text: str
    start: int
    end: int
    label: Label
    score: float
    probabilities: tuple[float, ...]
    polarity: str = ""


class Scores(NamedTuple):
    """A model's results for some nodes. `sides` are places in `POLARITIES`."""

    levels: Int[np.ndarray, " nodes"]
    scores: Float[np.ndarray, " nodes"]
    probabilities: Float[np.ndarray, "nodes levels"]
    sides: Int[np.ndarray, " nodes"]

    def rows(self, labels: Sequence[Label]) -> list[tuple[Any, ...]]:
        """For each node, the last four fields of `Phrase`."""
        return [
            (labels[level], score, tuple(chances), POLARITIES[side])
            for level, score, chances, side in zip(*(a.tolist() for a in self), strict=True)
        ]


class Nodes(NamedTuple):
    """An input's tree, its words' offsets, and its nodes' results, from row `first` of `scores`."""

    tree: Example
    offsets: Sequence[tuple[int, int]]
    scores: Scores
    first: int = 0

    def own_scores(self) -> Scores:
        return Scores(*(a[self.first : self.first + len(self.tree.labels)] for a in self.scores))

    def spans(self) -> list[tuple[int, int]]:
        return character_spans(self.tree, self.offsets)

    def sentences(self) -> list[int]:
        """The node of each sentence."""
        if not self.tree.breaks:
            return [len(self.tree.labels) - 1] if self.offsets else []
        nodes = {span: node for node, span in enumerate(self.tree.spans())}
        return [nodes[span] for span in self.tree.sentence_spans()]


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The verdict on an input, and on each of its phrases.

    Attributes:
      text: the input.
      label: on the scale of the training data.
      score: higher is more positive.
      probabilities: one for each of `labels`.
      phrases: each word in order, then each longer phrase after its parts. The last is the whole.
      sentences: those of `phrases` that are whole sentences.
      labels: the model's labels, from the most negative up.
      polarity: "negative", "neutral" or "positive".
      known: the share of its words that the model can read, from 0 to 1.
    """

    text: str
    label: Label
    score: float
    probabilities: tuple[float, ...]
    phrases: tuple[Phrase, ...] = dataclasses.field(repr=False)
    sentences: tuple[Phrase, ...] = dataclasses.field(repr=False)
    labels: tuple[Label, ...] = dataclasses.field(repr=False)
    polarity: str = ""
    known: float = 1.0

    def __getattr__(self, name: str) -> Any:
        """`phrases` and `sentences`, the first time that they are read."""
        if name not in ("phrases", "sentences") or "_nodes" not in vars(self):
            raise AttributeError(name)
        spans, rows = self._nodes.spans(), self._nodes.own_scores().rows(self.labels)
        wanted = range(len(spans)) if name == "phrases" else self._nodes.sentences()
        made = (Phrase(self.text[slice(*spans[i])], *spans[i], *rows[i]) for i in wanted)
        return vars(self).setdefault(name, tuple(made))

    def __getstate__(self) -> dict[str, Any]:
        """With its own rows of the arrays, which it shares with the rest of its batch."""
        nodes = self._nodes._replace(scores=self._nodes.own_scores(), first=0)
        return vars(self) | {"_nodes": nodes}

    @functools.cached_property
    def _nodes(self) -> Nodes:
        """A model sets this. A prediction that was made by hand has only its phrases to go by."""
        words = self.phrases[: (len(self.phrases) + 1) // 2]
        # The longest phrase so far that starts or ends at each offset.
        starting: dict[int, int] = {}
        ending: dict[int, int] = {}
        children = []
        for node, phrase in enumerate(self.phrases):
            children += [(starting[phrase.start], ending[phrase.end])] if node >= len(words) else []
            starting[phrase.start] = ending[phrase.end] = node
        starts = [word.start for word in words]
        breaks = tuple(starts.index(sentence.start) for sentence in self.sentences[1:])
        levels = tuple(self.labels.index(phrase.label) for phrase in self.phrases)
        tree = Example(tuple(word.text for word in words), levels, tuple(children), breaks)
        chances = np.reshape([p.probabilities for p in self.phrases], (-1, len(self.labels)))
        scores = np.array([phrase.score for phrase in self.phrases])
        found = Scores(np.array(levels, int), scores, chances, polarities(chances))
        return Nodes(tree, [(word.start, word.end) for word in words], found)

    # These two are all that reaches up to `report`, and only when they are called.
    def __str__(self) -> str:
        from jaxsent.report import terminal

        return terminal.as_text(self)

    def _repr_html_(self) -> str:
        return Predictions([self])._repr_html_()


class Predictions(list[Prediction]):
    """A list, of which a notebook shows the first few."""

    def to_frame(self) -> Any:
        """A pandas DataFrame with a row for each prediction."""
        try:
            import pandas
        except ImportError:
            raise missing_extra("to_frame", "sklearn") from None
        names = ["text", "label", "score", "polarity", "known"]
        chances = [f"probability_{label}" for label in (self[0].labels if self else ())]
        rows = [[*(getattr(p, name) for name in names), *p.probabilities] for p in self]
        return pandas.DataFrame(rows, columns=names + chances)

    def _repr_html_(self) -> str:
        from jaxsent.report import page

        return page.in_notebook(self)


def character_spans(tree: Example, offsets: Sequence[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each node's characters, given each word's."""
    spans = list(offsets)
    for left, right in tree.children or ():
        spans.append((spans[left][0], spans[right][1]))
    return spans


def with_nodes(nodes: Nodes, **verdict: Any) -> Prediction:
    """A prediction whose phrases are still to be made."""
    prediction = object.__new__(Prediction)
    vars(prediction).update(verdict, _nodes=nodes)
    return prediction


def nodes_of(prediction: Prediction) -> Nodes:
    return prediction._nodes


def scores_of(verdict: Any) -> Scores:
    """A head's `HeadOutput`, with probabilities that add up to 1 in double precision."""
    chances = np.exp(verdict.log_probabilities.astype(np.float64))
    chances /= chances.sum(axis=1, keepdims=True)
    return Scores(verdict.label, verdict.score, chances, polarities(chances))


def polarities(chances: Float[np.ndarray, "nodes levels"]) -> Int[np.ndarray, " nodes"]:
    """Neutral if that side is clearly likeliest and the expected level is near; else its lean."""
    side = sides(chances.shape[1])
    negative, neutral, positive = (chances @ (side == s) for s in (-1, 0, 1))
    lean = chances @ np.linspace(-1, 1, len(side))
    is_neutral = (neutral >= _NEUTRAL_ODDS * np.maximum(negative, positive)) & (
        np.abs(lean) < _LEAN
    )
    return np.where(is_neutral, 1, 2 * (lean > 0))
