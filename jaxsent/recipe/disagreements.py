"""Finds the real texts that a first student reads otherwise than its teacher does."""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from jaxsent.applied.inference.model import Model, pipeline_of
from jaxsent.applied.text.examples import Example, root_positions
from jaxsent.recipe import texts as recipe_texts
from jaxsent.recipe.taught import Taught
from jaxsent.scales import by_polarity

_LEAST_GAP = 0.3  # The share of the probability that the two give to different polarities.


def doubtful(student: Model, texts: Sequence[str], count: int) -> list[str]:
    """Return the texts for which the student finds both polarities likeliest.

    It is there that it most often differs from the teacher, whose time is the dearer.
    """
    inputs = [given for given in recipe_texts.inputs(texts) if given.offsets]
    negative, _, positive = _polarities(student, [given.example for given in inputs]).T
    return [inputs[i].text for i in np.argsort(-np.minimum(negative, positive))[:count]]


def disputed(student: Model, real: Taught) -> Taught:
    """Return the texts on whose polarity the student and the teacher differ."""
    taught = real.phrases[root_positions(real.trees)] @ by_polarity(5, 3)
    gaps = abs(taught - _polarities(student, real.trees)).sum(axis=1) / 2
    return real.at(np.flatnonzero(gaps >= _LEAST_GAP))


def _polarities(model: Model, texts: Sequence[Example]) -> Float[np.ndarray, "texts 3"]:
    outputs = pipeline_of(model).outputs(texts)
    return np.exp(outputs.log_probabilities[root_positions(texts)]) @ by_polarity(5, 3)
