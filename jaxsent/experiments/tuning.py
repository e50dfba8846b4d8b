"""Prepares the plan of a run on a user's table, which is then trained as any other is.

A table gets baselines to be read against. A small one holds out no dev rows, and cross-validation
chooses its number of epochs.
"""

import contextlib
import dataclasses
import math

import jax
import numpy as np

from jaxsent.applied.inference.model import as_model, load
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.splits import folds_of
from jaxsent.errors import JaxsentError, TrainingError, log
from jaxsent.experiments.evaluation import references
from jaxsent.experiments.evaluation.evaluate import as_dev, outcome_on
from jaxsent.experiments.evaluation.metrics import Metrics, as_figures, measure
from jaxsent.experiments.fitters import Saved, in_minibatches
from jaxsent.experiments.job import dev_examples, make_job
from jaxsent.experiments.plan import Plan, suits_folds
from jaxsent.training import metrics, population, validation

_FOLDS, _PATIENCE = 4, 2
_FEW_DEV_ROWS = 100


def prepared(plan: Plan) -> Plan:
    """Return a table's plan with its `references` and any `figures`. Any other is left as it is."""
    if not plan.corpus.from_table:
        return plan
    rows, split = len(plan.corpus.splits["dev"]), "dev"
    if not rows and suits_folds(plan.config, plan.corpus):
        plan, split = dataclasses.replace(plan, figures=_figures_by_epoch(plan)), "train"
    elif 0 < rows < _FEW_DEV_ROWS and not plan.references:
        log.warning(
            "dev has only %d rows, so its accuracy may be off by %.0f points; more rows, or "
            "train with --folds=5, give a steadier figure",
            rows,
            100 / math.sqrt(rows),
        )
    return dataclasses.replace(plan, references={**_baselines(plan, split), **plan.references})


def _baselines(plan: Plan, split: str) -> Metrics:
    """Return the figures on one split of the commonest label, and of the model that is tuned."""
    config, corpus = plan.config, corpora.with_splits(plan.corpus, dev=plan.corpus.splits[split])
    if not corpus.splits["dev"]:
        return {}
    corpus = corpora.binarised(corpus) if config.binary else corpus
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


def _figures_by_epoch(plan: Plan) -> list[Metrics]:
    """Train the folds as one population, and return the figures up to the epoch that does best.

    Every row is predicted by the run that did not learn from it. Those figures stand for dev's.
    """
    log.info("Choosing the number of epochs by cross-validation, in %d folds", _FOLDS)
    job, rows = make_job(plan), dev_examples(plan, "train")
    tested = ({row.words for row in own.splits["test"]} for own in folds_of(plan.corpus, _FOLDS))
    fold_of = {words: fold for fold, own in enumerate(tested) for words in own}
    learned = np.array([fold_of.get(example.words, -1) for example in job.examples])
    subsets = [np.flatnonzero(learned != fold) for fold in range(_FOLDS)]

    data, gold, nodes = job.reading(as_dev(job.model, rows))
    assert gold is not None
    assert nodes is not None
    folds = np.array([fold_of[row.words] for row in rows])
    if len(data.ids) > len(rows):  # Each node of a tree is a phrase of its own.
        folds = np.repeat(folds, [len(row.labels) for row in rows])
    ids, sizes = population.subsets(data, [np.flatnonzero(folds == k) for k in range(_FOLDS)])
    deal = validation.plan_reading(job.network, data, sizes)
    by_label = np.repeat(folds, np.diff(data.examples.labels.offsets))
    labels, data = np.arange(len(by_label)), jax.device_put(data._replace(profile=None))
    predict = jax.jit(jax.vmap(jax.vmap(job.network.head.predict, (None, 0))))

    history: list[Metrics] = []
    for epoch in in_minibatches(job, [plan] * _FOLDS, Saved(), subsets):
        scores = population.outputs(job.network, deal, data, labels, epoch.params, ids)
        output = jax.tree.map(
            lambda a: np.asarray(a)[by_label, labels], predict(epoch.params.head, scores)
        )
        if not np.isfinite(output.log_probabilities).all():
            raise TrainingError("training diverged in cross-validation; lower --learning_rate")
        history.append(as_figures(metrics.tally(gold, metrics.at_nodes(output, nodes)), False))
        shown = map(history[-1].get, ("log_loss", "accuracy"))
        log.info("epoch %d  log_loss %.4g  accuracy %.4g", epoch.number, *shown)
        if epoch.number >= _best(history) + _PATIENCE:
            break
    return [{f"dev_{name}": x for name, x in own.items()} for own in history[: _best(history) + 1]]


def _best(history: list[Metrics]) -> int:
    """Go by the log loss, which is steadier on a few rows than accuracy is."""
    return int(np.argmin([own["log_loss"] or 0 for own in history]))
