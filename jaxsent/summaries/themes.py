"""Finds the themes of some clauses: what they are about, whatever they say of it."""

import collections
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.summaries import words
from jaxsent.summaries.clause_encoder import ClauseEncoder, centres_of, distances
from jaxsent.summaries.clauses import Clauses, Indices
from jaxsent.summaries.terms import Terms

_PLAIN = words.GRAMMAR | words.OPINIONS | words.NEGATIONS
_FAINT_WEIGHT = 0.65
_FEWEST_CLUSTERS, _SPARE = 20, 1.1  # Some clusters merge or have no name, so there are spare ones.
_ROUNDS = 8
_FITS = 0.3  # The least cosine of a clause and its theme.
# A cluster in which its name is rarer than this is no theme, and only those mentions are kept.
_FEWEST_MENTIONS, _LEAST_SHARE = 3, 0.08
_OWNED = 0.5  # A theme that has this share of its name's mentions gets them all.
_TELLING, _FEWEST_WORDINGS, _MOST_READ = 0.2, 15, 500


class Theme(NamedTuple):
    """A theme and its clauses.

    Attributes:
      by_word: those of its clauses that have its name or a keyword. The rest match by meaning.
      mentions: the aspect terms that stand for it, as indices into `Clauses.mentions`.
      spellings: how its name and keywords were written, the commonest first.
      related: the aspect terms of the clauses that match by meaning, the commonest first.
    """

    name: str
    clauses: Indices
    by_word: Indices
    mentions: Indices
    spellings: list[str]
    related: list[str]


def topic_encoder(clauses: Clauses, embeddings: Float[np.ndarray, "forms size"]) -> ClauseEncoder:
    """Return the encoder of the clauses that are about something, in which opinions count less."""
    is_faint = clauses.among(_PLAIN | words.SUBJECTS)
    weights = np.where(is_faint, _FAINT_WEIGHT, 1).astype(np.float32)
    is_topical = ~is_faint & ~clauses.inflections(words.FILLERS) & embeddings.any(axis=1)
    members = np.flatnonzero((clauses.counting(is_topical) > 0) | clauses.has_term)
    return ClauseEncoder(clauses, embeddings * weights[:, None], members, in_context=True)


def theme_of(
    clauses: Clauses,
    name: str,
    by_word: Indices,
    named: Indices,
    similar: Indices,
    spellings: list[str],
) -> Theme:
    """Make a theme of the clauses that name it, their mentions of it, and `similar` clauses.

    A text that names the theme is judged by those clauses alone.
    """
    similar = similar[~np.isin(clauses.owners[similar], clauses.owners[by_word])]
    others = np.flatnonzero(np.isin(clauses.mentions.clauses, similar))
    related = [word for word in clauses.mentions.commonest(others) if word not in spellings]
    mentions = np.union1d(named, others)
    return Theme(name, np.union1d(by_word, similar), by_word, mentions, spellings, related)


def found_themes(encoder: ClauseEncoder, top: int) -> list[Theme]:
    """Return the `top` themes that the most texts have, each named after an aspect term."""
    clauses, in_clause = encoder.clauses, encoder.clauses.mentions.clauses
    if not len(in_clause):
        return []
    terms = Terms(clauses.mentions)
    labels = _clustered(encoder, round(_SPARE * max(top, _FEWEST_CLUSTERS)))
    by_term: dict[int, list[Indices]] = collections.defaultdict(list)
    for label in np.unique(labels[in_clause]).tolist():
        if label >= 0:
            members, inside = np.flatnonzero(labels == label), labels[in_clause] == label
            counts = np.bincount(terms.of_mentions[inside], minlength=len(terms.totals))
            by_term[int(_distinctiveness(counts, terms.totals, len(members)).argmax())].append(
                members
            )

    found = []
    for term, clusters in by_term.items():
        every = np.flatnonzero(terms.of_mentions == term)
        parts = _split_by_second_word(encoder, clusters, terms.name(term))
        for name, members in parts.items():
            inside = every[np.isin(in_clause[every], members)]
            is_owner = len(parts) == 1 and len(inside) >= _OWNED * len(every)
            is_theme = len(inside) >= max(_FEWEST_MENTIONS, _LEAST_SHARE * len(members))
            found.append(
                (name, every if is_owner else inside, members if is_theme else members[:0])
            )
    # A clause that names a theme is not also counted for another that it only resembles.
    taken = in_clause[np.concatenate([in_clause[:0], *(named for _, named, _ in found)])]
    themes = [
        theme_of(
            clauses,
            name,
            np.unique(in_clause[named]),
            named,
            np.setdiff1d(similar, taken),
            clauses.mentions.commonest(named),
        )
        for name, named, similar in found
    ]
    return sorted(themes, key=lambda theme: -len(clauses.texts_of(theme.clauses)))[:top]


def _clustered(encoder: ClauseEncoder, count: int) -> Int[np.ndarray, " clauses"]:
    """Return each clause's cluster, or −1. Ward's method gives k-means its start."""
    from scipy.cluster import hierarchy

    vectors = encoder.vectors(encoder.sample)
    labels = np.zeros(len(vectors), int)
    if len(vectors) > 1:
        apart = distances(vectors)
        tree = hierarchy.linkage(np.sqrt(apart, out=apart), "ward")
        labels = hierarchy.fcluster(tree, count, "maxclust")
    for _ in range(_ROUNDS):
        centres = centres_of(vectors, labels)
        labels = (vectors @ centres.T).argmax(axis=1)
    return encoder.labelled(centres, _FITS)


def _distinctiveness(
    inside: Float[np.ndarray, " words"], totals: Float[np.ndarray, " words"], size: int
) -> Float[np.ndarray, " words"]:
    """Score each word as the sign of a cluster, by an F-measure that leans towards recall."""
    return 3 * inside / (totals + 2 * size)


def _split_by_second_word(
    encoder: ClauseEncoder, clusters: list[Indices], name: str
) -> dict[str, Indices]:
    """Merge the clusters that have one name, but for varied ones with a telling word of their own.

    So "card" may become "virtual card", "card, stolen" and "card".
    """
    if len(clusters) == 1:
        return {name: clusters[0]}
    clauses, parts = encoder.clauses, collections.defaultdict(list)
    is_plain = clauses.among(_PLAIN) | ~encoder.embeddings.any(axis=1)
    is_plain |= clauses.inflections({*name.split(), *words.FILLERS})
    totals = np.bincount(clauses.lemmas, clauses.frequencies)
    for members in clusters:
        counts = clauses.bags[members].sum(axis=0) * ~is_plain
        merits = _distinctiveness(np.bincount(clauses.lemmas, counts), totals, len(members))
        word = clauses.forms[int(np.argmax(counts * (clauses.lemmas == merits.argmax())))]
        read = members[:_MOST_READ]
        wordings = {frozenset(own[~is_plain[own]].tolist()) for own in map(clauses.words_of, read)}
        if merits.max() < _TELLING or len(wordings) < _FEWEST_WORDINGS:
            parts[name].append(members)
            continue
        is_compound = sum(f"{word} {name}" in clauses.said(c).lower() for c in read) > len(read) / 4
        parts[f"{word} {name}" if is_compound else f"{name}, {word}"].append(members)
    return {name: np.sort(np.concatenate(own)) for name, own in parts.items()}
