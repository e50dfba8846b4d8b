"""Finds the themes of some clauses by k-means, and names each by its most telling noun."""

import collections
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.applied.summaries.clause_encoder import ClauseEncoder, unit_length
from jaxsent.applied.summaries.clauses import Clauses, Indices
from jaxsent.applied.summaries.subjects import nouns

_FEWEST_CLUSTERS = 20  # So that a smaller `top` lists fewer of the same themes.
# The cosine at which two clusters are one theme. Whoever asks for more themes wants finer ones.
_ALIKE, _ALIKE_IF_FINER = 0.5, 0.7
_NOT_A_NOUN = 0.25  # How much less any other word counts as a name.
_WORDS_LISTED = 8
_LEAST_COSINE = 0.28  # A clause that is further from every centre joins no theme.


class Theme(NamedTuple):
    """What some clauses are about.

    Attributes:
      clauses: its clauses, in order.
      cosines: how near each of them is to its centre.
      by_word: whether each has its name or a keyword.
      words: how those were spelt, the commonest way first.
      related: the most telling words of its other clauses.
    """

    name: str
    clauses: Indices
    cosines: Float[np.ndarray, " clauses"]
    by_word: Bool[np.ndarray, " clauses"]
    words: Sequence[str]
    related: Sequence[str]


class Namer:
    """Finds the words that tell some clauses from the rest."""

    def __init__(self, encoder: ClauseEncoder) -> None:
        self.clauses, self._embeddings = encoder.clauses, encoder.embeddings
        self.is_noun = self.clauses.among(nouns())

    def telling(self, chosen: Indices, prefer_nouns: bool = True) -> list[int]:
        """Return the commonest form of each telling stem, the most telling first.

        A stem tells if it is common in the clauses, names a subject, and is near to what they mean.
        """
        stems = self.clauses.stems
        counts = np.bincount(self.clauses.words[self.clauses.places(chosen)[0]], None, len(stems))
        [forms] = counts.nonzero()
        forms = forms[np.argsort(-counts[forms], kind="stable")]
        forms = forms[np.sort(np.unique(stems[forms], return_index=True)[1])]
        merits = np.bincount(stems, counts)[stems[forms]]
        merits *= unit_length(self._embeddings[forms]) @ unit_length(counts @ self._embeddings)
        merits *= -np.expm1(-self.clauses.evidence.subject[forms])
        merits *= np.where(self.is_noun[forms] | (not prefer_nouns), 1, _NOT_A_NOUN)
        order = np.argsort(-merits, kind="stable")
        return forms[order[: max(1, np.count_nonzero(merits > 0))]].tolist()

    def compound(self, chosen: Indices, form: int) -> list[int]:
        """Return a noun with the one that mostly stands beside it, as in "customer service"."""
        clauses = self.clauses
        places, which = clauses.places(chosen)
        words = clauses.words[places]
        is_own = clauses.stems[words] == clauses.stems[form]
        is_pair = (is_own[:-1] ^ is_own[1:]) & (which[:-1] == which[1:])
        is_pair &= self.is_noun[words[:-1]] & self.is_noun[words[1:]]
        pairs = collections.Counter(zip(words[:-1][is_pair], words[1:][is_pair], strict=True))
        for pair, count in pairs.most_common(1):
            if 2 * count > is_own.sum():
                return list(pair)
        return [form]

    def theme(
        self, name: str, chosen: Indices, cosines: np.ndarray, phrases: Sequence[Sequence[int]]
    ) -> Theme:
        """Return the theme of some clauses, given the stems of the phrases that name it."""
        by_word, spellings = matches(self.clauses, chosen, phrases)
        others = self.telling(chosen[~by_word]) if not by_word.all() else []
        related = [self.clauses.forms[form] for form in others[:_WORDS_LISTED]]
        return Theme(name, chosen, cosines, by_word, spellings[:_WORDS_LISTED], related)


