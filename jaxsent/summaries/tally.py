"""Keeps, from a stream of scored texts, each clause and each aspect term with its polarity."""

import array
import bisect
import itertools
from collections.abc import Sequence

import numpy as np

from jaxsent.errors import JaxsentError
from jaxsent.inference.model import Model, pipeline_of
from jaxsent.scales import signs
from jaxsent.summaries.clauses import Clauses, Mentions, Text
from jaxsent.summaries.cutting import clause_spans
from jaxsent.summaries.terms import term_spans
from jaxsent.text import private
from jaxsent.text.examples import Example, Span
from jaxsent.text.scored import POLARITIES, Answer, ScoredText
from jaxsent.text.vocabulary import RESPELT


class Tally:
    """Gathers `Clauses` a chunk of answers at a time, so that no tree is kept.

    Args:
      columns: the indices of the cells by which texts will be compared.
    """

    def __init__(self, model: Model, columns: Sequence[int] = ()) -> None:
        if not model.architecture.ordered:
            raise JaxsentError("a summary needs polarities, and this model's classes have no order")
        self.model, self._columns = model, columns
        self._signs = signs(len(model.labels)).astype(float)
        # This turns the probabilities of the model's labels into those of the polarities.
        self._to_polarities = (self._signs[:, None] == [-1, 0, 1]).astype(float)
        self.texts: list[Text] = []
        self._forms: dict[str, int] = {}
        self._spellings: dict[str, int] = {}
        # These have the entries of the arrays in `Clauses` and `Mentions`, row after row.
        self._text_polarities, self._polarities = array.array("b"), array.array("b")
        self._owners, self._characters = array.array("i"), array.array("i")
        self._words, self._edges = array.array("i"), array.array("i", [0])
        self._mentions = array.array("i")
        self._probabilities, self._aspects = array.array("f"), array.array("f")

    def add(self, answers: Sequence[Answer]) -> None:
        """Take in those of the answers that have a text."""
        unscored: dict[int, Example] = {}
        trees, aspects = [], []
        for number, cells, scored, column, _ in answers:
            if not isinstance(scored, ScoredText):
                continue
            scored = scored.shown()  # So that no quote has half a tag.
            forms, text = RESPELT.forms(scored.tree.words), private.covered(scored.text)
            if text != scored.text:
                hidden = (private.HIDDEN in text[start:end] for start, end in scored.offsets)
                forms = ["*" if h else form for form, h in zip(forms, hidden, strict=True)]
            clauses = self._add_clauses(scored, forms, unscored)
            trees.append(scored.tree)
            aspects.append(self._add_terms(scored, forms, clauses))
            compared = tuple(cells[index].strip() for index in self._columns)
            self.texts.append(Text(text, number, column, compared))
            self._text_polarities.append(POLARITIES.index(scored.whole.polarity))
        self._score_alone(unscored)
        if self.model.architecture.outside:
            for sentiment in pipeline_of(self.model).score_aspects(trees, aspects):
                self._aspects.extend(sentiment.probabilities)

    def clauses(self) -> Clauses:
        """Return all that was added. Nothing more can be added after this."""
        probabilities = np.reshape(self._probabilities, (-1, 3))
        clauses, spelt = np.reshape(self._mentions, (-1, 2)).T
        # With no aspect classifier, a term has the polarity of its clause.
        towards = np.reshape(self._aspects, (-1, 3)) if self._aspects else probabilities[clauses]
        return Clauses(
            texts=self.texts,
            text_polarities=np.asarray(self._text_polarities),
            owners=np.asarray(self._owners),
            characters=np.reshape(self._characters, (-1, 4)),
            polarities=np.reshape(self._polarities, (-1, 2)),
            probabilities=probabilities,
            forms=list(self._forms),
            words=np.asarray(self._words),
            edges=np.asarray(self._edges),
            mentions=Mentions(clauses, spelt, towards, list(self._spellings)),
        )

    def _add_clauses(
        self, scored: ScoredText, forms: Sequence[str], unscored: dict[int, Example]
    ) -> list[Span]:
        """Add a text's clauses, and return their words. Those with no node go into `unscored`."""
        tree, offsets, known = scored.tree, scored.offsets, self._forms
        node_at = dict(zip(tree.spans(), itertools.count()))
        found, nodes = [], []
        for sentence in tree.sentence_spans():
            around = offsets[sentence[0]][0], offsets[sentence[1] - 1][1]
            for (before, after), (first, end) in clause_spans(forms, *sentence):
                ways = (before, after), (first, after), (before, end), (first, end)
                node = next((node_at[span] for span in ways if span in node_at), -1)
                if node < 0:
                    unscored[len(self._owners)] = Example(tree.words[first:end])
                self._owners.append(len(self.texts))
                self._characters.extend([offsets[first][0], offsets[end - 1][1], *around])
                nodes += [node, node_at[sentence]]
                self._words.extend([known.setdefault(f, len(known)) for f in forms[first:end]])
                self._edges.append(len(self._words))
                found.append((first, end))
        self._polarities.extend(scored.nodes.polarities[nodes].tolist())
        probabilities = scored.nodes.probabilities[nodes[::2]] @ self._to_polarities
        self._probabilities.extend(probabilities.ravel().tolist())
        return found

    def _add_terms(
        self, scored: ScoredText, forms: Sequence[str], clauses: Sequence[Span]
    ) -> list[Span]:
        """Add the aspect terms of the clauses that were added last, and return their words."""
        leanings = scored.nodes.probabilities[: len(forms)] @ self._signs
        found = []
        for first, end in term_spans(forms, leanings.tolist()):
            place = bisect.bisect(clauses, (end,)) - 1
            if place >= 0 and end <= clauses[place][1]:
                spelt = self._spellings.setdefault(" ".join(forms[first:end]), len(self._spellings))
                self._mentions.extend([len(self._owners) - len(clauses) + place, spelt])
                found.append((first, end))
        return found

    def _score_alone(self, clauses: dict[int, Example]) -> None:
        """Score the clauses that the parser did not make a phrase of, each as a text of its own."""
        if not clauses:
            return
        examples = list(clauses.values())
        scores = pipeline_of(self.model).scores(examples)
        by_polarity = (scores.probabilities @ self._to_polarities).tolist()
        for clause, polarity, probabilities in zip(
            clauses, scores.polarities.tolist(), by_polarity, strict=True
        ):
            self._polarities[2 * clause] = polarity
            self._probabilities[3 * clause : 3 * clause + 3] = array.array("f", probabilities)
