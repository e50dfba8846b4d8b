"""What the bundled pass down the tree learns from: MAMS, and the teacher's sides of other nouns."""

import dataclasses

import numpy as np
from scipy.special import softmax

from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading, targets
from jaxsent.corpora.corpus import Corpus, checksum_of
from jaxsent.files import PathLike
from jaxsent.inference.predicting import TERM_LABELS
from jaxsent.papers import everyday
from jaxsent.papers.bundle import mixture as bundle_corpus
from jaxsent.text.nouns import noun_runs
from jaxsent.text.tokens import normalise
from jaxsent.training.teacher import Teacher

# Nearly half of the terms in MAMS are neutral and its sentences all mix sides, which is rare
# elsewhere. So the teacher's side of a term is blended with its side of the whole sentence.
_SENTENCE_SHARE = 0.25
_MAMS_TIMES = 6


def corpus(teacher: Teacher, data_dir: PathLike | None) -> Corpus:
    texts = [text for found in bundle_corpus.sentences(data_dir).values() for text in found]
    opinions, examples = teacher.opinions(texts), []
    shares: list[np.ndarray] = []
    for text, offsets, example in bundle_corpus.inputs(texts):
        logits, tokens = opinions[text]
        whole, terms = softmax(logits) @ targets.by_side(len(logits), 3), []
        for first, end in noun_runs([normalise(word, False, True) for word in example.words]):
            inside = (tokens[:, 0] < offsets[end - 1][1]) & (tokens[:, 1] > offsets[first][0])
            if inside.any():
                terms.append((first, end, len(shares)))
                own = softmax(tokens[inside, 2:].mean(axis=0))
                shares.append(own + _SENTENCE_SHARE * (whole - own))
        examples += [dataclasses.replace(example, terms=tuple(terms))] if terms else []
    table = targets.soft(np.array(shares))
    taught = Corpus({"train": examples}, TERM_LABELS, checksum_of(examples), targets=table)
    path = everyday.find(data_dir, "aspects/mams-train.csv")
    mams = loading.load(Config(respell=True), ["train"], None, path)
    return corpora.mixed([taught, *[mams] * _MAMS_TIMES])
