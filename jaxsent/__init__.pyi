from . import sklearn as sklearn
from .config import Config as Config
from .corpora.corpus import Corpus as Corpus
from .corpora.sources import read_corpus as read_corpus
from .errors import JaxsentError as JaxsentError
from .errors import TrainingError as TrainingError
from .evaluation.evaluate import evaluate as evaluate
from .gradients.check import gradcheck as gradcheck
from .inference.model import Model as Model
from .inference.model import load as load
from .inference.parser import Parser as Parser
from .inference.prediction import Phrase as Phrase
from .inference.prediction import Prediction as Prediction
from .models.architecture import Architecture as Architecture
from .models.architecture import apply as apply
from .models.architecture import encode as encode
from .models.kinds import register_cell as register_cell
from .models.parts import Cell as Cell
from .models.parts import CellRule as CellRule
from .papers.reproduce import reproduce as reproduce
from .report.curves import plot_training as plot_training
from .report.document import Report as Report
from .training.distil import distil as distil
from .training.flagfiles import configure as configure
from .training.sweep import sweep as sweep
from .training.train import train as train

__version__: str
