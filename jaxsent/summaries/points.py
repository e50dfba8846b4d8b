"""Groups the negative clauses into complaints and the positive ones into praise, and names them.

Both are key points, as Bar-Haim et al. (2020) call them: a short statement in one writer's words,
and the clauses that say the same.
"""

import collections
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.report.outline import shortened
from jaxsent.summaries.clauses import NEGATIVE, NEUTRAL, Indices
from jaxsent.summaries.meaning import Space, centres_of, distances, unit_length
from jaxsent.summaries.quotes import Quoter
from jaxsent.summaries.salience import Salience

# Cosines: the mean within a first cluster, that of a clause to its point, and that of twin points.
_ALIKE, _FITS, _TWINS = 0.4, 0.5, 0.6
_ROUNDS = 3
_MOST_POINTS = 150
_FEWEST_TEXTS = 2
_SURE = 0.6  # A clause that is less sure of its polarity needs its sentence to agree.
_SHORT_TEXT = 4  # Clauses.
_MOST_COMPARED, _LONGEST_NAME = 400, 100
_DETAIL_COST, _SHOUTING_COST, _USUAL_WORDING = 0.08, 0.15, 0.04


class Point(NamedTuple):
    """A complaint or a piece of praise, with its clauses in order of their merit as quotes."""

    name: str
    polarity: int
    clauses: Indices


def key_points(quoter: Quoter, salience: Salience, polarity: int) -> list[Point]:
    """Return the points that have one polarity, those of the most texts first."""
    clauses = quoter.clauses
    is_specific = clauses.counting(salience.is_specific) > 0
    own, of_sentence = clauses.polarities.T
    is_sure = (clauses.probabilities[:, polarity] >= _SURE) | (of_sentence == polarity)
    polar = np.flatnonzero(is_specific & (own == polarity) & is_sure)
    space = Space(clauses, salience.embeddings, polar)
    if not len(centres := _centres(space.vectors(space.sample))):
        return []

    # "My bag is in Denver" is a complaint in a short negative text. In a long one it may be story.
    is_short = np.bincount(clauses.owners, minlength=len(clauses.texts)) <= _SHORT_TEXT
    in_negative = (is_short & (clauses.text_polarities == NEGATIVE))[clauses.owners]
    is_implied = is_specific & (own == NEUTRAL) & in_negative & (polarity == NEGATIVE)
    candidates = np.union1d(polar, np.flatnonzero(is_implied))
    nearest, cosines = space.nearest(candidates, centres)
    points = []
    for number in range(len(centres)):
        fits = (nearest == number) & (cosines >= _FITS)
        members = candidates[fits]
        if len(clauses.texts_of(members)) >= _FEWEST_TEXTS and polarity in own[members]:
            merits = cosines[fits] + quoter.merits(members, polarity)
            best = members[np.argsort(-merits, kind="stable")]
            points.append(Point(_name(quoter, salience, best, polarity), polarity, best))
    return sorted(points, key=lambda point: -len(clauses.texts_of(point.clauses)))


def _centres(vectors: Float[np.ndarray, "sample size"]) -> Float[np.ndarray, "points size"]:
    """Return the centres of the largest sets of vectors that are all alike."""
    if len(vectors) < _FEWEST_TEXTS:
        return vectors[:0]
    labels = _clusters(vectors, _ALIKE)
    sizes = np.bincount(labels)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_POINTS]
    fits = np.isin(labels, largest[sizes[largest] >= _FEWEST_TEXTS])
    centres = centres_of(vectors[fits], labels[fits])
    for _ in range(_ROUNDS if len(centres) > 1 else 0):
        cosines = vectors @ centres.T
        fits = cosines.max(axis=1) >= _FITS
        centres = centres_of(
            vectors[fits], _clusters(centres, _TWINS)[cosines.argmax(axis=1)][fits]
        )
    return centres


def _clusters(vectors: Float[np.ndarray, "count size"], least: float) -> Int[np.ndarray, " count"]:
    """Join vectors for as long as the mean cosine between two clusters is at least `least`."""
    from scipy.cluster import hierarchy

    if len(vectors) < 2:
        return np.zeros(len(vectors), int)
    return hierarchy.fcluster(
        hierarchy.linkage(distances(vectors), "average"), 1 - least, "distance"
    )


def _name(quoter: Quoter, salience: Salience, members: Indices, polarity: int) -> str:
    """Return the clause that best speaks for a point. It adds little detail of its own."""
    clauses = quoter.clauses
    polar = members[clauses.polarities[members, 0] == polarity][:_MOST_COMPARED]
    lemmas = [set(clauses.lemmas[clauses.words_of(clause)].tolist()) for clause in polar]
    counts = collections.Counter(lemma for own in lemmas for lemma in own)
    specific = salience.detailed
    most = max(count for lemma, count in counts.items() if lemma in specific)
    details = [sum(1 - (counts[lemma] / most) ** 0.5 for lemma in own & specific) for own in lemmas]
    usual = [np.mean([np.log(counts[lemma] / len(polar)) for lemma in own]) for own in lemmas]

    vectors = unit_length(clauses.bags[polar] @ salience.embeddings)
    merits = (
        vectors @ unit_length(vectors.sum(axis=0))
        + quoter.merits(polar, polarity)
        + quoter.brevity[polar]
        - _SHOUTING_COST * np.array([clauses.said(clause).isupper() for clause in polar])
        - _DETAIL_COST * np.array(details)
        + _USUAL_WORDING * np.array(usual)
    )
    return shortened(clauses.said(polar[merits.argmax()]), _LONGEST_NAME)
