"""The ways of fitting a model, and the settings that each of them reads."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from jaxsent.experiments.job import Epoch, Job
from jaxsent.model_types import model_type_for
from jaxsent.settings import ModelSettings
from jaxsent.training import counting, full_batch, minibatches


class Fitter(NamedTuple):
    """A way of fitting.

    Attributes:
      epochs: yields the parameters after each epoch.
      settings: those that it reads, of the ones that only some ways of fitting do.
      keeps_best: whether the best epoch on dev is kept, or the last.
    """

    epochs: Callable[[Job], Iterator[Epoch]]
    settings: tuple[str, ...]
    keeps_best: bool = False


_SOLVING = "gradients", "solver", "float64", "l2_words"
_STEPPING = (
    *("seed", "dim", "l2", "l2_tensor", "epochs", "batch_size", "optimizer", "learning_rate"),
    *("word_rate", "tensor_rate", "projection_rate", "clip", "dropout", "rare_dropout"),
    *("averaging", "hidden", "components", "epochs_per_pass", "head_first"),
)
_ROUNDS = "seed", "dim", "start", "rounds", "iterations", "shrink"
FITTERS = {
    "minibatches": Fitter(minibatches.fit, _SOLVING + _STEPPING, keeps_best=True),
    "counts": Fitter(counting.fit_naive_bayes, ("smoothing",)),
    "prank": Fitter(counting.fit_prank, ("seed", "epochs"), keeps_best=True),
    "lbfgs": Fitter(full_batch.fit_convex, _SOLVING),
    "algorithm_1": Fitter(full_batch.fit_algorithm_1, _SOLVING + _ROUNDS),
}


def fitter_for(settings: ModelSettings) -> Fitter:
    """Return the way in which a model with these settings is fitted."""
    return FITTERS[model_type_for(settings).fit]
