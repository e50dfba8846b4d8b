"""Gives each clause a vector for what it is about, from the bundled topic embeddings."""

import functools

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.inference import checkpoint, locations
from jaxsent.applied.summaries.clauses import Clauses, Indices
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import RESPELT

_MOST_GUESSED = 5000  # Unknown words whose embeddings are guessed from their spelling.
_SAMPLED, _AT_ONCE = 4000, 20_000
# Few clauses take in less of their mean, or those that all say one thing would be left with noise.
# They also take in less of their neighbours, or each text would be a theme of its own.
_FEW = 100
_CONTEXT = 0.4  # How much a clause takes in of each clause beside it.
_CENTRING = 0.7  # How much of the clauses' mean is taken from each.


@functools.cache
def topic_embeddings() -> Vectors:
    """Return the bundled embeddings, which `recipe.topic_embeddings` makes."""
    with checkpoint.reporting_damage(locations.BUNDLED_FOLDER):
        return checkpoint.read_vectors(locations.TOPIC_EMBEDDINGS_FILE)


def unit_length(vectors: Float[np.ndarray, "... size"]) -> Float[np.ndarray, "... size"]:
    """Scale each vector to a length of 1. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


class ClauseEncoder:
    """Encodes the clauses that have a subject, so that what they all share counts for little.

    Attributes:
      embeddings: each form's.
      members: the clauses that have a subject.
      sample: some whose subject is not in doubt, among which the themes are found.
    """

    def __init__(self, clauses: Clauses) -> None:
        self.clauses, known = clauses, topic_embeddings()
        commonest = np.argsort(-clauses.frequencies, kind="stable")
        is_known = clauses.among(known)
        unknown = commonest[~is_known[commonest] & (clauses.evidence.subject[commonest] > 0)]
        chosen = [*np.flatnonzero(is_known), *unknown[:_MOST_GUESSED]]
        self.embeddings = np.zeros((len(is_known), known.matrix.shape[1]), np.float32)
        self.embeddings[chosen] = known.lookup([clauses.forms[i] for i in chosen], RESPELT)
        self.members = np.flatnonzero(clauses.has_subject)
        sure = self.members[~clauses.may_be_bare[self.members]]
        self.sample = np.sort(np.random.RandomState(0).permutation(sure)[:_SAMPLED])
        count = len(self.sample)
        self._context = _CONTEXT * count / (count + _FEW)
        self._shared = _CENTRING * self._uncentred(self.sample).sum(axis=0) / (count + _FEW)

    def _uncentred(self, chosen: Indices) -> Float[np.ndarray, "chosen size"]:
        clauses = self.clauses
        total = clauses.bags(chosen) @ self.embeddings
        for step in -1, 1:
            beside = np.clip(chosen + step, 0, len(clauses) - 1)
            is_own = (clauses.owners[beside] == clauses.owners[chosen]) & (beside != chosen)
            # Praise beside a complaint is mostly of another thing.
            is_own &= abs(clauses.polarities[beside, 0] - clauses.polarities[chosen, 0]) < 2
            total[is_own] += self._context * (clauses.bags(beside[is_own]) @ self.embeddings)
        return unit_length(total)

    def vectors(self, chosen: Indices) -> Float[np.ndarray, "chosen size"]:
        """Return a vector of length 1 for each of some clauses."""
        return unit_length(self._uncentred(chosen) - self._shared)

    def nearest(
        self, centres: Float[np.ndarray, "centres size"]
    ) -> tuple[Int[np.ndarray, " members"], Float[np.ndarray, " members"]]:
        """Return the centre that is nearest to each of `members`, and their cosine."""
        found, cosines = np.zeros(len(self.members), int), np.zeros(len(self.members), np.float32)
        for first in range(0, len(self.members), _AT_ONCE):
            part = slice(first, first + _AT_ONCE)
            to_all = self.vectors(self.members[part]) @ centres.T
            found[part], cosines[part] = to_all.argmax(axis=1), to_all.max(axis=1)
        return found, cosines
