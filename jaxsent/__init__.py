"""Compositional sentiment analysis in JAX.

The names here are the public interface, which later releases keep. Submodules are not part of it.
"""

from jaxsent.config import Config
from jaxsent.data.predictions import Phrase, Prediction
from jaxsent.errors import JaxsentError, TrainingError
from jaxsent.evaluation.evaluate import evaluate
from jaxsent.experiments.reproduce import reproduce
from jaxsent.gradients.check import gradcheck
from jaxsent.inference.checkpoint import load
from jaxsent.inference.model import Model
from jaxsent.models.kinds import register_cell
from jaxsent.models.parts import Cell
from jaxsent.report.document import Report
from jaxsent.training.flagfiles import configure
from jaxsent.training.run import train

__all__ = [
    "Cell",
    "Config",
    "JaxsentError",
    "Model",
    "Phrase",
    "Prediction",
    "Report",
    "TrainingError",
    "configure",
    "evaluate",
    "gradcheck",
    "load",
    "register_cell",
    "reproduce",
    "train",
]
