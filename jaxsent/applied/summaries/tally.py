"""Keeps, from a stream of scored texts, each clause with its polarity."""

import array
import hashlib
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from jaxsent.applied.inference.model import Model, pipeline_of
from jaxsent.applied.summaries.clauses import Clauses, Text
from jaxsent.applied.summaries.cutting import clause_spans
from jaxsent.applied.summaries.repeats import repeated
from jaxsent.applied.summaries.subjects import LIKELY, evidence_of
from jaxsent.applied.tables.table import listed
from jaxsent.applied.text import private
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.scored import POLARITIES, Answer, ScoredText, Unscored
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.errors import JaxsentError, log
from jaxsent.scales import signs

_LEFT_OUT = {"blank": "blank_rows", "language": "unread_rows"}


class Tally:
    """Gathers `Clauses` a chunk of answers at a time, so that no tree is kept.

    Args:
      columns: the indices of the cells by which texts will be compared.
      asked: for a text column that asks for complaints or for praise, that polarity.

    Attributes:
      left_out: the rows that are in no figure, by their key in the JSON.
    """

    def __init__(
        self, model: Model, columns: Sequence[int] = (), asked: Mapping[str, int] | None = None
    ) -> None:
        if not model.architecture.ordered:
            raise JaxsentError("a summary needs polarities, and this model's classes have no order")
        self.model, self._columns, self._asked = model, columns, asked or {}
        self.left_out: dict[str, set[int]] = {
            key: set() for key in (*_LEFT_OUT.values(), "refused_rows", "repeated_rows")
        }
        self._signs = signs(len(model.labels)).astype(float)
        self._texts: list[Text] = []
        self._other_cells: list[bytes] = []  # For each text, a digest of the rest of its row.
        self._forms: dict[str, int] = {}
        # These have the entries of the arrays in `Clauses`, row after row.
        self._text_polarities, self._polarities = array.array("b"), array.array("b")
        self._owners, self._characters = array.array("i"), array.array("i")
        self._words, self._edges = array.array("i"), array.array("i", [0])
        self._scores = array.array("f")

    def add(self, answers: Sequence[Answer]) -> None:
        """Take in a chunk of answers."""
        unscored: dict[int, Example] = {}
        for number, cells, result, column, _ in answers:
            if not isinstance(result, ScoredText):
                key = _LEFT_OUT[result.reason] if isinstance(result, Unscored) else "refused_rows"
                self.left_out[key].add(number)
                continue
            others = repr([column, *(cell for cell in cells if cell != result.text)])
            self._other_cells.append(hashlib.blake2b(others.encode(), digest_size=8).digest())
            scored = result.shown()  # So that no quote has half a tag.
            forms, text = RESPELT.forms(scored.tree.words), private.covered(scored.text)
            if text != scored.text:
                hidden = (private.HIDDEN in text[start:end] for start, end in scored.offsets)
                forms = ["*" if h else form for form, h in zip(forms, hidden, strict=True)]
            if "n't" in forms:  # The "ai" of "ain't" is no subject.
                pairs = itertools.pairwise([*forms, ""])
                forms = ["do" if after == "n't" else form for form, after in pairs]
            self._add_clauses(scored, forms, unscored)
            compared = tuple(cells[index].strip() for index in self._columns)
            self._texts.append(Text(text, number, column, compared))
            self._text_polarities.append(POLARITIES.index(scored.whole.polarity))
        self._score_alone(unscored)

    def clauses(self) -> Clauses:
        """Return all but non-answers and repeats, which join `left_out`. Add nothing after this."""
        forms = list(self._forms)
        clauses = Clauses(
            texts=self._texts,
            text_polarities=np.asarray(self._text_polarities),
            owners=np.asarray(self._owners),
            characters=np.reshape(self._characters, (-1, 4)),
            polarities=np.reshape(self._polarities, (-1, 2)),
            scores=np.asarray(self._scores),
            forms=forms,
            evidence=evidence_of(forms),
            words=np.asarray(self._words),
            edges=np.asarray(self._edges),
        )
        self._answer_as_asked(clauses)
        rows = np.array([text.row for text in self._texts], int)
        said = clauses.by_text(clauses.sums(np.maximum(*clauses.evidence)))
        is_blank = (said < LIKELY) & (clauses.by_text(np.ones(len(clauses))) > 0)
        is_repeat = repeated([text.text for text in self._texts], self._other_cells) & ~is_blank
        for key, what, own in [
            ("blank_rows", "that answer nothing", is_blank),
            ("repeated_rows", "that repeat another", is_repeat),
        ]:
            if own.any():
                self.left_out[key].update(found := np.unique(rows[own]).tolist())
                log.warning("left out %d texts %s: %s", own.sum(), what, listed(found))
        return clauses.of_texts(kept) if not (kept := ~(is_blank | is_repeat)).all() else clauses

    def _answer_as_asked(self, clauses: Clauses) -> None:
        """Give a question's polarity to each subject in its answers, and to those answers."""
        for column, polarity in self._asked.items():
            is_answer = np.array([text.column == column for text in clauses.texts], bool)
            own = is_answer[clauses.owners] & clauses.has_subject
            clauses.polarities[own], clauses.scores[own] = polarity, polarity - 1
            clauses.text_polarities[clauses.owners[own]] = polarity

    def _add_clauses(
        self, scored: ScoredText, forms: Sequence[str], unscored: dict[int, Example]
    ) -> None:
        """Add a text's clauses. Those that are no node of its tree go into `unscored`."""
        tree, offsets, known = scored.tree, scored.offsets, self._forms
        node_at = dict(zip(tree.spans(), itertools.count()))
        nodes = []
        for sentence in tree.sentence_spans():
            around = offsets[sentence[0]][0], offsets[sentence[1] - 1][1]
            for (before, after), (first, end) in clause_spans(forms, *sentence):
                ways = (before, after), (first, after), (before, end), (first, end)
                node = next((node_at[span] for span in ways if span in node_at), -1)
                if node < 0:
                    unscored[len(self._owners)] = Example(tree.words[first:end])
                self._owners.append(len(self._texts))
                self._characters.extend([offsets[first][0], offsets[end - 1][1], *around])
                nodes += [node, node_at[sentence]]
                self._words.extend([known.setdefault(f, len(known)) for f in forms[first:end]])
                self._edges.append(len(self._words))
        self._polarities.extend(scored.nodes.polarities[nodes].tolist())
        self._scores.extend((scored.nodes.probabilities[nodes[::2]] @ self._signs).tolist())

    def _score_alone(self, clauses: dict[int, Example]) -> None:
        """Score the clauses that the parser did not make a phrase of, each as a text of its own."""
        if not clauses:
            return
        found = pipeline_of(self.model).scores(list(clauses.values()))
        scores = (found.probabilities @ self._signs).tolist()
        for clause, polarity, score in zip(clauses, found.polarities.tolist(), scores, strict=True):
            self._polarities[2 * clause], self._scores[clause] = polarity, score
