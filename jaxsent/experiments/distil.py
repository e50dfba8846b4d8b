"""`jaxsent.distil`, which trains a small model of phrases on a large classifier's labels.

The teacher is one of our models or, with the `encoders` extra, a Hugging Face classifier.
"""

import collections
import dataclasses
import itertools
import os
import re
import zlib
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxsent import scales
from jaxsent.applied.inference import buckets
from jaxsent.applied.inference.inputs import Texts, open_stream
from jaxsent.applied.inference.locations import INDEX, find
from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.inference.trained import scorer_of
from jaxsent.applied.tables.columns import column_names
from jaxsent.applied.text import huggingface, informal
from jaxsent.applied.text.examples import UNLABELLED, Example, Label, root_positions
from jaxsent.applied.text.informal import is_blank
from jaxsent.applied.text.tokens import Input, split_text
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.corpora.corpus import Corpus, soft, with_targets
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.train import train
from jaxsent.experiments.workdir import check_free
from jaxsent.files import PathLike
from jaxsent.scales import Scale
from jaxsent.settings import TableSettings, flag_values, names_in

# How much a sentence or a whole text, a phrase and a word count in the loss.
_SENTENCE_WEIGHT, _PHRASE_WEIGHT, _WORD_WEIGHT = 4.0, 2.0, 0.1
_EVERY_PHRASE_WEIGHT = 0.25  # Where all of a sentence's phrases are labelled, and not two.
_LONGEST_PHRASE, _LONGEST_TEXT = 7, 100  # Words.
_STEPS = 50  # To which a probability is rounded.
_MOST_TOKENS = 128
_BAD_AND_GOOD = ("This is terrible, a very bad result.", "This is excellent, a very good result.")

Logits = Float[np.ndarray, " levels"]
_Query = tuple[str, float]  # What the teacher is shown for a node, and the weight of its answer.


def distil(
    teacher: PathLike,
    texts: Texts | os.PathLike[str],
    *,
    workdir: PathLike | None = None,
    overwrite: bool = False,
    labels: str | Sequence[int | str] = "",
    phrases: int = 2,
    input_format: str | None = None,
    **settings: Any,
) -> Model:
    """Have a classifier label texts and their phrases, and fine-tune the bundled model on that.

    The result has the teacher's labels and needs no PyTorch. Its dev figures are its agreement
    with the teacher, unless `dev_data` gives labels of your own.

    Args:
      teacher: "large", a work directory, or the name or the folder of a Hugging Face classifier.
      texts: a `pathlib.Path` to a table or to lines, a list of texts, or a DataFrame.
      workdir: as for `jaxsent.train`.
      overwrite: likewise.
      labels: the teacher's labels from the most negative up, if their names do not tell.
      phrases: how many phrases of each sentence a Hugging Face classifier labels, besides the
        sentence and its words. One of our models labels them all.
      input_format: "text" or "table", if a file's name does not tell.
      **settings: as for `jaxsent.train`.
    """
    check_free(workdir, overwrite)
    names = names_in(TableSettings)
    table = TableSettings(**flag_values({n: settings[n] for n in names if n in settings}, names))
    inputs, start = [], load()
    columns = column_names(settings.get("text_column"))
    with open_stream(start, texts, input_format, table, columns) as stream:
        for given in (request.given for request in stream.requests):
            if isinstance(given, JaxsentError):
                log.warning("skipped %s", given)
            elif given.offsets and not is_blank(given.plain.text):
                inputs.append(given)
    if not inputs:
        raise JaxsentError("there is no text to label")
    trees = parse(start.parser, [given.example for given in inputs])
    if (find(teacher) / INDEX).is_file():
        ours = ModelTeacher(as_model(load(teacher)))
        corpus = wholly_labelled(trees, ours.by_node(trees)[0], ours.labels)
    else:
        corpus = _partly_labelled(Classifier(teacher, labels), inputs, trees, phrases)
    student = train("table_distilled", corpus, workdir=workdir, overwrite=overwrite, **settings)
    return as_model(student)


