"""Train a model.

usage: jaxsent train [--config=NAME|PATH] [--model=TYPE] [--data=PATH|sst|mpqa] [--workdir=DIR]

With no flags, this trains the matrix-space model on a small built-in set of phrases and compares
it with a bag of words. Flags override the config wherever they stand. The same command resumes a
run that was interrupted.

  jaxsent train --data=reviews.csv --workdir=runs/reviews
  jaxsent train --config=sst_rntn --workdir=runs/rntn
  jaxsent train --config=sst_rntn --sweep=seed=0..7 --sweep=dim=25,35 --workdir=runs/sweep
  jaxsent train --config=sst_rntn --sweep=learning_rate=0.01~0.3 --trials=64 --workdir=runs/search
"""

import contextlib
import logging
from typing import Any

import jax

from jaxsent import settings
from jaxsent.applied.report import results
from jaxsent.applied.report.document import Report
from jaxsent.applied.report.exports import Output
from jaxsent.cli import common
from jaxsent.errors import log
from jaxsent.experiments import configs, processes
from jaxsent.experiments.runs import without_epoch_lines
from jaxsent.experiments.sweep import by_setting, sweep
from jaxsent.experiments.train import train
from jaxsent.flags import Flag, UsageError
from jaxsent.papers.demo import beside_bag_of_words
from jaxsent.settings import names_in

_OF_TABLES = "text_column", "label_column", "weight_column", "labels", "unordered"
# The sections of the help, in order.
GROUPS = {
    "the run": ("config", "workdir", "overwrite"),
    "the model": (*names_in(settings.ModelSettings), "import"),
    "the data": (*names_in(settings.CorpusSettings), "data_dir"),
    "the targets": names_in(settings.TargetSettings),
    "sweeps and cross-validation": ("sweep", "trials", "workers", "folds"),
    "optimisation": names_in(settings.OptimiserSettings),
    "your own tables": (*_OF_TABLES, *names_in(settings.TableSettings)),
    "devices": ("device", "cpu_devices", "distributed", "coordinator", "processes", "process_id"),
    "output": ("output",),
}
_SHIPPED = ", ".join(configs.shipped_configs())
FLAGS = {
    "config": Flag(str, None, f"A flagfile's path, or one of {_SHIPPED}."),
    **common.shared("workdir", "overwrite", "workers", "data_dir"),
    "sweep": Flag(
        list,
        None,
        "Train a model for each value: seed=0,1,2 or the range seed=0..127. With --trials, "
        "l2=0.001~0.1 is drawn log-uniformly",
    ),
    "trials": Flag(int, 0, "How many settings a random search draws.", range(100_001)),
    "folds": Flag(int, 0, "First cross-validate over so many folds, for a mean and a spread."),
    **configs.config_flags(),
    "cpu_devices": Flag(
        int, None, "Split the CPU into devices, to try data parallelism.", range(1, 257)
    ),
    "distributed": Flag(bool, False, "Train with the other processes of Slurm or a TPU pod."),
    "coordinator": Flag(
        str, None, "HOST:PORT of process 0, to train in several without a scheduler."
    ),
    "processes": Flag(int, None, "With --coordinator: how many."),
    "process_id": Flag(int, None, "With --coordinator: which."),
}
flags_after_import = configs.config_flags


def before_backend(given: dict[str, Any]) -> None:
    """Apply the flags for devices and processes, and take them out of `given`."""
    if devices := given.pop("cpu_devices", None):
        jax.config.update("jax_num_cpu_devices", devices)
    coordinator = given.pop("coordinator", None)
    count, own = given.pop("processes", None), given.pop("process_id", None)
    if not coordinator and (count, own) != (None, None):
        raise UsageError("--processes and --process_id need --coordinator")
    if given.pop("distributed", False) or coordinator:
        if "sweep" in given:
            raise UsageError("a sweep runs in one process")
        processes.join(coordinator, count, own)


def main(out: Output, *, trials: int = 0, workers: int | None = None, **given: Any) -> int:
    if "sweep" in given or trials:
        out.write(report := _sweep(given.pop("sweep", []), trials=trials, workers=workers, **given))
        return int(all(run["error"] for run in report.data["runs"]))
    if not processes.is_first():
        log.setLevel(logging.ERROR)
    if not given.get("workdir"):
        log.info("Pass --workdir to save the model")
    is_demo = not given.get("config") and not {"data", "init"} & given.keys()
    with without_epoch_lines() if is_demo else contextlib.nullcontext(), processes.watched():
        model = train(**given)
        is_beside = model.config.data == "demo" and model.config.model != "bag_of_words"
        report = results.training(model.metrics, beside_bag_of_words(model) if is_beside else ())
    if processes.is_first():
        out.write(report)
    return 0


def _sweep(entries: list[str], config: str | None = None, **given: Any) -> Report:
    if not given.get("workdir") or given.pop("overwrite", False) or given.pop("folds", 0):
        raise UsageError("--sweep needs --workdir, and takes neither --overwrite nor --folds")
    over = dict(entry.partition("=")[::2] for entry in entries)
    unknown = over.keys() - names_in(settings.Config)
    if len(over) < len(entries) or not all(over.values()) or unknown:
        raise UsageError("--sweep must name a setting once, with its values: --sweep=seed=0,1")
    runs = sweep(config, over, **given)
    return results.sweep(runs, list(over), by_setting(runs, list(over)))
