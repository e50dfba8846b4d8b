"""`Clauses`, a few arrays that hold all that a summary needs, and `Tally`, which gathers them."""

import array
import collections
import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.applied.inference.model import Model, pipeline_of
from jaxsent.applied.summaries.cutting import ANSWERS, clause_spans
from jaxsent.applied.summaries.subjects import are_subjects, says_nothing
from jaxsent.applied.tables.table import listed
from jaxsent.applied.text import private
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.informal import is_word, word_set
from jaxsent.applied.text.scored import POLARITIES, Answer, ScoredText
from jaxsent.applied.text.tokens import lemma, token_spans, tokenise
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.errors import JaxsentError, log
from jaxsent.scales import signs

NEGATIVE, NEUTRAL, POSITIVE = range(3)  # The indices of `POLARITIES`.
CLEAR = 0.5  # The least expected polarity of a clause that is quoted.

Indices = Int[np.ndarray, " chosen"]  # Of some clauses, words, texts or rows.

_LONG = 12  # Words. People do not write so many alike by chance, as they do "too slow".
_PLAIN = 0.4  # The expected polarity at which a clause overrules its question. Chosen on dev.
_GREETINGS = word_set("hi hello hey dear cheers thanks regards sincerely")


class Text(NamedTuple):
    """A text without its markup. `cells` are its row's, in the compared columns, by index."""

    text: str
    row: int
    column: str
    cells: Mapping[int, str]


@dataclasses.dataclass(frozen=True)
class Clauses:
    """The clauses of many texts, in order. A row has one text for each column that was read.

    Attributes:
      text_polarities: the polarity of each of `texts`.
      owners: each clause's index into `texts`.
      characters: each clause's start and end in its text, and then its sentence's.
      polarities: each clause's own polarity, and then its sentence's.
      scores: each clause's expected polarity, from −1 to 1.
      words: the words of all the clauses, end to end, as indices into `forms`.
      edges: where each clause starts in `words`, and where the last ends.
    """

    texts: Sequence[Text]
    text_polarities: Int[np.ndarray, " texts"]
    owners: Int[np.ndarray, " clauses"]
    characters: Int[np.ndarray, "clauses 4"]
    polarities: Int[np.ndarray, "clauses 2"]
    scores: Float[np.ndarray, " clauses"]
    forms: Sequence[str]
    words: Int[np.ndarray, " words"]
    edges: Int[np.ndarray, " edges"]
    _stem_numbers: dict[str, int] = dataclasses.field(default_factory=dict)

    @functools.cached_property
    def row_numbers(self) -> Int[np.ndarray, " rows"]:
        """The number of each row that has a text."""
        return np.unique([text.row for text in self.texts])

    @functools.cached_property
    def row_of(self) -> Int[np.ndarray, " texts"]:
        """Each text's index into `row_numbers`."""
        return np.searchsorted(self.row_numbers, [text.row for text in self.texts])

    @functools.cached_property
    def row_polarities(self) -> Int[np.ndarray, " rows"]:
        """The polarity that each row's texts lean to."""
        return leanings(self.row_of, self.text_polarities - NEUTRAL)

    @functools.cached_property
    def mean_scores(self) -> Float[np.ndarray, " texts"]:
        """The mean of the scores of each text's clauses."""
        return np.bincount(self.owners, self.scores) / np.maximum(np.bincount(self.owners), 1)

    def rows(self, chosen: Indices) -> Indices:
        """Return the distinct rows of some clauses, as indices into `row_numbers`."""
        return np.unique(self.row_of[self.owners[chosen]])

    @functools.cached_property
    def is_subject(self) -> Bool[np.ndarray, " forms"]:
        """Whether each of `forms` names a subject."""
        return are_subjects(self.forms)

    @functools.cached_property
    def has_subject(self) -> Bool[np.ndarray, " clauses"]:
        """Whether each clause is about something, and is not bare opinion."""
        return np.logical_or.reduceat(self.is_subject[self.words], self.edges[:-1])

    @functools.cached_property
    def counted_polarities(self) -> Int[np.ndarray, " clauses"]:
        """The polarity for which each clause counts.

        A neutral clause takes that of its sentence. It takes that of its text if no other subject
        has it, as "my bag is in Denver" does before "What a disgrace."
        """
        (own, of_sentence), of_text = self.polarities.T, self.text_polarities[self.owners]
        is_placed = np.bincount(self.owners, self.has_subject & (own == of_text))[self.owners] > 0
        tests = [own != NEUTRAL, of_sentence != NEUTRAL, ~is_placed]
        return np.select(tests, [own, of_sentence, of_text], NEUTRAL)

    def places(self, chosen: Indices) -> tuple[Indices, Indices]:
        """Return where some clauses' words stand in `words`, and each one's index into `chosen`."""
        sizes = self.edges[chosen + 1] - self.edges[chosen]
        which = np.repeat(np.arange(len(chosen), dtype=np.int32), sizes)
        shifts = self.edges[chosen + 1] - np.cumsum(sizes, dtype=np.int32)
        return np.arange(len(which), dtype=np.int32) + np.repeat(shifts, sizes), which

    @functools.cached_property
    def stems(self) -> Int[np.ndarray, " forms"]:
        """A number for each of `forms`, which its inflections and derivations share."""
        return np.array(self.stems_of(self.forms), np.int32)

    def stems_of(self, forms: Sequence[str]) -> tuple[int, ...]:
        """Return the numbers of some stems. Lemmas come first, since they know irregular forms."""
        import snowballstemmer

        lemmas = [lemma(form) if form.isalpha() else form.replace("n't", "not") for form in forms]
        stems, numbers = snowballstemmer.stemmer("english").stemWords(lemmas), self._stem_numbers
        return tuple(numbers.setdefault(stem, len(numbers)) for stem in stems)

    def said(self, clause: int, start: int = 0, end: int | None = None) -> str:
        """Return a clause, or some of its words, as they were written but for what is private."""
        text = self.texts[self.owners[clause]].text[slice(*self.characters[clause, :2])]
        spans = token_spans(text, respell=True)
        if end is not None and len(spans) == self.edges[clause + 1] - self.edges[clause]:
            while start and spans[start - 1][1] == spans[start][0]:  # Not "n't" without its verb.
                start -= 1
            text = text[spans[start][0] : spans[end - 1][1]]
        return private.masked(text)

    def sentence(self, clause: int) -> str:
        """Return the sentence that holds a clause."""
        start, end = self.characters[clause, 2:]
        return private.masked(self.texts[self.owners[clause]].text[start:end])


