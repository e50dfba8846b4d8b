"""Word embeddings that sum to a vector for what a clause says."""

import functools

import numpy as np
from jaxtyping import Float, Int

from jaxsent.inference import checkpoint, locations
from jaxsent.summaries.clauses import Clauses, Indices
from jaxsent.text.vectors import Vectors
from jaxsent.text.vocabulary import RESPELT

_MOST_GUESSED = 5000  # Unknown words whose embeddings are guessed from their spelling.
_SAMPLED, _AT_ONCE = 5000, 10_000
# All of the mean is not taken away, or texts that all say one thing would be left with noise. The
# mean of few texts is trusted less.
_CENTRING, _FEW = 0.8, 100
_SHORT_TEXT, _BEHIND = 3, 0.15  # Clauses, and a difference of cosines.
_CONTEXT, _RELATED = 0.95, 0.2


@functools.cache
def topic_embeddings() -> Vectors:
    """Return the bundled embeddings, which `recipe.topic_embeddings` makes."""
    with checkpoint.reporting_damage(locations.BUNDLED_FOLDER):
        return checkpoint.read_vectors(locations.TOPIC_EMBEDDINGS_FILE)


def unit_length(vectors: Float[np.ndarray, "... size"]) -> Float[np.ndarray, "... size"]:
    """Scale each vector to a length of 1. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


def embeddings_of(clauses: Clauses) -> Float[np.ndarray, "forms size"]:
    """Return the embedding of each form. Marks, numbers and very rare unknown words get zeros."""
    forms, known = clauses.forms, topic_embeddings()
    commonest = np.argsort(-clauses.frequencies, kind="stable").tolist()
    unknown = [i for i in commonest if forms[i] not in known and any(map(str.isalpha, forms[i]))]
    chosen = [*np.flatnonzero(clauses.among(known)), *unknown[:_MOST_GUESSED]]
    embeddings = np.zeros((len(forms), known.matrix.shape[1]), np.float32)
    embeddings[chosen] = known.lookup([forms[i] for i in chosen], RESPELT)
    return embeddings


class ClauseEncoder:
    """Gives some clauses each a vector, in which what they all share counts for little.

    Attributes:
      members: the clauses.
      sample: some of them, which stand for all where the work grows faster than their number.
      in_context: whether a clause takes in those beside it.
    """

    def __init__(
        self,
        clauses: Clauses,
        embeddings: Float[np.ndarray, "forms size"],
        members: Indices,
        in_context: bool = False,
    ) -> None:
        self.clauses, self.embeddings = clauses, embeddings
        self.members, self.in_context = members, in_context
        self.sample = np.sort(np.random.RandomState(0).permutation(members)[:_SAMPLED])
        total = self._uncentred(self.sample).sum(axis=0)
        self._shared = _CENTRING * total / (len(self.sample) + _FEW)

    def _uncentred(self, chosen: Indices) -> Float[np.ndarray, "chosen size"]:
        clauses = self.clauses
        total = own = clauses.bags[chosen] @ self.embeddings
        for step in (-1, 1) if self.in_context else ():
            beside = np.clip(chosen + step, 0, len(clauses) - 1)
            other = clauses.bags[beside] @ self.embeddings
            # "It dies fast" is about what is beside it. Two clauses that each have an aspect term
            # may be about two things, unless they are alike.
            is_related = np.vecdot(unit_length(own), unit_length(other)) >= _RELATED
            is_related |= ~(clauses.has_term[chosen] & clauses.has_term[beside])
            is_related &= (clauses.owners[beside] == clauses.owners[chosen]) & (beside != chosen)
            total = total + _CONTEXT * (other * is_related[:, None])
        return unit_length(total)

    def vectors(self, chosen: Indices) -> Float[np.ndarray, "chosen size"]:
        """Return a vector of length 1 for each of some clauses."""
        return unit_length(self._uncentred(chosen) - self._shared)

    def nearest(
        self, chosen: Indices, centres: Float[np.ndarray, "centres size"]
    ) -> tuple[Int[np.ndarray, " chosen"], Float[np.ndarray, " chosen"]]:
        """Return the centre that is nearest to each of some clauses, and their cosine."""
        found, cosines = np.zeros(len(chosen), int), np.zeros(len(chosen), np.float32)
        for first in range(0, len(chosen), _AT_ONCE):
            part = slice(first, first + _AT_ONCE)
            to_all = self.vectors(chosen[part]) @ centres.T
            found[part], cosines[part] = to_all.argmax(axis=1), to_all.max(axis=1)
        return found, cosines

    def labelled(
        self,
        centres: Float[np.ndarray, "centres size"],
        least: float | Float[np.ndarray, " centres"],
    ) -> Int[np.ndarray, " clauses"]:
        """Return every clause's nearest centre, or −1 if it is no member or the cosine is low.

        A short text is seldom about two things, so a clause must fit nearly as well as its best.
        """
        nearest, cosines = self.nearest(self.members, centres)
        owners, best = self.clauses.owners[self.members], np.zeros(len(self.clauses.texts))
        np.maximum.at(best, owners, cosines)
        is_stray = (np.bincount(owners)[owners] <= _SHORT_TEXT) & (cosines < best[owners] - _BEHIND)
        fits = (cosines >= np.resize(least, len(centres))[nearest]) & ~is_stray
        labels = np.full(len(self.clauses), -1)
        labels[self.members[fits]] = nearest[fits]
        return labels


def centres_of(
    vectors: Float[np.ndarray, "points size"], labels: Int[np.ndarray, " points"]
) -> Float[np.ndarray, "labels size"]:
    """Return the mean direction of the vectors with each label that occurs, in order."""
    distinct, places = np.unique(labels, return_inverse=True)
    sums = np.zeros((len(distinct), vectors.shape[1]), np.float32)
    np.add.at(sums, places, vectors)
    return unit_length(sums)


def distances(vectors: Float[np.ndarray, "points size"]) -> Float[np.ndarray, " pairs"]:
    """Return the cosine distance of each pair of vectors. A zero vector is at 1 from all."""
    from scipy.spatial import distance

    return np.nan_to_num(distance.pdist(vectors, "cosine"), copy=False, nan=1)
