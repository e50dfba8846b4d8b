"""The records that `Model.predict` and `Model.attribute` return."""

import dataclasses
import math
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, SupportsIndex

from jaxsent.applied.report import page, terminal
from jaxsent.applied.text.examples import Label
from jaxsent.applied.text.scored import ScoredText, Sentiment, Unscored, polarities_towards
from jaxsent.errors import needing_extra

if TYPE_CHECKING:
    import pandas


@dataclasses.dataclass(frozen=True, slots=True)
class Phrase:
    """One scored part of an input.

    Attributes:
      text: the input's characters from `start` to `end`.
      label: on the scale of the training data.
      score: higher is more positive.
      probabilities: one for each label, from the most negative up.
      polarity: "negative", "neutral" or "positive". It and `score` are None for classes with no
        order. All four are None for an aspect term in a text that is not scored, and for one
        that is absent, whose `start` and `end` are −1.
    """

    text: str
    start: int
    end: int
    label: Label | None
    score: float | None
    probabilities: tuple[float, ...] | None
    polarity: str | None


@dataclasses.dataclass(frozen=True, init=False)
class Prediction:
    """The sentiment of an input, and of each of its phrases.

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
      unscored: None, or why the input has no answer: "blank" or "language". Then it has no phrases,
        and its `label`, `score`, `probabilities`, `polarity` and `mixed` are None.
      mixed: whether it has both a plainly positive and a plainly negative clause.
    """

    text: str
    label: Label | None
    score: float | None
    probabilities: tuple[float, ...] | None
    phrases: tuple[Phrase, ...] = dataclasses.field(repr=False)
    sentences: tuple[Phrase, ...] = dataclasses.field(repr=False)
    labels: tuple[Label, ...] = dataclasses.field(repr=False)
    polarity: str | None
    known: float
    unscored: str | None
    mixed: bool | None

    def __init__(self, scored: ScoredText | Unscored, terms: Sequence[str] = ()) -> None:
        """Keep a model's arrays, from which `phrases` and `sentences` are made on demand."""
        own = vars(self)
        own.update(text=scored.text, labels=scored.labels, known=scored.known, _scored=scored)
        own["_terms"] = terms
        if isinstance(scored, Unscored):
            own.update(dict.fromkeys(Sentiment._fields), phrases=(), sentences=())
            own.update(unscored=scored.reason, mixed=None)
        else:
            own.update(scored.whole._asdict(), unscored=None, mixed=scored.mixed)

    @property
    def aspects(self) -> dict[str, str | None]:
        """The polarity towards each term that `predict` was given, or None where it is absent."""
        return polarities_towards(self._terms, self._scored)

    def __getattr__(self, name: str) -> Any:
        """Make `phrases` or `sentences`, the first time that it is read."""
        if name not in ("phrases", "sentences"):
            raise AttributeError(name)
        if not (spans := self._scored.spans()):  # They were not asked for.
            return ()
        sentiments = self._scored.nodes.sentiments(self.labels)
        nodes = range(len(spans)) if name == "phrases" else self._scored.sentences()
        made = (
            Phrase(self.text[spans[i][0] : spans[i][1]], *(spans[i] + sentiments[i])) for i in nodes
        )
        return vars(self).setdefault(name, tuple(made))

    def __str__(self) -> str:
        return terminal.as_text(self._scored)

    def _repr_html_(self) -> str:
        return Predictions([self])._repr_html_()


class Predictions(list[Prediction]):
    """A list of predictions. A notebook shows the first few."""

    def __init__(
        self, predictions: Iterable[Prediction] = (), index: "pandas.Index | None" = None
    ) -> None:
        super().__init__(predictions)
        # The list may be sorted or cut later, so the index is kept with the order that it is for.
        self._index, self._indexed = index, () if index is None else tuple(self)

    def __getitem__(self, key: SupportsIndex | slice) -> Any:
        if not isinstance(key, slice):
            return super().__getitem__(key)
        part = Predictions(super().__getitem__(key))
        part._index, part._indexed = self._index, self._indexed
        return part

    def to_frame(self) -> "pandas.DataFrame":
        """Return a pandas DataFrame with a row for each prediction, under its input's index."""
        with needing_extra("to_frame", "sklearn"):
            import pandas
        names = ["text", "label", "score", "polarity", "known"]
        labels, terms = (self[0].labels, self[0].aspects) if self else ((), {})
        header = [*names, *(f"probability_{label}" for label in labels), "unscored", "mixed"]
        header += [f"aspect_{term}" for term in terms]

        def row(p: Prediction) -> list[object]:
            own = [getattr(p, name) for name in names]
            own += p.probabilities or [math.nan] * len(labels)
            return [*own, p.unscored, p.mixed, *map(p.aspects.get, terms)]

        places = {id(prediction): place for place, prediction in enumerate(self._indexed)}
        index = None
        if self._index is not None and all(id(prediction) in places for prediction in self):
            index = self._index[[places[id(prediction)] for prediction in self]]
        return pandas.DataFrame(list(map(row, self)), index, header)

    def _repr_html_(self) -> str:
        return page.in_notebook((prediction._scored for prediction in self), len(self))


@dataclasses.dataclass(frozen=True, slots=True)
class Attribution:
    """One occurrence of a word, from character `start` to `end`, and its share of a score."""

    text: str
    start: int
    end: int
    weight: float


class Attributions(list[Attribution]):
    """A text's words, whose weights sum to `score` less `baseline`.

    Attributes:
      score: the text's. If it is not scored, this and `baseline` are None, and there are no words.
      baseline: the score of the same tree with every word blank.
    """

    score: float | None = None
    baseline: float | None = None

    def __init__(self, scored: ScoredText | Unscored) -> None:
        if isinstance(scored, ScoredText) and scored.shares:
            super().__init__(Attribution(*word) for word in scored.explained())
            self.score, self.baseline = scored.whole.score, scored.shares.baseline
