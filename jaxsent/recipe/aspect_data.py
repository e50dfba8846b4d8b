"""The aspect classifier's training data: people's labels, frames, and the teacher's labels."""

import dataclasses
import itertools

from scipy.special import softmax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.loading import read_corpus
from jaxsent.corpora.targets import plain, soft
from jaxsent.files import PathLike
from jaxsent.inference.model import pipeline_of
from jaxsent.recipe import composing, everyday, sentences
from jaxsent.recipe.frames import grammar
from jaxsent.scales import ASPECT_LABELS, by_polarity
from jaxsent.text.examples import UNLABELLED
from jaxsent.text.nouns import noun_runs
from jaxsent.text.vocabulary import RESPELT
from jaxsent.training.teacher import ModelTeacher

# Nearly half of the aspects in MAMS are neutral and its sentences all mix polarities, which is rare
# elsewhere. So the teacher's label of an aspect is blended with its label of the whole sentence.
_SENTENCE_SHARE = 0.25
_TIMES = {"mams": 6, "news": 3}
_TEXTS_A_FRAME = 160


def corpus(teacher: ModelTeacher, data_dir: PathLike | None, nouns: frozenset[str]) -> Corpus:
    """Mix MAMS and NewsMTSC with exceptions and comparisons, and with the teacher's labels."""
    source = composing.training_grammar(teacher, data_dir)
    made = [source.fill(frame) for frame in grammar.frames("aspects", "train") * _TEXTS_A_FRAME]
    parts = [
        _taught(teacher, sentences.everything(data_dir), nouns),
        corpora.with_targets(composing.with_terms(made), plain(3), ASPECT_LABELS),
    ]
    for name, times in _TIMES.items():
        path = everyday.find(data_dir, f"aspects/{name}-train.csv")
        parts += [read_corpus(path, labels=ASPECT_LABELS)] * times
    return corpora.mixed(parts)


def _taught(teacher: ModelTeacher, texts: list[str], nouns: frozenset[str]) -> Corpus:
    """Return the teacher's label for each run of `nouns` in the texts."""
    examples = []
    for given in sentences.inputs(texts):
        if runs := noun_runs(RESPELT.forms(given.example.words), nouns):
            labels = (UNLABELLED,) * len(runs)
            examples.append(
                (given.text, dataclasses.replace(given.example, labels=labels, aspects=tuple(runs)))
            )
    outputs = teacher.predict([text for text, _ in examples])
    of_sentences = softmax([outputs[text] for text, e in examples for _ in e.aspects], axis=1)
    own = pipeline_of(teacher.model).scores([example for _, example in examples]).probabilities
    shares = own + _SENTENCE_SHARE * (of_sentences @ by_polarity(5, 3) - own)
    rows = itertools.count()
    labelled = [
        dataclasses.replace(example, labels=tuple(itertools.islice(rows, len(example.aspects))))
        for _, example in examples
    ]
    return corpora.with_targets(labelled, soft(shares), ASPECT_LABELS)
