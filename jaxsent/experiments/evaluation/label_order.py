"""Refuses labels whose order was only guessed, if the model to start from contradicts it."""

import itertools

import numpy as np

from jaxsent import scales
from jaxsent.applied.inference.model import Model, load, pipeline_of
from jaxsent.applied.text.examples import UNLABELLED, all_labels, is_whole
from jaxsent.corpora.corpus import Corpus, UnscaledCorpus, gold, has_aspects
from jaxsent.corpora.splits import distinct
from jaxsent.errors import JaxsentError

_FEWEST_TEXTS, _MOST_TEXTS = 3, 100  # Of each label.
# Scores run from −1 to 1. Two means differ if by this much, and by this many standard errors.
_LEAST_GAP, _ERRORS = 0.15, 3


def check_label_order(corpus: Corpus, start: str, encoder: str) -> None:
    """Raise if the model `start` finds one label's texts plainly more positive than a higher's.

    That catches 0, 1, 2 for neutral, positive, negative, and a −1 that stands for no label.
    """
    is_said = scales.has_all(scales.POLARITY_WORDS, corpus.labels)
    is_guessed = has_aspects(corpus) or (isinstance(corpus, UnscaledCorpus) and not is_said)
    if not is_guessed or not isinstance(model := load(start, encoder=encoder), Model):
        return
    if not model.architecture.ordered or (has_aspects(corpus) and model.params.terms is None):
        return
    texts = [text for text in distinct(gold(corpus, "train")) if text.label != UNLABELLED]
    texts = [texts[i] for i in np.random.RandomState(0).permutation(len(texts))]
    by_level = ([text for text in texts if text.label == k] for k in range(corpus.levels))
    if not (sample := [text for own in by_level for text in own[:_MOST_TEXTS]]):
        return
    probabilities = np.exp(pipeline_of(model).outputs(sample).log_probabilities)
    scores = probabilities @ np.linspace(-1, 1, probabilities.shape[1])
    levels = np.where(is_whole(sample), all_labels(sample), UNLABELLED)
    found = {x: scores[levels == k] for k, x in enumerate(corpus.labels) if k in levels}
    for (low, a), (high, b) in itertools.combinations(found.items(), 2):
        if min(len(a), len(b)) < _FEWEST_TEXTS:
            continue
        error = np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b))
        if a.mean() - b.mean() > max(_LEAST_GAP, _ERRORS * error):
            order = scales.as_flag(sorted(found, key=lambda label: found[label].mean()))
            raise JaxsentError(
                f"the labels are taken to run {scales.as_flag(corpus.labels)} from the most "
                f"negative up, but the model to start from finds the texts of {low} more positive "
                f"than those of {high}. List the labels in their true order, as in --labels={order}"
                ", or pass --unordered. If one stands for no label, empty those cells"
            )
