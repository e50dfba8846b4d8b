"""Chooses each theme's keywords: reads those that a user gave, grows them, or finds themes."""

import collections
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from jaxtyping import Bool, Float
from scipy import sparse

from jaxsent.applied.summaries.clauses import NEGATIVE, Clauses, Indices, forms_of
from jaxsent.applied.summaries.subjects import nouns, topic_embeddings
from jaxsent.applied.text.tokens import lemma
from jaxsent.errors import JaxsentError

Themes = str | Iterable[str] | Mapping[str, str | Iterable[str] | None] | None

_SAMPLED = 200_000  # Words, in whole texts.
_FEW = 3  # Uses. With so many, a term's context has half its full weight.
_CONTEXT = 1.5  # That full weight, beside its embedding's 1.
_FEW_TEXTS = 50  # Among more, a term that only one text uses makes no found theme.
_MOST_FOUND, _MOST_GROWN = 15, 100  # Keywords of a theme.
# A rare term joins a found theme at the cosine `_NEAR`. A commoner one could lead a theme of its
# own, so it must be nearer. Their embeddings alone must be `_RELATED`, whatever their contexts.
_NEAR, _RISE, _RELATED = 0.35, 0.1, 0.25
# A term joins a named theme at `_PLAINLY_NEAR`, which falls to `_RELATED` where the names hold the
# share `_BROAD` of the terms' weight. Their embeddings alone may be `_SLACK` further apart.
_PLAINLY_NEAR, _BROAD, _SLACK = 0.55, 0.15, 0.15

Keywords = dict[str, list[str]]  # By the theme's name.
Members = Bool[np.ndarray, "themes terms"]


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


def _stripped(given: object) -> list[str]:
    return [text.strip() for text in _strings(given) if text.strip()]


def _strings(given: object) -> list[str]:
    """Return None, one string or any collection of strings as a list."""
    if given is None:
        return []
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if odd := [item for item in items if not isinstance(item, str)]:
        raise JaxsentError(f"themes and their keywords must be strings, not {odd[0]!r}")
    return list(map(str, items))


