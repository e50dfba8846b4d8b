"""Ordered logit: P(y = k) = F(κ_k − ξ) − F(κ_{k−1} − ξ), with F the logistic function.

Yessenalina and Cardie (2011), section 2.2.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxsent.models.parts import Arrays, Head, HeadOutput

# The paper's bound is τ ≥ 0, but the loss is infinite there and L-BFGS-B then stops early.
TAU_FLOOR = 1e-6


class Thresholds(NamedTuple):
    """κ_k = κ₀ + τ₁ + … + τ_k, for k up to levels − 2."""

    kappa0: Float[Array, ""]
    tau: Float[Array, " gaps"]


def init(levels: int) -> Thresholds:
    """Place the thresholds one apart, centred on zero."""
    return Thresholds(jnp.float32(1 - levels / 2), jnp.ones(levels - 2, jnp.float32))


def cuts(thresholds: Thresholds) -> Float[Array, " cuts"]:
    """Return κ₀ … κ_{levels−2}."""
    return thresholds.kappa0 + jnp.pad(jnp.cumsum(thresholds.tau), (1, 0))


def log_probabilities(thresholds: Thresholds, xi: Float[Array, ""]) -> Float[Array, " levels"]:
    """Return log P(y = k) by F(a) − F(b) = F(a) F(−b) (1 − e^{b−a}), precise in the tails."""
    margins = cuts(thresholds) - xi
    below = jnp.pad(jax.nn.log_sigmoid(margins), (0, 1))
    above = jnp.pad(jax.nn.log_sigmoid(-margins), (1, 0))
    between = jnp.pad(jnp.log(-jnp.expm1(-jnp.maximum(thresholds.tau, TAU_FLOOR / 2))), (1, 1))
    return below + above + between


def loss(
    thresholds: Thresholds, outputs: Float[Array, "1"], target: Float[Array, " levels"]
) -> Float[Array, ""]:
    """Return the negative log-likelihood, −Σ_k I(y = k) log P(k), with `target` for I."""
    return -jnp.sum(target * log_probabilities(thresholds, outputs[0]))


def predict(thresholds: Thresholds, outputs: Float[Array, "1"]) -> HeadOutput:
    """Predict the interval that holds the score. It is the median, which minimises ranking loss."""
    xi = outputs[0]
    return HeadOutput(jnp.sum(xi > cuts(thresholds)), xi, log_probabilities(thresholds, xi))


def constrained(head: Arrays) -> Arrays:
    """Turn free numbers into gaps τ > 0 by a softplus. Any other head is returned as it is."""
    if not isinstance(head, Thresholds):
        return head
    return head._replace(tau=TAU_FLOOR + jax.nn.softplus(head.tau))


def unconstrained(head: Arrays) -> Arrays:
    """Undo `constrained`, so that an optimiser with no bounds can move the gaps."""
    if not isinstance(head, Thresholds):
        return head
    gaps = jnp.maximum(head.tau - TAU_FLOOR, TAU_FLOOR)
    return head._replace(tau=gaps + jnp.log(-jnp.expm1(-gaps)))


HEAD = Head(True, init, loss, predict)
