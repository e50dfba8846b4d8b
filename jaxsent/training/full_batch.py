"""Fits on all the data at once with L-BFGS-B: convex models, and Algorithm 1."""

import dataclasses
import functools
import threading
from collections.abc import Callable, Iterator, Mapping

import jax
import numpy as np
from jaxtyping import Array, Float
from tqdm import trange

from jaxsent.batching.batches import Batch
from jaxsent.errors import JaxsentError, TrainingError, log
from jaxsent.experiments.job import Epoch, Job, on_device, resumed
from jaxsent.experiments.start import initial_params
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import matrix_space, network
from jaxsent.models.network import Network, Penalty
from jaxsent.models.ordered_logit import TAU_FLOOR
from jaxsent.models.parts import Params
from jaxsent.training import lbfgs

_CONVEX_ITERATIONS = 2000

_project = jax.jit(jax.vmap(matrix_space.project, (0, None)))
_projecting = threading.Lock()


def fit_convex(job: Job) -> Iterator[Epoch]:
    """Yield the one optimum."""
    yield _solve_convex(job, _whole(job))


def fit_algorithm_1(job: Job) -> Iterator[Epoch]:
    """Yield the model after each round of Algorithm 1 of Yessenalina and Cardie (2011).

    A round lowers the unregularised loss with a few iterations of L-BFGS-B, then projects every
    word's matrix. `l2_words` acts only on the bag of words that it starts from.
    """
    settings = job.settings
    batch = _whole(job)
    done, params = resumed(job, initial_params(job))
    if settings.start == "bag_of_words" and not done:
        weights = _solve_convex(_as_bag_of_words(job), batch).params
        words = matrix_space.from_weights(weights.words[:, 0], job.architecture.dim, settings.seed)
        params = weights._replace(words=words)

    for number in trange(done + 1, settings.rounds + 1, desc="round", leave=False, disable=None):
        params, record, _ = _solve(job, batch, params, Penalty(), settings.iterations)
        if record["solver_status"] == "stalled":
            log.warning("round %d: %s", number, _describe(record))
        params = params._replace(words=project_words(params.words, settings.shrink))
        yield Epoch(params, record, params if number < settings.rounds else None)


def project_words(words: Float[Array, "words m m"], h: float) -> Float[Array, "words m m"]:
    """Project every word's matrix, for one run at a time.

    On a CPU, a batched SVD holds a thread of XLA's pool while it waits for the others. As many at
    once as the pool has threads would wait for ever.
    """
    with _projecting, jax.default_matmul_precision("highest"):
        return _project(words, h).block_until_ready()


def _as_bag_of_words(job: Job) -> Job:
    bag = dataclasses.replace(job.architecture, composition="sum")
    return job._replace(architecture=bag, network=bag.network)


def _whole(job: Job) -> Batch:
    """Return all the training examples as one batch."""
    if job.architecture.head == "hinge" and job.targets.is_set.any():
        raise JaxsentError("the SVM has no probabilities, so it cannot learn from a set of labels")
    return jax.device_put(job.data.first(len(job.examples), 4))


def _solve_convex(job: Job, batch: Batch) -> Epoch:
    penalty = Penalty(job.settings.l2_words)
    epoch = _solve(job, batch, initial_params(job), penalty, _CONVEX_ITERATIONS)
    if epoch.record["solver_status"] != "converged":
        raise TrainingError(f"{_describe(epoch.record)}; try --float64 or another --l2_words")
    return epoch


def _solve(job: Job, batch: Batch, params: Params, penalty: Penalty, iterations: int) -> Epoch:
    """Minimise the loss over the batch's rows of the embedding matrix."""
    settings = job.settings
    local = network.for_batch(params, batch)
    lower = jax.tree.map(lambda _: -np.inf, local)
    if job.network.head.ordinal:
        lower = lower._replace(head=lower.head._replace(tau=TAU_FLOOR))
    solution = lbfgs.minimise(
        _objective(with_gradients(job.network, settings.gradients)),
        local,
        lower,
        (batch, penalty),
        iterations=iterations,
        tolerance=lbfgs.tolerance_for(len(job.examples)),
        solver=settings.solver,
        float64=settings.float64,
    )
    solved = on_device(solution.params)
    record = {
        "train_loss": solution.loss / len(job.examples),
        "solver_status": solution.status,
        "solver_iterations": solution.iterations,
        "solver_gradient": solution.gradient,
    }
    words = network.scatter(jax.device_put(params.words), batch.rows, solved.words)
    return Epoch(solved._replace(words=words), record)


@functools.cache
def _objective(net: Network) -> Callable[..., Array]:
    def objective(local: Params, data: tuple[Batch, Penalty]) -> Float[Array, ""]:
        return network.loss(net, local, *data)

    return objective


def _describe(record: Mapping[str, object]) -> str:
    return (
        f"L-BFGS-B stopped short of a minimum after {record['solver_iterations']} iterations, "
        f"with a projected gradient of {record['solver_gradient']:.3g}"
    )
