"""A corpus and settings as a job. New words and the vectors' scale come from train alone."""

import collections
import dataclasses
import logging
from collections.abc import Sequence

import numpy as np

from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import targets as tables
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.lexicons import read_lexicon
from jaxsent.corpora.targets import Targets
from jaxsent.errors import JaxsentError
from jaxsent.inference import checkpoint, predicting
from jaxsent.inference.model import BUNDLED, Model, bundled_parser, load
from jaxsent.inference.parsing import parse
from jaxsent.models.architecture import reads_trees, terms_network
from jaxsent.models.model_types import architecture_for, model_type_for
from jaxsent.text import typed
from jaxsent.text.examples import UNLABELLED, Example, all_labels, flatten
from jaxsent.text.vectors import Vectors, load_vectors
from jaxsent.text.vocabulary import Vocabulary
from jaxsent.training.job import Job

_TEXTS_SAMPLED = 10_000
_USUAL_LENGTH = 3  # Words. A phrase of this length keeps its weight.

_log = logging.getLogger(__name__)


def make_job(config: Config, corpus: Corpus, kept: Model | None = None) -> Job:
    """Encodes the training split. A run that resumes reads it as its `kept` model did."""
    source = load(config.init) if config.init and not kept else None
    like, parses = kept or source, model_type_for(config).composition == "parser"
    parser = None if parses else like.parser if like else bundled_parser()
    examples, targets = _training_examples(config, corpus, parses)
    if has_terms := corpora.has_terms(corpus):
        if like is None or not reads_trees(like.architecture):
            raise JaxsentError("terms are learned on top of a tree model; name one with --init")
        architecture = dataclasses.replace(like.architecture, outside=like.architecture.dim)
        network = terms_network(architecture)
    else:
        network = architecture_for(config, 2, 0).network
    if parser and network.composition.cell:
        examples = [_with_terms_at_words(tree) for tree in parse(parser, examples)]
    elif parser and not (examples := flatten(examples, config.train_on)):
        raise JaxsentError(f"{config.data} has no labelled sentences; try --train_on=phrases")
    if config.train_on == "between":
        examples, targets = _by_occurrences(examples, targets)

    if like is None:
        vocabulary = Vocabulary((), config.lemmatise, model_type_for(config).pairs, config.respell)
        vocabulary = vocabulary.fit(examples)
        vectors = _vectors(config, vocabulary)
    else:
        vocabulary, vectors = like.vocabulary.extended(examples), like.vectors
    if corpus.from_table and not kept:
        _warn_if_unreadable(corpus.splits["train"], vocabulary, source, vectors)
    table = vectors.lookup(("", *vocabulary.entries), vocabulary.respell) if vectors else None
    if not has_terms:
        size = vectors.matrix.shape[1] if vectors else 0
        architecture = architecture_for(config, targets.shares.shape[1], size)
    encoded = network.composition.layout.encode(vocabulary, examples)
    parts = vocabulary, targets, vectors, table, source or (kept if has_terms else None), parser
    return Job(config, architecture, network, encoded, *parts)


def _vectors(config: Config, vocabulary: Vocabulary) -> Vectors | None:
    if config.vectors == BUNDLED:
        return checkpoint.held_vectors()
    return (
        load_vectors(config.vectors, vocabulary.entries, config.components)
        if config.vectors
        else None
    )


def _training_examples(
    config: Config, corpus: Corpus, parses: bool
) -> tuple[Sequence[Example], Targets]:
    corpus = dataclasses.replace(corpus, splits={"train": corpus.splits["train"]})
    if parses:
        if not (trees := [example for example in corpus.splits["train"] if example.children]):
            raise JaxsentError(f"a parser learns from bracketed trees, and {config.data} has none")
        return trees, tables.plain(2)
    if config.lexicon:
        corpus = corpus + read_lexicon(config.lexicon, corpus.labels)
    if config.binary:
        corpus = corpora.binarised(corpus, config.half_neutral)
    examples, targets = corpus.splits["train"], corpora.targets_of(corpus)
    terms = [label for example in examples for *_, label in example.terms]
    labels = np.array(terms) if terms else all_labels(examples)
    counts = np.bincount(labels[labels != UNLABELLED], minlength=len(targets.shares))
    if (found := np.count_nonzero(totals := counts @ targets.shares)) < 2:
        hint = " (for labels that are 0 and 1 already, use --levels=2)" if config.binary else ""
        raise JaxsentError(
            f"the training part of {config.data} holds {'one class only' if found else 'no labels'}"
            f", and needs two different labels{hint}"
        )
    if config.balance or config.class_weights:
        even = totals.sum() / found / np.maximum(totals, 1e-9) if config.balance else 1
        weights = targets.shares @ (even * _class_weights(config, len(totals)))
        scale = weights / np.maximum(targets.shares.sum(axis=1), 1e-9)
        targets = targets._replace(shares=targets.shares * scale[:, None])
    return examples, tables.blurred(targets, config.label_blur)


def _class_weights(config: Config, levels: int) -> np.ndarray:
    try:
        weights = np.array(
            config.class_weights.split(",") if config.class_weights else [1] * levels, float
        )
        if len(weights) == levels and ((weights > 0) & np.isfinite(weights)).all():
            return weights
    except ValueError:
        pass
    raise JaxsentError(f"--class_weights must be {levels} positive numbers, one for each label")


def _by_occurrences(phrases: Sequence[Example], targets: Targets) -> tuple[list[Example], Targets]:
    """Each distinct phrase once, weighing its occurrences times its length."""
    counts = collections.Counter(phrases)
    rows = Targets(*(column[all_labels(list(counts))] for column in targets))
    weights = np.array([[n * len(p.words) / _USUAL_LENGTH] for p, n in counts.items()])
    table, labels = tables.indexed([rows._replace(shares=rows.shares * weights)])
    return [Example(p.words, (k,)) for p, k in zip(counts, labels.tolist(), strict=True)], table


def _with_terms_at_words(tree: Example) -> Example:
    """If the tree has terms, each one's label is on its words, and no other node has one."""
    if not tree.terms:
        return tree
    labels = [UNLABELLED] * len(tree.labels)
    for first, end, label in tree.terms:
        labels[first:end] = [label] * (end - first)
    return dataclasses.replace(tree, labels=tuple(labels))


def _warn_if_unreadable(
    texts: Sequence[Example], vocabulary: Vocabulary, source: Model | None, vectors: Vectors | None
) -> None:
    """A word that is new to the model and occurs once stands for those that new text will hold."""
    counts = collections.Counter(
        f for text in texts[:_TEXTS_SAMPLED] for f in vocabulary.forms(text.words)
    )
    counts = collections.Counter(
        {f: n for f, n in counts.items() if typed.is_word(f) and " " not in f}
    )
    known = source.vocabulary if source else (), vectors or ()
    lone = sum(n == 1 and not any(form in words for words in known) for form, n in counts.items())
    if lone > (1 - predicting.READABLE) * counts.total():
        _log.warning(
            "the model cannot read %.0f%% of the words: they are new to it and occur once. It "
            "needs more rows or, for a language written without spaces, spaces between the words",
            100 * lone / counts.total(),
        )
