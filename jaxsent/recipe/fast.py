"""The stages that make the fast model, in order. Its card describes them."""

import dataclasses
import itertools
from collections.abc import Container, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np

from jaxsent.applied.inference.checkpoint import WORD_UNIT, quantised, vectors_file
from jaxsent.applied.inference.locations import NOUNS_FILE, SUBJECTS_FILE, TOPIC_EMBEDDINGS_FILE
from jaxsent.applied.inference.model import Model, Parser, as_model, bundled_parser, load
from jaxsent.applied.inference.trained import in_mixed_precision
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.experiments.distil import ModelTeacher
from jaxsent.files import PathLike
from jaxsent.recipe import (
    aspect_data,
    debiasing,
    fast_data,
    framing,
    subjects,
    taught,
    texts,
    topic_embeddings,
)
from jaxsent.recipe.neutrality import with_fitted_odds
from jaxsent.recipe.stages import trained
from jaxsent.recipe.subjects import find_nouns

Trained = TypeVar("Trained", Model, Parser)


def rebuild(
    workdir: Path,
    data_dir: PathLike | None,
    output: Path,
    teacher: str,
    encoder: str,
    bfloat16: bool,
) -> None:
    """Run every stage that has not finished, and write all that is bundled into `output`."""
    parser = bundled_parser()
    model = as_model(load(teacher))
    labeller = ModelTeacher(in_mixed_precision(model) if bfloat16 else model)
    real = taught.label(labeller, parser, texts.for_teacher(data_dir))
    words = taught.label(labeller, parser, fast_data.lone_words(real))
    source = framing.training_grammar(data_dir, real, words)

    parts = fast_data.parts(data_dir, parser, real, words, source)
    mixture = corpora.mixed(list(parts.values()))
    mixture = corpora.with_splits(mixture, dev=[])  # So the last average of the weights is kept.
    student = as_model(load(trained(workdir, "student", "bundled_tree_lstm", mixture)))
    alike = debiasing.families(data_dir, labeller)
    # Many real names are unknown words, so the first family, of names, is read as those are.
    learned = debiasing.listed_terms().difference(alike[0])
    student = finished(student.replace(parser=parser), mixture, alike, learned)
    student.save(workdir / "phrases")

    nouns = find_nouns(data_dir)
    aspects = aspect_data.corpus(data_dir, real, source, frozenset(nouns))
    both = load(trained(workdir, "aspects", "bundled_terms", aspects, init=workdir / "phrases"))
    topics = topic_embeddings.fitted(encoder, data_dir)
    of_subjects = subjects.fitted(topics, frozenset(nouns), data_dir)
    with_fitted_odds(student, data_dir).replace(
        architecture=both.architecture,
        params=student.params._replace(terms=both.params.terms),
        config=dataclasses.replace(student.config, data="the corpora in its model card"),
    ).save(output)
    (output / NOUNS_FILE.name).write_text("\n".join(nouns) + "\n", encoding="utf-8")
    (output / TOPIC_EMBEDDINGS_FILE.name).write_bytes(vectors_file(topics))
    (output / SUBJECTS_FILE.name).write_bytes(vectors_file(of_subjects))


def finished(
    model: Trained, corpus: Corpus, alike: Sequence[Sequence[str]], learned: Container[str]
) -> Trained:
    """Drop a model's rare words, tie those that are `alike`, and quantise the embeddings."""
    counts = fast_data.word_counts(corpus.splits["train"])
    common = (
        entry for entry in model.vocabulary.entries if counts[entry] >= fast_data.FEWEST_OCCURRENCES
    )
    entries = tuple(dict.fromkeys(itertools.chain(common, *alike)))
    vocabulary = dataclasses.replace(model.vocabulary, entries=entries)
    residuals = np.asarray(model.params.words)[model.vocabulary.rows_of(vocabulary)]
    residuals = debiasing.tied(residuals, vocabulary, model.params.projection, alike, learned)
    params = model.params._replace(words=quantised(residuals) * WORD_UNIT)
    return dataclasses.replace(model, vocabulary=vocabulary, params=params)
