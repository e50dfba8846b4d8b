"""A trained model."""

import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from jaxsent.config import Config
from jaxsent.data.examples import Example
from jaxsent.data.predictions import Phrase, Prediction
from jaxsent.data.vectors import Vectors
from jaxsent.data.vocabulary import Vocabulary
from jaxsent.errors import JaxsentError
from jaxsent.inference import scoring
from jaxsent.inference.inputs import Input, read_input
from jaxsent.models.kinds import kind_for
from jaxsent.models.parts import Params, Verdict


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    """What `jaxsent.train` and `jaxsent.load` return.

    Attributes:
      config: the settings that it was trained with.
      labels: its labels, from the most negative up.
      vocabulary: the words that it knows.
      params: its parameters.
      data_checksum: identifies its training data.
      metrics: the line of `metrics.jsonl` for the epoch that was kept.
      vectors: its pretrained words, if it has any.
    """

    config: Config
    labels: tuple[int, ...]
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: Params = dataclasses.field(repr=False)
    data_checksum: str = dataclasses.field(repr=False)
    metrics: Mapping[str, Any] = dataclasses.field(repr=False)
    vectors: Vectors | None = dataclasses.field(default=None, repr=False)

    def predict(
        self, texts: str | Iterable[str], *, input_format: str | None = None
    ) -> list[Prediction]:
        """Scores each input and its phrases.

        Args:
          texts: the inputs. A lone string is one input.
          input_format: "text" or "trees". By default tree models read trees, and the others text.

        Returns:
          One prediction for each input, in order.
        """
        input_format = choose_format(self, input_format)
        lines = [texts] if isinstance(texts, str) else texts
        inputs = [read_input(line, input_format, "input", n) for n, line in enumerate(lines, 1)]
        return predict_inputs(self, inputs)


def choose_format(model: Model, input_format: str | None) -> str:
    """How the model is to read its inputs."""
    reads_trees = kind_for(model.config).reads_trees
    if input_format not in (None, "text", "trees"):
        raise JaxsentError(f"input_format must be text or trees, not {input_format!r}")
    if input_format == "text" and reads_trees:
        raise JaxsentError(
            f"{model.config.model} reads bracketed trees, such as (_ (_ not) (_ bad)), not text"
        )
    return input_format or ("trees" if reads_trees else "text")


def verdicts(model: Model, examples: Sequence[Example]) -> Verdict:
    """A verdict for each label of `examples`, in order."""
    kind = kind_for(model.config)
    return scoring.score(
        kind, model.params, scoring.prepare(kind, model.vocabulary, model.vectors, examples)
    )


def predict_inputs(model: Model, inputs: Sequence[Input]) -> list[Prediction]:
    """One prediction for each input."""
    if not inputs:
        return []
    levels, scores, log_probabilities = verdicts(model, [given.tree for given in inputs])
    probabilities = np.exp(log_probabilities.astype(np.float64))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    results = (
        (model.labels[level], score, tuple(row))
        for level, score, row in zip(levels, scores.tolist(), probabilities.tolist(), strict=True)
    )

    predictions = []
    for text, offsets, tree in inputs:
        scored = list(itertools.islice(results, len(tree.labels)))
        ranges = [(offsets[i][0], offsets[j - 1][1]) for i, j in tree.spans() if offsets]
        phrases = (Phrase(text[a:b], a, b, *r) for (a, b), r in zip(ranges, scored, strict=False))
        predictions.append(Prediction(text, *scored[-1], tuple(phrases)))
    return predictions
