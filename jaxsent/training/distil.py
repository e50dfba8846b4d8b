"""`jaxsent.distil`, which trains a small model of phrases on a large classifier's labels."""

import collections
import dataclasses
import os
import zlib
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import softmax

from jaxsent.corpora.corpus import Corpus, with_targets
from jaxsent.corpora.targets import soft
from jaxsent.errors import JaxsentError, log
from jaxsent.files import PathLike
from jaxsent.inference.inputs import Input, Texts
from jaxsent.inference.locations import INDEX, find
from jaxsent.inference.model import Model, Parser, as_model, load
from jaxsent.inference.parsing import parse
from jaxsent.inference.stream import open_stream
from jaxsent.settings import TableSettings, flag_values, names_in
from jaxsent.tables.columns import column_names
from jaxsent.text import informal
from jaxsent.text.examples import UNLABELLED, Example
from jaxsent.text.placeholders import is_blank
from jaxsent.text.vocabulary import RESPELT
from jaxsent.training.teacher import Classifier, ModelTeacher, Teacher
from jaxsent.training.train import train
from jaxsent.training.workdir import check_free

# How much a sentence or a whole text, a phrase and a word count in the loss.
_SENTENCE_WEIGHT, _PHRASE_WEIGHT, _WORD_WEIGHT = 4.0, 2.0, 0.1
_EVERY_PHRASE_WEIGHT = 0.25  # Where all of a sentence's phrases are labelled, and not two.
_LONGEST_PHRASE, _LONGEST_TEXT = 7, 100  # Words.


class Sampling(NamedTuple):
    """Which nodes of a text the teacher labels, beside its sentences and the words that recur.

    Attributes:
      phrases: how many short phrases of each sentence, on average.
      whole_texts: whether it also labels a short text of several sentences.
      frame: the sentence in which it sees a word or a phrase.
    """

    phrases: float
    whole_texts: bool = True
    frame: str = "{}"


class _Query(NamedTuple):
    """What the teacher is shown for a node, and the weight of its answer."""

    text: str
    weight: float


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
    if (find(teacher) / INDEX).is_file():
        corpus = wholly_labelled(ModelTeacher(as_model(load(teacher))), inputs, start.parser)
    else:
        sampling = Sampling(phrases)
        corpus = teacher_labelled(Classifier(teacher, labels), inputs, start.parser, sampling)
    return as_model(
        train("table_distilled", corpus, workdir=workdir, overwrite=overwrite, **settings)
    )


def wholly_labelled(teacher: ModelTeacher, inputs: Sequence[Input], parser: Parser) -> Corpus:
    """Parse the inputs, and give every node the teacher's probabilities."""
    trees = parse(parser, [given.example for given in inputs])
    weights: list[float] = []
    probabilities, labelled = softmax(teacher.by_node(trees), axis=1), []
    for tree in trees:
        rows = range(len(weights), len(weights) + len(tree.labels))
        labelled.append(dataclasses.replace(tree, labels=tuple(rows)))
        whole = {*tree.sentence_spans(), (0, len(tree.words))}
        for start, end in tree.spans():
            of_a_part = _WORD_WEIGHT if end - start == 1 else _EVERY_PHRASE_WEIGHT
            weights.append(_SENTENCE_WEIGHT if (start, end) in whole else of_a_part)
    targets = soft(probabilities * np.array(weights)[:, None])
    return with_targets(labelled, targets, teacher.labels, from_table=True)


def teacher_labelled(
    teacher: Teacher, inputs: Sequence[Input], parser: Parser, sampling: Sampling
) -> Corpus:
    """Parse the inputs, and give some nodes the teacher's probabilities for their words alone."""
    trees = parse(parser, [given.example for given in inputs])
    counts = collections.Counter(form for tree in trees for form in RESPELT.forms(tree.words))
    recurring = {form for form, count in counts.items() if count > 1}
    rows: dict[_Query, int] = {}  # Each distinct query's row of the targets.
    labelled = []
    for given, tree in zip(inputs, trees, strict=True):
        labels = [UNLABELLED] * len(tree.labels)
        for node, query in _queries(given, tree, recurring, sampling).items():
            labels[node] = rows.setdefault(query, len(rows))
        labelled.append(dataclasses.replace(tree, labels=tuple(labels)))
    outputs = teacher.predict([query.text for query in rows])
    probabilities = softmax([outputs[query.text] for query in rows], axis=1)
    targets = soft(probabilities * [[query.weight] for query in rows])
    return with_targets(labelled, targets, teacher.labels, from_table=True)


def _queries(
    given: Input, tree: Example, recurring: Container[str], sampling: Sampling
) -> dict[int, _Query]:
    """Choose the nodes of one text that the teacher labels, and what it is shown for each."""
    spans, forms = tree.spans(), RESPELT.forms(tree.words)
    plain = given.plain
    texts = [plain.text[a:b] for a, b in tree.node_spans(plain.from_original(given.offsets))]
    texts[: len(forms)] = (" ".join(informal.gloss(f, ())) for f in forms)  # An emoji by its name.

    def fragment(node: int, weight: float) -> _Query:
        has_letters = any(map(str.isalpha, texts[node]))
        return _Query(sampling.frame.format(texts[node]) if has_letters else texts[node], weight)

    def sentence(node: int) -> _Query:
        is_one_word = node < len(forms)
        return (
            fragment(node, _SENTENCE_WEIGHT)
            if is_one_word
            else _Query(texts[node], _SENTENCE_WEIGHT)
        )

    queries = {n: fragment(n, _WORD_WEIGHT) for n, form in enumerate(forms) if form in recurring}
    for first, end in tree.sentence_spans():
        top = spans.index((first, end))
        short = [
            node
            for node, (start, stop) in enumerate(spans)
            if first <= start and stop <= end and 2 <= stop - start <= _LONGEST_PHRASE
        ]
        # They are drawn by the sentence alone, so that saved labels serve wherever it occurs.
        rng = np.random.default_rng(zlib.crc32(texts[top].encode(errors="replace")))
        drawn = rng.permutation(short)[: int(sampling.phrases + rng.random())].tolist()
        queries |= {node: fragment(node, _PHRASE_WEIGHT) for node in drawn}
        queries[top] = sentence(top)
    if sampling.whole_texts and len(forms) <= _LONGEST_TEXT:
        queries[len(spans) - 1] = sentence(len(spans) - 1)
    return queries
