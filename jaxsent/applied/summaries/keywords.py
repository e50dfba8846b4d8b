"""Reads the themes that a user names, and finds the clauses that use a theme's keywords."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jaxsent.applied.summaries.clauses import Clauses, Indices
from jaxsent.applied.text.tokens import tokenise
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.errors import JaxsentError

Themes = str | Iterable[str] | Mapping[str, str | Iterable[str] | None] | None


def keywords_by_theme(themes: Themes) -> dict[str, list[str]]:
    """Return each named theme's keywords, from any of the ways to give them.

    >>> keywords_by_theme("price, baggage:bag+lost luggage")
    {'price': [], 'baggage': ['bag', 'lost luggage']}
    """
    given: list[tuple[object, object]]
    if isinstance(themes, str):
        parts = (re.split(r"(?<!\\)[:+]", own) for own in re.split(r"(?<!\\),", themes) if own)
        plain = ([re.sub(r"\\([,:+])", r"\1", phrase) for phrase in own] for own in parts)
        given = [(name, keywords) for name, *keywords in plain]
    elif isinstance(themes, Mapping):
        given = list(themes.items())
    else:
        given = [(name, None) for name in _strings(themes)]
    found = {name: _stripped(own) for key, own in given for name in _stripped([key])}
    phrases = [phrase for name, own in found.items() for phrase in (name, *own)]
    if (given and not found) or not all(map(forms_of, phrases)):
        raise JaxsentError("--themes must name some words, as in price,delivery")
    return found


def as_flag(themes: Mapping[str, Sequence[str]]) -> str:
    """Write themes as `--themes` takes them. A backslash makes a separator part of a keyword."""

    def escaped(phrase: str) -> str:
        return re.sub("[,:+]", r"\\\g<0>", phrase)

    return ",".join(f"{escaped(k)}:{'+'.join(map(escaped, own))}" for k, own in themes.items())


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


def normalised(words: Sequence[str]) -> list[str]:
    """Return the forms of some words. The "ai" of "ain't" is no subject, so it becomes "do"."""
    forms = RESPELT.forms(words)
    return ["do" if after == "n't" else form for form, after in itertools.pairwise([*forms, ""])]


def forms_of(phrase: str) -> list[str]:
    """Return the forms of a name or a keyword."""
    return normalised(tokenise(phrase.replace("_", " "), True))


def uses(clauses: Clauses, keywords: Sequence[str]) -> tuple[dict[str, Indices], list[str]]:
    """Return the clauses that use each keyword, and all their spellings, the commonest first.

    A keyword is a word or an unbroken phrase, and matches in any inflection.
    """
    phrases = {keyword: clauses.stems_of(forms_of(keyword)) for keyword in keywords}
    is_first = np.isin(clauses.stems, [phrase[0] for phrase in phrases.values()])
    [firsts] = is_first[clauses.words].nonzero()
    first_stems, found, spellings = clauses.stems[clauses.words[firsts]], {}, Counter[str]()
    for keyword, phrase in phrases.items():
        starts, found[keyword] = matches(clauses, firsts[first_stems == phrase[0]], phrase)
        words = clauses.words[starts[:, None] + np.arange(len(phrase))].tolist()
        spellings |= Counter(" ".join(clauses.forms[word] for word in own) for own in words)
    return found, [spelling for spelling, _ in spellings.most_common()]


def matches(clauses: Clauses, places: Indices, stems: Sequence[int]) -> tuple[Indices, Indices]:
    """Return those of some places in `words` at which a phrase starts, and their clauses."""
    own = np.searchsorted(clauses.edges, places.astype(np.int32), "right") - 1
    fits = places + len(stems) <= clauses.edges[own + 1]
    words = clauses.words[places[fits, None] + np.arange(len(stems))]
    is_match = (clauses.stems[words] == stems).all(axis=1)
    return places[fits][is_match], own[fits][is_match]
