"""Counts the polarities in a stream of texts, overall and towards each aspect term in them."""

import array
import bisect
import collections
import heapq
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.inference.model import Model, pipeline_of
from jaxsent.summaries.themes import Mention, Term, Themes
from jaxsent.text.markup import without_markup
from jaxsent.text.scored import POLARITIES, Answer, ScoredText
from jaxsent.text.tokens import normalise

_CANDIDATES = 6  # Sentences that are kept to quote from, for each term and polarity.
_WORD_COST = 0.006  # What each of a sentence's words takes from its merit as a quote.
_LONGEST_QUOTED = 400  # Characters.


class Candidate(NamedTuple):
    """A sentence that could be quoted for the aspect term at its characters `start` to `end`."""

    merit: float
    row: int
    sentence: str
    start: int
    end: int
    column: str


class Counted(NamedTuple):
    """A theme's counts. A text counts once, for the mean polarity of its mentions.

    Attributes:
      spellings: how it was written, the commonest first.
      counts: the number of texts of each polarity, in each group.
      score: the mean expected polarity, from −1 to 1.
      candidates: for each polarity, the best sentences to quote first.
    """

    name: str
    spellings: list[str]
    counts: Int[np.ndarray, "groups 3"]
    score: float
    candidates: list[list[Candidate]]


class Tally:
    """Keeps a few numbers for each text and each mention, and a few sentences for each term."""

    def __init__(self, model: Model, named: Sequence[str] = ()) -> None:
        self.model, self.themes = model, Themes(named)
        self.groups: dict[str, int] = {}
        self._texts = array.array("i")  # Each text's group and polarity.
        self._mentions = array.array("i")  # Each mention's term and text.
        self._probabilities = array.array("f")  # Each mention's three.
        self._terms: dict[Term, int] = {}
        self._spellings: collections.Counter[tuple[int, str]] = collections.Counter()
        self._candidates: dict[tuple[int, int], list[Candidate]] = collections.defaultdict(list)

    def add(
        self, answers: Sequence[Answer], group_of: Callable[[Answer], str] = lambda _: ""
    ) -> None:
        """Count the answers that have a text. Themes need a model with an aspect classifier."""
        texts = [
            (answer, _without_markup(answer.result))
            for answer in answers
            if isinstance(answer.result, ScoredText) and answer.result.offsets
        ]
        mentions = [
            self._find(text) if self.model.architecture.outside else [] for _, text in texts
        ]
        spans = [[mention.span for mention in own] for own in mentions]
        sentiments = pipeline_of(self.model).score_aspects([text.tree for _, text in texts], spans)
        for (answer, text), own in zip(texts, mentions, strict=True):
            for mention in own:
                self._add_mention(answer, text, mention, next(sentiments).probabilities)
            number = self.groups.setdefault(group_of(answer), len(self.groups))
            self._texts.extend([number, POLARITIES.index(text.whole.polarity)])

    def _find(self, text: ScoredText) -> list[Mention]:
        forms = [normalise(word, False, True) for word in text.tree.words]
        by_word, half = text.nodes.probabilities[: len(forms)], len(text.labels) // 2
        expected_polarities = (by_word[:, -half:] - by_word[:, :half]).sum(axis=1)
        return list(self.themes.find(forms, expected_polarities.tolist()))

    def _add_mention(
        self, answer: Answer, text: ScoredText, mention: Mention, probabilities: Sequence[float]
    ) -> None:
        term = self._terms.setdefault(mention.term, len(self._terms))
        self._mentions.extend([term, len(self._texts) // 2])
        self._probabilities.extend(probabilities)
        self._spellings[term, mention.spelling] += 1

        # Keep its sentence if that is among the best to quote for this term and polarity.
        (first, end), edges = mention.span, (0, *text.tree.breaks, len(text.offsets))
        place = bisect.bisect(edges, first)
        opens, closes = edges[place - 1], max(end, edges[place])
        start, stop = text.offsets[opens][0], text.offsets[closes - 1][1]
        merit = max(probabilities) - _WORD_COST * (closes - opens)
        kept = self._candidates[term, probabilities.index(max(probabilities))]
        if stop - start <= _LONGEST_QUOTED and (len(kept) < _CANDIDATES or merit > kept[0].merit):
            span = text.offsets[first][0] - start, text.offsets[end - 1][1] - start
            push = heapq.heappush if len(kept) < _CANDIDATES else heapq.heapreplace
            push(kept, Candidate(merit, answer.number, text.text[start:stop], *span, answer.column))

    def overall(self) -> Int[np.ndarray, "groups 3"]:
        """Return the number of texts of each polarity, in each group."""
        return self._by_group(*np.reshape(self._texts, (-1, 2)).astype(int).T)

    def commonest(self, most: int) -> list[Counted]:
        """Return the themes, the most mentioned first. A named one needs no mention."""
        sizes = np.bincount(np.array(self._mentions[::2], int)).tolist()
        members: dict[Term, set[int]] = {term: set() for term in self.themes.named}
        for term, theme in self.themes.merged(dict(zip(self._terms, sizes, strict=True))).items():
            members.setdefault(theme, set()).add(self._terms[term])
        # Themes are ranked by mentions at first, and by texts once those are counted.
        ranked = sorted(members, key=lambda theme: -sum(sizes[i] for i in members[theme]))
        most = len(members) if self.themes.named else most
        found = [self._counted(theme, members[theme]) for theme in ranked[: 2 * most]]
        return sorted(found, key=lambda theme: -theme.counts.sum())[:most]

    def _counted(self, theme: Term, members: set[int]) -> Counted:
        """Add up the mentions of the terms that make up a theme."""
        terms, texts = np.reshape(self._mentions, (-1, 2)).T
        chosen = np.isin(terms, list(members))
        distinct, places = np.unique(texts[chosen].astype(int), return_inverse=True)
        means = np.zeros((len(distinct), 3))
        np.add.at(means, places, np.reshape(self._probabilities, (-1, 3))[chosen])
        means /= means.sum(axis=1, keepdims=True)
        written = sorted((-n, s) for (term, s), n in self._spellings.items() if term in members)
        spellings = list(dict.fromkeys(spelling for _, spelling in written))
        # It is named as it was written, and not after a longer compound that it takes in.
        plain = (spelling for spelling in spellings if spelling.count(" ") == len(theme) - 1)
        return Counted(
            name=self.themes.named.get(theme) or next(plain, " ".join(theme)),
            spellings=spellings,
            counts=self._by_group(np.array(self._texts[::2], int)[distinct], means.argmax(axis=1)),
            score=float(np.mean(means[:, 2] - means[:, 0])) if len(distinct) else 0.0,
            candidates=[
                sorted((c for i in members for c in self._candidates.get((i, p), ())), reverse=True)
                for p in range(3)
            ],
        )

    def _by_group(self, groups: np.ndarray, polarities: np.ndarray) -> Int[np.ndarray, "groups 3"]:
        return np.bincount(3 * groups + polarities, minlength=3 * len(self.groups)).reshape(-1, 3)


def _without_markup(text: ScoredText) -> ScoredText:
    """Return a scored text from which a quote can be cut without leaving half a tag."""
    plain = without_markup(text.text)
    return text._replace(text=plain.text, offsets=plain.from_original(text.offsets))
