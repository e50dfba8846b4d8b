"""`jaxsent.distil`, which trains a small model of phrases on a large classifier's labels."""

import collections
import dataclasses
import os
import zlib
from collections.abc import Container, Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxsent.applied.inference.inputs import Input, Texts, open_stream
from jaxsent.applied.inference.locations import INDEX, find
from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.tables.columns import column_names
from jaxsent.applied.text import informal
from jaxsent.applied.text.examples import UNLABELLED, Example, root_positions
from jaxsent.applied.text.informal import is_blank
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.corpora.corpus import Corpus, soft, with_targets
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.teacher import Classifier, ModelTeacher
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
    trees = parse(start.parser, [given.example for given in inputs])
    if (find(teacher) / INDEX).is_file():
        ours = ModelTeacher(as_model(load(teacher)))
        corpus = wholly_labelled(trees, ours.by_node(trees)[0], ours.labels)
    else:
        corpus = _partly_labelled(Classifier(teacher, labels), inputs, trees, phrases)
    return as_model(
        train("table_distilled", corpus, workdir=workdir, overwrite=overwrite, **settings)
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
    shares *= np.array([[_WORD_WEIGHT], [_EVERY_PHRASE_WEIGHT], [_SENTENCE_WEIGHT]])[
        rounded[firsts, -1]
    ]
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
    outputs = teacher.predict([query.text for query in rows])
    probabilities = softmax([outputs[query.text] for query in rows], axis=1)
    targets = soft(probabilities * [[query.weight] for query in rows])
    return with_targets(labelled, targets, teacher.labels, from_table=True)


def _queries(
    given: Input, tree: Example, recurring: Container[str], phrases: int
) -> dict[int, _Query]:
    """Choose the nodes of one text that the teacher labels, and what it is shown for each."""
    spans, forms = tree.spans(), RESPELT.forms(tree.words)
    plain = given.plain
    texts = [plain.text[a:b] for a, b in tree.node_spans(plain.from_original(given.offsets))]
    texts[: len(forms)] = (" ".join(informal.gloss(f, ())) for f in forms)  # An emoji by its name.

    queries = {
        node: _Query(texts[node], _WORD_WEIGHT)
        for node, form in enumerate(forms)
        if form in recurring
    }
    for first, end in tree.sentence_spans():
        top = spans.index((first, end))
        short = [
            node
            for node, (start, stop) in enumerate(spans)
            if first <= start and stop <= end and 2 <= stop - start <= _LONGEST_PHRASE
        ]
        # They are drawn by the sentence alone, so that saved labels serve wherever it occurs.
        rng = np.random.default_rng(zlib.crc32(texts[top].encode(errors="replace")))
        drawn = rng.permutation(short)[:phrases].tolist()
        queries |= {node: _Query(texts[node], _PHRASE_WEIGHT) for node in drawn}
        queries[top] = _Query(texts[top], _SENTENCE_WEIGHT)
    if len(forms) <= _LONGEST_TEXT:
        queries[len(spans) - 1] = _Query(texts[-1], _SENTENCE_WEIGHT)
    return queries
