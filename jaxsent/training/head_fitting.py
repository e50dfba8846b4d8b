"""Fits a model's last layer while the rest stands still, which is a convex problem."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.dataset import Targets
from jaxsent.errors import log
from jaxsent.models import network, ordered_logit
from jaxsent.models.ordered_logit import TAU_FLOOR, Thresholds, constrained, unconstrained
from jaxsent.models.parts import Arrays, Head, Params
from jaxsent.training import lbfgs
from jaxsent.training.lbfgs import Solver

# The L2 strengths on the change to the classifier's matrix, to its scale and to its biases. They
# were chosen on eleven dev sets, with 50 and 200 rows of each.
_L2_MATRIX, _L2_SCALE, _L2_BIAS = 2.0, 2.0, 3.0


def fit_classifier(
    head: Head, params: Params, features: Float[np.ndarray, "n d"], targets: Targets, solver: Solver
) -> Params:
    """Fit the classifier to some phrases' vectors, with a prior that keeps it near to what it was.

    The new matrix is the old one times a scale, plus a change. So a few rows only move the biases
    and the scale, and more rows move the rest. A phrase whose targets are zero does not count.
    """
    real = features[np.any(targets.shares, axis=1)]
    # The penalty is for standardised features, so that one strength suits every model.
    mean, spread = real.mean(axis=0), np.sqrt(real.var(axis=0).sum()) + 1e-6
    old, biases = np.asarray(params.readout), unconstrained(params.head)
    solution = lbfgs.minimise(
        _classifier_loss(head),
        start := (np.zeros_like(old), np.float32(1), biases),
        jax.tree.map(lambda _: -np.inf, start),
        (features @ old, (features - mean) / spread, biases, targets.shares, targets.sets),
        iterations=200,
        tolerance=lbfgs.tolerance_for(len(real)),
        solver=solver,
    )
    change, scale, biases = solution.params
    offset = mean / spread @ change
    biases = biases._replace(kappa0=biases.kappa0 + offset[0]) if head.ordinal else biases - offset
    readout, biases = lbfgs.on_device((scale * old + change / spread, biases))
    return params._replace(readout=readout, head=constrained(biases))


@functools.cache
def _classifier_loss(head: Head) -> Callable[..., Array]:
    def loss(free: tuple[Array, Array, Arrays], data: tuple[Array, ...]) -> Float[Array, ""]:
        (change, scale, own), (before, features, old, targets, sets) = free, data
        outputs = scale * before + features @ change
        moved = jax.tree.leaves(jax.tree.map(jnp.subtract, own, old))
        return (
            network.losses(head, constrained(own), outputs, targets, sets).sum()
            + _L2_MATRIX * network.half_square(change)
            + _L2_SCALE * network.half_square(scale - 1)
            + _L2_BIAS * sum(map(network.half_square, moved))
        )

    return loss


def refit_thresholds(
    thresholds: Thresholds, scores: Float[np.ndarray, "n 1"], targets: Targets, solver: Solver
) -> Thresholds:
    """Refit an ordered logit's thresholds to scores as prediction gives them, without dropout."""
    solution = lbfgs.minimise(
        _thresholds_loss,
        thresholds,
        Thresholds._make([-np.inf, TAU_FLOOR]),
        (scores, targets.shares, targets.sets),
        iterations=100,
        tolerance=lbfgs.tolerance_for(len(scores)),
        solver=solver,
    )
    if solution.status != "converged":
        log.warning("refitting the thresholds left a gradient of %.3g", solution.gradient)
    return lbfgs.on_device(solution.params)


def _thresholds_loss(thresholds: Thresholds, data: tuple[Array, ...]) -> Float[Array, ""]:
    return network.losses(ordered_logit.HEAD, thresholds, *data).sum()
