"""Runs one training stage of a recipe, unless the very same one has finished before."""

from pathlib import Path
from typing import Any

from jaxsent.corpora.corpus import Corpus, with_splits
from jaxsent.experiments.plan import make_plan
from jaxsent.experiments.train import train
from jaxsent.experiments.workdir import is_finished


def trained(workdir: Path, name: str, config: str, data: Corpus, **settings: Any) -> Path:
    """Return a finished stage's folder, which is named by its settings and all that it read.

    It has no dev data, so the last average of the weights is kept.
    """
    data = with_splits(data, dev=[])
    plan = make_plan(config, {"data": data, **settings}, None)
    if not is_finished(folder := workdir / f"{name}-{plan.identity()[:12]}"):
        train(config, data, workdir=folder, **settings)
    return folder
