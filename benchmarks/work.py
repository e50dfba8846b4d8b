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
from benchmarks.peers import numpy_matrix_space, numpy_rntn
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.experiments.job import Job
from jaxsent.experiments.plan import make_plan
from jaxsent.experiments.preparing import make_job
from jaxsent.experiments.start import initial_params
from jaxsent.experiments.study import Study
from jaxsent.models import matrix_space, network
from jaxsent.training import full_batch, minibatches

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


def _job(config: str | None = None, **settings: Any) -> Job:
    return make_job(make_plan(config, settings, None))


def _tree_job(model_type: str, **settings: Any) -> Job:
    bare: dict[str, Any] = {**_BARE, "learning_rate": 0.01, "word_rate": 1, "tensor_rate": 1}
    return _job(model=model_type, data="sst", epochs=100, optimizer="adagrad", **bare | settings)


def epoch(model_type: str, gradients: str = "hand", corpus: int = 1, vocabulary: int = 1) -> Work:
    """`corpus` and `vocabulary` multiply those of the treebank."""
    job = _tree_job(model_type, gradients=gradients)
    entries = ("",) * (len(job.vocabulary) * vocabulary - 1)
    spread = [example._replace(rows=example.rows * vocabulary) for example in job.examples]
    job = job._replace(examples=spread * corpus, vocabulary=Vocabulary(entries))
    params, batch = initial_params(job), job.data.first(_CHECKED, 1)
    local = network.for_batch(params, batch)
    loss = jax.jit(network.loss, static_argnums=0)(job.network, local, batch, network.Penalty())
    run = functools.partial(next, minibatches.fit(job))
    return Work(run, float(loss) if vocabulary == 1 else None, repeats=5 if corpus == 1 else 1)


def torch_epoch(model_type: str, threads: int, appending: bool = True) -> Work:
    import torch

    from benchmarks.peers import torch_trees

    torch.set_num_threads(threads)
    job = _tree_job(model_type)
    trainer = torch_trees.Trainer(model_type, initial_params(job), job.examples, appending)
    loss = trainer.loss(range(_CHECKED)).item()
    run = functools.partial(trainer.epoch, job.settings.batch_size)
    return Work(run, loss, repeats=3 if model_type == "rntn" else 1, warms_up=False)


def first_epoch(threads: int = 0) -> Work:
    """From reading the treebank to the end of an RNTN epoch, in PyTorch if it has `threads`."""

    def run() -> None:
        (
            torch_epoch("rntn", threads).run
            if threads
            else minibatches.fit(_tree_job("rntn")).__next__
        )()

    return Work(run, repeats=1, warms_up=False)


def numpy_epoch() -> Work:
    threadpoolctl.threadpool_limits(1, user_api="blas")
    job = _tree_job("rntn")
    sample = job.examples[::8]
    trainer = numpy_rntn.Trainer(initial_params(job), sample)
    loss = sum(trainer.loss(tree, trainer.zeros()) for tree in job.examples[:_CHECKED])
    share = sum(len(t.rows) for t in sample) / sum(len(t.rows) for t in job.examples)
    return Work(functools.partial(trainer.epoch, job.settings.batch_size), loss, share, 1, False)


def seeds(workers: int | None) -> Work:
    """Five whole runs of four epochs, with their evaluation and checkpoints."""
    scratch = tempfile.TemporaryDirectory()
    study = Study(scratch.name, None, workers)
    study.train([study.run("sst_rntn", {"seed": 5, "epochs": 2})], "compiling")

    def run() -> None:
        with scratch:
            study.train(
                [study.run("sst_rntn", {"seed": s, "epochs": 4}) for s in range(5)], "seeds"
            )

    return Work(run, repeats=1, warms_up=False)


def algorithm_1() -> Work:
    job = _job("mpqa_matrix_space")
    bag = jaxsent.train("mpqa_bag_of_words").params
    start = bag._replace(words=matrix_space.from_weights(bag.words[:, 0], 3))
    batch = job.data.first(len(job.examples), 4)
    local = network.for_batch(start, batch)
    loss = network.loss(job.network, local, batch, network.Penalty()) / len(job.examples)
    return Work(lambda: list(full_batch.fit_algorithm_1(job)), float(loss), repeats=2)


def numpy_algorithm_1() -> Work:
    threadpoolctl.threadpool_limits(1, user_api="blas")
    job = _job("mpqa_matrix_space")
    trainer = numpy_matrix_space.Trainer(job.examples, len(job.vocabulary))
    return Work(functools.partial(trainer.fit, job.settings), repeats=1, warms_up=False)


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
    job = _tree_job("rntn")
    needed = 2 * sum(len(t.rows) - 1 for t in job.examples) * 2 * 4 * job.architecture.dim**3
    square = np.ones((2048, 2048), np.float32)
    on_device = jax.device_put(square)
    if jax.default_backend() == "cpu":
        return Work(lambda: square @ square, share=2 * 2048**3 / needed, repeats=9)
    return Work(lambda: (on_device @ on_device).block_until_ready(), None, 2 * 2048**3 / needed, 9)