def leanings(owners: Indices, weights: Float[np.ndarray, " chosen"]) -> Indices:
    """Return the polarity of the sum of each owner's signed weights."""
    return np.sign(np.bincount(owners, weights)).astype(int) + NEUTRAL


def normalised(words: Sequence[str]) -> list[str]:
    """Return the forms of some words. The "ai" of "ain't" is no subject, so it becomes "do"."""
    forms = RESPELT.forms(words)
    return ["do" if after == "n't" else form for form, after in itertools.pairwise([*forms, ""])]


def forms_of(phrase: str) -> list[str]:
    """Return the forms of a name or a keyword."""
    return normalised(tokenise(phrase.replace("_", " "), True))


class Tally:
    """Gathers `Clauses` a chunk of answers at a time, so that no tree is kept.

    Args:
      columns: the indices of the cells by which texts will be compared.
      asked: for a text column that asks for complaints or for praise, that polarity.
    """

    def __init__(
        self, model: Model, columns: Sequence[int] = (), asked: Mapping[str, int] | None = None
    ) -> None:
        if not model.architecture.ordered:
            raise JaxsentError("a summary needs polarities, and this model's classes have no order")
        self.model, self._columns, self._asked = model, columns, asked or {}
        self._left_out: dict[str, list[int]] = collections.defaultdict(list)
        self._signs = signs(len(model.labels)).astype(float)
        self._texts: list[Text] = []
        self._long_texts: set[str] = set()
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
                self._left_out[getattr(result, "reason", "refused")].append(number)
                continue
            scored = result.shown()  # So that no quote has half a tag.
            text = private.covered(scored.text)
            forms = _forms(scored, text)
            if _is_non_answer(forms, scored.whole.polarity):
                self._left_out["non-answer"].append(number)
            elif scored.text in self._long_texts:
                self._left_out["repeat"].append(number)
            else:
                if len(text.split(None, _LONG)) >= _LONG:
                    self._long_texts.add(scored.text)
                self._add_clauses(scored, forms, unscored)
                compared = {index: cells[index].strip() for index in self._columns}
                self._texts.append(Text(text, number, column, compared))
                self._text_polarities.append(POLARITIES.index(scored.whole.polarity))
        self._score_alone(unscored)

    def left_out(self) -> dict[str, list[int]]:
        """Return the rows that were left out, by their key in the JSON.

        A row with several texts is blank or repeated only if none of them counts.
        """
        rows, counted = self._left_out, {text.row for text in self._texts}
        return {
            "blank_rows": sorted({*rows["blank"], *rows["non-answer"]} - counted),
            "unread_rows": sorted(set(rows["language"])),
            "refused_rows": sorted(set(rows["refused"])),
            "repeated_rows": sorted(set(rows["repeat"]) - counted),
        }

    def clauses(self) -> Clauses:
        """Return the clauses, and warn of non-answers and repeats. Add nothing after this."""
        for reason in "non-answer", "repeat":
            if rows := self._left_out[reason]:
                what = f"{len(rows):,} {reason}{'s' * (len(rows) > 1)}"
                log.warning("left out %s: %s", what, listed(sorted(set(rows))))
        clauses = Clauses(
            texts=self._texts,
            text_polarities=np.asarray(self._text_polarities),
            owners=np.asarray(self._owners),
            characters=np.reshape(self._characters, (-1, 4)),
            polarities=np.reshape(self._polarities, (-1, 2)),
            scores=np.asarray(self._scores),
            forms=list(self._forms),
            words=np.asarray(self._words),
            edges=np.asarray(self._edges),
        )
        if self._asked:
            _settle(clauses, np.array([self._asked.get(t.column, NEUTRAL) for t in self._texts]))
        return clauses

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


