"""What training makes and a checkpoint holds."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from jaxsent.config import Config
from jaxsent.models.parts import Params
from jaxsent.text.examples import Label
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import Vocabulary


@dataclasses.dataclass(frozen=True, eq=False)
class Trained:
    """A model's contents.

    Attributes:
      config: the settings that it was trained with.
      labels: its labels, from the most negative up.
      vocabulary: the words that it was trained on.
      params: its parameters.
      data_checksum: identifies its training data.
      metrics: the line of `metrics.jsonl` for the epoch that was kept.
      vectors: its pretrained words, if it has any.
    """

    config: Config
    labels: tuple[Label, ...]
    vocabulary: Vocabulary = dataclasses.field(repr=False)
    params: Params = dataclasses.field(repr=False)
    data_checksum: str = dataclasses.field(repr=False)
    metrics: Mapping[str, Any] = dataclasses.field(repr=False)
    vectors: Vectors | None = dataclasses.field(default=None, repr=False)
