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
from absl import flags

from jaxsent.applied.report import results
from jaxsent.applied.report.document import Report
from jaxsent.cli import common, output
from jaxsent.errors import log
from jaxsent.experiments import configs, processes
from jaxsent.experiments.runs import without_epoch_lines
from jaxsent.experiments.sweep import by_setting, sweep
from jaxsent.experiments.train import train
from jaxsent.flags import Flag, define, given_settings
from jaxsent.papers.demo import beside_bag_of_words
from jaxsent.settings import Config, names_in


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            "config": Flag(
                str, None, f"A flagfile's path, or one of {', '.join(configs.shipped_configs())}."
            ),
            **common.shared("workdir", "overwrite", "workers", "data_dir"),
            "sweep": Flag(
                list,
                None,
                "Train a model for each value: seed=0,1,2 or the range seed=0..127. With --trials, "
                "l2=0.001~0.1 is drawn log-uniformly",
            ),
            "trials": Flag(int, 0, "How many settings a random search draws.", range(100_001)),
            "folds": Flag(
                int, 0, "First cross-validate over so many folds, and print the mean and spread."
            ),
            **configs.config_flags(),
            "cpu_devices": Flag(
                int, None, "Split the CPU into devices, to try data parallelism.", range(1, 257)
            ),
            "distributed": Flag(
                bool, False, "Train with the other processes of a Slurm job or a TPU pod."
            ),
            "coordinator": Flag(
                str, None, "HOST:PORT of process 0, to train in several without a scheduler."
            ),
            "processes": Flag(int, None, "With --coordinator: how many."),
            "process_id": Flag(int, None, "With --coordinator: which."),
            **output.FLAG,
        },
    )


def before_backend(values: flags.FlagValues) -> None:
    if values.cpu_devices:
        jax.config.update("jax_num_cpu_devices", values.cpu_devices)
    if not values.coordinator and (values.processes, values.process_id) != (None, None):
        raise flags.Error("--processes and --process_id need --coordinator")
    if values.distributed or values.coordinator:
        if values.sweep:
            raise flags.Error("a sweep runs in one process")
        processes.join(values.coordinator, values.processes, values.process_id)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    out = output.chosen(values, arguments)
    settings = given_settings(values)
    if values.sweep or values.trials:
        out.write(report := _sweep(values, settings))
        return int(all(run["error"] for run in report.data["runs"]))
    if not processes.is_first():
        log.setLevel(logging.ERROR)
    if not values.workdir:
        log.info("Pass --workdir to save the model")
    is_demo = not values.config and not {"data", "init"} & settings.keys()
    with without_epoch_lines() if is_demo else contextlib.nullcontext(), processes.watched():
        model = train(
            values.config,
            overwrite=values.overwrite,
            folds=values.folds,
            workdir=values.workdir,
            data_dir=values.data_dir,
            **settings,
        )
        is_beside = model.config.data == "demo" and model.config.model != "bag_of_words"
        report = results.training(model.metrics, beside_bag_of_words(model) if is_beside else ())
    if processes.is_first():
        out.write(report)
    return 0


def _sweep(values: flags.FlagValues, settings: dict[str, Any]) -> Report:
    if not values.workdir or values.overwrite or values.folds:
        raise flags.Error("--sweep needs --workdir, and takes neither --overwrite nor --folds")
    over = dict(entry.partition("=")[::2] for entry in values.sweep or ())
    if (
        len(over) < len(values.sweep or ())
        or not all(over.values())
        or over.keys() - names_in(Config)
    ):
        raise flags.Error("--sweep must name a setting once, with its values: --sweep=seed=0,1")
    runs = sweep(
        values.config,
        over,
        workers=values.workers,
        workdir=values.workdir,
        data_dir=values.data_dir,
        trials=values.trials,
        **settings,
    )
    return results.sweep(runs, list(over), by_setting(runs, list(over)))
