"""Reads the labelled rows of a table, or a list of (text, label) pairs, into a corpus."""

import collections
import dataclasses
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from tqdm import tqdm

from jaxsent import scales
from jaxsent.applied.tables.sheets import as_cell, is_missing
from jaxsent.applied.tables.table import Table, warn_skipped
from jaxsent.applied.text.examples import UNLABELLED, Example, Label, Origin
from jaxsent.applied.text.informal import is_blank
from jaxsent.applied.text.tokens import find_term, split_text, words_within
from jaxsent.corpora.corpus import Corpus, soft
from jaxsent.corpora.trees import is_tree, parse_tree
from jaxsent.errors import JaxsentError
from jaxsent.scales import Scale
from jaxsent.settings import CorpusSettings


class LabelledRow(NamedTuple):
    """A row as it was given. `label` and `weight` are cells or Python values.

    `aspect` is the start and end of the characters that the label is about, if not all of them.
    Or it is the term that they spell, and then `mention` counts the mentions before the right one.
    `tree` is what the text spells, if it is one.
    """

    number: int
    text: str
    label: object
    weight: object = 1
    aspect: tuple[Label, ...] | str = ()
    mention: int = 0
    tree: Example | None = None


class _Target(NamedTuple):
    """The labels that a row names, and their probabilities unless any one of them is right.

    A plain list of probabilities names no labels, and follows the scale.
    """

    labels: Sequence[Label]
    probabilities: Sequence[float]
    weight: float
    usage: scales.Usage


def table_rows(table: Table, weight_column: str) -> Iterator[LabelledRow]:
    """Yield the rows of a table."""
    weights = table.column(weight_column, "weight_column") if weight_column else None
    ordinals, seen = table.named("ordinal"), collections.Counter[tuple[str, str]]()
    for row in tqdm(
        table.rows(), table.sheet.name, unit=" rows", delay=2, leave=False, disable=None
    ):
        cells = table.checked(row)
        text, weight = cells[table.text_columns[0]], 1 if weights is None else cells[weights]
        aspect = tuple(scales.as_label(cells[column]) for column in table.aspect_columns)
        given = LabelledRow(row.number, text, cells[table.label_column], weight, aspect)
        if table.term_column is not None:
            # SetFit numbers a term's mentions. Otherwise its rows follow them in order.
            term, ordinal = cells[table.term_column], row.cell(ordinals[0]) if ordinals else ""
            mention = int(ordinal) if ordinal.isdecimal() else seen[text, term]
            seen[text, term] += 1
            given = given._replace(aspect=term, mention=mention)
        yield given


def pair_rows(pairs: Iterable[object]) -> Iterator[LabelledRow]:
    """Yield a row for each (text, label) or (text, label, weight). A text may be a tree."""
    for number, pair in enumerate(pairs, start=1):
        pair = (pair, None) if isinstance(pair, str) and is_tree(pair) else pair
        if not isinstance(pair, tuple | list | np.ndarray) or len(pair) not in (2, 3):
            raise JaxsentError(f"row {number} is not (text, label) or (text, label, weight)")
        row = LabelledRow(number, as_cell(pair[0]), *pair[1:])
        if is_tree(row.text, may_be_faulty=False):
            tree = parse_tree(row.text, f"row {number}", 1)
            row = row._replace(text=" ".join(tree.words), tree=tree)
            if tree.label != UNLABELLED:
                if not is_missing(row.label) and scales.as_label(row.label) != tree.label:
                    raise JaxsentError(
                        f"row {number} has the label {row.label!r}, and its tree's root has "
                        f"{tree.label}; write _ for any of the tree's labels that do not count"
                    )
                row = row._replace(label=tree.label)
        yield row


def read_rows(
    rows: Iterable[LabelledRow], name: str, settings: CorpusSettings, expected: Scale
) -> Corpus:
    """Read the rows that have a text and a label, and name the others in a warning.

    The result is on no scale yet, and has no checksum: its labels are those of its rows, in the
    order of their first use. `Corpus.onto` puts it on one.

    Args:
      rows: the rows.
      name: what to call them in messages.
      settings: say how to tokenise them. Among classes with no order, "None" is one like any other.
      expected: the scale that they are likely to be on, if one is known. A cell that spells one of
        its labels is that label, even "none", and a list of probabilities follows its order.
    """
    examples: list[Example] = []
    targets: list[_Target] = []
    skipped: dict[str, list[int]] = {}
    known = set(map(scales.key, expected))
    for row in rows:
        usage = scales.Usage(name, row.number, 1)
        is_known = isinstance(row.label, str) and scales.key(scales.as_label(row.label)) in known
        try:
            offsets, example, _, plain = split_text(row.text, "too long", settings.respell)
            reason = "" if is_known or is_label(row.label, settings.unordered) else "no label"
            reason = "no text" if not offsets or is_blank(plain.text) else reason
        except JaxsentError as error:
            reason = str(error)
        span = row.aspect
        if isinstance(span, str) and not reason:
            found = plain.to_original(find_term(span, plain.text))
            reason = "" if found else "its aspect term is not in its text"
            span = found[row.mention % len(found)] if found else ()
        if reason:
            skipped.setdefault(reason, []).append(row.number)
            continue
        aspects = (words_within(span, row.text, offsets, str(usage)),) if span else ()
        term = row.text[int(span[0]) : int(span[1])] if span else ""
        origins = (Origin(name, row.number, row.text, term),)
        named = ([scales.as_label(row.label)], []) if is_known else _read_label(row.label, usage)
        weight, example = _number(row.weight, "a weight", usage), row.tree or example
        labels = list(example.labels)
        for node, label in enumerate(labels[:-1]):  # A tree's phrases are on the scale of its row.
            if label != UNLABELLED:
                labels[node] = len(targets)
                targets.append(_Target([label], [], weight, usage))
        labels[-1] = len(targets)
        targets.append(_Target(*named, weight, usage))
        examples.append(
            dataclasses.replace(example, labels=tuple(labels), aspects=aspects, origins=origins)
        )

    for reason, numbers in skipped.items():
        warn_skipped(name, reason, numbers)
    if not examples:
        raise JaxsentError(f"{name} has no rows with both a text and a label")
    return _as_corpus(_one_for_each_text(examples), targets, expected)


