"""The aspect classifier's training data: people's labels, frames, and the teacher's labels."""

import dataclasses

import numpy as np
from scipy.special import softmax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.loading import read_corpus
from jaxsent.corpora.targets import plain, soft
from jaxsent.files import PathLike
from jaxsent.recipe import composing, everyday, sentences
from jaxsent.recipe.frames import grammar
from jaxsent.scales import ASPECT_LABELS, by_polarity
from jaxsent.text.nouns import noun_runs
from jaxsent.text.vocabulary import RESPELT
from jaxsent.training.teacher import Teacher

# Nearly half of the aspects in MAMS are neutral and its sentences all mix polarities, which is rare
# elsewhere. So the teacher's label of an aspect is blended with its label of the whole sentence.
_SENTENCE_SHARE = 0.25
_TIMES = {"mams": 6, "news": 3}
_TEXTS_A_FRAME = 160


def corpus(teacher: Teacher, data_dir: PathLike | None, nouns: frozenset[str]) -> Corpus:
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


def _taught(teacher: Teacher, texts: list[str], nouns: frozenset[str]) -> Corpus:
    """Return the teacher's label for each run of `nouns` in the texts."""
    outputs, examples = teacher.predict(texts), []
    shares: list[np.ndarray] = []
    for text, offsets, example, _ in sentences.inputs(texts):
        logits, tokens = outputs[text]
        of_sentence, aspects = softmax(logits) @ by_polarity(len(logits), 3), []
        for first, end in noun_runs(RESPELT.forms(example.words), nouns):
            inside = (tokens[:, 0] < offsets[end - 1][1]) & (tokens[:, 1] > offsets[first][0])
            if inside.any():
                aspects.append((first, end))
                own = softmax(tokens[inside, 2:].mean(axis=0))
                shares.append(own + _SENTENCE_SHARE * (of_sentence - own))
        if aspects:
            labels = tuple(range(len(shares) - len(aspects), len(shares)))
            examples.append(dataclasses.replace(example, labels=labels, aspects=tuple(aspects)))
    return corpora.with_targets(examples, soft(np.array(shares)), ASPECT_LABELS)