def matches(
    clauses: Clauses, chosen: Indices, phrases: Sequence[Sequence[int]]
) -> tuple[Bool[np.ndarray, " chosen"], list[str]]:
    """Mark the clauses that have any of some phrases of stems, and list how those were spelt."""
    places, which = clauses.places(chosen)
    stems, found = clauses.stems[clauses.words[places]], np.zeros(len(chosen), bool)
    spellings: collections.Counter[tuple[int, ...]] = collections.Counter()
    for phrase in dict.fromkeys(map(tuple, phrases)):
        [starts] = np.nonzero(stems[: max(0, len(stems) - len(phrase) + 1)] == phrase[0])
        spans = starts[:, None] + np.arange(len(phrase))
        spans = spans[(stems[spans] == phrase).all(axis=1) & (which[spans[:, -1]] == which[starts])]
        found[which[spans[:, 0]]] = True
        spellings.update(map(tuple, clauses.words[places[spans]].tolist()))
    return found, [" ".join(clauses.forms[i] for i in own) for own, _ in spellings.most_common()]


def found_themes(encoder: ClauseEncoder, namer: Namer, top: int) -> list[Theme]:
    """Give each clause that has a subject one theme."""
    if not len(encoder.sample):
        return []
    vectors = encoder.vectors(encoder.sample)
    labels = _clusters(vectors, max(top, _FEWEST_CLUSTERS))
    centres = _centres(vectors, labels)
    names = [namer.telling(encoder.sample[labels == own])[0] for own in range(len(centres))]
    alike = _ALIKE_IF_FINER if top > _FEWEST_CLUSTERS else _ALIKE
    merged = _merged(centres, encoder.clauses.stems[names], namer.is_noun[names], alike)
    nearest, cosines = encoder.nearest(centres)

    themes, taken, clauses = [], set[int](), encoder.clauses
    labels = np.where(cosines >= _LEAST_COSINE, merged[nearest], -1)
    in_doubt = clauses.may_be_bare[encoder.members]
    for label, _ in collections.Counter(labels[~in_doubt & (labels >= 0)].tolist()).most_common():
        own = encoder.members[(labels == label) & ~in_doubt]
        telling = namer.telling(own)
        head = next((form for form in telling if clauses.stems[form] not in taken), telling[0])
        taken.add(clauses.stems[head])
        forms = namer.compound(own, head)
        name = " ".join(clauses.forms[form] for form in forms)
        # Praise whose subject is in doubt joins only a theme that it names.
        phrases, [places] = [clauses.stems[forms].tolist()], np.nonzero(labels == label)
        places = places[~in_doubt[places] | matches(clauses, encoder.members[places], phrases)[0]]
        themes.append(namer.theme(name, encoder.members[places], cosines[places], phrases))
    return themes


def _clusters(vectors: Float[np.ndarray, "points size"], most: int) -> Int[np.ndarray, " points"]:
    """Run k-means from Ward's clusters, which needs no random start."""
    from scipy.cluster import hierarchy, vq

    if len(vectors) == 1:
        return np.zeros(1, int)
    labels = hierarchy.fcluster(hierarchy.ward(vectors), most, "maxclust")
    for _ in range(10):
        labels, _ = vq.vq(vectors, _centres(vectors, labels))
    return np.unique(labels, return_inverse=True)[1]


def _centres(
    vectors: Float[np.ndarray, "points size"], labels: Int[np.ndarray, " points"]
) -> Float[np.ndarray, "labels size"]:
    return unit_length((labels == np.unique(labels)[:, None]).astype(np.float32) @ vectors)


def _merged(
    centres: Float[np.ndarray, "clusters size"],
    names: Int[np.ndarray, " clusters"],
    is_noun: Bool[np.ndarray, " clusters"],
    alike: float,
) -> Int[np.ndarray, " clusters"]:
    """Return each cluster's theme. Those that are `alike` have one, if one name can serve them.

    So "bag" and "luggage" merge, and "fast" and "slow" do not, though their embeddings are as near.
    """
    from scipy.cluster import hierarchy

    if len(centres) == 1:
        return np.zeros(1, int)
    a, b = np.triu_indices(len(centres), 1)
    may_merge = (names[a] == names[b]) | (is_noun[a] & is_noun[b])
    likeness = np.vecdot(centres[a], centres[b]) * may_merge
    return hierarchy.fcluster(hierarchy.average(2 - likeness), 2 - alike, "distance")
