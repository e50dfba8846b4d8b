"""Finds the aspect terms in a text, and merges those that name one thing."""

import collections
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from jaxsent.inference.checkpoint import base_embeddings
from jaxsent.summaries.clause_encoder import unit_length
from jaxsent.summaries.clauses import Mentions
from jaxsent.summaries.words import VAGUE
from jaxsent.text.examples import Span
from jaxsent.text.nouns import noun_runs, nouns, singular

Term = tuple[str, ...]  # A noun, with any noun before it. Both are singular.

_OPINION = 0.75  # A word whose own expected polarity is this far from neutral is an opinion.
_SAME = 0.74  # The cosine of two words that mean the same: price and cost, picture and photo.
_COMPOUND_SHARE, _FEWEST, _MOST_MERGED = 0.3, 3, 600


def term_spans(forms: Sequence[str], polarities: Sequence[float]) -> Iterator[Span]:
    """Yield the aspect terms among a text's words, given each word's expected polarity."""
    for first, end in noun_runs(forms, nouns()):
        while end > first and abs(polarities[end - 1]) > _OPINION:
            end -= 1
        if end == first or forms[end : end + 1] == ["n't"]:  # The "ai" of "ain't" is no noun.
            continue
        is_pair = end - first > 1 and abs(polarities[end - 2]) <= _OPINION
        if is_pair and singular(forms[end - 2]) not in VAGUE:
            yield end - 2, end
        elif singular(forms[end - 1]) not in VAGUE:
            yield end - 1, end


class Terms:
    """Numbers the things that mentions name, so that "cost" and "prices" are one.

    Attributes:
      of_mentions: each mention's number.
      totals: how many mentions have each number.
    """

    def __init__(self, mentions: Mentions) -> None:
        merged = _merged(mentions.spellings, np.bincount(mentions.spelt).tolist())
        self._mentions, self._terms = mentions, list(dict.fromkeys(merged))
        numbers = {term: number for number, term in enumerate(self._terms)}
        self.of_mentions = np.array([numbers[term] for term in merged])[mentions.spelt]
        self.totals = np.bincount(self.of_mentions)

    def name(self, number: int) -> str:
        """Name a term as it was mostly written, and not after a compound that it takes in."""
        term = self._terms[number]
        spellings = self._mentions.commonest(np.flatnonzero(self.of_mentions == number))
        return next((own for own in spellings if len(own.split()) == len(term)), " ".join(term))


def _merged(spellings: Sequence[str], counts: Sequence[int]) -> list[Term]:
    """Return the term that each spelling counts for, given how often each occurs."""
    terms = [tuple(map(singular, spelling.split(" "))) for spelling in spellings]
    by_term: collections.Counter[Term] = collections.Counter()
    by_word: collections.Counter[str] = collections.Counter()
    for term, count in zip(terms, counts, strict=True):
        by_term[term] += count
        by_word.update(dict.fromkeys(term, count))

    def whole(term: Term) -> Term:
        """Keep a compound if one of its words often occurs in it, or else its head noun."""
        share = by_term[term] / min(by_word[word] for word in term)
        if by_term[term] >= _FEWEST and share >= _COMPOUND_SHARE:
            return term
        return term[:1] if term[-1] in VAGUE else term[-1:]

    wholes = list(map(whole, terms))
    totals: collections.Counter[Term] = collections.Counter()
    for term, count in zip(wholes, counts, strict=True):
        totals[term] += count
    leaders = _leaders([term for term, _ in totals.most_common(_MOST_MERGED)])
    return [leaders.get(term, term) for term in wholes]


def _leaders(commonest: Sequence[Term]) -> Mapping[Term, Term]:
    """Map each word to the commoner word that is most like it, if one is close."""
    pretrained = base_embeddings()
    terms = [term for term in commonest if len(term) == 1 and term[0] in pretrained]
    vectors = unit_length(pretrained.lookup([word for (word,) in terms]))
    cosines, leading = vectors @ vectors.T, np.zeros(len(terms), bool)
    leaders: dict[Term, Term] = {}
    for i, term in enumerate(terms):
        best = int(np.argmax(cosines[i] * leading))
        if leading[best] and cosines[i, best] >= _SAME:
            leaders[term] = terms[best]
        else:
            leading[i] = True
    return leaders
