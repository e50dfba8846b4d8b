"""Fits the two models that need no gradients, on the host: naive Bayes and PRank."""

import bisect
from collections.abc import Iterator

import jax
import numpy as np
from tqdm import trange

from jaxsent.applied.text.vocabulary import UNKNOWN
from jaxsent.errors import JaxsentError
from jaxsent.experiments.job import Epoch, Job, on_device, resumed
from jaxsent.models.ordered_logit import Thresholds
from jaxsent.models.parts import Params

_ABSENT_CLASS = 1e-10  # Its count, so that its logarithm is finite.


def fit_naive_bayes(job: Job) -> Iterator[Epoch]:
    """Fit multinomial naive Bayes. A weight is log P(word | class), and a bias log P(class)."""
    targets = job.targets.shares[np.concatenate([example.labels for example in job.examples])]
    rows = [example.rows for example in job.examples]
    counts = np.full((len(job.vocabulary), job.levels), job.settings.smoothing)
    np.add.at(counts, np.concatenate(rows), np.repeat(targets, list(map(len, rows)), axis=0))
    weights = np.log(counts / np.delete(counts, UNKNOWN, axis=0).sum(axis=0))
    weights[UNKNOWN] = 0
    prior = np.maximum(targets.sum(axis=0), _ABSENT_CLASS) / len(targets)
    yield Epoch(on_device(Params(weights, head=np.log(prior))), {})


def fit_prank(job: Job) -> Iterator[Epoch]:
    """Fit PRank (Crammer and Singer 2001), a perceptron on word counts with thresholds b.

    It predicts the first r with w·x < b_r. On a mistake, s_r = +1 for r below the label and −1
    otherwise, and t_r = s_r where s_r (w·x − b_r) ≤ 0; then w += (Σ t_r) x and b_r −= t_r.
    """
    if not np.isin(job.targets.shares, (0, 1)).all():
        raise JaxsentError(
            "PRank needs one label for each phrase, so it cannot use weights, soft labels, sets, "
            "--half_neutral or --label_blur"
        )
    examples = [(example.rows.tolist(), int(example.labels[0])) for example in job.examples]
    done, state = resumed(job, (np.zeros(len(job.vocabulary), int), np.zeros(job.levels - 1, int)))
    weights, cuts = (array.tolist() for array in state)
    for epoch in trange(done + 1, job.passes + 1, desc="epoch", leave=False, disable=None):
        rng, lost = np.random.default_rng([job.settings.seed, epoch]), 0
        for i in rng.permutation(len(examples)).tolist():
            rows, label = examples[i]
            score = sum(map(weights.__getitem__, rows))
            if (predicted := bisect.bisect_right(cuts, score)) == label:
                continue
            lost += abs(predicted - label)
            change = 0
            for r, cut in enumerate(cuts):
                sign = 1 if r < label else -1
                if sign * (score - cut) <= 0:
                    change += sign
                    cuts[r] -= sign
            for row in rows:
                weights[row] += change
        # Scores are whole numbers, so half a step down turns PRank's ≥ into the head's >.
        head = Thresholds(*jax.tree.map(np.asarray, (cuts[0] - 0.5, np.diff(cuts))))
        params = Params(np.array(weights)[:, None], head=head)
        kept = (np.array(weights), np.array(cuts)) if epoch < job.passes else None
        yield Epoch(on_device(params), {"train_loss": lost / len(examples)}, kept)
