"""Finds the clauses of the themes that a user names."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.summaries.clause_encoder import ClauseEncoder, topic_embeddings, unit_length
from jaxsent.applied.summaries.themes import Namer, Theme, matches
from jaxsent.applied.text.informal import is_word
from jaxsent.applied.text.tokens import tokenise
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.errors import JaxsentError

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
    if (given and not found) or not all(map(forms_of, phrases)):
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


def forms_of(phrase: str) -> list[str]:
    """Return the words of a name, as `Clauses` has its forms."""
    return RESPELT.forms(tokenise(phrase.replace("_", " "), True))


def named_themes(
    encoder: ClauseEncoder, namer: Namer, keywords: Mapping[str, Sequence[str]]
) -> list[Theme]:
    """Return each theme. One with no keywords also matches by meaning."""
    clauses, everything = encoder.clauses, np.arange(len(encoder.clauses))
    nearest, cosines = _by_meaning(encoder, [[name, *own] for name, own in keywords.items()])
    themes = []
    for number, (name, own) in enumerate(keywords.items()):
        phrases = [clauses.stems_of(forms_of(phrase)).tolist() for phrase in (name, *own)]
        by_word, _ = matches(clauses, everything, phrases)
        chosen = np.flatnonzero(by_word | ((nearest == number) & (not own)))
        themes.append(namer.theme(name, chosen, np.maximum(cosines, by_word)[chosen], phrases))
    return themes


def _by_meaning(
    encoder: ClauseEncoder, phrases: Sequence[Sequence[str]]
) -> tuple[Int[np.ndarray, " clauses"], Float[np.ndarray, " clauses"]]:
    """Return the theme that is nearest to each clause, or −1 if none is near, and their cosine."""
    forms = [
        [form for phrase in own for form in forms_of(phrase) if is_word(form)] for own in phrases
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
    nearest, cosines = np.full(len(encoder.clauses), -1), np.zeros(len(encoder.clauses))
    found, cosines[encoder.members] = encoder.nearest(centres)
    nearest[encoder.members] = np.where(cosines[encoder.members] >= least[found], found, -1)
    return nearest, cosines
