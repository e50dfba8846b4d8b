"""`jaxsent.train`, and `jaxsent.initialise`, which gives the model that it starts from."""

import contextlib
import dataclasses
import platform
from pathlib import Path

import jax

from jaxsent.applied.inference.model import Model, Parser, as_model
from jaxsent.applied.inference.trained import check_process
from jaxsent.corpora.loading import Data
from jaxsent.corpora.splits import folds_of
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments import processes, tuning
from jaxsent.experiments.evaluation.evaluate import outcome_on
from jaxsent.experiments.evaluation.metrics import measure, over_runs
from jaxsent.experiments.job import make_job
from jaxsent.experiments.plan import Plan, make_plan, with_dev_split
from jaxsent.experiments.runs import Callback, Run, train_together
from jaxsent.experiments.study import train_side_by_side
from jaxsent.experiments.workdir import check_free, locked, saved_plan
from jaxsent.files import PathLike
from jaxsent.settings import Config
from jaxsent.training.step import Loss

_CROSS_VALIDATED = ("accuracy", "ranking_loss", "macro_f1", "spearman")


def train(
    config: PathLike | Config | None = None,
    data: Data | None = None,
    *,
    workdir: PathLike | None = None,
    overwrite: bool = False,
    data_dir: PathLike | None = None,
    loss: Loss | None = None,
    callback: Callback | None = None,
    folds: int = 0,
    **settings: object,
) -> Model | Parser:
    """Train a sentiment model or, with `model="parser"`, a parser.

    Minibatches are shared between all of `jax.devices()`, unless `jax.default_device` names one.

    Args:
      config: the name of a shipped config, the path of a flagfile, or a `Config`.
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
    check_process()
    folder = Path(workdir).expanduser() if workdir and processes.is_first() else None
    with contextlib.ExitStack() as held:
        with processes.all_or_none():
            if folder:
                held.enter_context(locked(folder))
                check_free(folder, overwrite)
            saved = saved_plan(folder) if folder else None
            plan = make_plan(config, settings | {"data": data}, data_dir, loss=loss, saved=saved)
            start = plan.config.init
            if folder and start and Path(start).expanduser().resolve() == folder.resolve():
                raise JaxsentError("--workdir must not be the folder that --init reads")
            if folds:
                plan = dataclasses.replace(plan, references=_cross_validate(plan, folds))
            if folder and jax.process_count() > 1:
                log.info("Writing %s on %s", folder, platform.node())
            run = Run(tuning.prepared(plan), folder)
            run.restore()
            job = make_job(plan, run.kept)
        train_together(job, [run], callback)
    return run.result()


def initialise(
    config: PathLike | Config | None = None,
    data: Data | None = None,
    *,
    data_dir: PathLike | None = None,
    **settings: object,
) -> Model | Parser:
    """Return the untrained model that `train` would start from, for `jaxsent.fit` or your own loop.

    Its vocabulary is that of the training data, and its parameters are drawn by the `seed`. The
    arguments are those of `train`.
    """
    check_process()
    plan = make_plan(config, settings | {"data": data}, data_dir, holds_out=False)
    return make_job(plan).model


def _cross_validate(plan: Plan, folds: int) -> dict[str, object]:
    """Test each fold with a model that chose its epoch on the other folds."""
    splits = plan.corpus.splits
    examples = [*splits["train"], *(() if plan.config.dev_data else splits["dev"])]
    whole = dataclasses.replace(plan.corpus, splits={"train": examples})
    runs = [
        Run(dataclasses.replace(plan, corpus=with_dev_split(plan.config, corpus)))
        for corpus in folds_of(whole, folds)
    ]
    figures = {}
    for run in train_side_by_side(runs, "folds"):
        on_test = measure(*outcome_on(as_model(run.result()), run.plan.corpus, "test"))
        figures[runs.index(run)] = {name: on_test.get(name) for name in _CROSS_VALIDATED}
    in_order = [figures[fold] for fold in range(folds)]
    return {f"cv_{name}": value for name, value in over_runs(in_order).items()}
