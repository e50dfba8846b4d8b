"""Finds the clauses of the themes that a user names."""

import collections
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxsent.errors import JaxsentError
from jaxsent.summaries.clause_encoder import ClauseEncoder, topic_embeddings, unit_length
from jaxsent.summaries.clauses import Clauses
from jaxsent.summaries.themes import Theme, theme_of
from jaxsent.text.informal import is_word
from jaxsent.text.tokens import tokenise
from jaxsent.text.vocabulary import RESPELT

Themes = str | Iterable[str] | Mapping[str, str | Iterable[str] | None] | None

# The cosines of a clause that is plainly about a theme, and of one that may move its centre.
_CLEAR, _NEAR = 0.45, 0.25
# The least cosine of a match is lowest where the themes are common, and rises as they get rarer.
_LOWEST, _HIGHEST, _COMMON, _STEP, _OWN_PART = 0.12, 0.5, 0.2, 0.15, 0.2
_DOUBT, _FEW_CLAUSES = 0.3, 60  # Few clauses cannot show that a theme is common.
_CENTRING = 0.8
_FEEDBACK, _FEW, _ROUNDS = 2, 10, 2


def keywords_by_theme(themes: Themes) -> dict[str, list[str]]:
    """Return each named theme's keywords, from any of the ways to give them.

    >>> keywords_by_theme("price, baggage:bag+lost luggage")
    {'price': [], 'baggage': ['bag', 'lost luggage']}
    """
    given: list[tuple[object, object]]
    if isinstance(themes, str):
        parts = (part.partition(":") for part in themes.split(",") if themes)
        given = [(name, keywords.split("+")) for name, _, keywords in parts]
    elif isinstance(themes, Mapping):
        given = list(themes.items())
    else:
        given = [(name, None) for name in _strings(themes)]
    found = {name: _stripped(own) for key, own in given for name in _stripped([key])}
    phrases = [phrase for name, own in found.items() for phrase in (name, *own)]
    if (given and not found) or not all(map(_forms, phrases)):
        raise JaxsentError("--themes must name some words, as in price,delivery")
    return found


def _strings(given: object) -> list[str]:
    """Return None, one string or any collection of strings as a list."""
    if given is None:
        return []
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if odd := [item for item in items if not isinstance(item, str)]:
        raise JaxsentError(f"themes and their keywords must be strings, not {odd[0]!r}")
    return list(map(str, items))


def _stripped(given: object) -> list[str]:
    return [text.strip() for text in _strings(given) if text.strip()]


def _forms(phrase: str) -> list[str]:
    return RESPELT.forms(tokenise(phrase.replace("_", " "), True))


def named_themes(encoder: ClauseEncoder, keywords: Mapping[str, Sequence[str]]) -> list[Theme]:
    """Return each theme, the commonest first. One with no keywords also matches by meaning."""
    clauses = encoder.clauses
    matches = {name: _matches(clauses, [name, *own]) for name, own in keywords.items()}
    nearest = _by_meaning(encoder, [[name, *own] for name, own in keywords.items()])
    themes = []
    for number, (name, (starts, ends)) in enumerate(matches.items()):
        by_word = np.unique(np.searchsorted(clauses.edges, starts, "right") - 1)
        similar = np.flatnonzero((nearest == number) & (not keywords[name]))
        written = collections.Counter(
            " ".join(clauses.forms[i] for i in clauses.words[start:end])
            for start, end in zip(starts.tolist(), ends.tolist(), strict=True)
        )
        heads = {phrase.split()[-1] for phrase in written}
        is_head = np.array([s.split()[-1] in heads for s in clauses.mentions.spellings], bool)
        named = np.isin(clauses.mentions.clauses, by_word) & is_head[clauses.mentions.spelt]
        spellings = [phrase for phrase, _ in written.most_common()]
        themes.append(theme_of(clauses, name, by_word, np.flatnonzero(named), similar, spellings))
    return sorted(themes, key=lambda theme: -len(clauses.texts_of(theme.clauses)))


def _matches(clauses: Clauses, phrases: Sequence[str]) -> Int[np.ndarray, "2 matches"]:
    """Return the starts and ends, in `Clauses.words`, of some phrases in any inflection."""
    found = [np.zeros((2, 0), int)]
    for forms in dict.fromkeys(tuple(_forms(phrase)) for phrase in phrases):
        first, *rest = map(clauses.derived, forms)
        starts = np.flatnonzero(first[clauses.words])
        room = clauses.edges[np.searchsorted(clauses.edges, starts, "right")] - starts
        starts = starts[room >= len(forms)]
        for step, following in enumerate(rest, start=1):
            starts = starts[following[clauses.words[starts + step]]]
        found.append(np.array([starts, starts + len(forms)]))
    return np.unique(np.hstack(found), axis=1)


def _by_meaning(
    encoder: ClauseEncoder, phrases: Sequence[Sequence[str]]
) -> Int[np.ndarray, " clauses"]:
    """Return the theme that is nearest to each clause, or −1 if none is near."""
    forms = [
        [form for phrase in own for form in _forms(phrase) if is_word(form)] for own in phrases
    ]
    names = unit_length(np.array([topic_embeddings().lookup(own).sum(axis=0) for own in forms]))
    vectors = encoder.vectors(encoder.sample)

    def matching(
        centres: Float[np.ndarray, "themes size"], least: float | np.ndarray
    ) -> np.ndarray:
        cosines = vectors @ centres.T
        return (cosines >= least) & (cosines == cosines.max(axis=1, keepdims=True))

    # Where the themes are plainly common, a distant clause is likely to be about one of them too.
    # Where they are rare it is not, so it must be nearer.
    shares = matching(names, _CLEAR).sum(axis=0) / (len(vectors) + _FEW) + 1e-6
    commonness = shares**_OWN_PART * shares.sum() ** (1 - _OWN_PART)
    least = np.clip(_LOWEST + _STEP * np.log(_COMMON / commonness), _LOWEST, _HIGHEST)
    least = np.maximum(least, _LOWEST + _DOUBT * _FEW_CLAUSES / (len(vectors) + _FEW_CLAUSES))
    # What many names have in common, such as "card" at a bank, does not tell them apart.
    names = centres = unit_length(names - _CENTRING * names.sum(axis=0) / (len(names) + _FEW))
    for _ in range(_ROUNDS):  # Each centre moves from its name towards how these texts put it.
        is_near = matching(centres, np.maximum(least, _NEAR))
        means = is_near.T @ vectors / (is_near.sum(axis=0)[:, None] + _FEW + len(vectors) / 100)
        centres = unit_length(names + _FEEDBACK * means).astype(np.float32)
    return encoder.labelled(centres, least)
