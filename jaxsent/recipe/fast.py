"""The stages that make the fast model, in order. Its card describes them."""

import dataclasses
import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxsent import scales
from jaxsent.applied.inference.checkpoint import WORD_UNIT, quantised, vectors_file
from jaxsent.applied.inference.locations import NOUNS_FILE, SUBJECTS_FILE, TOPIC_EMBEDDINGS_FILE
from jaxsent.applied.inference.model import (
    Model,
    as_model,
    load,
    pipeline_of,
)
from jaxsent.applied.inference.trained import in_mixed_precision
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import log
from jaxsent.experiments.distil import ModelTeacher
from jaxsent.files import PathLike
from jaxsent.recipe import (
    debiasing,
    dictionary,
    everyday,
    fast_data,
    framing,
    subjects,
    teaching,
    topic_embeddings,
)
from jaxsent.recipe.stages import trained
from jaxsent.settings import BUNDLED

_ODDS = (None, 1.0, 1.2, 1.4, 1.7, 2.0)
_DISPUTED_TIMES = 2
_FEWEST_OCCURRENCES = 12  # A rarer word keeps no residual, and is read by its vector alone.


def rebuild(
    workdir: Path,
    data_dir: PathLike | None,
    output: Path,
    teacher: str,
    encoder: str,
    bfloat16: bool,
    word_list: Sequence[Path],
) -> None:
    """Run every stage that has not finished, and write all that is bundled into `output`."""
    listed, large = dictionary.listed_words(word_list), as_model(load(teacher))
    labeller = ModelTeacher(in_mixed_precision(large) if bfloat16 else large)
    real = teaching.label(labeller, teaching.for_teacher(data_dir))
    polar = dictionary.with_polarity(teaching.label(labeller, listed))
    words = teaching.label(labeller, fast_data.lone_words(real, polar))
    source = framing.training_grammar(data_dir, real, words)
    mixture = fast_data.for_phrases(data_dir, real, words, source)
    vectors = dictionary.embeddings(labeller, mixture.splits["train"], polar, workdir)

    def stage(name: str, corpus: Corpus, **settings: object) -> tuple[Path, Model]:
        folder = trained(workdir, name, f"bundled_{name}", corpus, **settings)
        return folder, as_model(load(folder))

    folder, student = stage("tree_lstm", mixture, vectors=vectors)
    more = teaching.label(labeller, teaching.doubtful(student, data_dir, real.texts))
    disputed = [teaching.disputed(student, own).corpus() for own in (real, more)]
    mixture = corpora.mixed([mixture, more.corpus(), *disputed * _DISPUTED_TIMES])
    folder, student = stage("disputes", mixture, init=folder)
    _, student = stage("steadying", fast_data.for_steadying(student, real, mixture), init=folder)
    student = finished(student, mixture, debiasing.families(data_dir, labeller))
    student.save(workdir / "phrases")

    nouns = subjects.find_nouns(data_dir)
    aspects = fast_data.for_aspects(data_dir, real, source, frozenset(nouns))
    _, both = stage("terms", aspects, init=workdir / "phrases")
    record = {"data": "the corpora in its model card", "vectors": BUNDLED, "init": ""}
    with_fitted_odds(student, data_dir).replace(
        architecture=both.architecture,
        params=student.params._replace(terms=both.params.terms),
        config=dataclasses.replace(student.config, **record),  # type: ignore[arg-type]
    ).save(output)
    topics = topic_embeddings.fitted(encoder, data_dir)
    of_subjects = subjects.fitted(topics, frozenset(nouns), data_dir)
    (output / NOUNS_FILE.name).write_text("\n".join(nouns) + "\n", encoding="utf-8")
    (output / TOPIC_EMBEDDINGS_FILE.name).write_bytes(vectors_file(topics))
    (output / SUBJECTS_FILE.name).write_bytes(vectors_file(of_subjects))


def finished(model: Model, corpus: Corpus, alike: Sequence[Sequence[str]]) -> Model:
    """Drop a model's rare words, tie those that are `alike`, and quantise the embeddings."""
    counts = fast_data.word_counts(corpus.splits["train"])
    common = (word for word in model.vocabulary.entries if counts[word] >= _FEWEST_OCCURRENCES)
    entries = tuple(dict.fromkeys(itertools.chain(common, *alike)))
    vocabulary = dataclasses.replace(model.vocabulary, entries=entries)
    kept = np.asarray(model.params.words)[model.vocabulary.rows([None, *entries])]
    model = model.replace(vocabulary=vocabulary, params=model.params._replace(words=kept))
    residuals = quantised(debiasing.tied(model, alike)) * WORD_UNIT
    return model.replace(params=model.params._replace(words=residuals))


def with_fitted_odds(model: Model, data_dir: PathLike | None) -> Model:
    """Return the model with the `neutral_odds` that does best on the domains' dev rows.

    That is by balanced accuracy: the mean recall of each polarity of each domain.
    """
    candidates, recalls = [model.replace(neutral_odds=odds) for odds in _ODDS], []
    for name in everyday.TEN + everyday.MORE:
        scale = everyday.scale_of(name)
        first = everyday.rows(data_dir, name, "dev")[: everyday.MOST_ROWS]
        rows = [row for row in first if row[0].strip()]
        gold = scales.signs(len(scale))[[scale.index(label) for _, label in rows]] + 1
        examples = [given.example for given in teaching.inputs(text for text, _ in rows)]
        scores = pipeline_of(model).scores(examples)
        found = np.array(
            [pipeline_of(own).polarities(scores.levels, scores.probabilities) for own in candidates]
        )
        recalls += [np.mean(found[:, gold == own] == own, axis=1) for own in np.unique(gold)]
    means = np.mean(recalls, axis=0)
    log.info("The neutral_odds %s have a balanced accuracy of %s", _ODDS, means.round(4))
    return candidates[int(means.argmax())]
