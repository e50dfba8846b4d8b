"""Each side of each benchmark. A side sets itself up, and returns the work to be timed."""

import functools
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np
import threadpoolctl

import jaxsent
from benchmarks.peers import numpy_matrix_space, numpy_rntn, one_by_one
from jaxsent.applied.inference.model import as_model
from jaxsent.applied.text.examples import joined
from jaxsent.batching.dataset import NO_ROW
from jaxsent.corpora.corpus import with_splits
from jaxsent.experiments.fitters import FITTERS, Saved, in_minibatches
from jaxsent.experiments.job import Job, make_job
from jaxsent.experiments.plan import Plan, make_plan
from jaxsent.models import matrix_space, network
from jaxsent.training import full_batch

_CHECKED = 25  # Trees on which the two sides' losses are compared.
# What the peers implement: AdaGrad with no dropout, averaging or L2.
_BARE = dict.fromkeys(("dropout", "rare_dropout", "averaging", "l2", "l2_words", "l2_tensor"), 0)


class Work(NamedTuple):
    """`run` is timed. It does `share` of the whole, and `loss` must match the other side's.

    If it `spawns` a process, the memory that counts is that one's.
    """

    run: Callable[[], object]
    loss: float | None = None
    share: float = 1
    repeats: int = 3
    warms_up: bool = True
    spawns: bool = False


def _job(config: str | None = None, **settings: Any) -> tuple[Plan, Job]:
    plan = make_plan(config, settings, None)
    return plan, make_job(plan)


def _tree_job(model_type: str, **settings: Any) -> tuple[Plan, Job]:
    bare: dict[str, Any] = {**_BARE, "learning_rate": 0.01, "word_rate": 1, "tensor_rate": 1}
    bare |= {"data": "sst", "epochs": 100, "optimizer": "adagrad"}
    return _job(model=model_type, **bare | settings)


def epoch(
    model_type: str, gradients: str = "hand", corpus: int = 1, vocabulary: int = 1, long: int = 0
) -> Work:
    """`corpus` and `vocabulary` multiply the treebank's. A `long` text joins 512 of its trees."""
    sst = jaxsent.read_corpus("sst")
    trees = list(sst.splits["train"])
    for first in range(0, 512 * long, 512):
        parts = trees[first : first + 512]
        while len(parts) > 1:
            parts = list(map(joined, parts[::2], parts[1::2]))
        trees += parts
    plan, job = _tree_job(
        model_type, gradients=gradients, data=with_splits(sst, train=trees * corpus)
    )
    params, [batch] = (
        job.first_params(0),
        as_model(job.model).batches(with_splits(sst, train=trees[:_CHECKED])),
    )
    loss = jaxsent.loss(job.model.architecture, params, batch) * np.asarray(batch.targets).sum()
    words = jax.tree.map(lambda matrix: np.repeat(matrix, vocabulary, axis=0), params.words)
    rows = np.where((own := job.data.lexicon.rows) == NO_ROW, own, own * vocabulary)
    job = job._replace(
        data=job.data._replace(lexicon=job.data.lexicon._replace(rows=rows)),
        first_params=lambda seed: params._replace(words=words),
    )
    run = functools.partial(next, in_minibatches(job, [plan], Saved()))
    return Work(run, float(loss), repeats=5 if corpus == 1 else 1)


def torch_epoch(model_type: str, threads: int, appending: bool = True) -> Work:
    import torch

    from benchmarks.peers import torch_trees

    torch.set_num_threads(threads)
    plan, job = _tree_job(model_type)
    trainer = torch_trees.Trainer(model_type, job.first_params(0), one_by_one(job.data), appending)
    loss = trainer.loss(range(_CHECKED)).item()
    run = functools.partial(trainer.epoch, plan.config.batch_size)
    return Work(run, loss, repeats=3 if model_type == "rntn" else 1, warms_up=False)


def first_epoch(threads: int = 0) -> Work:
    """From reading the treebank to the end of an RNTN epoch, in PyTorch if it has `threads`."""

    def ours() -> None:
        plan, job = _tree_job("rntn")
        next(in_minibatches(job, [plan], Saved()))

    run = (lambda: torch_epoch("rntn", threads).run()) if threads else ours
    return Work(run, repeats=1, warms_up=False)


def numpy_epoch() -> Work:
    threadpoolctl.threadpool_limits(1, user_api="blas")
    plan, job = _tree_job("rntn")
    trees = one_by_one(job.data)
    trainer = numpy_rntn.Trainer(job.first_params(0), sample := trees[::8])
    loss = sum(trainer.loss(tree, trainer.zeros()) for tree in trees[:_CHECKED])
    share = sum(len(t.rows) for t in sample) / sum(len(t.rows) for t in trees)
    return Work(functools.partial(trainer.epoch, plan.config.batch_size), loss, share, 1, False)


def seeds(workers: int | None) -> Work:
    """Five whole runs of four epochs, with their data, their evaluation and their checkpoints."""

    def run(seeds: range = range(5)) -> None:
        with tempfile.TemporaryDirectory() as folder:
            jaxsent.sweep("sst_rntn", {"seed": seeds}, workdir=folder, workers=workers, epochs=4)

    run(range(5, 10))
    return Work(run, repeats=1, warms_up=False)


def algorithm_1() -> Work:
    plan, job = _job("mpqa_matrix_space")
    bag, batch = jaxsent.train("mpqa_bag_of_words").params, full_batch.whole(job.data)
    start = bag._replace(words=matrix_space.from_weights(bag.words[:, 0], 3))
    local = network.for_batch(start, batch)
    loss = network.loss(job.network, local, batch, network.Penalty()) / len(job.examples)
    return Work(lambda: list(FITTERS["algorithm_1"](job, [plan], Saved())), float(loss), repeats=2)


def numpy_algorithm_1() -> Work:
    threadpoolctl.threadpool_limits(1, user_api="blas")
    plan, job = _job("mpqa_matrix_space")
    trainer = numpy_matrix_space.Trainer(one_by_one(job.data), len(job.rows))
    return Work(functools.partial(trainer.fit, plan.config), repeats=1, warms_up=False)


def process(*arguments: str, **variables: str) -> Work:
    """A whole process of Python, which keeps its bytecode as an installed package does."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", **variables}

    def run() -> None:
        command = [sys.executable, *arguments]
        subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)

    return Work(run, spawns=True)


def matrix_products() -> Work:
    """As many operations as an RNTN epoch needs, as large square products.

    Each inner node multiplies by the whole tensor twice: going up, and for the tensor's gradient.
    """
    plan, job = _tree_job("rntn")
    needed = 2 * sum(len(t.words) - 1 for t in job.examples) * 2 * 4 * plan.config.dim**3
    square = np.ones((2048, 2048), np.float32)
    on_device = jax.device_put(square)
    if jax.default_backend() == "cpu":
        return Work(lambda: square @ square, share=2 * 2048**3 / needed, repeats=9)
    return Work(lambda: (on_device @ on_device).block_until_ready(), None, 2 * 2048**3 / needed, 9)
