"""Turns a corpus's labels into training targets: merged, weighted and smoothed."""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxsent import scales
from jaxsent.applied.tables import sheets
from jaxsent.applied.text.examples import UNLABELLED, Example, all_labels
from jaxsent.applied.text.tokens import tokenise
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus, Targets, indexed, soft, with_targets
from jaxsent.errors import JaxsentError
from jaxsent.settings import TableSettings, TargetSettings

_USUAL_LENGTH = 3  # Words. A phrase of this length keeps its weight.
_LARGEST_MEAN = 100


def training_targets(
    corpus: Corpus, settings: TargetSettings, name: str
) -> tuple[Sequence[Example], Targets]:
    """Return the training examples of the corpus called `name`, and what their labels stand for."""
    # The scale is settled by now, so the lexicon cannot change it.
    corpus = dataclasses.replace(corpus, splits={"train": corpus.splits["train"]}, found={})
    if settings.lexicon:
        corpus = corpus + read_lexicon(settings.lexicon, corpus.labels)
    if settings.binary:
        corpus = corpora.binarised(corpus, settings.half_neutral)
    examples, targets = corpus.splits["train"], corpora.targets_of(corpus)
    labels = all_labels(examples)
    counts = np.bincount(labels[labels != UNLABELLED], minlength=len(targets.shares))
    totals = counts @ targets.shares  # The weight on each level.
    if (classes := np.count_nonzero(totals)) < 2:
        hint = " (for labels that are 0 and 1 already, use --levels=2)" if settings.binary else ""
        raise JaxsentError(
            f"the training part of {name} holds {'one class only' if classes else 'no labels'}, "
            f"and needs two different labels{hint}"
        )
    if settings.balance or settings.class_weights:
        balancing = totals.sum() / classes / np.maximum(totals, 1e-9) if settings.balance else 1
        weights = targets.shares @ (balancing * _class_weights(settings.class_weights, len(totals)))
        factors = weights / np.maximum(targets.shares.sum(axis=1), 1e-9)
        targets = targets._replace(shares=targets.shares * factors[:, None])
    return examples, _smoothed(_of_usual_size(targets, counts), settings.label_blur)


def _smoothed(targets: Targets, share: float) -> Targets:
    """Apply label smoothing: a target of one level gives `share` to each level beside it."""
    levels = targets.shares.shape[1]
    moved = share * (np.eye(levels, k=1) + np.eye(levels, k=-1))
    spread = targets.shares @ (moved + np.diag(1 - moved.sum(axis=1)))
    single = np.count_nonzero(targets.shares, axis=1, keepdims=True) == 1
    return targets._replace(shares=np.where(single, spread, targets.shares))


def _of_usual_size(targets: Targets, counts: Int[np.ndarray, " targets"]) -> Targets:
    """Give weights that are all small, or huge, a mean of 1, which the penalties are chosen for."""
    weights = targets.shares.sum(axis=1)
    mean = np.average(weights, weights=counts)
    is_usual = weights[counts > 0].max() > 0.99 and mean <= _LARGEST_MEAN
    return targets if is_usual else targets._replace(shares=targets.shares / float(mean))


def _class_weights(flag: str, levels: int) -> Float[np.ndarray, " levels"]:
    try:
        weights = np.array(flag.split(",") if flag else [1] * levels, float)
    except ValueError:
        weights = np.zeros(0)
    if len(weights) != levels or not ((weights > 0) & np.isfinite(weights)).all():
        raise JaxsentError(f"--class_weights must be {levels} positive numbers, one for each label")
    return weights


def by_occurrences(phrases: Sequence[Example], targets: Targets) -> tuple[list[Example], Targets]:
    """Keep each distinct phrase once, with a weight of its occurrences times its length."""
    counts = collections.Counter(phrases)
    weights = [n * len(phrase.words) / _USUAL_LENGTH for phrase, n in counts.items()]
    return _weighted(list(counts), targets, weights)


def by_root_of_length(
    phrases: Sequence[Example], targets: Targets
) -> tuple[list[Example], Targets]:
    """Keep every occurrence of a phrase, with a weight of the square root of its length."""
    return _weighted(phrases, targets, [(len(p.words) / _USUAL_LENGTH) ** 0.5 for p in phrases])


def _weighted(
    phrases: Sequence[Example], targets: Targets, weights: Sequence[float]
) -> tuple[list[Example], Targets]:
    rows = Targets(*(column[all_labels(phrases)] for column in targets))
    weighted, labels = indexed([rows._replace(shares=rows.shares * np.array(weights)[:, None])])
    return [Example(p.words, (k,)) for p, k in zip(phrases, labels.tolist(), strict=True)], weighted


def read_lexicon(name: str, labels: scales.Scale) -> Corpus:
    """Read words from the first column, and scores from `predicted_score` or else the second.

    Zero is the middle of the scale, and the score farthest from zero is an end of it.
    """
    sheet = sheets.open_sheet(name, TableSettings())
    scores: dict[tuple[str, ...], float] = {}
    column = 1
    for number, cells, *_ in sheet.rows():
        if not scores and "predicted_score" in cells:
            column = cells.index("predicted_score")
        elif len(cells) > column and (score := scales.as_number(cells[column])) is not None:
            scores[tokenise(cells[0])] = score
        elif number > 1 and any(map(str.strip, cells)):
            raise JaxsentError(f"{sheet.name}, row {number}: expected a word, and then its score")
    if not any(scores.values()):
        raise JaxsentError(f"{sheet.name} has no word with a score other than zero")
    values = np.array(list(scores.values()))
    places = (values / np.abs(values).max() + 1) * (len(labels) - 1) / 2
    shares = np.maximum(0, 1 - np.abs(places[:, None] - np.arange(len(labels))))
    examples = [Example(words, (row,)) for row, words in enumerate(scores)]
    return with_targets(examples, soft(shares), labels)
