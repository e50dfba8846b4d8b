"""The one driver: runs a way of fitting, measures each epoch, and keeps the right one."""

import contextlib
import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import TrainingError
from jaxsent.evaluation import references
from jaxsent.evaluation.evaluate import measurer
from jaxsent.inference.model import Model
from jaxsent.inference.parsing import Parser
from jaxsent.inference.trained import Trained, check_process
from jaxsent.models.architecture import reads_trees
from jaxsent.models.model_types import model_type_for
from jaxsent.models.parts import Params
from jaxsent.training import counting, full_batch, minibatches, workdir
from jaxsent.training.job import Epoch, Job, Own
from jaxsent.training.preparing import make_job

# Times a blind guess's loss. A cell's states are bounded, so a sound model is far below it.
_WRECKED = 100

_log = logging.getLogger(__name__)


class Fitter(NamedTuple):
    """A way of fitting.

    Attributes:
      epochs: yields the model after each epoch.
      settings: those that it reads, of the ones that only some ways of fitting do.
      keeps_best: whether the best epoch on dev is kept, or the last.
    """

    epochs: Callable[[Job], Iterator[Epoch]]
    settings: str
    keeps_best: bool = False


_SOLVING = "gradients solver float64 l2_words"
FITTERS = {
    "minibatches": Fitter(
        minibatches.fit,
        f"{_SOLVING} seed dim l2 l2_tensor epochs batch_size optimizer learning_rate word_rate "
        "tensor_rate projection_rate clip dropout rare_dropout averaging hidden components",
        keeps_best=True,
    ),
    "counts": Fitter(counting.fit_naive_bayes, "smoothing"),
    "prank": Fitter(counting.fit_prank, "seed epochs", keeps_best=True),
    "lbfgs": Fitter(full_batch.fit_convex, _SOLVING),
    "algorithm_1": Fitter(
        full_batch.fit_algorithm_1, f"{_SOLVING} seed dim start rounds iterations shrink"
    ),
}


def is_seeded(config: Config) -> bool:
    """Whether the seed can change the result."""
    return "seed" in FITTERS[model_type_for(config).fit].settings.split()


def fit(
    config: Config,
    corpus: Corpus,
    folder: Path | None = None,
    callback: Callable[[Any], Any] | None = None,
    *,
    own: Own = Own(),  # noqa: B008
    devices: Sequence[Any] = (),
    prepared: Callable[[], None] = lambda: None,
    extra: Mapping[str, Any] | None = None,
) -> Any:
    """Trains, and records each epoch in `folder`.

    Args:
      config: the settings.
      corpus: the train and dev splits.
      folder: the work directory, if there is one.
      callback: is given each epoch's model, and may return True or raise to end the run.
      own: a user's optimiser and loss.
      devices: those to share each minibatch between.
      prepared: is called once the data is ready, before the first step.
      extra: figures to add to those of the model that is kept.
    """
    check_process()
    recorder = workdir.Recorder(folder, config, corpus, own == Own()) if folder else None
    progress, kept = recorder.restore() if recorder else (None, None)
    job = make_job(config, corpus, kept)._replace(progress=progress, own=own, devices=devices)
    prepared()
    history = list(progress.history if progress else ())
    keeps_best = FITTERS[model_type_for(config).fit].keeps_best
    try:
        for model, state in models_by_epoch(job, corpus):
            history.append(model.metrics)
            if kept is None or not keeps_best or merit(model) >= merit(kept):
                kept = model
            if recorder:
                recorder.epoch(kept, history, state)
            if callback and isinstance(stop := callback(model), bool | np.bool_) and stop:
                break
    except TrainingError as error:
        saved = f"{folder} keeps epoch {kept.metrics['epoch']}" if folder and kept else ""
        reason = f"{error}. {saved or 'Nothing was saved'}."
        raise TrainingError(f"training stopped in epoch {len(history) + 1}: {reason}") from None
    assert kept is not None
    kept = dataclasses.replace(kept, metrics={**kept.metrics, **extra}) if extra else kept
    if recorder:
        recorder.finish(kept)
    return kept


def models_by_epoch(job: Job, corpus: Corpus) -> Iterator[tuple[Any, Any]]:
    """Yields the model after each epoch, with its figures on dev, and the state to resume from."""
    corpus = corpora.binarised(corpus) if job.config.binary else corpus
    dev, measure = corpora.measured(corpus, "dev"), None
    beside_majority = corpus.from_table and dev and not corpora.has_terms(corpus)
    majority = references.measure_majority(corpus) if beside_majority else {}

    first = len(job.progress.history) + 1 if job.progress else 1
    started = time.perf_counter()
    epochs = FITTERS[model_type_for(job.config).fit].epochs(job)
    for number, (params, record, state) in enumerate(epochs, first):
        metrics = {"epoch": number, "train_seconds": time.perf_counter() - started, **record}
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(params)):
            raise TrainingError("the parameters are no longer finite")
        model = _as_model(job, corpus, params, metrics)
        if dev:
            measure = measure or measurer(model, dev)
            metrics |= {f"dev_{name}": value for name, value in measure(model).items()}
            metrics |= {f"majority_{name}": value for name, value in majority.items()}
        lost = metrics.get("dev_log_loss") or 0
        if reads_trees(job.architecture) and lost > _WRECKED * math.log(job.levels):
            raise TrainingError(f"the loss on dev diverged to {lost:.3g}; lower --learning_rate")
        _log.info("%s", _summary(metrics))
        yield model, state
        started = time.perf_counter()


def _as_model(job: Job, corpus: Corpus, params: Params, metrics: Mapping[str, Any]) -> Trained:
    labels, params = corpus.labels if job.parser else (0, 1), params._replace(corrections=None)
    if job.network.composition.top_down:  # The rest of the model stays as it was.
        assert job.source is not None
        terms, labels = params._replace(words=None), job.source.labels
        params = job.source.params._replace(words=params.words, terms=terms)
    parts: Any = job.config, labels, job.vocabulary, params, corpus.checksum, metrics, job.vectors
    if job.parser is None:
        return Parser(*parts, architecture=job.architecture)
    return Model(*parts, parser=job.parser, architecture=job.architecture)  # type: ignore[misc]


def merit(model: Trained) -> float:
    """How good an epoch is on dev. With no dev labels all are equal, and the last is kept."""
    metrics = model.metrics
    if model.architecture.network.head.ordinal and "dev_ranking_loss" in metrics:
        return -(metrics["dev_ranking_loss"] or 0)
    nodes = metrics.get("dev_fine_all") or metrics.get("dev_binary_all") or 0
    return nodes + (metrics.get("dev_accuracy") or metrics.get("dev_brackets") or 0)


def _summary(metrics: Mapping[str, Any]) -> str:
    on_dev = ("ranking_loss", "accuracy", "fine_all", "binary_all", "brackets")
    shown = ("train_loss", *(f"dev_{name}" for name in on_dev))
    figures = "  ".join(f"{k} {metrics[k]:.4g}" for k in shown if metrics.get(k) is not None)
    return f"epoch {metrics['epoch']}  {figures}  ({metrics['train_seconds']:.1f} s)"


@contextlib.contextmanager
def without_epoch_lines() -> Iterator[None]:
    level = _log.level
    _log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        _log.setLevel(level)