def is_label(value: object, unordered: bool) -> bool:
    """Say whether a cell or a Python value holds a label. "None" is one only among classes."""
    if isinstance(value, str):
        return bool(value.strip()) if unordered else not scales.is_absent(value)
    return not is_missing(value)


def _read_label(value: object, usage: scales.Usage) -> tuple[list[Label], list[float]]:
    """Read one label, a set of labels, or probabilities, from a Python value or from a cell.

    A cell spells them as `4`, `3|4`, `{"3": 0.2, "4": 0.8}` or `[0, 0, 0, 0.2, 0.8]`.
    """
    if isinstance(value, str):
        try:
            value = json.loads(value) if value.lstrip()[0] in "[{" else set(value.split("|"))
        except (ValueError, RecursionError):
            raise JaxsentError(f"{usage}: cannot read the label {str(value)[:40]!r}") from None
    if hasattr(value, "tolist"):
        value = value.tolist()
    if not isinstance(value, Mapping | list | tuple):
        choices = sorted(value, key=str) if isinstance(value, set | frozenset) else [value]
        return list(map(scales.as_label, choices)), []
    labels, numbers = (value, value.values()) if isinstance(value, Mapping) else ((), value)
    probabilities = [_number(number, "a probability", usage) for number in numbers]
    if not math.isclose(total := sum(probabilities), 1, abs_tol=0.02):
        raise JaxsentError(f"{usage}: the probabilities add up to {total:.3g}, not to 1")
    return list(map(scales.as_label, labels)), probabilities


def _number(value: object, noun: str, usage: scales.Usage) -> float:
    try:
        number = float(value if isinstance(value, int | float) else str(value).replace(",", "."))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise JaxsentError(
            f"{usage}: {noun} must be a number of at least 0, not {str(value)[:40]!r}"
        )
    return number


def _as_corpus(examples: Sequence[Example], targets: Sequence[_Target], expected: Scale) -> Corpus:
    found = scales.together((label, t.usage) for t in targets for label in t.labels)
    listed: Scale = ()  # The scale that lists of probabilities follow.
    if sizes := [len(target.probabilities) for target in targets if not target.labels]:
        listed = expected or (scales.inferred(found) if found else tuple(range(sizes[0])))
    labels = tuple({scales.key(label): label for label in (*listed, *found)}.values())
    levels = {scales.key(label): level for level, label in enumerate(labels)}
    shares = np.array([_shares(target, levels, listed) for target in targets])
    is_set = (np.count_nonzero(shares, axis=1) > 1) & [not t.probabilities for t in targets]
    rows = soft(shares)._replace(is_set=is_set)
    return Corpus({"train": examples}, labels, "", True, rows, found)


def _shares(
    target: _Target, levels: Mapping[Label, int], listed: Scale
) -> Float[np.ndarray, " levels"]:
    """Spread a row's weight over the levels."""
    if not target.labels and len(target.probabilities) != len(listed):
        raise JaxsentError(
            f"{target.usage}: found {len(target.probabilities)} numbers, expected {len(listed)}"
        )
    shares = np.zeros(len(levels))
    for i, label in enumerate(target.labels or listed):
        shares[levels[scales.key(label)]] += target.probabilities[i] if target.probabilities else 1
    return target.weight * shares / shares.sum()


def _one_for_each_text(rows: Sequence[Example]) -> Sequence[Example]:
    """Gather the aspects of a text in one example, so that no text is in both train and dev."""
    if not rows[0].aspects:
        return rows
    by_text: dict[tuple[str, ...], list[Example]] = {}
    for row in rows:
        by_text.setdefault(row.words, []).append(row)
    return [
        dataclasses.replace(
            same[0],
            labels=tuple(row.label for row in same),
            aspects=tuple(row.aspects[0] for row in same),
            origins=tuple(row.origins[0] for row in same),
        )
        for same in by_text.values()
    ]
