"""A model's figures on one split of a corpus."""

import dataclasses
import logging
import os
from collections.abc import Sequence

from jaxsent.data import corpus as corpora
from jaxsent.data.examples import Example, all_labels
from jaxsent.data.files import PathLike
from jaxsent.errors import JaxsentError
from jaxsent.evaluation.metrics import Metrics, measure
from jaxsent.inference.model import Model, verdicts

_log = logging.getLogger(__name__)


def evaluate(
    model: Model, data: PathLike, *, split: str = "test", data_dir: PathLike | None = None
) -> Metrics:
    """Measures a model.

    Args:
      model: from `jaxsent.train` or `jaxsent.load`.
      data: "sst", "mpqa" (on the model's own fold), "demo", a folder, or a file of trees.
      split: "train", "dev" or "test". A lone file is used whole.
      data_dir: where named corpora are kept.

    Returns:
      The figures that `jaxsent evaluate --format=json` prints.
    """
    if split not in corpora.SPLITS:
        raise JaxsentError(f"split must be one of {', '.join(corpora.SPLITS)}, not {split!r}")
    config = dataclasses.replace(model.config, data=os.fspath(data))
    corpus = corpora.load(config, [split], data_dir)
    if config.data == model.config.data and corpus.checksum != model.data_checksum:
        _log.warning("%s has changed since this model was trained on it", config.data)
    return figures_on(model, corpus, split)


def figures_on(model: Model, corpus: corpora.Corpus, split: str) -> Metrics:
    """Measures a model on a corpus that is already read."""
    examples = examples_for(model, corpus, split)
    return measure(examples, verdicts(model, examples))


def examples_for(model: Model, corpus: corpora.Corpus, split: str) -> Sequence[Example]:
    """A split, labelled on the model's scale. One with only 0s and 1s is two-class already."""
    levels = len(model.labels)
    if levels == 2 and all_labels(corpus.splits[split]).max() > 1:
        corpus = corpora.binarised(corpus)
    elif levels not in (2, corpus.levels):
        raise JaxsentError(f"the model has {levels} labels, and the data has {corpus.levels}")
    return corpus.splits[split]
