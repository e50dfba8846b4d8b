"""Baselines that learn nothing about composition, to show how much of a score is free."""

import collections
from collections.abc import Callable, Sequence

import numpy as np

from jaxsent.applied.text.examples import Example, all_labels, flatten
from jaxsent.corpora.corpus import Corpus, binarised, gold
from jaxsent.experiments.evaluation.metrics import Metrics, measure
from jaxsent.models.parts import HeadOutput


def _always(train: Sequence[Example], test: Sequence[Example], default: int) -> list[int]:
    return [default] * len(all_labels(test))


def _phrase_lookup(train: Sequence[Example], test: Sequence[Example], default: int) -> list[int]:
    counts = collections.Counter(flatten(train, "nodes"))
    known = {phrase.words: phrase.labels[0] for phrase, _ in reversed(counts.most_common())}
    return [known.get(phrase.words, default) for tree in test for phrase in tree.phrases()]


RULES: dict[str, Callable[..., list[int]]] = {
    "always_neutral": _always,
    "phrase_lookup": _phrase_lookup,
}


def measure_rule(name: str, corpus: Corpus) -> Metrics:
    """Return a rule's test accuracy. With two classes, the commoner stands in for neutral."""
    two_class = binarised(corpus)
    labels = all_labels(two_class.splits["train"])
    commoner = int((labels == 1).sum() >= (labels == 0).sum())
    figures: Metrics = {}
    for prefix, data, default in (
        ("fine", corpus, corpus.levels // 2),
        ("binary", two_class, commoner),
    ):
        measured = _measure(RULES[name](data.splits["train"], data.splits["test"], default), data)
        figures |= {key: value for key, value in measured.items() if key.startswith(prefix)}
    return figures


def measure_majority(corpus: Corpus) -> Metrics:
    """Return the dev figures of always answering the commonest training label."""
    labels = all_labels(gold(corpus, "train"))
    commonest = int(np.bincount(labels[labels >= 0], minlength=1).argmax())
    measured = _measure(_always((), corpus.splits["dev"], commonest), corpus, "dev")
    return {name: measured[name] for name in ("count", "accuracy", "ranking_loss")}


def _measure(guesses: Sequence[int], corpus: Corpus, split: str = "test") -> Metrics:
    labels = np.array(guesses)
    # Only the order of these stand-ins for log-probabilities counts.
    output = HeadOutput(labels, labels, np.eye(corpus.levels)[labels] - 1)
    return measure(gold(corpus, split), output, corpus.labels)
