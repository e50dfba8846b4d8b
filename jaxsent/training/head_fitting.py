"""Fits a model's last layer while the rest stands still, which is a convex problem."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.batches import Batch, round_up
from jaxsent.errors import log
from jaxsent.experiments.job import Job, on_device
from jaxsent.models import network, ordered_logit
from jaxsent.models.network import Network
from jaxsent.models.ordered_logit import TAU_FLOOR, Thresholds
from jaxsent.models.parts import Arrays, Head, Params
from jaxsent.training import lbfgs

_BATCHES_AT_ONCE = 4
_MOST_WORDS, _FEWEST_EXAMPLES = 100_000, 1000  # One layer needs no more than a sample.
# The L2 strengths on the change to the classifier's matrix, to its scale and to its biases. They
# were chosen on eleven dev sets, with 50 and 200 rows of each.
_L2_MATRIX, _L2_SCALE, _L2_BIAS = 2.0, 2.0, 3.0

Labelled = tuple[np.ndarray, np.ndarray, np.ndarray | None]  # Outputs, targets and `Batch.sets`.


def constrain(params: Params) -> Params:
    """Turn the free numbers that optax moves into an ordered logit's gaps τ > 0, by a softplus."""
    return params._replace(head=_constrained(params.head))


def _constrained(head: Arrays) -> Arrays:
    is_ordinal = isinstance(head, Thresholds)
    return head._replace(tau=TAU_FLOOR + jax.nn.softplus(head.tau)) if is_ordinal else head


def fit_classifier(job: Job, params: Params) -> Params:
    """Fit the classifier to the training labels, with a prior that keeps it near to what it was.

    The new matrix is the old one times a scale, plus a change. So a few rows only move the biases
    and the scale, and more rows move the rest.
    """
    if params.readout is None:
        return params
    features, targets, sets = _labelled(job, params._replace(readout=None, corrections=None))
    real = features[targets.any(axis=1)]
    # The penalty is for standardised features, so that one strength suits every model.
    mean, spread = real.mean(axis=0), np.sqrt(real.var(axis=0).sum()) + 1e-6
    old = np.asarray(params.readout)
    solution = lbfgs.minimise(
        _classifier_loss(job.network.head),
        start := (np.zeros_like(old), np.float32(1), params.head),
        jax.tree.map(lambda _: -np.inf, start),
        (features @ old, (features - mean) / spread, params.head, targets, sets),
        iterations=200,
        tolerance=lbfgs.tolerance_for(len(real)),
        solver=job.settings.solver,
        float64=job.settings.float64,
    )
    change, scale, head = solution.params
    offset = mean / spread @ change
    head = (
        head._replace(kappa0=head.kappa0 + offset[0]) if job.network.head.ordinal else head - offset
    )
    return params._replace(readout=on_device(scale * old + change / spread), head=on_device(head))


@functools.cache
def _classifier_loss(head: Head) -> Callable[..., Array]:
    def loss(free: tuple[Array, Array, Arrays], data: tuple[Array, ...]) -> Float[Array, ""]:
        (change, scale, own), (before, features, old, targets, sets) = free, data
        outputs = scale * before + features @ change
        moved = jax.tree.leaves(jax.tree.map(jnp.subtract, own, old))
        return (
            network.losses(head, _constrained(own), outputs, targets, sets).sum()
            + _L2_MATRIX * network.half_square(change)
            + _L2_SCALE * network.half_square(scale - 1)
            + _L2_BIAS * sum(map(network.half_square, moved))
        )

    return loss


def refit_thresholds(job: Job, params: Params) -> Params:
    """Refit the thresholds to the training scores as prediction gives them, without dropout."""
    labelled = _labelled(job, params)
    solution = lbfgs.minimise(
        _thresholds_loss,
        params.head,
        params.head._replace(kappa0=-np.inf, tau=TAU_FLOOR),
        labelled,
        iterations=100,
        tolerance=lbfgs.tolerance_for(len(labelled[0])),
        solver=job.settings.solver,
        float64=job.settings.float64,
    )
    if solution.status != "converged":
        log.warning("refitting the thresholds left a gradient of %.3g", solution.gradient)
    return params._replace(head=on_device(solution.params))


def _thresholds_loss(thresholds: Thresholds, data: tuple[Array, ...]) -> Float[Array, ""]:
    return network.losses(ordered_logit.HEAD, thresholds, *data).sum()


def _labelled(job: Job, params: Params) -> Labelled:
    """Return the network's outputs for the labels of a sample of the examples, with padding."""
    words = sum(len(example.rows) for example in job.examples)
    order = np.random.RandomState(0).permutation(len(job.examples))
    wanted = max(_FEWEST_EXAMPLES, len(order) * _MOST_WORDS // words)
    examples = [job.examples[i] for i in order[:wanted]]
    size = min(_BATCHES_AT_ONCE * job.settings.batch_size, len(examples))
    found = []
    for first in range(0, len(examples), size):
        batch = job.data.batch(examples[first : first + size], job.data.packing(size, 2))
        labelled = np.any(np.asarray(batch.targets), axis=1)
        by_output = _outputs(job.network, params, batch), batch.targets, batch.sets
        found.append(jax.tree.map(lambda a, labelled=labelled: np.asarray(a)[labelled], by_output))
    count = sum(len(scores) for scores, *_ in found)

    def joined(*parts: np.ndarray) -> np.ndarray:
        padding = np.zeros((round_up(count, 4) - count, *parts[0].shape[1:]), parts[0].dtype)
        return np.concatenate([*parts, padding])

    return jax.tree.map(joined, *found)


@functools.partial(jax.jit, static_argnums=0)
def _outputs(net: Network, params: Params, batch: Batch) -> Float[Array, "outputs width"]:
    return network.outputs(net, network.for_batch(params, batch), batch)
