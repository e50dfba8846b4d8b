"""The one driver: reads the data, runs a way of fitting, and keeps the right epoch."""

import contextlib
import logging
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.errors import JaxsentError, TrainingError
from jaxsent.evaluation import references
from jaxsent.evaluation.evaluate import measurer
from jaxsent.files import PathLike
from jaxsent.inference.model import Model
from jaxsent.models.kinds import kind_for
from jaxsent.training import counting, devices, full_batch, minibatches
from jaxsent.training import workdir as workdirs
from jaxsent.training.flagfiles import configure
from jaxsent.training.job import Epoch, Job, make_job

_log = logging.getLogger(__name__)


class Fitter(NamedTuple):
    """A way of fitting.

    Attributes:
      epochs: yields the model after each epoch.
      keeps_best: whether the best epoch on dev is kept, or the last.
      seeded: whether the seed can change the result.
    """

    epochs: Callable[[Job], Iterator[Epoch]]
    keeps_best: bool
    seeded: bool = True


FITTERS = {
    "minibatches": Fitter(minibatches.fit, keeps_best=True),
    "counts": Fitter(counting.fit_naive_bayes, keeps_best=False, seeded=False),
    "prank": Fitter(counting.fit_prank, keeps_best=True),
    "lbfgs": Fitter(full_batch.fit_convex, keeps_best=False, seeded=False),
    "algorithm_1": Fitter(full_batch.fit_algorithm_1, keeps_best=False),
}


def train(
    config: PathLike | Config | None = None,
    data: PathLike | None = None,
    *,
    workdir: PathLike | None = None,
    overwrite: bool = False,
    data_dir: PathLike | None = None,
    **settings: Any,
) -> Model:
    """Trains a model. Minibatches are shared between all of `jax.devices()`.

    Args:
      config: the name of a shipped config, the path of a flagfile, or a `Config`.
      data: a table, a file of trees, a folder of them, "sst", "mpqa" or "demo".
      workdir: where to save the model and its metrics. An interrupted run there is resumed.
      overwrite: whether a finished run in `workdir` may be replaced.
      data_dir: where named corpora are kept.
      **settings: fields of `Config`, in place of the config's.

    Raises:
      JaxsentError: the settings or the data are at fault.
      TrainingError: training diverged. `workdir` keeps the last good model.
    """
    settings |= {"data": data} if data is not None else {}
    folder = Path(workdir).expanduser() if workdir and devices.is_first() else None
    with contextlib.ExitStack() as stack:
        with devices.all_or_none():
            config = configure(config, **settings)
            if folder:
                stack.enter_context(workdirs.locked(folder))
                _check_free(folder, config, overwrite)
            corpus = corpora.load_training(config, data_dir)
            job = make_job(config, corpus)._replace(devices=jax.devices())
        return fit(job, corpus, folder)


def _check_free(folder: Path, config: Config, overwrite: bool) -> None:
    if config.init and Path(config.init).expanduser().resolve() == folder.resolve():
        raise JaxsentError("--workdir must not be the folder that --init reads")
    if not overwrite and workdirs.is_finished(folder):
        raise JaxsentError(f"{folder} holds a finished run; pass --overwrite to replace it")


def fit(
    job: Job,
    corpus: corpora.Corpus,
    folder: Path | None = None,
    after_epoch: Callable[[], None] = lambda: None,
) -> Model:
    """Trains, and records each epoch in `folder`. `after_epoch` may raise to stop the run."""
    recorder = workdirs.Recorder(folder, job.config, corpus) if folder else None
    progress, kept = recorder.restore() if recorder else (None, None)
    history = list(progress.history if progress else ())
    keeps_best = FITTERS[job.kind.fit].keeps_best
    try:
        for model, state in models_by_epoch(job._replace(progress=progress), corpus):
            history.append(model.metrics)
            if kept is None or not keeps_best or merit(model) >= merit(kept):
                kept = model
            if recorder:
                recorder.epoch(kept, history, state)
            after_epoch()
    except TrainingError as error:
        saved = f"{folder} keeps epoch {kept.metrics['epoch']}" if folder and kept else ""
        reason = f"{error}. {saved or 'Nothing was saved'}."
        raise TrainingError(f"training stopped in epoch {len(history) + 1}: {reason}") from None
    assert kept is not None
    if recorder:
        recorder.finish(kept)
    return kept


def models_by_epoch(job: Job, corpus: corpora.Corpus) -> Iterator[tuple[Model, Any]]:
    """Yields the model after each epoch, with its figures on dev, and the state to resume from."""
    config = job.config
    corpus = corpora.binarised(corpus) if config.binary else corpus
    labels = (0, 1) if job.kind.parses else corpus.labels
    dev, measure = corpus.splits["dev"], None
    majority = references.measure_majority(corpus) if corpus.from_table and dev else {}

    first = len(job.progress.history) + 1 if job.progress else 1
    started = time.perf_counter()
    for number, (params, record, state) in enumerate(FITTERS[job.kind.fit].epochs(job), first):
        metrics = {"epoch": number, "train_seconds": time.perf_counter() - started, **record}
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(params)):
            raise TrainingError("the parameters are no longer finite")
        model = Model(config, labels, job.vocabulary, params, corpus.checksum, metrics, job.vectors)
        if dev:
            measure = measure or measurer(model, dev)
            metrics |= {f"dev_{name}": value for name, value in measure(model).items()}
            metrics |= {f"majority_{name}": value for name, value in majority.items()}
        _log.info("%s", _summary(metrics))
        yield model, state
        started = time.perf_counter()


def merit(model: Model) -> float:
    """How good an epoch is on dev. With no dev labels all are equal, and the last is kept."""
    metrics = model.metrics
    if kind_for(model.config).network.head.ordinal and "dev_ranking_loss" in metrics:
        return -(metrics["dev_ranking_loss"] or 0)
    nodes = metrics.get("dev_fine_all") or metrics.get("dev_binary_all") or 0
    return nodes + (metrics.get("dev_accuracy") or metrics.get("dev_brackets") or 0)


def _summary(metrics: Mapping[str, Any]) -> str:
    on_dev = ("ranking_loss", "accuracy", "fine_all", "binary_all", "brackets")
    shown = ("train_loss", *(f"dev_{name}" for name in on_dev))
    figures = "  ".join(f"{k} {metrics[k]:.4g}" for k in shown if metrics.get(k) is not None)
    return f"epoch {metrics['epoch']}  {figures}  ({metrics['train_seconds']:.1f} s)"
