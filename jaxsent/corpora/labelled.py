"""A table of texts and labels as a corpus."""

import dataclasses
import json
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxsent.config import Config
from jaxsent.corpora import scales, targets
from jaxsent.corpora.columns import Table
from jaxsent.corpora.corpus import Corpus, checksum_of
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example, Label
from jaxsent.text.tokens import Span, split_text, words_within


class Answer(NamedTuple):
    """A row's label cell: the labels that it names, their shares unless any will do, a weight.

    A list of shares names no labels: it follows the scale.
    """

    labels: tuple[Label, ...]
    shares: tuple[float, ...]
    weight: float
    where: str


class Labelled(NamedTuple):
    """Texts, and each one's answer. A text with a term has that in `Example.terms`."""

    name: str
    texts: list[Example]
    answers: list[Answer]

    def places(self) -> dict[Label, str]:
        """Where each label first occurs."""
        found: dict[Label, str] = {}
        for answer in self.answers:
            for label in answer.labels:
                found.setdefault(label, answer.where)
        return found

    def scale(self) -> tuple[Label, ...]:
        """The scale that the labels imply."""
        found = [label for answer in self.answers for label in answer.labels]
        if not found:
            return tuple(range(len(self.answers[0].shares)))
        return scales.inferred(found, self.places(), self.name)

    def on(self, scale: tuple[Label, ...], split: str, hint: str = "") -> Corpus:
        """A corpus of one split. A side's word that is not on the scale allows all of that side."""
        sides = zip(scales.SIDES[1:4], targets.by_side(3, len(scale)), strict=True)
        meanings: dict[Label, np.ndarray] = {side: row for side, row in sides if row.any()}
        meanings |= zip(map(scales.identity, scale), np.eye(len(scale)), strict=True)
        for label, where in self.places().items():
            if scales.identity(label) not in meanings:
                known = ", ".join(map(str, scale))
                raise JaxsentError(
                    f"{where}: unknown label {str(label)[:40]!r}; the labels are {known}{hint}"
                )
        shares = np.array([_shares(answer, meanings, len(scale)) for answer in self.answers])
        is_set = (np.count_nonzero(shares, axis=1) > 1) & [not a.shares for a in self.answers]
        table, labels = targets.indexed([targets.Targets(shares, is_set, np.zeros(len(shares)))])
        examples = [
            text.relabelled(lambda _, label=label: label)  # type: ignore[misc]
            for text, label in zip(self.texts, labels.tolist(), strict=True)
        ]
        examples = _with_terms_together(examples) if examples[0].terms else examples
        is_plain = labels.max() < len(scale)
        return Corpus(
            {split: examples}, scale, checksum_of(examples), True, None if is_plain else table
        )


def read_labelled(table: Table, config: Config) -> Labelled:
    """The rows that have a text and a label. The others are counted and named in a warning."""
    assert table.label_column is not None
    found = Labelled(table.sheet.name, [], [])
    stated = set(map(scales.identity, scales.stated(config.labels)))
    weights = [table.column(config.weight_column, "weight_column")] if config.weight_column else []
    skipped: dict[str, list[int]] = {}
    for row in tqdm(table.rows(), found.name, unit=" rows", delay=2, leave=False, disable=None):
        cells, where = table.checked(row), table.where(row)
        text, label = cells[table.text_column], cells[table.label_column].strip()
        absent = scales.is_absent(label) and scales.identity(label) not in stated
        try:
            offsets, example = split_text(text, "too long", config.respell)
            reason = "no text" if not example.words else "no label" if absent else ""
        except JaxsentError as error:
            reason = str(error)
        if reason:
            skipped.setdefault(reason, []).append(row.number)
            continue
        if table.term_columns:
            term = _term([cells[i] for i in table.term_columns], text, offsets, where)
            example = dataclasses.replace(example, terms=(term,))
        found.texts.append(example)
        weight = _number(cells[weights[0]], "a weight", where) if weights else 1
        named = ((scales.as_label(label),), ()) if scales.identity(label) in stated else None
        found.answers.append(Answer(*(named or _read_label(label, where)), weight, where))

    for reason, numbers in skipped.items():
        table.skipped(reason, numbers)
    if not found.texts:
        raise JaxsentError(f"{found.name} has no rows with both a text and a label")
    return found


def _read_label(cell: str, where: str) -> tuple[tuple[Label, ...], tuple[float, ...]]:
    """`4`, `3|4`, `{"3": 0.2, "4": 0.8}` or `[0, 0, 0, 0.2, 0.8]`."""
    if not cell.startswith(("[", "{")):
        return tuple(map(scales.as_label, cell.split("|"))), ()
    try:
        given = json.loads(cell)
    except (ValueError, RecursionError):
        raise JaxsentError(f"{where}: cannot read the label {cell[:40]!r}") from None
    labels, numbers = (given, given.values()) if isinstance(given, dict) else ((), given)
    shares = tuple(_number(str(number), "a probability", where) for number in numbers)
    if not math.isclose(sum(shares), 1, abs_tol=0.02):
        raise JaxsentError(f"{where}: the probabilities add up to {sum(shares):.3g}, not to 1")
    return tuple(map(scales.as_label, labels)), shares


def _number(cell: str, noun: str, where: str) -> float:
    try:
        if 0 <= (number := float(cell.replace(",", "."))) < math.inf:
            return number
    except ValueError:
        pass
    raise JaxsentError(f"{where}: {noun} must be a number of at least 0, not {cell[:40]!r}")


def _shares(
    answer: Answer, meanings: dict[Label, np.ndarray], levels: int
) -> Float[np.ndarray, " levels"]:
    if not answer.labels and len(answer.shares) != levels:
        raise JaxsentError(f"{answer.where}: found {len(answer.shares)} numbers, expected {levels}")
    rows = np.array([meanings[scales.identity(label)] for label in answer.labels] or np.eye(levels))
    shares = np.dot(answer.shares, rows) if answer.shares else rows.any(axis=0)
    return answer.weight * shares / shares.sum()


def _term(cells: Sequence[str], text: str, offsets: list[Span], where: str) -> tuple[int, int, int]:
    start, end = (scales.as_label(cell) for cell in cells)
    return *words_within((start, end), text, offsets, where), 0


def _with_terms_together(examples: Sequence[Example]) -> list[Example]:
    """One example for each text, so that no text is split between training and dev."""
    by_text: dict[tuple[str, ...], list[Example]] = {}
    for example in examples:
        by_text.setdefault(example.words, []).append(example)
    return [
        dataclasses.replace(rows[0], terms=tuple(row.terms[0] for row in rows))
        for rows in by_text.values()
    ]
