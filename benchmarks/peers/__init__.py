"""Implementations to compare against."""

from typing import NamedTuple

import numpy as np

from jaxsent.batching.dataset import Dataset


class Encoded(NamedTuple):
    """One tree or phrase: its words' rows, its nodes' labels, and any inner nodes' children."""

    rows: np.ndarray
    labels: np.ndarray
    children: np.ndarray


def one_by_one(data: Dataset) -> list[Encoded]:
    """Return the examples of a dataset, as the peers take them."""
    words, labels, structure = (
        np.split(np.asarray(part.values), np.asarray(part.offsets)[1:])[:-1]
        for part in data.examples[:3]
        if part is not None
    )
    rows = np.asarray(data.lexicon.rows)
    return [
        Encoded(rows[a], b, c[..., :2]) for a, b, c in zip(words, labels, structure, strict=True)
    ]