def _forms(scored: ScoredText, covered: str) -> list[str]:
    """Return a text's normalised words, with "*" for what is private and for a greeted name."""
    words = scored.tree.words
    forms = normalised(words)
    if covered != scored.text:
        hidden = (private.HIDDEN in covered[start:end] for start, end in scored.offsets)
        forms = ["*" if own else form for form, own in zip(forms, hidden, strict=True)]
    for at in (at for at, form in enumerate(forms) if form in _GREETINGS):
        first = at + 1 + (forms[at + 1 : at + 2] == [","])
        name = list(itertools.takewhile(is_word, words[first : first + 3]))
        if len(name) < 3 and all(map(str.istitle, name)):
            forms[first : first + len(name)] = "*" * len(name)
    return forms


def _is_non_answer(forms: Sequence[str], polarity: str | None) -> bool:
    """Say whether a text says nothing and has no polarity. A lone "No" or "Nothing" has none."""
    if polarity == "neutral":
        return says_nothing(forms)
    return len(forms) < _LONG and " ".join(f for f in forms if is_word(f) or f.isdigit()) in ANSWERS


def _settle(clauses: Clauses, asked: Int[np.ndarray, " texts"]) -> None:
    """Give each answer the polarity that its question asks for, unless it plainly has the other.

    An answer goes by the sum of its plain clauses, and those keep their own polarity. Only a
    subject is settled, so "none that I can think of" is no complaint.
    """
    owners, is_plain = clauses.owners, abs(clauses.scores) >= _PLAIN
    plain, wanted = leanings(owners, clauses.scores * is_plain)[owners], asked[owners]
    is_answer = (wanted != NEUTRAL) & (plain != NEUTRAL)
    clauses.text_polarities[owners[is_answer]] = plain[is_answer]
    own = (wanted != NEUTRAL) & (abs(plain - wanted) < 2) & clauses.has_subject & ~is_plain
    clauses.polarities[own] = wanted[own, None]
    clauses.scores[own] = CLEAR * (wanted[own] - NEUTRAL)  # It may be quoted, but only last.
    clauses.text_polarities[owners[own]] = wanted[own]
