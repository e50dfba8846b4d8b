"""Weighs each word of a set of texts by how much it says of what is wrong or right."""

import collections
import re
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float

from jaxsent.summaries import words
from jaxsent.summaries.clauses import Clauses
from jaxsent.text.nouns import nouns
from jaxsent.text.tokens import is_ordinary

_INSIDE_A_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z][a-z]+")
_TEXTS_READ = 5000
_AFTER_THIS, _OFTEN = 0.2, 8
_FAINT_WEIGHT, _NOUN_WEIGHT = 0.3, 0.8
_COMMON = 0.12  # A word that is in this share of the clauses counts for half.
_OPPOSITION = 0.7


class Salience(NamedTuple):
    """What the words of a set of texts count for.

    Attributes:
      embeddings: each is weighted, and has an entry for each pair of opposites.
      is_specific: marks the clauses that are more than bare opinion.
      detailed: the lemmas of the words that make them so, and of names.
    """

    embeddings: Float[np.ndarray, "forms size"]
    is_specific: Bool[np.ndarray, " clauses"]
    detailed: frozenset[int]


def salience(clauses: Clauses, embeddings: Float[np.ndarray, "forms size"]) -> Salience:
    """Stress what is said of a thing, over the thing, its maker and the words that all share."""
    is_noun, is_name = clauses.among(nouns()), clauses.among(_names(clauses))
    ignored = clauses.among(words.GRAMMAR | words.OPINIONS | words.SUBJECTS)
    ignored |= is_noun & _follows_this(clauses) & ~clauses.among(words.VAGUE)
    shares = np.bincount(clauses.lemmas, clauses.frequencies)[clauses.lemmas] / (len(clauses) + 100)
    is_faint = is_name | clauses.inflections(words.FILLERS)
    weights = np.select([ignored, is_faint, is_noun], [0, _FAINT_WEIGHT, _NOUN_WEIGHT], 1)
    weights = weights * _COMMON / (_COMMON + shares)
    poles = [1.0 * clauses.among(one) - clauses.among(other) for one, other in words.OPPOSITES]
    extended = np.column_stack([embeddings, _OPPOSITION * np.array(poles, np.float32).T])
    is_specific = ~(ignored | is_faint | clauses.among(words.NEGATIONS)) & embeddings.any(axis=1)
    detailed = frozenset(clauses.lemmas[is_specific | is_name].tolist())
    is_remedy = clauses.inflections(words.REMEDIES)
    is_negated = clauses.counting(clauses.among(words.NEGATIONS)) > 0
    counts = clauses.counting(is_specific & ~is_remedy) + is_negated * clauses.counting(is_specific)
    return Salience(extended * weights.astype(np.float32)[:, None], counts > 0, detailed)


def _follows_this(clauses: Clauses) -> Bool[np.ndarray, " forms"]:
    """Mark the words for the thing under review, which writers call "this dress" or "this gym"."""
    following = clauses.words[1:][clauses.among({"this"})[clauses.words[:-1]]]
    counts = np.bincount(following, minlength=len(clauses.forms))
    return counts >= np.maximum(_OFTEN, _AFTER_THIS * clauses.frequencies)


def _names(clauses: Clauses) -> set[str]:
    """Return the words that are mostly capitalised inside a sentence, and are no ordinary word."""
    step = len(clauses.texts) // _TEXTS_READ + 1
    seen = collections.Counter(
        word for text in clauses.texts[::step] for word in _INSIDE_A_SENTENCE.findall(text.text)
    )
    capitalised = (word.lower() for word, count in seen.items() if count > seen[word.lower()])
    return {word for word in capitalised if not is_ordinary(word)}
