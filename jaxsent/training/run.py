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
from jaxsent.data import corpus as corpora
from jaxsent.data.files import PathLike
from jaxsent.errors import JaxsentError, TrainingError
from jaxsent.evaluation.metrics import measure
from jaxsent.inference import scoring
from jaxsent.inference.model import Model
from jaxsent.models.kinds import kind_for
from jaxsent.training import counting, full_batch, minibatches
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
    """Trains a model.

    Args:
      config: the name of a shipped config, the path of a flagfile, or a `Config`.
      data: "sst", "mpqa", "demo", a file of trees or a folder of them, in place of the config's.
      workdir: where to save the model and its metrics. Without it nothing is saved.
      overwrite: whether a finished run in `workdir` may be replaced.
      data_dir: where named corpora are kept.
      **settings: fields of `Config`, in place of the config's.

    Raises:
      JaxsentError: the settings or the data are at fault.
      TrainingError: training diverged. `workdir` keeps the last good model.
    """
    settings |= {"data": data} if data is not None else {}
    config = configure(config, **settings)
    folder = Path(workdir).expanduser() if workdir else None
    with workdirs.locked(folder) if folder else contextlib.nullcontext():
        if folder and not overwrite and workdirs.is_finished(folder):
            raise JaxsentError(f"{folder} holds a finished run; pass --overwrite to replace it")
        return fit(config, corpora.load_training(config, data_dir), folder)


def fit(config: Config, corpus: corpora.Corpus, folder: Path | None = None) -> Model:
    """Trains on a corpus that is already read."""
    keeps_best = FITTERS[kind_for(config).fit].keeps_best
    kept: Model | None = None
    history: list[Mapping[str, Any]] = []
    try:
        for model in models_by_epoch(config, corpus):
            history.append(model.metrics)
            if kept is None or not keeps_best or _merit(model) >= _merit(kept):
                kept = model
            if folder:
                workdirs.record(folder, kept, history, finished=False)
    except TrainingError as error:
        outcome = (
            f"{folder} keeps epoch {kept.metrics['epoch']}"
            if folder and kept
            else "Nothing was saved"
        )
        raise TrainingError(
            f"training stopped in epoch {len(history) + 1}: {error}. {outcome}."
        ) from None
    assert kept is not None
    if folder:
        workdirs.record(folder, kept, history, finished=True)
    return kept


def models_by_epoch(config: Config, corpus: corpora.Corpus) -> Iterator[Model]:
    """Yields the model after each epoch, with its figures on dev."""
    kind = kind_for(config)
    job, vocabulary, vectors = make_job(config, corpus)
    corpus = corpora.binarised(corpus) if config.binary else corpus
    dev = corpus.splits["dev"]
    prepared = scoring.prepare(kind, vocabulary, vectors, dev) if dev else None

    started = time.perf_counter()
    for number, (params, record) in enumerate(FITTERS[kind.fit].epochs(job), start=1):
        metrics = {"epoch": number, "train_seconds": time.perf_counter() - started, **record}
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(params)):
            raise TrainingError("the parameters are no longer finite")
        if prepared:
            figures = measure(dev, scoring.score(kind, params, prepared))
            metrics |= {f"dev_{name}": value for name, value in figures.items()}
        _log.info("%s", _summary(metrics))
        yield Model(
            config,
            tuple(range(corpus.levels)),
            vocabulary,
            params,
            corpus.checksum,
            metrics,
            vectors,
        )
        started = time.perf_counter()


def _merit(model: Model) -> float:
    """How good an epoch is on dev. With no dev labels all are equal, and the last is kept."""
    metrics = model.metrics
    if kind_for(model.config).network.head.ordinal:
        return -(metrics.get("dev_ranking_loss") or 0)
    nodes = metrics.get("dev_fine_all") or metrics.get("dev_binary_all") or 0
    return nodes + (metrics.get("dev_accuracy") or 0)


def _summary(metrics: Mapping[str, Any]) -> str:
    shown = ("train_loss", "dev_ranking_loss", "dev_accuracy", "dev_fine_all", "dev_binary_all")
    figures = "  ".join(f"{k} {metrics[k]:.4g}" for k in shown if metrics.get(k) is not None)
    return f"epoch {metrics['epoch']}  {figures}  ({metrics['train_seconds']:.1f} s)"
