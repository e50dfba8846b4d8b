"""Predictions that show themselves, when printed and in a notebook."""

from jaxsent.inference.prediction import ScoredText
from jaxsent.report import page, terminal

_MOST_SHOWN = 20


class Prediction(ScoredText):
    """The verdict on an input, and on each of its phrases.

    Attributes:
      text: the input.
      label: on the scale of the training data.
      score: higher is more positive.
      probabilities: one for each of `labels`.
      phrases: each word in order, then each longer phrase after its parts. The last is the whole.
      sentences: those of `phrases` that are whole sentences.
      labels: the model's labels, from the most negative up.
    """

    def __str__(self) -> str:
        return terminal.as_text(self)

    def _repr_html_(self) -> str:
        return page.STYLE + page.section(self)


class Predictions(list[Prediction]):
    """A list, of which a notebook shows the first few."""

    def _repr_html_(self) -> str:
        more = f"<p>And {len(self) - _MOST_SHOWN:,} more.</p>" if len(self) > _MOST_SHOWN else ""
        return page.STYLE + "".join(map(page.section, self[:_MOST_SHOWN])) + more
