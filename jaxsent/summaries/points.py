"""Groups the negative clauses into complaints and the positive ones into praise, and names them.

Both are key points, as Bar-Haim et al. (2020) call them: a short statement in one writer's words,
and the clauses that say the same.
"""

import collections
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.report.outline import shortened
from jaxsent.summaries.clause_encoder import ClauseEncoder, centres_of, distances, unit_length
from jaxsent.summaries.clauses import NEGATIVE, NEUTRAL, Clauses, Indices
from jaxsent.summaries.quotes import Quoter
from jaxsent.summaries.salience import Salience
from jaxsent.text.informal import BARE_NOT, word_set

# Cosines: the mean within a first cluster, the least of a clause to its point's centre and to its
# name, and those at which two points' centres or names make them twins.
_ALIKE, _FITS, _NAMED, _TWINS, _TWIN_NAMES = 0.4, 0.5, 0.3, 0.56, 0.7
_ROUNDS = 3
_MOST_POINTS = 150
_FEWEST_TEXTS = 2
_SURE = 0.6  # A clause that is less sure of its polarity needs its sentence to agree.
_POLAR = 0.2  # The least share of a point's clauses that have its polarity by themselves.
_SHORT_TEXT = 4  # Clauses.
_LEANING = 0.25  # The probability of "negative" at which a neutral clause leans that way.
_MOST_COMPARED, _LONGEST_NAME = 400, 100
# A name loses by details, by careless spelling, and by speaking of its writer. It gains by common
# words, and by other clauses that have just the same ones.
_DETAIL_COST, _SPELLING_COST, _WRITER_COST, _USUAL_WORDING, _ECHO = 0.08, 0.15, 0.1, 0.04, 0.07
_THE_WRITER = word_set("i we us")


class Point(NamedTuple):
    """A complaint or a piece of praise, with its clauses in order of their merit as quotes."""

    name: str
    polarity: int
    clauses: Indices


def key_points(quoter: Quoter, salience: Salience, polarity: int) -> list[Point]:
    """Return the points that have one polarity, those of the most texts first."""
    clauses = quoter.clauses
    own, of_sentence = clauses.polarities.T
    is_sure = (clauses.probabilities[:, polarity] >= _SURE) | (of_sentence == polarity)
    is_polar = (own == polarity) & is_sure
    is_wanted = is_polar | (_implied_complaints(clauses) & (polarity == NEGATIVE))
    candidates = np.flatnonzero(is_wanted & salience.is_specific)
    encoder = ClauseEncoder(clauses, salience.embeddings, candidates)
    if not len(centres := _centres(encoder.vectors(encoder.sample))):
        return []

    nearest, cosines = encoder.nearest(candidates, centres)
    named: dict[int, Indices] = {}  # Each point's clauses, under the one that names it.
    for number in range(len(centres)):
        fits = (nearest == number) & (cosines >= _FITS)
        members = candidates[fits]
        if len(clauses.texts_of(members)) >= _FEWEST_TEXTS and is_polar[members].mean() >= _POLAR:
            merits = cosines[fits] + quoter.merits(members, polarity)
            best = members[np.argsort(-merits, kind="stable")]
            name = _best_name(quoter, salience, best[is_polar[best]], polarity)
            # A clause is always near the centre of a few, so it must be near the name too.
            named[name] = best[
                encoder.nearest(best, encoder.vectors(np.array([name])))[1] >= _NAMED
            ]
    points = [
        Point(shortened(clauses.said(name), _LONGEST_NAME), polarity, members)
        for name, members in _without_twin_names(encoder, named).items()
        if len(clauses.texts_of(members)) >= _FEWEST_TEXTS
    ]
    return sorted(points, key=lambda point: -len(clauses.texts_of(point.clauses)))


