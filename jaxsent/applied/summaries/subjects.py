"""What is bundled about words: which name a subject, which are nouns, and their topic embeddings.

"Terrible, never again" has no word that names a subject, and "nothing to add" has none that says
anything at all. `recipe.subjects` learns both.
"""

import functools
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from jaxtyping import Bool, Float

from jaxsent.applied.inference import checkpoint, locations
from jaxsent.applied.text.emoji import is_emoji
from jaxsent.applied.text.informal import word_set
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import RESPELT, Vocabulary

_AS_MEANT = Vocabulary(respell=True, corrects_typos=True)  # An unknown word is looked up as zeros.


@functools.cache
def _bundled(path: Path) -> Vectors:
    with checkpoint.reporting_damage(locations.BUNDLED_FOLDER):
        return checkpoint.read_vectors(path)


@functools.cache
def nouns() -> frozenset[str]:
    """Return the bundled list of nouns, which `recipe.subjects` makes."""
    return word_set(locations.NOUNS_FILE.read_text(encoding="utf-8"))


def topic_embeddings(forms: Sequence[str]) -> Float[np.ndarray, "forms size"]:
    """Return each word's embedding, which is longer the more it says of a text's topic."""
    return _bundled(locations.TOPIC_EMBEDDINGS_FILE).lookup(forms, RESPELT)


def are_subjects(forms: Sequence[str]) -> Bool[np.ndarray, " forms"]:
    """Mark the words that probably name a subject. An unknown word does, and a number does not."""
    chances_against = _bundled(locations.SUBJECTS_FILE).lookup(forms, _AS_MEANT)[:, 0]
    is_word = [f[0].isalpha() and f.replace("-", "").isalnum() and f != "link" for f in forms]
    return (chances_against < 0.5) & np.array(is_word, bool)


def says_nothing(forms: Sequence[str]) -> bool:
    """Say whether some words are probably a non-answer, such as "no comment"."""
    said = [f for f in forms if (f[0].isalpha() or f[-1].isdigit() or is_emoji(f) or "★" in f)]
    return bool(_bundled(locations.SUBJECTS_FILE).lookup(said, _AS_MEANT).min(1).prod() > 0.5)
