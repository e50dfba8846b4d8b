"""Baselines that learn nothing about composition, to show how much of a score is free."""

import collections
from collections.abc import Sequence

import numpy as np

from jaxsent.applied.text.examples import all_labels, flatten
from jaxsent.corpora.corpus import Corpus, binarised, gold
from jaxsent.experiments.evaluation.metrics import Metrics, measure
from jaxsent.models.parts import HeadOutput

RULES = ("always_neutral", "phrase_lookup")


def measure_rule(name: str, corpus: Corpus) -> Metrics:
    """Return a rule's test accuracy. With two classes, the commoner stands in for neutral."""
    two_class = binarised(corpus)
    labels = all_labels(two_class.splits["train"])
    commoner = int((labels == 1).sum() >= (labels == 0).sum())
    scales = {"fine": (corpus, corpus.levels // 2), "binary": (two_class, commoner)}
    figures: Metrics = {}
    for prefix, (data, default) in scales.items():
        seen = flatten(data.splits["train"], "nodes") if name == "phrase_lookup" else []
        known = {p.words: p.label for p, _ in reversed(collections.Counter(seen).most_common())}
        phrases = (phrase for tree in data.splits["test"] for phrase in tree.phrases())
        measured = _measure([known.get(phrase.words, default) for phrase in phrases], data, "test")
        figures |= {key: value for key, value in measured.items() if key.startswith(prefix)}
    return figures


def measure_majority(corpus: Corpus) -> Metrics:
    """Return the dev figures of always answering the commonest training label."""
    labels = all_labels(gold(corpus, "train"))
    commonest = int(np.bincount(labels[labels >= 0], minlength=1).argmax())
    measured = _measure([commonest] * len(all_labels(corpus.splits["dev"])), corpus, "dev")
    return {name: measured[name] for name in ("count", "accuracy", "ranking_loss")}


def _measure(guesses: Sequence[int], corpus: Corpus, split: str) -> Metrics:
    labels = np.array(guesses)
    # Only the order of these stand-ins for log-probabilities counts.
    output = HeadOutput(labels, labels, np.eye(corpus.levels)[labels] - 1)
    return measure(gold(corpus, split), output, corpus.labels)
