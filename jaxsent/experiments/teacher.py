"""Labels texts with one of our models or, with the `encoders` extra, a Hugging Face classifier."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from jaxsent import scales
from jaxsent.applied.inference import buckets
from jaxsent.applied.inference.inputs import read_text
from jaxsent.applied.inference.model import Model, pipeline_of
from jaxsent.applied.inference.trained import scorer_of
from jaxsent.applied.text import huggingface
from jaxsent.applied.text.examples import Example, Label, root_positions
from jaxsent.errors import JaxsentError, log
from jaxsent.files import PathLike

_MOST_TOKENS = 128
_BAD_AND_GOOD = ("This is terrible, a very bad result.", "This is excellent, a very good result.")


Logits = Float[np.ndarray, " levels"]


class ModelTeacher:
    """One of our sentiment models. Its labels are kept in the cache, under its digest."""

    def __init__(self, model: Model) -> None:
        self.model, self.labels = model, model.labels

    def predict(self, texts: Sequence[str]) -> dict[str, Logits]:
        """Return the logits of each distinct text."""
        respell = self.model.vocabulary.respell
        examples = {text: read_text(text, "a text", respell).example for text in texts}
        example_of = {repr(example): example for example in examples.values()}

        def run(keys: list[str]) -> Iterator[dict[str, Logits]]:
            output = pipeline_of(self.model).outputs([example_of[key] for key in keys])
            yield dict(zip(keys, np.asarray(output.log_probabilities), strict=True))

        found = huggingface.cached_outputs(self.model.digest, "labels", list(example_of), run)
        return {text: found[repr(example)] for text, example in examples.items()}

    def by_node(
        self, trees: Sequence[Example]
    ) -> tuple[Float[np.ndarray, "nodes levels"], Float[np.ndarray, "nodes polarities"]]:
        """Return the probabilities of every node of some trees, as a phrase and as an aspect.

        Each tree is read once. A model with no aspect classifier has no columns in the second.
        """
        keys = [repr((tree.words, tree.children)) for tree in trees]
        tree_of = dict(zip(keys, trees, strict=True))
        scorers = [scorer_of(self.model)]
        scorers += [scorer_of(self.model, aspects=True)] if self.model.params.terms else []

        def run(some: list[str]) -> Iterator[dict[str, Logits]]:
            waiting = iter(some)
            for own in buckets.in_batches(map(tree_of.__getitem__, some)):
                datasets = list(scorers[0].datasets(own))  # An encoder reads them only once.
                logits = np.hstack([s.start(datasets)().log_probabilities for s in scorers])
                by_tree = np.split(logits, root_positions(own)[:-1] + 1)
                yield dict(zip(itertools.islice(waiting, len(own)), by_tree, strict=True))

        found = huggingface.cached_outputs(self.model.digest, "nodes", keys, run)
        logits = np.concatenate([found[key] for key in keys]).reshape(
            root_positions(trees)[-1] + 1, -1
        )
        return np.exp(logits[:, : len(self.labels)]), np.exp(logits[:, len(self.labels) :])

    def word_states(self, words: Sequence[str]) -> Float[np.ndarray, "words size"]:
        """Return the state that the model's encoder gives to each word alone."""
        found = []
        for own in buckets.in_batches(Example((word,), children=()) for word in words):
            [(_, data)] = scorer_of(self.model).datasets(own)
            found.append(np.asarray(data.lexicon.vectors)[: len(own)].copy())
        return np.concatenate(found)


class Classifier:
    """A Hugging Face classifier whose `labels` are its own, from the most negative up.

    Args:
      name: a model on the hub, or a folder.
      labels: the order of its labels, if their names do not tell.
    """

    def __init__(self, name: PathLike, labels: str | Sequence[Label] = "") -> None:
        self._name = os.fspath(name)
        self._tokenizer, self._model = huggingface.load(
            self._name, "teacher", "AutoModelForSequenceClassification"
        )
        self._version = huggingface.version(self._name)
        if not any("Classification" in own for own in self._model.config.architectures or ()):
            raise JaxsentError(f"--teacher={name} has not been trained to classify texts")
        names = [scales.as_label(x) for _, x in sorted(self._model.config.id2label.items())]
        if self._model.config.problem_type == "regression" or len(names) < 2:
            raise JaxsentError(f"--teacher={name} predicts a number; it must be a classifier")
        stated = scales.stated(labels if isinstance(labels, str) else scales.as_flag(labels))
        self.labels = _scale(names, stated, self._name)
        self._order = [list(map(scales.key, names)).index(scales.key(x)) for x in self.labels]
        if not stated and not set(map(scales.key, names)) <= set(scales.POLARITY_WORDS):
            self._check_order()

    def _check_order(self) -> None:
        """Refuse an order that was guessed from numbers, unless two plain sentences bear it out."""
        outputs = self.predict(_BAD_AND_GOOD)
        bad, good = (int(outputs[text].argmax()) for text in _BAD_AND_GOOD)
        if scales.signs(len(self.labels))[[bad, good]].tolist() != [-1, 1]:
            raise JaxsentError(
                f"{self._name} calls a bad text {self.labels[bad]} and a good one "
                f"{self.labels[good]}, so its labels do not run {scales.as_flag(self.labels)}; "
                "list them all in --labels, the most negative first"
            )
        log.info("Taking the teacher's labels to run %s", scales.as_flag(self.labels))

    def predict(self, texts: Sequence[str]) -> dict[str, Logits]:
        """Return the logits of each distinct text, from the cache if they are there."""
        found = huggingface.cached_outputs(self._version, "labels", texts, self._run)
        if self._model.config.problem_type == "multi_label_classification":
            # Each label has a sigmoid, and a softmax of their logs rescales them.
            found = {text: -np.logaddexp(0, -logits) for text, logits in found.items()}
        return {text: logits[self._order] for text, logits in found.items()}

    def _run(self, texts: list[str]) -> Iterator[dict[str, Logits]]:
        """Yield the logits of a batch at a time."""
        import torch

        model = self._model.cuda() if torch.cuda.is_available() else self._model
        return huggingface.outputs_of(
            self._tokenizer, lambda ids: model(ids.to(model.device)).logits, texts, _MOST_TOKENS
        )


def _scale(names: list[Label], stated: scales.Scale, teacher: str) -> scales.Scale:
    """Put the teacher's labels in order, from the most negative up."""
    keys = set(map(scales.key, names))
    if stated and keys == set(map(scales.key, stated)):
        return stated
    if not stated and keys <= set(scales.POLARITY_WORDS):
        return tuple(word for word in scales.POLARITY_WORDS if word in keys)
    found = {name: re.search(r"(?<![A-Za-z])-\d+|\d+", str(name)) for name in names}
    numbers = {name: int(match[0]) for name, match in found.items() if match}
    if not stated and len(set(numbers.values())) == len(names):
        return tuple(sorted(names, key=numbers.__getitem__))
    raise JaxsentError(
        f"{teacher} has the labels {scales.as_flag(names)}; list them all in --labels, the most "
        "negative first"
    )
