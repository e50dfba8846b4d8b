"""`jaxsent.train`, the one way in which a model is trained."""

import contextlib
import platform
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax

from jaxsent.applied.inference.model import Model, Parser, as_model
from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.loading import Data
from jaxsent.corpora.splits import folds_of
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments import cross_validation
from jaxsent.experiments.epochs import run_epochs, without_epoch_lines
from jaxsent.experiments.evaluation.evaluate import outcome_on
from jaxsent.experiments.evaluation.metrics import measure, over_runs
from jaxsent.experiments.job import Loss
from jaxsent.experiments.plan import Plan, make_plan, with_dev_split
from jaxsent.experiments.workdir import check_free, locked
from jaxsent.files import PathLike
from jaxsent.training import devices

_CROSS_VALIDATED = ("accuracy", "ranking_loss", "macro_f1", "spearman")


def train(
    config: PathLike | Config | Plan | None = None,
    data: Data | None = None,
    *,
    workdir: PathLike | None = None,
    overwrite: bool = False,
    data_dir: PathLike | None = None,
    loss: Loss | None = None,
    callback: Callable[[Any], object] | None = None,
    folds: int = 0,
    **settings: object,
) -> Model | Parser:
    """Train a sentiment model or, with `model="parser"`, a parser.

    Minibatches are shared between all of `jax.devices()`, unless `jax.default_device` names one.

    Args:
      config: the name of a shipped config, the path of a flagfile, or a `Config`. A sweep passes
        a `Plan`, whose data is read already.
      data: a table, a file of trees, a folder of them, "sst", "mpqa" or "demo"; a DataFrame; a list
        of (text, label) or (text, label, weight); a `Corpus`; or a list of those, to be mixed.
      workdir: where to save the model and its metrics. An interrupted run there is resumed.
      overwrite: whether a finished run in `workdir` may be replaced.
      data_dir: where named corpora are kept.
      loss: takes one phrase's log-probabilities and its target distribution, and returns its loss.
      callback: is given the model after each epoch, with its `metrics`. True ends the run.
      folds: first cross-validates over so many folds, and adds the `cv_` figures to `metrics`.
      **settings: fields of `Config`, in place of the config's. `dev_data` may be anything that
        `data` may, and `optimizer` any optax transformation.

    Raises:
      JaxsentError: the settings or the data are at fault.
      TrainingError: training diverged. `workdir` keeps the last good model.
    """
    folder = Path(workdir).expanduser() if workdir and devices.is_first() else None
    with contextlib.ExitStack() as held, contextlib.ExitStack() as starting:
        starting.enter_context(devices.all_or_none())
        if folder:
            held.enter_context(locked(folder))
            check_free(folder, overwrite)
        plan = (
            config
            if isinstance(config, Plan)
            else make_plan(
                config,
                settings | {"data": data},
                data_dir,
                loss=loss,
                folder=folder,
                cross_validated=bool(folds),
            )
        )
        start = plan.config.init
        if folder and start and Path(start).expanduser().resolve() == folder.resolve():
            raise JaxsentError("--workdir must not be the folder that --init reads")
        more_metrics = _cross_validate(plan, folds) if folds else {}
        if folder and jax.process_count() > 1:
            log.info("Writing %s on %s", folder, platform.node())
        by_epoch = cross_validation.figures_by_epoch(plan) if plan.chooses_by_folds else ()
        return run_epochs(plan, folder, callback, starting.close, more_metrics, by_epoch)


def _cross_validate(plan: Plan, folds: int) -> dict[str, object]:
    """Test each fold with a model that chose its epoch on the other folds."""
    splits = plan.corpus.splits
    examples = [*splits["train"], *(() if plan.config.dev_data else splits["dev"])]
    figures = []
    whole = corpora.with_splits(plan.corpus, train=examples)
    for fold, corpus in enumerate(folds_of(whole, folds)):
        with without_epoch_lines():
            model = as_model(train(plan._replace(corpus=with_dev_split(plan.config, corpus))))
        on_test = measure(*outcome_on(model, corpus, "test"))
        figures.append({name: on_test.get(name) for name in _CROSS_VALIDATED})
        log.info("fold %d of %d", fold + 1, folds)
    return {f"cv_{name}": value for name, value in over_runs(figures).items()}
