"""The record of every setting of a training run."""

import dataclasses

from jaxsent.settings import CorpusSettings, ModelSettings, OptimiserSettings, TargetSettings


@dataclasses.dataclass(frozen=True, kw_only=True)
class Config(OptimiserSettings, TargetSettings, CorpusSettings, ModelSettings):
    """The settings of a training run, with one field for each flag of `jaxsent train`.

    `jaxsent.configure` makes one that has the defaults of its model type, and
    `jaxsent train --help` describes every field.
    """
