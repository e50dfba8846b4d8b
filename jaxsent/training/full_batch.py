"""Fits on all the data at once with L-BFGS-B: convex models, and a round of Algorithm 1."""

import functools
import math
from collections.abc import Callable

import jax
import numpy as np
from jaxtyping import Array, Float

from jaxsent.batching.batches import Batch, pack, shape_for
from jaxsent.batching.dataset import Dataset
from jaxsent.batching.sequences import PHRASES
from jaxsent.errors import TrainingError
from jaxsent.models import matrix_space, network
from jaxsent.models.network import Network, Penalty, precise
from jaxsent.models.ordered_logit import TAU_FLOOR
from jaxsent.models.parts import Params
from jaxsent.training import lbfgs
from jaxsent.training.lbfgs import Solution, Solver

_CONVEX_ITERATIONS = 2000

_pack = jax.jit(pack, static_argnums=(0, 3))


def whole(data: Dataset) -> Batch:
    """Return all the phrases of a dataset as one batch."""
    by_length = np.argsort(np.diff(data.examples.words.offsets), kind="stable").astype(np.int32)
    shape = shape_for(PHRASES, data, data.sizes())
    return _pack(PHRASES, data._replace(profile=None), by_length, shape)[0]


def fit_convex(net: Network, params: Params, batch: Batch, l2: float, solver: Solver) -> Solution:
    """Return the one optimum of a model that is linear in its words' weights."""
    solution = _solve(net, params, batch, Penalty(l2), _CONVEX_ITERATIONS, solver)
    if solution.status != "converged":
        raise TrainingError(f"{solution}; try --float64 or another --l2_words")
    return solution


def algorithm_1_round(
    net: Network, params: Params, batch: Batch, iterations: int, h: float, solver: Solver
) -> Solution:
    """Do one round of Algorithm 1 of Yessenalina and Cardie (2011).

    It lowers the unregularised loss with a few iterations of L-BFGS-B, then projects every word's
    matrix.
    """
    solution = _solve(net, params, batch, Penalty(), iterations, solver)
    words = project_words(solution.params.words, h)
    return solution._replace(params=solution.params._replace(words=words))


@jax.jit
@precise
def project_words(words: Float[Array, "words m m"], h: float) -> Float[Array, "words m m"]:
    """Project every word's matrix.

    On a CPU they go one at a time. A batched SVD would hold one of XLA's threads while it waited
    for the others, so runs side by side could wait for ever.
    """
    project = functools.partial(matrix_space.project, h=h)
    in_turn = functools.partial(jax.lax.map, project)
    return jax.lax.platform_dependent(words, cpu=in_turn, default=jax.vmap(project))


def _solve(
    net: Network, params: Params, batch: Batch, penalty: Penalty, iterations: int, solver: Solver
) -> Solution:
    """Minimise the loss over the batch's rows of the embedding matrix, and return its mean."""
    local = network.for_batch(params, batch)
    lower = jax.tree.map(lambda _: -np.inf, local)
    if net.head.ordinal:
        lower = lower._replace(head=lower.head._replace(tau=TAU_FLOOR))
    phrases = int(np.asarray(batch.targets).any(axis=1).sum())
    solution = lbfgs.minimise(
        _objective(net),
        local,
        lower,
        (batch, penalty),
        iterations=iterations,
        # A strong penalty makes the loss steeper, so rounding leaves a larger gradient.
        tolerance=lbfgs.tolerance_for(math.isqrt(phrases * int(phrases + 4 * penalty.words))),
        solver=solver,
    )
    solved = lbfgs.on_device(solution.params)
    words = network.scatter(jax.device_put(params.words), batch.rows, solved.words)
    return solution._replace(params=solved._replace(words=words), loss=solution.loss / phrases)


@functools.cache
def _objective(net: Network) -> Callable[..., Array]:
    def objective(local: Params, data: tuple[Batch, Penalty]) -> Float[Array, ""]:
        return network.loss(net, local, *data)

    return objective
