"""Keeps the ordered logit's thresholds in order under optax, which knows nothing of bounds."""

import functools

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.batches import Batch, round_up
from jaxsent.errors import log
from jaxsent.models import network, ordered_logit
from jaxsent.models.network import Network
from jaxsent.models.ordered_logit import TAU_FLOOR, Thresholds
from jaxsent.models.parts import Params
from jaxsent.training import lbfgs
from jaxsent.training.job import Job, on_device

_BATCHES_AT_ONCE = 4
_MOST_WORDS, _FEWEST_EXAMPLES = 100_000, 1000  # A few thresholds need no more than a sample.


def constrain(params: Params) -> Params:
    """Turn the free numbers that optax moves into gaps τ > 0, by a softplus."""
    if not isinstance(params.head, Thresholds):
        return params
    return params._replace(
        head=params.head._replace(tau=TAU_FLOOR + jax.nn.softplus(params.head.tau))
    )


def refit(job: Job, params: Params) -> Params:
    """Refit the thresholds to the training scores as prediction gives them, without dropout."""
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

    solution = lbfgs.minimise(
        _loss,
        params.head,
        params.head._replace(kappa0=-np.inf, tau=TAU_FLOOR),
        jax.tree.map(joined, *found),
        iterations=100,
        tolerance=lbfgs.tolerance_for(count),
        solver=job.settings.solver,
        float64=job.settings.float64,
    )
    if solution.status != "converged":
        log.warning("refitting the thresholds left a gradient of %.3g", solution.gradient)
    return params._replace(head=on_device(solution.params))


@functools.partial(jax.jit, static_argnums=0)
def _outputs(net: Network, params: Params, batch: Batch) -> Float[Array, "outputs 1"]:
    return network.outputs(net, network.for_batch(params, batch), batch)


def _loss(thresholds: Thresholds, data: tuple[Array, ...]) -> Float[Array, ""]:
    return network.losses(ordered_logit.HEAD, thresholds, *data).sum()
