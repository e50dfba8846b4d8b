"""Train a model.

usage: jaxsent train [--config=NAME|PATH] [--model=KIND] [--data=PATH|sst|mpqa] [--workdir=DIR]

With no flags, this trains the matrix-space model on a small built-in set of phrases and compares
it with a bag of words. Flags override the config wherever they stand. The same command resumes a
run that was interrupted.

  jaxsent train --data=reviews.csv --workdir=runs/reviews
  jaxsent train --config=sst_rntn --workdir=runs/rntn
  jaxsent train --config=sst_rntn --sweep=seed=0,1,2 --sweep=dim=25,35 --workdir=runs/sweep
"""

import contextlib
import logging
from collections.abc import Mapping
from typing import Any

import jax
from absl import flags

from jaxsent.cli import common
from jaxsent.papers.demo import beside_bag_of_words
from jaxsent.report.document import figure
from jaxsent.report.tables import text_table
from jaxsent.training import devices, flagfiles, run
from jaxsent.training.sweep import sweep
from jaxsent.training.train import train

TAKES_ARGUMENTS = False

_log = logging.getLogger(__name__)


def define_flags(values: flags.FlagValues) -> None:
    names = ", ".join(flagfiles.shipped_configs())
    flags.DEFINE_string("config", None, f"The path of a flagfile, or one of {names}.", values)
    flags.DEFINE_string("workdir", None, "Where to save the model and its metrics.", values)
    flags.DEFINE_bool("overwrite", False, "Replace a finished run in --workdir.", values)
    text = "NAME=A,B,…: train a model for each value, side by side"
    flags.DEFINE_multi_string("sweep", None, text, values)
    text = "First cross-validate over this many folds, and print the mean and spread."
    flags.DEFINE_integer("folds", 0, text, 0, flag_values=values)
    common.define_workers(values)
    common.define_data_dir(values)
    flagfiles.define_flags(values)
    text = "Split the CPU into this many devices, to try data parallelism."
    flags.DEFINE_integer("cpu_devices", None, text, 1, 256, values)
    text = "Train with the other processes of a Slurm job or a TPU pod."
    flags.DEFINE_bool("distributed", False, text, values)
    text = "HOST:PORT of process 0, to train in several processes without a scheduler."
    flags.DEFINE_string("coordinator", None, text, values)
    flags.DEFINE_integer("processes", None, "With --coordinator: how many.", flag_values=values)
    flags.DEFINE_integer("process_id", None, "With --coordinator: which.", flag_values=values)


def before_backend(values: flags.FlagValues) -> None:
    if values.cpu_devices:
        jax.config.update("jax_num_cpu_devices", values.cpu_devices)
    if not values.coordinator and (values.processes, values.process_id) != (None, None):
        raise flags.Error("--processes and --process_id need --coordinator")
    if values.distributed or values.coordinator:
        if values.sweep:
            raise flags.Error("a sweep runs in one process")
        devices.join(values.coordinator, values.processes, values.process_id)


def main(values: flags.FlagValues, arguments: list[str]) -> int:
    settings = flagfiles.given_settings(values)
    if values.sweep:
        return _sweep(values, settings)
    if not devices.is_first():
        logging.getLogger("jaxsent").setLevel(logging.ERROR)
    if not values.workdir:
        _log.info("Pass --workdir to save the model")
    places = {"workdir": values.workdir, "data_dir": values.data_dir}
    settings |= {"overwrite": values.overwrite, "folds": values.folds}
    is_demo = not values.config and not {"data", "init"} & settings.keys()
    with run.without_epoch_lines() if is_demo else contextlib.nullcontext(), devices.watched():
        model = train(values.config, **places, **settings)
        if model.config.data == "demo" and model.config.model != "bag_of_words":
            table = text_table(beside_bag_of_words(model))
        else:
            table = dev_table(model.metrics)
    if "cv_runs" in model.metrics:
        found = {k[3:]: v for k, v in model.metrics.items() if k.startswith("cv_")}
        rows = [[name, figure(found, name, 3)] for name in found["runs"]]
        table += "\n\n" + text_table([[f"{values.folds} folds", "mean ± spread"], *rows])
    if devices.is_first():
        print(table)
    return 0


def dev_table(metrics: Mapping[str, Any]) -> str:
    names = [
        k.removeprefix("dev_") for k, v in metrics.items() if k[:4] == "dev_" and v is not None
    ]
    if not names:
        return "There were too few examples to hold any out; pass --dev_data for figures."
    columns = {"dev": f"epoch {metrics['epoch']}"}
    columns |= {"majority": "majority class"} if "majority_accuracy" in metrics else {}
    rows = [[n, *(common.shown(n, metrics.get(f"{c}_{n}")) for c in columns)] for n in names]
    return text_table([["dev", *columns.values()], *rows])


def _sweep(values: flags.FlagValues, settings: dict[str, Any]) -> int:
    if not values.workdir or values.overwrite or values.folds:
        raise flags.Error("--sweep needs --workdir, and takes neither --overwrite nor --folds")
    over = {}
    for name, _, listed in (entry.partition("=") for entry in values.sweep):
        if name not in values or not listed:
            raise flags.Error(
                f"--sweep={name} must name a setting and its values: --sweep=seed=0,1"
            )
        try:
            over[name] = [values[name].parser.parse(value) for value in listed.split(",")]
        except ValueError as error:
            raise flags.Error(f"--sweep={name}: {error}") from None
    places = {"workdir": values.workdir, "data_dir": values.data_dir}
    runs = sweep(values.config, over, workers=values.workers, **places, **settings)
    wanted = ("dev_accuracy", "dev_ranking_loss", "dev_fine_all", "dev_brackets", "epoch")
    names = [name for name in wanted if runs[0].get(name) is not None]
    rows = [
        [r["workdir"], *(str(r[n]) for n in over), *(common.shown(n, r.get(n)) for n in names)]
        for r in runs
    ]
    print(text_table([["workdir", *over, *names], *rows]))
    return 0
