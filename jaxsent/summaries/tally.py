"""Counts the sides that a stream of texts takes, overall and towards each thing in them."""

import array
import bisect
import collections
import heapq
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.inference import predicting
from jaxsent.inference.model import Model
from jaxsent.inference.prediction import POLARITIES, Prediction, nodes_of
from jaxsent.summaries.themes import Term, Themes
from jaxsent.text.tokens import normalise

_CANDIDATES = 6  # Sentences that are kept to quote from, for each term and side.
_WORD_COST = 0.006  # What a sentence's every word takes from its chance of being quoted.
_LONGEST_QUOTED = 400  # Characters.


class Candidate(NamedTuple):
    """A sentence that takes a side towards the term at its characters `start` to `end`."""

    merit: float
    row: int
    sentence: str
    start: int
    end: int


class Counted(NamedTuple):
    """A theme. A text counts once, for the side that its mentions take on average.

    Attributes:
      spellings: how it was written, the commonest first.
      sides: the number of texts on each side, in each group.
      score: the mean expected side, from −1 to 1.
      candidates: for each side, the best sentences to quote first.
    """

    name: str
    spellings: list[str]
    sides: Int[np.ndarray, "groups 3"]
    score: float
    candidates: list[list[Candidate]]


class Tally:
    """It keeps a few numbers for each text and mention, and a few sentences for each term."""

    def __init__(self, model: Model, named: Sequence[str] = ()) -> None:
        self.model, self.themes = model, Themes(named)
        self.groups: dict[str, int] = {}
        self._texts = array.array("i")  # Each one's group and side.
        self._mentions = array.array("i")  # Each one's term and text.
        self._chances = array.array("f")
        self._terms: dict[Term, int] = {}
        self._spellings: collections.Counter[tuple[int, str]] = collections.Counter()
        self._candidates: dict[tuple[int, int], list[Candidate]] = collections.defaultdict(list)

    def add(self, texts: Sequence[tuple[int, str, Prediction]]) -> None:
        """Takes each text's row, group and prediction. Without a pass down, it counts no themes."""
        trees = [nodes_of(prediction).tree for *_, prediction in texts]
        has_terms = trees and self.model.architecture.outside
        sides = iter(predicting.word_sides(self.model, trees)(self.model) if has_terms else ())
        for row, group, prediction in texts:
            if has_terms:
                self._add_mentions(row, prediction, np.exp(next(sides)))
            number = self.groups.setdefault(group, len(self.groups))
            self._texts.extend([number, POLARITIES.index(prediction.polarity)])

    def _add_mentions(
        self, row: int, prediction: Prediction, sides: Float[np.ndarray, "words 3"]
    ) -> None:
        nodes = nodes_of(prediction)
        tree, offsets, chances = nodes.tree, nodes.offsets, nodes.own_scores().probabilities
        forms = [normalise(word, False, True) for word in tree.words]
        half = chances.shape[1] // 2
        leans = (chances[: len(forms), -half:] - chances[: len(forms), :half]).sum(axis=1).tolist()
        edges = 0, *tree.breaks, len(forms)
        for term, first, end in self.themes.find(forms, leans):
            number = self._terms.setdefault(term, len(self._terms))
            own = (sides[first] if end - first == 1 else sides[first:end].mean(axis=0)).tolist()
            self._mentions.extend([number, len(self._texts) // 2])
            self._chances.extend(own)
            self._spellings[number, " ".join(forms[first:end])] += 1

            place = bisect.bisect(edges, first)
            opens, closes = edges[place - 1], max(end, edges[place])
            merit = max(own) - _WORD_COST * (closes - opens)
            kept, start = self._candidates[number, own.index(max(own))], offsets[opens][0]
            is_short = offsets[closes - 1][1] - start <= _LONGEST_QUOTED
            if is_short and (len(kept) < _CANDIDATES or merit > kept[0].merit):
                sentence = prediction.text[start : offsets[closes - 1][1]]
                span = offsets[first][0] - start, offsets[end - 1][1] - start
                push: Any = heapq.heappush if len(kept) < _CANDIDATES else heapq.heapreplace
                push(kept, Candidate(merit, row, sentence, *span))

    def overall(self) -> Int[np.ndarray, "groups 3"]:
        """The number of texts on each side, in each group."""
        return self._by_group(*np.reshape(self._texts, (-1, 2)).astype(int).T)

    def commonest(self, most: int) -> list[Counted]:
        """The themes, the most mentioned first. A named one is there even if nobody mentions it."""
        terms, texts = np.reshape(self._mentions, (-1, 2)).astype(int).T
        chances, groups = np.reshape(self._chances, (-1, 3)), np.array(self._texts[::2], int)
        counts = dict(zip(self._terms, np.bincount(terms).tolist(), strict=True))
        members: dict[Term, list[int]] = {term: [] for term in self.themes.named}
        for term, theme in self.themes.merged(counts).items():
            members.setdefault(theme, []).append(self._terms[term])
        sizes = list(counts.values())
        ranked = sorted(members, key=lambda theme: -sum(sizes[i] for i in members[theme]))
        found = []
        for theme in ranked if self.themes.named else ranked[: 2 * most]:
            chosen, own = np.isin(terms, members[theme]), set(members[theme])
            which, places = np.unique(texts[chosen], return_inverse=True)
            means = np.zeros((len(which), 3))
            np.add.at(means, places, chances[chosen])
            means /= means.sum(axis=1, keepdims=True)
            written = sorted((-n, s) for (i, s), n in self._spellings.items() if i in own)
            spellings = list(dict.fromkeys(spelling for _, spelling in written))
            # It is named as it was written, and not after a longer compound that it takes in.
            plain = [s for s in spellings if s.count(" ") == len(theme) - 1]
            name = self.themes.named.get(theme) or next(iter(plain), " ".join(theme))
            candidates = [
                sorted((c for i in own for c in self._candidates.get((i, side), ())), reverse=True)
                for side in range(3)
            ]
            score = float(np.mean(means[:, 2] - means[:, 0])) if len(which) else 0.0
            sides = self._by_group(groups[which], means.argmax(axis=1))
            found.append(Counted(name, spellings, sides, score, candidates))
        found.sort(key=lambda theme: -theme.sides.sum())
        return found if self.themes.named else found[:most]

    def _by_group(self, groups: np.ndarray, sides: np.ndarray) -> Int[np.ndarray, "groups 3"]:
        return np.bincount(3 * groups + sides, minlength=3 * len(self.groups)).reshape(-1, 3)
