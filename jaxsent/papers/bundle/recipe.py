"""Rebuilds the model that comes with the package. It needs the `encoders` extra.

python -m jaxsent.papers.bundle [WORKDIR]

Each stage has a folder in WORKDIR, so the same command goes on after an interruption.
"""

import collections
import dataclasses
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import optax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.files import PathLike
from jaxsent.inference.checkpoint import WORD_UNIT
from jaxsent.inference.model import FOLDER, Model, load
from jaxsent.inference.trained import Trained
from jaxsent.papers import everyday
from jaxsent.papers.bundle import aspect_data, fine_tuning, parser_data
from jaxsent.papers.bundle import mixture as bundle_corpus
from jaxsent.papers.bundle.nouns import find_nouns
from jaxsent.text.nouns import NOUNS
from jaxsent.training.teacher import TERMS, Teacher
from jaxsent.training.train import train
from jaxsent.training.workdir import is_finished

_FEWEST_OCCURRENCES = 3  # A rarer word keeps no residual, and is read by its vector alone.


def rebuild(workdir: Path, data_dir: PathLike | None = None, folder: Path = FOLDER) -> None:
    """Writes the model into `folder`, and the list of nouns into the package."""

    def stage(name: str, config: str, data: Callable[[], Any], **settings: Any) -> Any:
        if not is_finished(workdir / name):
            train(config, data(), workdir=workdir / name, data_dir=data_dir, **settings)
        return load(workdir / name)

    NOUNS.write_text("\n".join(find_nouns(data_dir)) + "\n", encoding="utf-8")
    if not (workdir / "teacher" / TERMS).exists():
        fine_tuning.fine_tune(fine_tuning.lessons(data_dir), workdir / "teacher")
    teacher = Teacher(str(workdir / "teacher"), quick=True)

    full = stage("parser", "bundled_parser", lambda: parser_data.corpus(data_dir))
    parser = shrunk(full, parser_data.corpus(data_dir))
    start = stage("treebank", "bundled_start", lambda: "sst")
    start.replace(parser=parser).save(workdir / "start")

    people = bundle_corpus.by_people(teacher, data_dir, parser)
    taught = bundle_corpus.by_teacher(teacher, data_dir, parser, people)
    mixture = _without_dev([*people, *taught])
    student = stage("student", "bundled_tree_lstm", lambda: mixture, init=workdir / "start")
    polished = stage(
        "polished", "bundled_polish", lambda: polishing(people, taught), init=workdir / "student"
    )
    # On dev the first is better on the treebank and the second elsewhere, so they meet halfway.
    halfway = optax.incremental_update(polished.params, student.params, 0.5)
    shrunk(student.replace(params=halfway), mixture).save(small := workdir / "small")

    dev = everyday.find(data_dir, "aspects/mams-dev.csv")
    terms = stage(
        "terms",
        "bundled_terms",
        lambda: aspect_data.corpus(teacher, data_dir),
        init=small,
        dev_data=dev,
    )
    with_terms(load(small), terms).replace(data_checksum=start.data_checksum).save(folder)


def polishing(people: Sequence[Corpus], taught: Sequence[Corpus]) -> Corpus:
    """More of the treebank and the teacher, whose labels the classifier itself must follow."""
    treebank, *domains = people
    halves = (corpora.with_split(d, "train", d.splits["train"][::2]) for d in domains)
    return _without_dev([treebank, treebank, *halves, *taught, *taught])


def _without_dev(parts: Sequence[Corpus]) -> Corpus:
    """So the last average of the weights is kept."""
    return corpora.with_split(corpora.mixed(parts), "dev", [])


def shrunk(model: Any, corpus: Corpus) -> Any:
    """Without its rare words, and with a table that takes a byte an entry."""
    counts = collections.Counter(
        form for example in corpus.splits["train"] for form in model.vocabulary.forms(example.words)
    )
    entries = tuple(e for e in model.vocabulary.entries if counts[e] >= _FEWEST_OCCURRENCES)
    vocabulary = dataclasses.replace(model.vocabulary, entries=entries)
    words = np.asarray(model.params.words)[model.vocabulary.rows_of(vocabulary)]
    words = np.round(words / WORD_UNIT).clip(-127, 127).astype(np.int8) * WORD_UNIT
    return dataclasses.replace(
        model, vocabulary=vocabulary, params=model.params._replace(words=words)
    )


def with_terms(student: Model, terms: Trained) -> Model:
    """The student, with the pass down that was trained on top of it, and no record of paths."""
    return student.replace(
        architecture=terms.architecture,
        params=student.params._replace(terms=terms.params.terms),
        config=dataclasses.replace(student.config, init="", data="sst"),
    )
