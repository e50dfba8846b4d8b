"""The stages that make the bundled model, in order. Its model card describes them."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import optax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.loading import Data
from jaxsent.files import PathLike
from jaxsent.inference.checkpoint import WORD_UNIT, quantised, vectors_file
from jaxsent.inference.locations import TOPIC_EMBEDDINGS_FILE
from jaxsent.inference.model import Model, Parser, as_model, as_parser, load
from jaxsent.recipe import (
    aspect_data,
    composing,
    debiasing,
    everyday,
    links,
    mixture,
    parser_data,
    second_teacher,
    topic_embeddings,
)
from jaxsent.recipe.nouns import find_nouns
from jaxsent.text.nouns import NOUNS
from jaxsent.training.flagfiles import configure
from jaxsent.training.teacher import ModelTeacher
from jaxsent.training.train import train
from jaxsent.training.workdir import is_finished

_NEUTRAL_ODDS = 1.4  # It was chosen for this model, on the three-class dev sets.
# How many texts each frame of a file gives, to the student and then for polishing.
_FRAMED, _FRAMED_LAST = {"sentences": 80}, {"sentences": 45, "plain": 480}
# On dev, more of the first two helps constructions, and more of the third helps the domains.
_FRAMES_WEIGHT, _STUDENT_SHARE, _EARLIER_SHARE = 0.6, 0.2, 0.5
_FEWEST_OCCURRENCES = 3  # A rarer word keeps no residual, and is read by its vector alone.

Trained = TypeVar("Trained", Model, Parser)


def rebuild(
    workdir: Path,
    data_dir: PathLike | None,
    output: Path,
    teacher: str,
    earlier: str,
    encoder: str,
) -> None:
    """Run every stage that has not finished, and write all that is bundled into `output`."""

    def stage(name: str, config: str, data: Callable[[], Data], **settings: Path) -> Model | Parser:
        if not is_finished(workdir / name):
            train(configure(config, **settings), data(), workdir=workdir / name, data_dir=data_dir)
        return load(workdir / name)

    labeller = ModelTeacher(as_model(load(teacher)))
    alike = debiasing.families(labeller, data_dir)

    trees = parser_data.corpus(data_dir)
    parser = as_parser(stage("parser", "bundled_parser", lambda: trees), "parser")
    parser = _finished(parser, trees, alike)
    start = as_model(stage("treebank", "bundled_start", lambda: "sst"))
    start.replace(parser=parser).save(workdir / "start")

    if not is_finished(workdir / "earlier"):  # By a second run, the output may have replaced it.
        as_model(load(earlier)).replace(parser=parser).save(workdir / "earlier")

    people = mixture.by_people(labeller, data_dir, parser)
    texts, words = mixture.by_teacher(labeller, data_dir, parser, people)
    real = composing.real(labeller, data_dir, parser)
    grammar = composing.training_grammar(labeller, data_dir)

    def mixed(*parts: Corpus) -> Corpus:
        # With no dev split, the last average of the weights is kept.
        return corpora.with_splits(debiasing.substituted(corpora.mixed(parts), data_dir), dev=[])

    swaps = debiasing.swaps(labeller, data_dir, parser)
    everything = mixed(
        *people, texts, words, real, swaps, composing.framed(grammar, parser, _FRAMED)
    )

    def polishing() -> Corpus:
        """Lean on plain text, with both teachers' labels of it, and on new framed texts."""
        second = as_model(load(workdir / "earlier"))
        both = second_teacher.blended(texts, second, _EARLIER_SHARE)
        plain = second_teacher.plain(second, data_dir)
        treebank, *domains = people
        halves = (corpora.with_splits(own, train=own.splits["train"][::2]) for own in domains)
        frames = corpora.weighted(composing.framed(grammar, parser, _FRAMED_LAST), _FRAMES_WEIGHT)
        return mixed(treebank, *halves, both, both, plain, plain, words, real, frames)

    student = stage("student", "bundled_tree_lstm", lambda: everything, init=workdir / "start")
    polished = stage("polished", "bundled_polish", polishing, init=workdir / "student")
    small = _finished(_averaged(as_model(student), as_model(polished)), everything, alike)
    small = links.fitted(small, data_dir)
    small.save(workdir / "small")

    nouns = find_nouns(data_dir)
    with_aspects = stage(
        "aspects",
        "bundled_terms",
        lambda: aspect_data.corpus(labeller, data_dir, frozenset(nouns)),
        init=workdir / "small",
        dev_data=everyday.find(data_dir, "aspects/mams-dev.csv"),
    )
    small.replace(
        architecture=with_aspects.architecture,
        params=small.params._replace(terms=with_aspects.params.terms),
        config=dataclasses.replace(small.config, init="", data="the corpora in its model card"),
        neutral_odds=_NEUTRAL_ODDS,
    ).save(output)
    (output / NOUNS.name).write_text("\n".join(nouns) + "\n", encoding="utf-8")
    (output / TOPIC_EMBEDDINGS_FILE.name).write_bytes(
        vectors_file(topic_embeddings.fitted(encoder, data_dir))
    )


def _averaged(student: Model, polished: Model) -> Model:
    """Mix the weights of the student, which composes better, into those of the polished model."""
    rows = polished.vocabulary.rows_of(student.vocabulary)  # Polishing met some new words.
    params = polished.params._replace(words=polished.params.words[rows])
    return student.replace(params=optax.incremental_update(student.params, params, _STUDENT_SHARE))


def _finished(model: Trained, corpus: Corpus, alike: Sequence[Sequence[str]]) -> Trained:
    """Drop a model's rare words, tie those that are `alike`, and quantise the embeddings."""
    counts = collections.Counter(
        form for example in corpus.splits["train"] for form in model.vocabulary.forms(example.words)
    )
    common = (entry for entry in model.vocabulary.entries if counts[entry] >= _FEWEST_OCCURRENCES)
    entries = tuple(dict.fromkeys(itertools.chain(common, *alike)))
    vocabulary = dataclasses.replace(model.vocabulary, entries=entries)
    residuals = np.asarray(model.params.words)[model.vocabulary.rows_of(vocabulary)]
    residuals = debiasing.tied(residuals, vocabulary, model.params.projection, alike)
    params = model.params._replace(words=quantised(residuals) * WORD_UNIT)
    return dataclasses.replace(model, vocabulary=vocabulary, params=params)
