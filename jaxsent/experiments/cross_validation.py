"""Finds by cross-validation how many epochs a small table should get."""

import itertools

import jax
import numpy as np

from jaxsent.applied.inference.model import as_model, pipeline_of
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.splits import folds_of
from jaxsent.errors import log
from jaxsent.experiments.epochs import baselines, models_by_epoch, without_epoch_lines
from jaxsent.experiments.evaluation.metrics import Metrics, measure
from jaxsent.experiments.plan import Plan
from jaxsent.experiments.preparing import make_job

_FOLDS, _PATIENCE = 4, 2


def figures_by_epoch(plan: Plan) -> list[Metrics]:
    """Train on all the folds in step, and return the figures up to the epoch that does best.

    Every row is predicted by the model that did not learn from it. Those figures stand for dev's.
    """
    log.info("Choosing the number of epochs by cross-validation, in %d folds", _FOLDS)
    folds = list(folds_of(plan.corpus, _FOLDS))
    held = corpora.with_splits(plan.corpus, dev=[e for own in folds for e in own.splits["test"]])
    held = corpora.binarised(held) if plan.config.binary else held
    plans = [plan._replace(corpus=own) for own in folds]
    runs = [models_by_epoch(own, make_job(own)) for own in plans]
    history: list[Metrics] = []
    for epoch in itertools.count():
        outputs = []
        with without_epoch_lines():
            for run, fold in zip(runs, folds, strict=True):
                for model, _ in itertools.islice(run, 1):
                    outputs.append(pipeline_of(as_model(model)).outputs(fold.splits["test"]))
        if not outputs:  # That was the last epoch.
            break
        output = jax.tree.map(lambda *parts: np.concatenate(parts), *outputs)
        history.append(measure(corpora.gold(held, "dev"), output, held.labels))
        log.info(
            "epoch %d  log_loss %.4g  accuracy %.4g",
            epoch,
            *map(history[-1].get, ("log_loss", "accuracy")),
        )
        if epoch >= _best(history) + _PATIENCE:
            break
    others = baselines(plan._replace(corpus=held))
    return [
        {f"dev_{name}": value for name, value in own.items()} | others
        for own in history[: _best(history) + 1]
    ]


def _best(history: list[Metrics]) -> int:
    """Go by the log loss, which is steadier on a few rows than accuracy is."""
    return int(np.argmin([own["log_loss"] or 0 for own in history]))
