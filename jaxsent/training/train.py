"""`jaxsent.train`: checks what it is given, reads the data, and calls the driver."""

import contextlib
import dataclasses
import logging
import math
import platform
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsent.config import Config
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora import loading
from jaxsent.corpora.corpus import Corpus
from jaxsent.errors import JaxsentError
from jaxsent.evaluation.evaluate import figures_on
from jaxsent.evaluation.metrics import over_runs
from jaxsent.files import PathLike
from jaxsent.inference.model import Model
from jaxsent.inference.predicting import TERM_LABELS
from jaxsent.models.model_types import model_type_for
from jaxsent.training import devices, run
from jaxsent.training import workdir as workdirs
from jaxsent.training.flagfiles import configure
from jaxsent.training.job import Own

_FEW_DEV_ROWS = 100
_CROSS_VALIDATED = ("accuracy", "ranking_loss", "macro_f1", "spearman")

_log = logging.getLogger(__name__)


def train(
    config: PathLike | Config | None = None,
    data: loading.Data = None,
    *,
    workdir: PathLike | None = None,
    overwrite: bool = False,
    data_dir: PathLike | None = None,
    loss: Callable[..., Any] | None = None,
    callback: Callable[[Model], Any] | None = None,
    folds: int = 0,
    **settings: Any,
) -> Model:
    """Trains a model. Minibatches are shared between all of `jax.devices()`.

    Args:
      config: the name of a shipped config, the path of a flagfile, or a `Config`.
      data: a table, a file of trees, a folder of them, "sst", "mpqa" or "demo"; a DataFrame; a list
        of (text, label) or (text, label, weight); a `Corpus`; or a list of those, to be mixed.
      workdir: where to save the model and its metrics. An interrupted run there is resumed.
      overwrite: whether a finished run in `workdir` may be replaced.
      data_dir: where named corpora are kept.
      loss: (one phrase's log-probabilities, its target distribution) → its loss.
      callback: is given the model after each epoch, with its `metrics`. True ends the run.
      folds: first cross-validates over so many folds, and adds the `cv_` figures to `metrics`.
      **settings: fields of `Config`, in place of the config's. `dev_data` may be anything that
        `data` may, and `optimizer` any optax transformation.

    Raises:
      JaxsentError: the settings or the data are at fault.
      TrainingError: training diverged. `workdir` keeps the last good model.
    """
    given = {"data": data, "dev_data": settings.pop("dev_data", None)}
    given = {
        k: list(v) if isinstance(v, Iterator) else v for k, v in given.items() if v is not None
    }
    settings |= {name: loading.name_of(value) for name, value in given.items()}
    own = Own(None if isinstance(o := settings.get("optimizer"), str) else o, loss)
    settings |= {"optimizer": "own"} if own.optimizer is not None else {}
    settings |= {"minibatches": True} if own != Own() else {}
    folder = Path(workdir).expanduser() if workdir and devices.is_first() else None
    with contextlib.ExitStack() as held, contextlib.ExitStack() as starting:
        starting.enter_context(devices.all_or_none())
        resolved = configure(config, **settings)
        if folder:
            held.enter_context(workdirs.locked(folder))
            _check_folder(folder, resolved, overwrite)
            resolved = workdirs.released_config(folder, resolved, settings)
        corpus = loading.load_training(resolved, data_dir, **given)
        if corpora.has_terms(corpus):
            resolved = configure(config or "table_terms", **settings)
            corpus = corpora.mixed([corpus], TERM_LABELS)
        _check_settings(resolved, own, isinstance(config, Config))
        figures = _cross_validated(resolved, corpus, own, folds) if folds else {}
        if (
            corpus.from_table
            and not folds
            and 0 < (rows := len(corpus.splits["dev"])) < _FEW_DEV_ROWS
        ):
            _log.warning(
                "dev has only %d rows, so its accuracy may be off by %.0f points; --folds=5 gives "
                "a steadier figure",
                rows,
                min(100, 100 / math.sqrt(rows)),
            )
        if folder and jax.process_count() > 1:
            _log.info("Writing %s on %s", folder, platform.node())
        options: Any = {"own": own, "devices": jax.devices(), "prepared": starting.close}
        return run.fit(resolved, corpus, folder, callback, extra=figures, **options)


def _check_folder(folder: Path, config: Config, overwrite: bool) -> None:
    if config.init and Path(config.init).expanduser().resolve() == folder.resolve():
        raise JaxsentError("--workdir must not be the folder that --init reads")
    check_free(folder, overwrite)


def check_free(folder: PathLike | None, overwrite: bool) -> None:
    if folder and not overwrite and workdirs.is_finished(Path(folder).expanduser()):
        raise JaxsentError(f"{folder} holds a finished run; pass --overwrite to replace it")


def _check_settings(config: Config, own: Own, as_given: bool) -> None:
    """Warns of settings that do nothing, and of a `Config` that lacks its kind's defaults."""
    if (config.optimizer == "own") != hasattr(own.optimizer, "update"):
        raise JaxsentError(
            "optimizer must be adagrad, adam or, from Python, an optax transformation"
        )
    kind = model_type_for(config)
    changed = [
        k for k, v in vars(config).items() if v not in (getattr(Config, k), kind.defaults.get(k))
    ]
    if (
        as_given
        and kind.defaults
        and all(getattr(config, k) == getattr(Config, k) for k in kind.defaults)
    ):
        _log.warning(
            "this Config lacks the defaults of %s; jaxsent.configure(model=%r) makes one with them",
            *(config.model, config.model),
        )
    ignored = {name for fitter in run.FITTERS.values() for name in fitter.settings.split()}
    ignored -= {"seed", *run.FITTERS[kind.fit].settings.split()}
    ignored |= set() if config.vectors else {"hidden", "components", "projection_rate"}
    ignored |= set() if config.binary else {"half_neutral"}
    if kind.composition not in ("sum", "mean", "matrices", "free_matrices"):
        ignored.add("train_on")
    if kind.composition != "rntn" and not kind.composition.startswith("cell:"):
        ignored |= {"l2_tensor", "tensor_rate"}
    if names := [f"--{name}" for name in changed if name in ignored]:
        _log.warning("%s ignores %s", config.model, ", ".join(names))


def _cross_validated(config: Config, corpus: Corpus, own: Own, folds: int) -> dict[str, Any]:
    """Each fold is measured by a model that chose its epoch on a tenth of the other folds."""
    examples = [*corpus.splits["train"], *(() if config.dev_data else corpus.splits["dev"])]
    if not 2 <= folds <= len(examples):
        raise JaxsentError(f"--folds must be from 2 to {len(examples)}, the number of examples")
    whole = corpora.measured(corpora.with_split(corpus, "train", examples), "train")
    labels = np.array([example.labels[-1] for example in whole])
    order = np.lexsort((np.random.RandomState(0).rand(len(whole)), labels))
    figures = []
    for fold in range(folds):
        tested = set(order[fold::folds].tolist())  # Each label is dealt out evenly.
        splits = {
            name: [
                example for i, example in enumerate(examples) if (i in tested) == (name == "test")
            ]
            for name in ("train", "test")
        }
        part = corpora.with_dev(dataclasses.replace(corpus, splits=splits))
        with run.without_epoch_lines():
            found = figures_on(run.fit(config, part, own=own), part, "test")
        figures.append({name: found.get(name) for name in _CROSS_VALIDATED})
        _log.info("fold %d of %d", fold + 1, folds)
    return {f"cv_{name}": value for name, value in over_runs(figures).items()}
