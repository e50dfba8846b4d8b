"""The ways of fitting a model to a job, an epoch at a time."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Int
from tqdm import trange

from jaxsent.applied.inference.model import Model
from jaxsent.applied.inference.upgrades import upgraded_state
from jaxsent.architecture import reads_trees
from jaxsent.batching.dataset import Targets
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments import processes
from jaxsent.experiments.job import Job
from jaxsent.experiments.plan import Plan
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import matrix_space
from jaxsent.models.parts import Arrays, Params, Tree
from jaxsent.models.recursive import take
from jaxsent.training import counting, fit, full_batch, head_fitting, lbfgs, population, validation
from jaxsent.training.lbfgs import Solution, Solver
from jaxsent.training.step import Hyperparameters

_WORDS_IN_A_DISPATCH = 500_000  # A longer epoch is cut up, to show progress and to heed Ctrl-C.
_LARGEST_SMALL_CELL = 50
_SAMPLE_WORDS, _SAMPLE_EXAMPLES = 100_000, 1000  # A model's last layer needs no more.


class Epoch(NamedTuple):
    """Some runs after an epoch or a round. Every array has an entry for each run.

    Attributes:
      record: what to add to their lines of `metrics.jsonl`.
      state: the arrays from which the next epoch can start, if there is one.
    """

    number: int
    params: Params
    record: Mapping[str, Any]
    state: Arrays = None


class Saved(NamedTuple):
    """How many epochs some interrupted runs had done, and the arrays of each one's state."""

    epochs: int = 0
    leaves: Sequence[Sequence[np.ndarray]] = ()


