"""The one training loop: it fits some runs together, and keeps and records each one's epochs."""

import contextlib
import dataclasses
import functools
import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxsent.applied.inference.model import Model, Parser
from jaxsent.errors import TrainingError
from jaxsent.experiments import workdir
from jaxsent.experiments.evaluation.metrics import as_figures
from jaxsent.experiments.fitters import FITTERS, Saved
from jaxsent.experiments.job import Job
from jaxsent.experiments.plan import Plan
from jaxsent.model_types import model_type_for, reads
from jaxsent.models.parts import Arrays, Params
from jaxsent.models.recursive import take
from jaxsent.training import population, validation
from jaxsent.training.population import Best, Verdict

Callback = Callable[[Any], object]
ByRun = Callable[[int], Any]  # Gives the arrays of the run at some place in a population.

_WORK_PER_SAVE = 10  # Runs are saved after an epoch, unless that would take a tenth of the time.
_SECONDS_TO_SAVE = 0.02  # A first guess, for each run.

_log = logging.getLogger(__name__)


@dataclasses.dataclass(eq=False)
class Run:
    """One run while it trains.

    Attributes:
      history: its lines of metrics.
      kept: the model of its best epoch, as it was last saved.
      best: the line of a better epoch since then, whose parameters are still on the device.
      leaves: the state that it resumes from.
      error: why it stopped, if it diverged.
    """

    plan: Plan
    folder: Path | None = None
    history: list[Mapping[str, Any]] = dataclasses.field(default_factory=list)
    kept: Model | Parser | None = None
    best: Mapping[str, Any] | None = None
    leaves: Sequence[np.ndarray] = ()
    error: str | None = None
    has_ended: bool = False

    def restore(self) -> None:
        """Go back to where the run had come in its folder, or else to its start."""
        saved = workdir.restore(self.folder, self.plan) if self.folder else None
        history, self.kept, self.leaves = saved or ((), None, ())
        self.history, self.best = list(history), None

    def result(self) -> Model | Parser:
        """Return the model that the run ended with, or raise its error."""
        if self.error or self.kept is None:
            raise TrainingError(self.error)
        return self.kept

    def model(self, job: Job, params: Params, metrics: Mapping[str, Any]) -> Model | Parser:
        """Return one of its epochs as a model."""
        experiment = self.kept._experiment if self.kept else self.plan.identity(any_seed=True)
        return job.trained(params, config=self.plan.config, metrics=metrics, _experiment=experiment)

    def save(self, job: Job, place: int, of_best: ByRun, of_state: ByRun) -> None:
        """Bring `kept` and the work directory up to date, given its place in its population."""
        is_finished, has_improved = self.has_ended and not self.error, self.best is not None
        if self.best is not None:
            self.kept, self.best = self.model(job, of_best(place), self.best), None
        if self.folder and self.kept:
            changed = self.kept if has_improved or is_finished else None
            leaves = [] if self.has_ended else jax.tree.leaves(of_state(place))
            workdir.record(self.folder, self.plan, changed, self.history, leaves, is_finished)

    def stop(self, epoch: int, cause: str) -> None:
        """End a run that has diverged."""
        kept = self.best or (self.kept.metrics if self.kept else None)
        saved = f"{self.folder} keeps epoch {kept['epoch']}" if self.folder and kept else ""
        self.error = f"training stopped in epoch {epoch}: {cause}. {saved or 'Nothing was saved'}."
        self.has_ended = True


