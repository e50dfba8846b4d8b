"""What a model says of an input, as plain records."""

import dataclasses


@dataclasses.dataclass(frozen=True)
class Phrase:
    """One scored part of an input.

    Attributes:
      text: the input's characters from `start` to `end`.
      label: on the scale of the training data.
      score: higher is more positive.
      probabilities: one for each label, from the most negative up.
    """

    text: str
    start: int
    end: int
    label: int
    score: float
    probabilities: tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class Prediction:
    """The verdict on a whole input, in the terms of `Phrase`.

    Attributes:
      phrases: each word in order, then each longer phrase after its parts. The last is the whole.
    """

    text: str
    label: int
    score: float
    probabilities: tuple[float, ...]
    phrases: tuple[Phrase, ...]