def unit_length(vectors: Float[np.ndarray, "... size"]) -> Float[np.ndarray, "... size"]:
    """Scale each vector to a length of 1. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-6)


class Terms:
    """The words and compounds that name a subject in a sample of the texts, weightiest first.

    Attributes:
      in_clauses, in_texts: sparse matrices of which clauses and texts of the sample use each term.
      sizes: how many of the texts use it.
      weights: that times its specificity: its embedding's length, and how alike its contexts are.
      embeddings: its topic embedding, at unit length.
      vectors: that plus the mean of its contexts, so that it has the sense that it has here.
      is_negative: whether each of the texts is.
    """

    def __init__(self, clauses: Clauses) -> None:
        order = np.random.RandomState(0).permutation(len(clauses.texts))
        lengths = np.bincount(clauses.owners, np.diff(clauses.edges), len(order))[order]
        [chosen] = np.isin(clauses.owners, order[lengths.cumsum() - lengths < _SAMPLED]).nonzero()
        terms: dict[tuple[int, ...], int] = {}
        used = [(terms.setdefault(own, len(terms)), at) for own, at in _terms(clauses, chosen)]
        counts = sparse.csr_array((np.ones(len(used), np.float32), np.transpose(used)))
        texts, owners = np.unique(clauses.owners[chosen], return_inverse=True)
        of_texts = sparse.eye_array(len(texts), dtype=np.float32, format="csr")[owners]
        by_word = topic_embeddings([clauses.forms[word] for term in terms for word in term])
        embeddings = np.add.reduceat(by_word, np.cumsum([0, *map(len, terms)])[:-1])

        # A use's context is its clause and its text, less what all of them have in common.
        sums = counts.T @ embeddings
        contexts = unit_length(sums) + unit_length(of_texts.T @ sums)[owners]
        contexts = counts @ (contexts - contexts.mean(axis=0))
        likeness = np.linalg.norm(contexts, axis=1) / (counts.sum(axis=1) + _FEW) + 1e-3
        in_texts = (counts @ of_texts).sign()
        sizes = in_texts.sum(axis=1)
        weights = sizes * np.linalg.norm(embeddings, axis=1) / list(map(len, terms)) * likeness
        contexts = _CONTEXT * unit_length(contexts) * (sizes / (sizes + _FEW))[:, None]

        [kept] = np.nonzero(weights * [clauses.is_subject[list(term)].any() for term in terms])
        kept = kept[np.argsort(-weights[kept], kind="stable")]
        names = [" ".join(clauses.forms[word] for word in term) for term in terms]
        self.names = [names[term] for term in kept]
        self.in_clauses, self.in_texts = counts[kept], in_texts[kept]
        self.sizes, self.weights = sizes[kept], weights[kept]
        self.embeddings = unit_length(embeddings[kept])
        self.vectors = unit_length(self.embeddings + contexts[kept])
        self.is_negative = clauses.text_polarities[texts] == NEGATIVE

    def listed(self, marked: Bool[np.ndarray, " terms"]) -> list[str]:
        """Return the names of some terms."""
        return list(itertools.compress(self.names, marked))


def _terms(clauses: Clauses, chosen: Indices) -> Iterator[tuple[tuple[int, ...], int]]:
    """Yield each word of some clauses, as its stem's commonest form, with its index into `chosen`.

    Two nouns come as one term if either mostly stands with the other, as in "side effects".
    """
    places, which = clauses.places(chosen)
    forms, stems = clauses.words[places].tolist(), clauses.stems.tolist()
    commonest = {stems[form]: form for form, _ in collections.Counter(forms).most_common()[::-1]}
    words = [commonest[stems[form]] for form in forms]
    said, counts = list(zip(words, which.tolist(), strict=True)), collections.Counter(words)
    are_nouns = {word for word in counts if clauses.forms[word] in nouns()}
    pairs = collections.Counter(
        (a, b) for (a, i), (b, j) in itertools.pairwise(said) if i == j and {a, b} <= are_nouns
    )
    compounds = {
        (a, b) for (a, b), n in pairs.items() if n > max(_FEW, min(counts[a], counts[b]) / 2)
    }
    is_pair = False
    for (a, i), (b, j) in itertools.pairwise([*said, (-1, -1)]):
        if is_pair:  # This word ended the last term.
            is_pair = False
        else:
            is_pair = i == j and (a, b) in compounds
            yield (a, b) if is_pair else (a,), i


def themes_of(clauses: Clauses, named: Mapping[str, Sequence[str]], count: int) -> Keywords:
    """Return each theme's keywords, its name first. If none was named, up to `count` are found."""
    themes = {name: [name, *own] for name, own in named.items()}
    needs_terms = not named or not all(named.values())
    if needs_terms and clauses.is_subject.any() and (terms := Terms(clauses)).names:
        themes = _grown(terms, themes) if named else _found(terms, count)
    return {name: list(dict.fromkeys(own)) for name, own in themes.items()}


def _found(terms: Terms, count: int) -> Keywords:
    """Return up to `count` themes, each named after the weightiest of its keywords.

    Themes are taken one at a time, by how specific they are and how many texts they hold. A
    negative text counts double, and one that is already held a quarter.
    """
    members = _gathered(terms, 3 * count)
    members = members[_are_apart(terms, members)]
    in_texts = members @ terms.in_texts > 0
    merits = ((members @ terms.weights) / (members @ terms.sizes)) ** 2
    values, themes = 1.0 + terms.is_negative, {}
    for _ in range(min(count, len(members))):
        best = np.argmax(merits * (in_texts @ values))
        keywords = terms.listed(members[best])
        themes[keywords[0]], merits[best] = keywords, 0
        values[in_texts[best]] /= 4
    return themes


