"""Runs a way of fitting, measures each epoch on dev, and keeps the right one."""

import contextlib
import dataclasses
import logging
import math
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsent.applied.inference.model import Model, Parser, as_model, load
from jaxsent.applied.inference.trained import are_finite, check_process
from jaxsent.applied.text.shapes import with_root_label
from jaxsent.corpora import corpus as corpora
from jaxsent.errors import JaxsentError, TrainingError
from jaxsent.experiments import workdir
from jaxsent.experiments.evaluation import references
from jaxsent.experiments.evaluation.evaluate import measurer, outcome_on
from jaxsent.experiments.evaluation.metrics import Metrics, measure
from jaxsent.experiments.fitters import fitter_for
from jaxsent.experiments.identity import inputs_of
from jaxsent.experiments.job import Custom, Job
from jaxsent.experiments.plan import Plan
from jaxsent.experiments.preparing import make_job
from jaxsent.models.architecture import reads_trees
from jaxsent.models.parts import Arrays, Params

# Times a blind guess's loss. A cell's states are bounded, so a sound model is far below it.
_DIVERGED = 100

_log = logging.getLogger(__name__)


def run_epochs(
    plan: Plan,
    folder: Path | None,
    callback: Callable[[Any], object] | None,
    prepared: Callable[[], None],
    more_metrics: Mapping[str, object],
    by_epoch: Sequence[Metrics] = (),
) -> Model | Parser:
    """Train for `jaxsent.train`, and record each epoch in the work directory.

    Args:
      plan: the settings and the data.
      folder: the work directory, if there is one.
      callback: is given each epoch's model, and may return True or raise to end the run.
      prepared: is called once the data is ready, before the first step.
      more_metrics: figures to add to those of the model that is kept.
      by_epoch: the figures of cross-validation from epoch 0 to the last to run, if it chose that.
    """
    check_process()
    recorder = None
    if folder:
        inputs = inputs_of(plan.config, plan.corpus) if plan.custom == Custom() else {}
        recorder = workdir.Recorder(folder, plan.config, plan.defaulted, inputs)
    progress, kept = recorder.restore() if recorder else (None, None)
    job = make_job(plan, kept)._replace(progress=progress)
    prepared()
    history = list(progress.history if progress else ())
    keeps_best = fitter_for(plan.config).keeps_best and not by_epoch
    try:
        for model, state in models_by_epoch(plan, job, by_epoch):
            history.append(model.metrics)
            if kept is None or not keeps_best or _merit(model) >= _merit(kept):
                kept = model
            if recorder:
                recorder.epoch(kept, history, state)
            stop = callback(model) if callback else False
            if isinstance(stop, bool | np.bool_) and stop:
                break
    except TrainingError as error:
        saved = f"{folder} keeps epoch {kept.metrics['epoch']}" if folder and kept else ""
        reason = f"{error}. {saved or 'Nothing was saved'}."
        raise TrainingError(
            f"training stopped in epoch {history[-1]['epoch'] + 1 if history else 1}: {reason}"
        ) from None
    assert kept is not None
    # The kept epoch may be from before an interruption, but the last has this run's record.
    kept = dataclasses.replace(model, params=kept.params, metrics={**kept.metrics, **more_metrics})
    if recorder:
        recorder.finish(kept)
    return kept


def models_by_epoch(
    plan: Plan, job: Job, by_epoch: Sequence[Metrics] = ()
) -> Iterator[tuple[Model | Parser, Arrays]]:
    """Yield the model after each epoch, with its figures on dev, and the state to resume from."""
    corpus = corpora.binarised(plan.corpus) if plan.config.binary else plan.corpus
    dev, on_dev_of = corpora.gold(corpus, "dev"), None
    if plan.config.train_on == "sentences" and reads_trees(job.architecture):
        dev = list(map(with_root_label, dev))  # So the epoch too is chosen by the roots alone.
    others = baselines(plan._replace(corpus=corpus))
    resumed = job.start if job.progress else None
    experiment = resumed._experiment if resumed else plan.identity(any_seed=True)

    metrics: dict[str, Any] = {"epoch": job.progress.epochs if job.progress else 0}
    started = time.perf_counter()
    for params, record, state in fitter_for(plan.config).epochs(job):
        seconds = time.perf_counter() - started
        metrics = {"epoch": metrics["epoch"] + 1, "train_seconds": seconds, **record}
        if not are_finite(params):
            raise TrainingError("the parameters are no longer finite")
        model = _as_model(plan._replace(corpus=corpus), job, params)
        if dev:
            on_dev_of = on_dev_of or measurer(model, dev)
            on_dev = on_dev_of(model)
            loss = on_dev.get("log_loss") or 0
            if reads_trees(job.architecture) and loss > _DIVERGED * math.log(job.levels):
                raise TrainingError(
                    f"the loss on dev diverged to {loss:.3g}; lower --learning_rate"
                )
            metrics |= {f"dev_{name}": value for name, value in on_dev.items()} | others
        metrics |= by_epoch[metrics["epoch"]] if by_epoch else {}
        is_last = metrics["epoch"] + 1 == len(by_epoch)
        _log.info("%s", _one_line(metrics))
        yield (
            dataclasses.replace(model, metrics=metrics, _experiment=experiment),
            None if is_last else state,
        )
        if is_last:
            return
        started = time.perf_counter()


