"""Finds the texts that are copies, and so no further writer's opinion."""

import collections
import statistics
from collections.abc import Hashable, Sequence

import numpy as np
from jaxtyping import Bool

_LONG = 12  # Words. People do not write so many alike by chance, as they do "too slow".
_FEWEST_UNIQUE, _UNIQUE_SHARE = 5, 0.8


def repeated(texts: Sequence[str], other_cells: Sequence[Hashable]) -> Bool[np.ndarray, " texts"]:
    """Mark each copy of a long text or of a whole row after the first, and every copy of a notice.

    Whole rows are compared only if their other cells tell most rows apart, as an id or a time does.
    A notice is a long text that has over twice as many copies as the usual text.
    """
    copies, others = collections.Counter(texts), collections.Counter(other_cells)
    unique = sum(count == 1 for count in others.values())
    has_ids = unique >= max(_FEWEST_UNIQUE, _UNIQUE_SHARE * len(others))
    usual = statistics.median_low(copies.values()) if copies else 1
    seen, marks = set(), np.zeros(len(texts), bool)
    for number, (text, cells) in enumerate(zip(texts, other_cells, strict=True)):
        if copies[text] > 1:
            is_long = len(text.split(None, _LONG)) >= _LONG
            key = text if is_long else (text, cells if has_ids else number)
            marks[number] = key in seen or (is_long and copies[text] > 2 * usual)
            seen.add(key)
    return marks
