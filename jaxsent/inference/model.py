"""A trained model that reads text."""

import dataclasses
import os
from collections.abc import Iterable, Sequence

import numpy as np

from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike
from jaxsent.inference import bundled, parsing, scoring
from jaxsent.inference.inputs import Input, read_input
from jaxsent.inference.prediction import Phrase
from jaxsent.inference.trained import Trained
from jaxsent.models.kinds import kind_for
from jaxsent.models.parts import Verdict
from jaxsent.report.display import Prediction, Predictions
from jaxsent.text.examples import Example

_CHARACTERS_AT_ONCE = 300_000


@dataclasses.dataclass(frozen=True, eq=False)
class Model(Trained):
    """What `jaxsent.train` and `jaxsent.load` return.

    Attributes:
      config: the settings that it was trained with.
      labels: its labels, from the most negative up.
      metrics: the line of `metrics.jsonl` for the epoch that was kept.
    """

    parser: Trained | None = dataclasses.field(default=None, repr=False)

    def predict(
        self, texts: str | Iterable[str], *, input_format: str | None = None
    ) -> list[Prediction]:
        """Scores each input and its phrases.

        Args:
          texts: the inputs, each of any number of sentences. A lone string is one input.
          input_format: "text" or "trees". By default an input is text unless it opens as a
            bracketed tree does, with `(3 (` or `(_ (`.

        Returns:
          One prediction for each input, in order.
        """
        if input_format not in (None, "text", "trees"):
            raise JaxsentError(f"input_format must be text or trees, not {input_format!r}")
        predictions, inputs, size = Predictions(), [], 0
        for number, line in enumerate([texts] if isinstance(texts, str) else texts, start=1):
            if not isinstance(line, str):
                raise JaxsentError(f"input {number} is a {type(line).__name__}, not text")
            inputs.append(read_input(line, input_format, "input", number))
            if (size := size + len(line)) > _CHARACTERS_AT_ONCE:
                predictions += predict_inputs(self, inputs)
                inputs, size = [], 0
        predictions += predict_inputs(self, inputs)
        return predictions


def load(path: PathLike | None = None, *, parser: PathLike | None = None) -> Model:
    """Opens a model.

    Args:
      path: a work directory that `train` wrote. By default, the bundled model.
      parser: a parser's work directory, to use in place of the bundled parser.
    """
    other = None if parser is None else bundled.read(os.fspath(parser))
    if other is not None and not kind_for(other.config).parses:
        raise JaxsentError(f"{parser} holds a model of kind {other.config.model}, not a parser")
    name = bundled.NAME if path is None else os.fspath(path)
    return Model(**vars(bundled.read(name)), parser=other)


def predicting_model(model: Model) -> Model:
    """A parser has no sentiment of its own, so its trees are scored by the bundled model."""
    if kind_for(model.config).parses:
        return Model(**vars(bundled.sentiment()), parser=model)
    return model


def verdicts(model: Model, examples: Sequence[Example]) -> Verdict:
    """A verdict for each label of `examples`, in order."""
    kind = kind_for(model.config)
    if kind.parses:
        raise JaxsentError("a parser has no sentiment of its own; name a sentiment model")
    prepared = parsing.prepare(kind, model.vocabulary, model.vectors, examples, model.parser)
    return scoring.score(kind, model.params, prepared)


def predict_inputs(model: Model, inputs: Sequence[Input]) -> list[Prediction]:
    """One prediction for each input."""
    if not inputs:
        return []
    model = predicting_model(model)
    trees = parsing.parse(model.parser, [given.example for given in inputs])
    levels, scores, log_probabilities = verdicts(model, trees)
    probabilities = np.exp(log_probabilities.astype(np.float64))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    labels = [model.labels[level] for level in levels.tolist()]
    results = list(zip(labels, scores.tolist(), map(tuple, probabilities.tolist()), strict=True))

    predictions, first = [], 0
    for (text, offsets, _), tree in zip(inputs, trees, strict=True):
        scored = results[first : (first := first + len(tree.labels))]
        by_span = {
            (i, j): Phrase(text[(a := offsets[i][0]) : (b := offsets[j - 1][1])], a, b, *result)
            for (i, j), result in zip(tree.spans() if offsets else (), scored, strict=False)
        }
        sentences = tuple(by_span[span] for span in tree.sentence_spans() if offsets)
        phrases = tuple(by_span.values())
        predictions.append(Prediction(text, *scored[-1], phrases, sentences, model.labels))
    return predictions