class ModelTeacher:
    """One of our sentiment models. Its labels are kept in the cache, under its digest."""

    def __init__(self, model: Model) -> None:
        self.model, self.labels = model, model.labels

    def predict(self, texts: Sequence[str]) -> dict[str, Logits]:
        """Return the logits of each distinct text, which are those of its tree's root."""
        examples = [split_text(t, "a text", self.model.vocabulary.respell).example for t in texts]
        trees = parse(self.model.parser, examples)
        roots = np.log(self.by_node(trees)[0][root_positions(trees)]) if trees else ()
        return dict(zip(texts, roots, strict=True))

    def word_states(self, words: Sequence[str]) -> Float[np.ndarray, "words size"]:
        """Return the state that the model's encoder gives to each word alone."""
        found = []
        for own in buckets.in_batches(Example((word,), children=()) for word in words):
            [(_, data)] = scorer_of(self.model).datasets(own)
            found.append(np.asarray(data.lexicon.vectors)[: len(own)].copy())
        return np.concatenate(found)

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
        nodes = root_positions(trees)[-1] + 1
        logits = np.concatenate([found[key] for key in keys]).reshape(nodes, -1)
        return np.exp(logits[:, : len(self.labels)]), np.exp(logits[:, len(self.labels) :])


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


def wholly_labelled(
    trees: Sequence[Example], probabilities: Float[np.ndarray, "nodes levels"], labels: Scale
) -> Corpus:
    """Give every node of some trees its probabilities, rounded so that millions share a few."""
    sorts = []  # 0 for a word, 1 for a phrase, and 2 for a sentence or a whole text.
    for tree in trees:
        whole = {*tree.sentence_spans(), (0, len(tree.words))}
        sorts += [2 if span in whole else span[1] - span[0] > 1 for span in tree.spans()]
    rounded = np.column_stack([np.round(_STEPS * probabilities), sorts]).astype(np.uint8)
    _, firsts, rows = np.unique(rounded.view(f"V{len(labels) + 1}").ravel(), True, True)
    shares = rounded[firsts, :-1] / rounded[firsts, :-1].sum(axis=1, keepdims=True)
    shares *= np.array([_WORD_WEIGHT, _EVERY_PHRASE_WEIGHT, _SENTENCE_WEIGHT])[rounded[firsts, -1:]]
    by_tree = np.split(rows, root_positions(trees)[:-1] + 1)
    labelled = [
        dataclasses.replace(tree, labels=tuple(own.tolist()))
        for tree, own in zip(trees, by_tree, strict=True)
    ]
    return with_targets(labelled, soft(shares), labels, from_table=True)


def _partly_labelled(
    teacher: Classifier, inputs: Sequence[Input], trees: Sequence[Example], phrases: int
) -> Corpus:
    """Give some nodes the teacher's probabilities for their words alone."""
    counts = collections.Counter(form for tree in trees for form in RESPELT.forms(tree.words))
    recurring = {form for form, count in counts.items() if count > 1}
    rows: dict[_Query, int] = {}  # Each distinct query's row of the targets.
    labelled = []
    for given, tree in zip(inputs, trees, strict=True):
        labels = [UNLABELLED] * len(tree.labels)
        for node, query in _queries(given, tree, recurring, phrases).items():
            labels[node] = rows.setdefault(query, len(rows))
        labelled.append(dataclasses.replace(tree, labels=tuple(labels)))
    logits = teacher.predict([text for text, _ in rows])
    shares = np.array([weight * softmax(logits[text]).astype(float) for text, weight in rows])
    return with_targets(labelled, soft(shares), teacher.labels, from_table=True)


def _queries(
    given: Input, tree: Example, recurring: Container[str], phrases: int
) -> dict[int, _Query]:
    """Choose the nodes of one text that the teacher labels, and what it is shown for each."""
    spans, forms = tree.spans(), RESPELT.forms(tree.words)
    plain = given.plain
    texts = [plain.text[a:b] for a, b in tree.node_spans(plain.from_original(given.offsets))]
    texts[: len(forms)] = (" ".join(informal.gloss(f, ())) for f in forms)  # An emoji by its name.

    weights = {node: _WORD_WEIGHT for node, form in enumerate(forms) if form in recurring}
    starts, stops = np.transpose(spans)
    is_short = (stops - starts >= 2) & (stops - starts <= _LONGEST_PHRASE)
    for first, end in tree.sentence_spans():
        top = spans.index((first, end))
        short = np.flatnonzero(is_short & (first <= starts) & (stops <= end))
        # They are drawn by the sentence alone, so that saved labels serve wherever it occurs.
        rng = np.random.default_rng(zlib.crc32(texts[top].encode(errors="replace")))
        weights |= dict.fromkeys(rng.permutation(short)[:phrases].tolist(), _PHRASE_WEIGHT)
        weights[top] = _SENTENCE_WEIGHT
    if len(forms) <= _LONGEST_TEXT:
        weights[len(spans) - 1] = _SENTENCE_WEIGHT
    return {node: (texts[node], weight) for node, weight in weights.items()}