def _implied_complaints(clauses: Clauses) -> Bool[np.ndarray, " clauses"]:
    """Mark the neutral clauses that may be complaints, such as "my bag is in Denver".

    They are in a short text, for in a long one they are mostly story. Either it is negative, or it
    is neutral and they lean that way.
    """
    is_short = np.bincount(clauses.owners, minlength=len(clauses.texts)) <= _SHORT_TEXT
    of_text = clauses.text_polarities[clauses.owners]
    leans = (of_text == NEUTRAL) & (clauses.probabilities[:, NEGATIVE] >= _LEANING)
    is_neutral = clauses.polarities[:, 0] == NEUTRAL
    return is_neutral & is_short[clauses.owners] & ((of_text == NEGATIVE) | leans)


def _centres(vectors: Float[np.ndarray, "sample size"]) -> Float[np.ndarray, "points size"]:
    """Return the centres of the largest sets of vectors that are all alike."""
    labels = _clusters(vectors, _ALIKE)
    sizes = np.bincount(labels)
    largest = np.argsort(-sizes, kind="stable")[:_MOST_POINTS]
    fits = np.isin(labels, largest[sizes[largest] >= _FEWEST_TEXTS])
    centres = centres_of(vectors[fits], labels[fits])
    for _ in range(_ROUNDS if len(centres) else 0):
        cosines = vectors @ centres.T
        labels = _clusters(centres, _TWINS)[cosines.argmax(axis=1)]
        fits = cosines.max(axis=1) >= _FITS
        centres = centres_of(vectors[fits], labels[fits])
    return centres


def _clusters(vectors: Float[np.ndarray, "count size"], least: float) -> Int[np.ndarray, " count"]:
    """Join vectors for as long as the mean cosine between two clusters is at least `least`."""
    from scipy.cluster import hierarchy

    if len(vectors) < 2:
        return np.zeros(len(vectors), int)
    tree = hierarchy.linkage(distances(vectors), "average")
    return hierarchy.fcluster(tree, 1 - least, "distance")


def _best_name(quoter: Quoter, salience: Salience, ranked: Indices, polarity: int) -> int:
    """Return the clause that best speaks for a point. It adds little detail of its own."""
    clauses, tried = quoter.clauses, ranked[:_MOST_COMPARED]
    lemmas = [set(clauses.lemmas[clauses.words_of(clause)].tolist()) for clause in tried]
    counts = collections.Counter(lemma for own in lemmas for lemma in own)
    most = max(counts[lemma] for lemma in counts.keys() & salience.detailed)
    details = [
        sum(1 - (counts[lemma] / most) ** 0.5 for lemma in own & salience.detailed)
        for own in lemmas
    ]
    usual = [np.mean([np.log(counts[lemma] / len(tried)) for lemma in own]) for own in lemmas]
    gists = list(map(quoter.gist, tried))
    echoes = collections.Counter(gists)
    is_careless = [s.isupper() or bool(BARE_NOT.search(s)) for s in map(clauses.said, tried)]
    is_personal = [any(clauses.forms[i] in _THE_WRITER for i in clauses.words_of(c)) for c in tried]
    vectors = unit_length(clauses.bags[tried] @ salience.embeddings)
    merits = (
        vectors @ unit_length(vectors.sum(axis=0))
        + quoter.merits(tried, polarity)
        + quoter.brevity[tried]
        - _SPELLING_COST * np.array(is_careless)
        - _DETAIL_COST * np.array(details)
        - _WRITER_COST * np.array(is_personal)
        + _USUAL_WORDING * np.array(usual)
        + _ECHO * np.log([echoes[gist] for gist in gists])
    )
    return int(tried[merits.argmax()])


def _without_twin_names(encoder: ClauseEncoder, named: dict[int, Indices]) -> dict[int, Indices]:
    """Merge each point into a larger one whose name says much the same."""
    names = np.array(sorted(named, key=lambda name: -len(named[name])), int)
    vectors, is_kept = encoder.vectors(names), np.zeros(len(names), bool)
    merged: dict[int, Indices] = {}
    for place, name in enumerate(names.tolist()):
        cosines = (vectors @ vectors[place]) * is_kept
        if cosines.max() >= _TWIN_NAMES:
            larger = int(names[cosines.argmax()])
            merged[larger] = np.concatenate([merged[larger], named[name]])
        else:
            merged[name], is_kept[place] = named[name], True
    return merged