def train_together(
    job: Job,
    runs: Sequence[Run],
    callback: Callback | None,
    is_cancelled: Callable[[], bool] = bool,
) -> None:
    """Train runs that differ only in numbers, and have come equally far, until each has ended.

    The callback is given each run's model after each epoch, and may return True to end that run.
    """
    done = runs[0].history[-1]["epoch"] if runs[0].history else 0
    saved = Saved(done, [run.leaves for run in runs if run.leaves])
    epochs = FITTERS[model_type_for(runs[0].plan.config).fit](job, [r.plan for r in runs], saved)
    judge, best = _judge(job, runs), None
    next_save = time.perf_counter() + _WORK_PER_SAVE * _SECONDS_TO_SAVE * (len(runs) - 1)
    while training := [(i, run) for i, run in enumerate(runs) if not run.has_ended]:
        if is_cancelled():
            return
        started, params, state = time.perf_counter(), None, None
        try:
            done, params, record, state = next(epochs)
        except TrainingError as error:  # Only a lone run is fitted in a way that can raise.
            runs[0].stop(done + 1, str(error))
        else:
            best, verdict = judge(best, params, record)  # It compiles while the device trains.
            jax.block_until_ready(params)
            line = {"epoch": done, "train_seconds": time.perf_counter() - started}
            verdict, record = jax.device_get((verdict, record))
            for i, run in training:
                own = {name: np.asarray(values[i]).item() for name, values in record.items()}
                _note(job, run, line | own, take(verdict, i), state is None and done > 0)

        of_best, of_state, of_epoch = map(_by_run, (best and best.params, state, params))
        saving = time.perf_counter()
        is_due = saving >= next_save or callback is not None
        for i, run in training:
            save = functools.partial(run.save, job, i, of_best, of_state)
            if run.has_ended or (is_due and run.folder):
                save()
            if callback and not run.error:
                stop = callback(run.model(job, of_epoch(i), run.history[-1]))
                if isinstance(stop, bool | np.bool_) and stop and not run.has_ended:
                    run.has_ended = True
                    save()
        if is_due:
            next_save = time.perf_counter() + _WORK_PER_SAVE * (time.perf_counter() - saving)


def _by_run(arrays: Arrays) -> ByRun:
    """Return a function that gives one run's arrays. They are all fetched on its first call."""
    fetched = functools.cache(lambda: jax.tree.map(np.array, arrays))
    return lambda run: take(fetched(), run)


def _judge(job: Job, runs: Sequence[Run]) -> Callable[..., tuple[Best, Verdict]]:
    """Return a function from the best epochs so far, and another, to what `judge` gives."""
    plan, dev = runs[0].plan, job.dev
    deal = validation.plan_reading(job.network, dev.data, dev.data.sizes()) if dev else None
    dev = dev and jax.device_put(dev._replace(data=dev.data._replace(profile=None)))
    keeps_best = reads(plan.config, "epochs")  # The last round of Algorithm 1 is kept.
    can_diverge = model_type_for(plan.config).fit == "minibatches"

    def merit(run: Run) -> float:
        if not (run.kept and keeps_best and dev):
            return -np.inf
        figures = {name[4:]: x for name, x in run.kept.metrics.items() if name.startswith("dev_")}
        return population.merit(
            job.network.head.ordinal, {name: np.float32(x or 0) for name, x in figures.items()}
        )

    def judge(best: Best | None, params: Params, record: Mapping[str, Any]) -> tuple[Best, Verdict]:
        best = best or Best(params, np.array(list(map(merit, runs)), np.float32))
        loss = record.get("train_loss", np.zeros(len(runs), np.float32)) if can_diverge else None
        return population.judge(job.network, deal, job.levels, keeps_best, dev, best, params, loss)

    return judge


def _note(job: Job, run: Run, line: dict[str, Any], verdict: Verdict, is_last: bool) -> None:
    """Add an epoch to a run's history, or stop the run if it diverged."""
    for name, value in zip(population.DIVERGING, verdict.diverged.tolist(), strict=True):
        if value:
            run.stop(line["epoch"], f"{name} diverged to {value:.3g}; lower --learning_rate")
            return
    plan = run.plan
    if verdict.figures:
        has_trees = any(example.children is not None for example in plan.corpus.splits["dev"])
        line |= {f"dev_{name}": x for name, x in as_figures(verdict.figures, has_trees).items()}
    line |= {**(plan.figures[line["epoch"]] if plan.figures else {}), **plan.references}
    _log.info("%s", _one_line(line))
    run.history.append(line)
    run.best = line if verdict.is_best else run.best
    run.has_ended = is_last or line["epoch"] + 1 == len(plan.figures)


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