def _are_apart(terms: Terms, members: Members) -> Bool[np.ndarray, " themes"]:
    """Mark the themes that are more than a point of others, as "rude" may not be beside "driver".

    A theme is a point if a larger one has all its clauses, and of two alike a noun is kept. So is
    one that is no noun, has few clauses, and shares each with a noun.
    """
    in_clauses = (sparse.csr_array(members) @ terms.in_clauses).sign()
    are_nouns = np.array([_is_noun(terms.names[own.argmax()]) for own in members], bool)
    shared = (in_clauses @ in_clauses.T).toarray()
    sizes = shared.diagonal()
    ranks = np.argsort(np.argsort(-2 * sizes - are_nouns, kind="stable"))
    may_stand = are_nouns | (sizes > _FEW) | (in_clauses @ (are_nouns @ in_clauses == 0) > 0)
    return may_stand & ~((shared == sizes) & (ranks[:, None] < ranks))[may_stand].any(axis=0)


def _is_noun(term: str) -> bool:
    return " " in term or not nouns().isdisjoint([term, lemma(term)])


def _gathered(terms: Terms, count: int) -> Members:
    """Let the weightiest terms that are near to no earlier leader lead, and the others join them.

    Only a noun takes other terms. "Fast" and "slow" are near, but neither could name them both.
    """
    usual = terms.weights[:count][-1] * min(1, len(terms.names) / count)  # Of the last leader.
    least = _NEAR + _RISE * np.log1p(terms.weights / usual)
    may_join = terms.sizes > (len(terms.is_negative) > _FEW_TEXTS)
    is_free, cosines = may_join.copy(), list[np.ndarray]()
    while is_free.any() and len(cosines) < count:
        leader = is_free.argmax()
        own = terms.vectors @ terms.vectors[leader]
        is_related = terms.embeddings @ terms.embeddings[leader] >= _RELATED
        own *= (own >= least) & is_related & may_join & _is_noun(terms.names[leader])
        own[leader] = np.inf
        cosines.append(own)
        is_free &= own == 0
    members = _nearest(np.reshape(cosines, (-1, len(least))), 1e-6)
    return members & (members.cumsum(axis=1) <= _MOST_FOUND)


def _nearest(cosines: Float[np.ndarray, "themes terms"], least: float | np.ndarray) -> Members:
    """Give each term to the theme that is nearest, if that is near enough."""
    return (cosines == cosines.max(axis=0, initial=0)) & (cosines >= least)


def _grown(terms: Terms, themes: Keywords) -> Keywords:
    """Give each theme that has only its name the terms that are plainly near that name.

    Where the names plainly hold much of the texts, any term is likely to be under one of them, so
    a looser likeness will do.
    """
    words = (forms_of(" ".join(own)) for own in themes.values())
    names = unit_length(np.array([topic_embeddings(own).sum(axis=0) for own in words]))
    alone = names @ terms.embeddings.T
    members = _nearest(alone, _PLAINLY_NEAR)
    share = terms.weights[members.any(axis=0)].sum() / terms.weights.sum()
    loose = np.interp(share**2, [0, _BROAD**2], [_PLAINLY_NEAR, _RELATED])
    # "Crash" must not take "update", which is far commoner, or "app", which stands beside it.
    held = members @ terms.in_texts > 0
    sizes, beside = held.sum(axis=1, keepdims=True), held @ terms.in_texts.T
    is_far_commoner = terms.sizes > 3 * sizes + 0.03 * held.shape[1]
    least = np.where(is_far_commoner | (3 * beside >= sizes.clip(1)), _PLAINLY_NEAR, loose)
    for _ in range(2):  # Each centre moves from its name towards how these texts put it.
        centres = unit_length(names + unit_length(members * terms.sizes**0.5 @ terms.vectors))
        members = _nearest(centres @ terms.vectors.T * (alone >= least - _SLACK), least)
    return {
        name: given if given[1:] else given + terms.listed(own)[:_MOST_GROWN]
        for (name, given), own in zip(themes.items(), members, strict=True)
    }
