"""Fits the two models that need no gradients, on the host: naive Bayes and PRank."""

import bisect
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.batching.dataset import UNKNOWN, Dataset
from jaxsent.errors import JaxsentError
from jaxsent.models.ordered_logit import Thresholds
from jaxsent.models.parts import Params

_ABSENT_CLASS = 1e-10  # Its count, so that its logarithm is finite.


def fit_naive_bayes(data: Dataset, vocabulary_size: int, smoothing: float) -> Params:
    """Fit multinomial naive Bayes. A weight is log P(word | class), and a bias log P(class)."""
    rows, offsets, targets = _phrases(data)
    counts = np.full((vocabulary_size, targets.shape[1]), smoothing)
    np.add.at(counts, rows, np.repeat(targets, np.diff(offsets), axis=0))
    weights = np.log(counts / np.delete(counts, UNKNOWN, axis=0).sum(axis=0))
    weights[UNKNOWN] = 0
    prior = np.maximum(targets.sum(axis=0), _ABSENT_CLASS) / len(targets)
    return Params(weights, head=np.log(prior))


class PRank(NamedTuple):
    """PRank (Crammer and Singer 2001): a perceptron on word counts, with thresholds b."""

    weights: Int[np.ndarray, " words"]
    cuts: Int[np.ndarray, " cuts"]

    def params(self) -> Params:
        """Return it as an ordered logit. Half a step down turns PRank's ≥ into the head's >."""
        head = Thresholds(np.asarray(self.cuts[0] - 0.5), np.diff(self.cuts))  # type: ignore[arg-type]
        return Params(self.weights[:, None], head=head)


def prank_epoch(model: PRank, data: Dataset, rng: np.random.Generator) -> tuple[PRank, float]:
    """Make one pass in a random order, and return the new model and its mean loss on the way.

    It predicts the first r with w·x < b_r. On a mistake, s_r = +1 for r below the label and −1
    otherwise, and t_r = s_r where s_r (w·x − b_r) ≤ 0; then w += (Σ t_r) x and b_r −= t_r.
    """
    rows, offsets, targets = _phrases(data)
    if not np.isin(targets, (0, 1)).all():
        raise JaxsentError(
            "PRank needs one label for each phrase, so it cannot use weights, soft labels, sets, "
            "--half_neutral or --label_blur"
        )
    words, edges, labels = rows.tolist(), offsets.tolist(), targets.argmax(axis=1).tolist()
    weights, cuts, lost = model.weights.tolist(), model.cuts.tolist(), 0
    for i in rng.permutation(len(labels)).tolist():
        phrase, label = words[edges[i] : edges[i + 1]], labels[i]
        score = sum(map(weights.__getitem__, phrase))
        if (predicted := bisect.bisect_right(cuts, score)) == label:
            continue
        lost += abs(predicted - label)
        change = 0
        for r, cut in enumerate(cuts):
            sign = 1 if r < label else -1
            if sign * (score - cut) <= 0:
                change += sign
                cuts[r] -= sign
        for row in phrase:
            weights[row] += change
    return PRank(np.array(weights), np.array(cuts)), lost / len(labels)


def _phrases(
    data: Dataset,
) -> tuple[Int[np.ndarray, " words"], Int[np.ndarray, " edges"], Float[np.ndarray, "n levels"]]:
    """Return the rows of all the words, where each phrase starts among them, and its target."""
    assert data.targets is not None
    offsets, words = map(np.asarray, data.examples.words)
    targets = np.asarray(data.targets.shares, float)[np.asarray(data.examples.labels.values)]
    return np.asarray(data.lexicon.rows)[words], offsets, targets