def in_minibatches(
    job: Job, plans: Sequence[Plan], saved: Saved, subsets: Sequence[np.ndarray] = ()
) -> Iterator[Epoch]:
    """Train a population with optax. Each run learns from all the examples, or from its subset.

    A lone run shares its batches between all the devices, unless `jax.default_device` names one.
    """
    config, architecture = plans[0].config, job.model.architecture
    is_shared = len(plans) == 1 and not jax.config.values["jax_default_device"]
    if mesh := population.mesh_of(jax.devices() if is_shared else ()):
        log.info("Sharing each batch between %d devices", mesh.size)
    ids, sizes = population.subsets(job.data, subsets or [job.data.ids] * len(plans))
    numbers = {n: [getattr(plan.config, n) for plan in plans] for n in Hyperparameters._fields}
    settings = vars(config) | numbers | {"optimizer": plans[0].optimizer or config.optimizer}
    cut = config.epochs_per_pass, mesh.size if mesh else 1
    recipe = fit.make_recipe(job.network, job.data, sizes, settings, plans[0].loss, *cut)
    keys = np.array([jax.random.PRNGKey(plan.config.seed) for plan in plans])
    runs = fit.Run(keys, fit.hyperparameters(settings), ids)
    data, solver = fit.as_trained_on(job.data, config.bfloat16), _solver(plans[0])

    params = population.stacked([job.first_params(plan.config.seed) for plan in plans])
    has_classifier = params.readout is not None and isinstance(job.model, Model)
    if config.head_first and has_classifier and not saved.epochs:
        samples = enumerate(_sampled(job, ids)(params._replace(readout=None)))
        fit_head = functools.partial(head_fitting.fit_classifier, job.network.head)
        params = population.stacked([fit_head(take(params, i), *x, solver) for i, x in samples])
    done, progress = _resumed(job, saved, population.begin(recipe, data, runs, params))
    if config.head_first and not done:
        yield Epoch(0, params, {})

    blocks, epochs = recipe.blocks // recipe.epochs, recipe.epochs * config.passes(len(sizes))
    wanted = min(blocks, math.ceil(fit.work_in(recipe.deal) / recipe.epochs / _WORDS_IN_A_DISPATCH))
    dispatches = next(n for n in range(wanted, blocks + 1) if blocks % n == 0)
    is_small = architecture.dim <= _LARGEST_SMALL_CELL and not architecture.vector_size
    is_small_cell = is_small and reads_trees(architecture)
    program = population.advance_small_cell if is_small_cell else population.advance
    advance = functools.partial(program, recipe, blocks // dispatches, mesh)
    placed = population.replicated(mesh, (np.int32(done * blocks), data, runs, progress))
    count, data, runs, progress = placed
    scores_of = _sampled(job, ids) if job.network.head.ordinal and not plans[0].loss else None
    for number in range(done + 1, epochs + 1):
        dealt = population.deal_pass(recipe, count, data, runs) if dispatches > 1 else None
        sums, is_quiet = [], dispatches == 1 or None
        for _ in trange(dispatches, desc=f"epoch {number}", leave=False, disable=is_quiet):
            jax.block_until_ready(progress)
            count, progress, more = advance(count, data, runs, progress, dealt)
            sums.append(more)
        local = progress, sums
        local = jax.tree.map(lambda a: a.addressable_data(0), local) if mesh else local
        params, loss = population.results(*local)
        if scores_of:
            params = _with_refitted_thresholds(params, scores_of(params), solver)
        yield Epoch(number, params, {"train_loss": loss}, local[0] if number < epochs else None)


def _sampled(
    job: Job, ids: Int[np.ndarray, "runs examples"]
) -> Callable[[Params], list[tuple[np.ndarray, Targets]]]:
    """Return a function that gives each run's outputs on a sample of its labels, with targets."""
    data, count = job.data, len(job.data.ids)
    enough = max(_SAMPLE_EXAMPLES, count * _SAMPLE_WORDS // len(data.examples.words.values))
    sample = np.random.RandomState(0).permutation(count)[:enough]
    offsets, labels = data.examples.labels
    owners = np.repeat(data.ids, np.diff(offsets))
    wanted = np.flatnonzero(np.isin(owners, sample) & (labels >= 0))
    ids, sizes = population.subsets(data, [np.intersect1d(own, sample) for own in ids])
    deal = validation.plan_reading(job.network, data, sizes)
    targets: Any = take(data.targets, labels[wanted])
    by_run = [
        targets._replace(shares=targets.shares * np.isin(owners[wanted], own)[:, None])
        for own in ids
    ]
    arrays = jax.device_put((data._replace(profile=None, targets=None), wanted))

    def outputs(params: Params) -> list[tuple[np.ndarray, Targets]]:
        found = np.asarray(population.outputs(job.network, deal, *arrays, params, ids))
        return list(zip(found, by_run, strict=True))

    return outputs


def _with_refitted_thresholds(
    params: Params, samples: Sequence[tuple[np.ndarray, Targets]], solver: Solver
) -> Params:
    """Refit each run's ordered logit, unless that run has diverged."""
    heads, thresholds = [], jax.device_get(params.head)
    for run, (scores, targets) in enumerate(samples):
        head = take(thresholds, run)
        is_sound = all((np.abs(a) < 1e6).all() for a in (scores, *head))
        heads.append(
            head_fitting.refit_thresholds(head, scores, targets, solver) if is_sound else head
        )
    return params._replace(head=population.stacked(heads))


def _resumed(job: Job, saved: Saved, fresh: Tree) -> tuple[int, Tree]:
    """Return the number of epochs already done and the runs' state after them, or else `fresh`."""
    state, (expected, structure) = fresh, jax.tree.flatten(fresh)
    if saved.leaves:
        each = [
            upgraded_state(leaves, [a.shape[1:] for a in expected], job.rows)
            for leaves in saved.leaves
        ]
        state = jax.tree.unflatten(structure, population.stacked(each))
    done, state = processes.from_first((saved.epochs, state))
    return int(done), state


def _solver(plan: Plan) -> Solver:
    return Solver(plan.config.solver, plan.config.float64)


def _lone(number: int, params: Params, record: Mapping[str, Any], state: Arrays = None) -> Epoch:
    """Return the epoch of a way of fitting that takes one run at a time."""
    params, state = population.stacked([(lbfgs.on_device(params), state)])
    return Epoch(number, params, {name: [value] for name, value in record.items()}, state)


def _solved(number: int, solution: Solution, has_more: bool = False) -> Epoch:
    record = {
        "train_loss": solution.loss,
        "solver_status": solution.status,
        "solver_iterations": solution.iterations,
        "solver_gradient": solution.gradient,
    }
    return _lone(number, solution.params, record, solution.params if has_more else None)


def _by_counts(job: Job, plans: Sequence[Plan], saved: Saved) -> Iterator[Epoch]:
    yield _lone(1, counting.fit_naive_bayes(job.data, len(job.rows), plans[0].config.smoothing), {})


def _by_prank(job: Job, plans: Sequence[Plan], saved: Saved) -> Iterator[Epoch]:
    config = plans[0].config
    fresh = counting.PRank(np.zeros((1, len(job.rows)), int), np.zeros((1, job.levels - 1), int))
    done, state = _resumed(job, saved, fresh)
    model, epochs = take(state, 0), config.passes(len(job.data.ids))
    for number in trange(done + 1, epochs + 1, desc="epoch", leave=False, disable=None):
        model, loss = counting.prank_epoch(
            model, job.data, np.random.default_rng([config.seed, number])
        )
        yield _lone(
            number, model.params(), {"train_loss": loss}, model if number < epochs else None
        )


def _by_lbfgs(job: Job, plans: Sequence[Plan], saved: Saved) -> Iterator[Epoch]:
    config, batch = plans[0].config, full_batch.whole(job.data)
    if job.model.architecture.head == "hinge" and batch.sets is not None:
        raise JaxsentError("the SVM has no probabilities, so it cannot learn from a set of labels")
    net, params = with_gradients(job.network, config.gradients), job.first_params(config.seed)
    yield _solved(1, full_batch.fit_convex(net, params, batch, config.l2_words, _solver(plans[0])))


def _by_algorithm_1(job: Job, plans: Sequence[Plan], saved: Saved) -> Iterator[Epoch]:
    """Yield the model after each round. `l2_words` acts only on the bag of words that starts it."""
    config, batch, solver = plans[0].config, full_batch.whole(job.data), _solver(plans[0])
    done, state = _resumed(job, saved, population.stacked([job.first_params(config.seed)]))
    params, net = take(state, 0), with_gradients(job.network, config.gradients)
    if config.start == "bag_of_words" and not done:
        bag = dataclasses.replace(job.model.architecture, composition="sum").network
        zeros = params._replace(words=np.zeros((len(job.rows), 1), np.float32))
        bag = with_gradients(bag, config.gradients)
        params = full_batch.fit_convex(bag, zeros, batch, config.l2_words, solver).params
        params = params._replace(
            words=matrix_space.from_weights(params.words[:, 0], config.dim, config.seed)
        )
    for number in trange(done + 1, config.rounds + 1, desc="round", leave=False, disable=None):
        solution = full_batch.algorithm_1_round(
            net, params, batch, config.iterations, config.shrink, solver
        )
        if solution.status == "stalled":
            log.warning("round %d: %s", number, solution)
        params = solution.params
        yield _solved(number, solution, number < config.rounds)


FITTERS: dict[str, Callable[[Job, Sequence[Plan], Saved], Iterator[Epoch]]] = {
    "minibatches": in_minibatches,
    "counts": _by_counts,
    "prank": _by_prank,
    "lbfgs": _by_lbfgs,
    "algorithm_1": _by_algorithm_1,
}
