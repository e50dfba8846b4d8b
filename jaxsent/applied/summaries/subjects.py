"""Tells which words name a subject, and which say anything at all. `recipe.subjects` learns both.

Some words have a subject if any one of them names it. So "terrible, never again" has none, and
"nothing to add" does not even say anything.
"""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxsent.applied.inference import checkpoint, locations
from jaxsent.applied.text.emoji import is_emoji
from jaxsent.applied.text.informal import word_set
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary

POSSIBLE, LIKELY, SURE = -np.log1p(-np.array([0.35, 0.5, 0.7]))  # The evidence for these chances.
_AS_MEANT = Vocabulary(respell=True, corrects_typos=True)


class Evidence(NamedTuple):
    """For each word, −log of the chance that it does not name a subject, or say anything.

    A clause's evidence is the sum of its words'.
    """

    subject: Float[np.ndarray, " words"]
    anything: Float[np.ndarray, " words"]


@functools.cache
def _learned() -> Vectors:
    with checkpoint.reporting_damage(locations.BUNDLED_FOLDER):
        return checkpoint.read_vectors(locations.SUBJECTS_FILE)


@functools.cache
def nouns() -> frozenset[str]:
    """Return the bundled list of nouns, which `recipe.nouns` makes."""
    return word_set(locations.NOUNS_FILE.read_text(encoding="utf-8"))


def evidence_of(forms: Sequence[str]) -> Evidence:
    """Look some words up. An unknown one is a subject, and a number or an emoji says something."""
    chances_against = _learned().lookup(forms, _AS_MEANT)
    subject, anything = -np.log(chances_against.clip(0.05, 1)).T
    is_word = np.array(
        [any(map(str.isalpha, f)) and f[0] not in "@'" and f != "link" for f in forms], bool
    )
    is_sign = np.array([f[-1:].isdigit() or is_emoji(f) or "★" in f for f in forms], bool)
    return Evidence(subject * is_word, anything * (is_word | is_sign))
