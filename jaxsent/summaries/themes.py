"""Finds the aspect terms in texts, and merges those that mean one thing into a theme."""

import collections
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxsent.errors import JaxsentError
from jaxsent.inference.checkpoint import held_vectors
from jaxsent.text.examples import Span
from jaxsent.text.informal import word_set
from jaxsent.text.nouns import noun_runs, nouns, singular
from jaxsent.text.tokens import normalise, tokenise

Term = tuple[str, ...]  # A noun, with any noun before it; or the words of a named theme. Singular.

# Nouns that name nothing to have an opinion of: amounts, times, places in a sentence, and people
# who stand for the writer. They may still end a compound, as in "wait time" or "battery life".
_VAGUE = word_set(
    """thing stuff way lot bit kind sort type part side rest couple pair number amount ton bunch
    piece one bottom front back end middle inside outside left right while time moment minute
    min hour hr day night week weekend month year today morning afternoon evening past future point
    reason fact case idea sense chance matter course plus minus same best worst first second last
    next other latest own few half whole try look need use go must star review reviewer people
    person everyone someone guy friend husband wife boyfriend girlfriend daughter son mom mother
    dad father sister family life world problem issue complaint pro con favorite favourite thanks
    small medium large regular petite xs xxs xl lb th st nd rd link opinion start show help
    least wish hope thought love hate like work"""
)
_OPINION = 0.75  # A word whose own expected polarity is this far from neutral is an opinion.
_SAME = 0.74  # The cosine of two words that mean the same: price and cost, picture and photo.
_COMPOUND_SHARE, _FEWEST, _MOST_MERGED = 0.3, 3, 600


class Mention(NamedTuple):
    """An aspect term in a text, with the range of its words and how they were written."""

    term: Term
    span: Span
    spelling: str


class Themes:
    """Finds aspect terms in texts and, once they are counted, gives each its theme.

    Args:
      named: the themes. By default they are the things that the texts talk about.
    """

    def __init__(self, named: Sequence[str] = ()) -> None:
        self.named = {_as_term(name): name.strip() for name in named if name.strip()}
        if () in self.named or (named and not self.named):
            raise JaxsentError("--themes must name some words, as in price,delivery")
        self._starting = collections.defaultdict(list)
        for term in sorted(self.named, key=len, reverse=True):
            self._starting[term[0]].append(term)

    def find(self, forms: Sequence[str], polarities: Sequence[float]) -> Iterator[Mention]:
        """Yield the aspect terms among a text's words, given each word's expected polarity."""

        def mention(term: Term, end: int) -> Mention:
            return Mention(term, (end - len(term), end), " ".join(forms[end - len(term) : end]))

        taken: set[int] = set()
        singulars = list(map(singular, forms)) if self.named else []
        for at, word in enumerate(singulars):
            for term in self._starting.get(word, ()):
                if tuple(singulars[at : at + len(term)]) == term:
                    taken.update(range(at, at + len(term)))
                    yield mention(term, at + len(term))
        for first, end in noun_runs(forms, nouns()):
            while end > first and abs(polarities[end - 1]) > _OPINION:
                end -= 1
            if end > first and taken.isdisjoint(range(first, end)):
                noun = singular(forms[end - 1])
                before = singular(forms[end - 2]) if end - first > 1 else ""
                if before and before not in _VAGUE and abs(polarities[end - 2]) <= _OPINION:
                    yield mention((before, noun), end)
                elif noun not in _VAGUE:
                    yield mention((noun,), end)

    def merged(self, counts: Mapping[Term, int]) -> dict[Term, Term]:
        """Return the theme of each term that has one."""
        by_word: collections.Counter[str] = collections.Counter()
        for term, count in counts.items():
            by_word.update(dict.fromkeys(term, count))

        def whole(term: Term) -> Term:
            """Keep a compound if one of its words often occurs in it, or else its head noun."""
            share = counts[term] / min(by_word[word] for word in term)
            if term in self.named or (
                counts[term] >= _FEWEST and share >= _COMPOUND_SHARE and not self.named
            ):
                return term
            return term[:1] if term[-1] in _VAGUE else term[-1:]

        wholes = {term: whole(term) for term in counts}
        totals: collections.Counter[Term] = collections.Counter()
        for term, count in counts.items():
            totals[wholes[term]] += count
        leaders = self._leaders([term for term, _ in totals.most_common(_MOST_MERGED)])
        found = {term: leaders.get(own, own) for term, own in wholes.items()}
        return {term: own for term, own in found.items() if own in self.named or not self.named}

    def _leaders(self, commonest: Sequence[Term]) -> dict[Term, Term]:
        """Map each word to the commoner or named word that is most like it, if one is close."""
        pretrained = held_vectors()
        terms = [
            t for t in dict.fromkeys([*self.named, *commonest]) if not t[1:] and t[0] in pretrained
        ]
        vectors = pretrained.lookup([word for (word,) in terms])
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        cosines, leading, leaders = vectors @ vectors.T, np.zeros(len(terms), bool), {}
        for i, term in enumerate(terms):
            best = int(np.argmax(cosines[i] * leading))
            if term not in self.named and leading[best] and cosines[i, best] >= _SAME:
                leaders[term] = terms[best]
            else:
                leading[i] = term in self.named or not self.named
        return leaders


def _as_term(name: str) -> Term:
    return tuple(singular(normalise(word, False, True)) for word in tokenise(name, True))