def baselines(plan: Plan) -> Metrics:
    """Return a table's dev figures for its commonest label, and for the model that is tuned."""
    config, corpus = plan.config, plan.corpus
    if not (corpus.from_table and corpus.splits["dev"]):
        return {}
    majority = references.measure_majority(corpus)
    majority |= {"ranking_loss": None} if config.unordered else {}
    figures = {f"majority_{name}": value for name, value in majority.items()}
    if config.init and not config.unordered:
        with contextlib.suppress(JaxsentError):  # It may have no answer on the table's scale.
            start = as_model(load(config.init))
            outcome = outcome_on(start, corpus, "dev")
            if start.architecture.ordered and len(outcome.labels) == corpus.levels:
                figures |= {f"untuned_{name}": x for name, x in measure(*outcome).items()}
    return figures


def _as_model(plan: Plan, job: Job, params: Params) -> Model | Parser:
    """Return the parameters of the job's network as a model, with no metrics yet."""
    vocabulary = job.saved_vocabulary or job.vocabulary
    if len(vocabulary) < len(job.vocabulary):
        params = params._replace(words=jax.tree.map(lambda a: a[: len(vocabulary)], params.words))
    fields: dict[str, Any] = {
        "config": plan.config,
        "data_checksum": plan.corpus.checksum,
        "metrics": {},
        "architecture": job.architecture,
        "vocabulary": vocabulary,
        "vectors": job.vectors,
        "encoder": job.encoder,
    }
    params = params._replace(corrections=None)
    if job.parser is None:
        return Parser(labels=(0, 1), params=params, **fields)
    labels, neutral_odds = plan.corpus.labels, None
    if isinstance(job.start, Model) and job.network.composition.top_down:
        # Only the aspect classifier was trained. The rest of the model stays as it was.
        labels, neutral_odds = job.start.labels, job.start.neutral_odds
        params = job.start.params._replace(
            words=params.words, terms=params._replace(words=None, updates=None)
        )
    elif job.start:  # The aspect classifier was not trained, and goes on as it was.
        params = params._replace(terms=job.start.params.terms)
    fields |= {"parser": job.parser, "neutral_odds": neutral_odds, "languages": job.languages}
    return Model(labels=labels, params=params, **fields)


def _merit(model: Model | Parser) -> float:
    """Return how good an epoch is on dev. With no dev labels all are equal, so the last is kept."""
    metrics = model.metrics
    if model.architecture.network.head.ordinal and "dev_ranking_loss" in metrics:
        return -(metrics["dev_ranking_loss"] or 0)
    nodes = metrics.get("dev_fine_all") or metrics.get("dev_binary_all") or 0
    return nodes + (metrics.get("dev_accuracy") or metrics.get("dev_brackets") or 0)


def _one_line(metrics: Mapping[str, object]) -> str:
    on_dev = ("ranking_loss", "accuracy", "fine_all", "binary_all", "brackets")
    shown = ("train_loss", *(f"dev_{name}" for name in on_dev))
    figures = "  ".join(f"{k} {metrics[k]:.4g}" for k in shown if metrics.get(k) is not None)
    return f"epoch {metrics['epoch']}  {figures}  ({metrics['train_seconds']:.1f} s)"


@contextlib.contextmanager
def without_epoch_lines() -> Iterator[None]:
    """Keep each epoch's line out of the log."""
    level = _log.level
    _log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        _log.setLevel(level)
