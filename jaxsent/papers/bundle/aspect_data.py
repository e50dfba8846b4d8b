"""The aspect classifier's training data: MAMS, and the teacher's labels of other nouns."""

import dataclasses

import numpy as np
from scipy.special import softmax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.loading import read_corpus
from jaxsent.corpora.scales import ASPECT_LABELS, by_polarity
from jaxsent.corpora.targets import soft
from jaxsent.files import PathLike
from jaxsent.papers import everyday
from jaxsent.papers.bundle import mixture
from jaxsent.text.nouns import noun_runs
from jaxsent.text.tokens import normalise
from jaxsent.training.teacher import Teacher

# Nearly half of the aspects in MAMS are neutral and its sentences all mix polarities, which is rare
# elsewhere. So the teacher's label of an aspect is blended with its label of the whole sentence.
_SENTENCE_SHARE = 0.25
_MAMS_TIMES = 6


def corpus(teacher: Teacher, data_dir: PathLike | None, nouns: frozenset[str]) -> Corpus:
    """Return MAMS, mixed with the teacher's label for each run of `nouns` in other sentences."""
    texts = [text for found in mixture.sentences(data_dir).values() for text in found]
    outputs, examples = teacher.predict(texts), []
    shares: list[np.ndarray] = []
    for text, offsets, example in mixture.inputs(texts):
        logits, tokens = outputs[text]
        of_sentence, aspects = softmax(logits) @ by_polarity(len(logits), 3), []
        for first, end in noun_runs([normalise(w, False, True) for w in example.words], nouns):
            inside = (tokens[:, 0] < offsets[end - 1][1]) & (tokens[:, 1] > offsets[first][0])
            if inside.any():
                aspects.append((first, end))
                own = softmax(tokens[inside, 2:].mean(axis=0))
                shares.append(own + _SENTENCE_SHARE * (of_sentence - own))
        if aspects:
            labels = tuple(range(len(shares) - len(aspects), len(shares)))
            examples.append(dataclasses.replace(example, labels=labels, aspects=tuple(aspects)))
    taught = corpora.with_targets(examples, soft(np.array(shares)), ASPECT_LABELS)
    mams = read_corpus(everyday.find(data_dir, "aspects/mams-train.csv"), labels=ASPECT_LABELS)
    return corpora.mixed([taught, *[mams] * _MAMS_TIMES])
