"""What a model says of an input, as plain records."""

import dataclasses

from jaxsent.text.examples import Example, Label


@dataclasses.dataclass(frozen=True, slots=True)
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
    label: Label
    score: float
    probabilities: tuple[float, ...]


@dataclasses.dataclass(frozen=True)
class ScoredText:
    """The verdict on a whole input, in the terms of `Phrase`.

    Attributes:
      phrases: each word in order, then each longer phrase after its parts. The last is the whole.
      sentences: those of `phrases` that are whole sentences.
      labels: the model's labels, in the order of `probabilities`.
    """

    text: str
    label: Label
    score: float
    probabilities: tuple[float, ...]
    phrases: tuple[Phrase, ...] = dataclasses.field(repr=False)
    sentences: tuple[Phrase, ...] = dataclasses.field(repr=False)
    labels: tuple[Label, ...] = dataclasses.field(repr=False)


def as_tree(scored: ScoredText) -> Example:
    """The phrases as the tree that they came from, each labelled with its place on the scale."""
    phrases = scored.phrases
    count = (len(phrases) + 1) // 2
    starting: dict[int, int] = {}  # The longest phrase so far that starts or ends at each offset.
    ending: dict[int, int] = {}
    children = []
    for node, phrase in enumerate(phrases):
        if node >= count:
            children.append((starting[phrase.start], ending[phrase.end]))
        starting[phrase.start] = ending[phrase.end] = node
    levels = tuple(scored.labels.index(phrase.label) for phrase in phrases)
    return Example(tuple(word.text for word in phrases[:count]), levels, tuple(children))
