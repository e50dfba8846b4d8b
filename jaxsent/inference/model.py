"""A trained model."""

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from jaxsent.config import Config
from jaxsent.data.examples import UNLABELLED, Example
from jaxsent.data.predictions import Phrase, Prediction
from jaxsent.data.vocabulary import Vocabulary
from jaxsent.errors import JaxsentError
from jaxsent.inference import scoring
from jaxsent.inference.inputs import Input, read_input
from jaxsent.models.kinds import Kind, find_kind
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
    """

    config: Config
    labels: tuple[int, ...]
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: Params = dataclasses.field(repr=False)
    data_checksum: str = dataclasses.field(repr=False)
    metrics: Mapping[str, Any] = dataclasses.field(repr=False)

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


def kind_of(model: Model) -> Kind:
    """The model's entry in the table of kinds."""
    return find_kind(model.config.model)


def choose_format(model: Model, input_format: str | None) -> str:
    """How the model is to read its inputs."""
    reads_trees = kind_of(model).reads_trees
    if input_format not in (None, "text", "trees"):
        raise JaxsentError(f"input_format must be text or trees, not {input_format!r}")
    if input_format == "text" and reads_trees:
        raise JaxsentError(
            f"{model.config.model} reads bracketed trees, such as (_ (_ not) (_ bad)), not text"
        )
    return input_format or ("trees" if reads_trees else "text")


def verdicts(model: Model, examples: Sequence[Example]) -> Verdict:
    """A verdict for each label of `examples`, in order."""
    kind = kind_of(model)
    return scoring.score(kind, model.params, scoring.prepare(kind, model.vocabulary, examples))


def predict_inputs(model: Model, inputs: Sequence[Input]) -> list[Prediction]:
    """One prediction for each input."""
    if not inputs:
        return []
    parts = [list(_parts(given.example)) for given in inputs]
    levels, scores, log_probabilities = verdicts(model, [e for part in parts for e, _ in part])
    probabilities = np.exp(log_probabilities.astype(np.float64))
    probabilities /= probabilities.sum(axis=1, keepdims=True)
    results = (
        (model.labels[level], score, tuple(row))
        for level, score, row in zip(levels, scores.tolist(), probabilities.tolist(), strict=True)
    )

    predictions = []
    for (text, offsets, _), part in zip(inputs, parts, strict=True):
        spans = [(at + first, at + last) for e, at in part for first, last in e.spans()]
        scored = list(itertools.islice(results, len(spans)))
        ranges = [(offsets[first][0], offsets[last - 1][1]) for first, last in spans if offsets]
        phrases = (Phrase(text[a:b], a, b, *r) for (a, b), r in zip(ranges, scored, strict=False))
        predictions.append(Prediction(text, *scored[-1], tuple(phrases)))
    return predictions


def _parts(example: Example) -> Iterator[tuple[Example, int]]:
    """What to score, each with the place of its first word: a tree, or words and their phrase."""
    if not example.words:  # Scored as the unknown word, which no vocabulary holds as "".
        yield Example(("",), (UNLABELLED,), ()), 0
        return
    if example.children is None and len(example.words) > 1:
        yield from ((Example((word,)), at) for at, word in enumerate(example.words))
    yield example, 0
