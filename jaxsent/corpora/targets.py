"""What a training label stands for: a level, a distribution over levels, or a set of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.text.examples import UNLABELLED


class Targets(NamedTuple):
    """A row for each label that an example may have. The first rows are the levels themselves.

    Attributes:
      shares: how much of the row's weight lies on each level. A set's lies evenly.
      is_set: whether any of those levels is right, and not all of them in proportion.
      sources: 0, or the number of a source whose labels follow conventions of its own.
    """

    shares: Float[np.ndarray, "labels levels"]
    is_set: Bool[np.ndarray, " labels"]
    sources: Int[np.ndarray, " labels"]

    def levels(self) -> Int[np.ndarray, " labels"]:
        """The one level to measure each row by: its likeliest, and none for a set."""
        return np.where(self.is_set | ~self.shares.any(1), UNLABELLED, self.shares.argmax(1))


def plain(levels: int) -> Targets:
    """Each level, and nothing else."""
    return soft(np.eye(levels))


def soft(shares: Float[np.ndarray, "labels levels"]) -> Targets:
    return Targets(shares, np.zeros(len(shares), bool), np.zeros(len(shares), int))


def indexed(parts: Sequence[Targets]) -> tuple[Targets, Int[np.ndarray, " rows"]]:
    """One table that has the levels first and no row twice, and the label of each given row."""
    levels = parts[0].shares.shape[1]
    rows = np.vstack([np.column_stack(part) for part in (plain(levels), *parts)])
    _, firsts, places = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    labels = np.where(rows[:, :levels].any(1), np.searchsorted(kept, firsts[places]), UNLABELLED)
    table = Targets(rows[kept, :levels], rows[kept, -2].astype(bool), rows[kept, -1].astype(int))
    return table, labels[levels:]


def sides(levels: int) -> Int[np.ndarray, " levels"]:
    """Each level as −1, 0 or 1."""
    return np.sign(2 * np.arange(levels) - (levels - 1))


def by_side(levels: int, onto: int) -> Float[np.ndarray, "levels onto"]:
    """Spreads each level evenly over those of another scale that are on its side."""
    same = sides(levels)[:, None] == sides(onto)
    return same / np.maximum(same.sum(axis=1, keepdims=True), 1)


def converted(targets: Targets, matrix: Float[np.ndarray, "levels onto"], sets: bool) -> Targets:
    """The targets on another scale. With `sets`, a level that is spread allows all its parts."""
    shares = targets.shares @ matrix
    is_set = targets.is_set | (sets & (np.count_nonzero(targets.shares, axis=1) == 1))
    return Targets(shares, is_set & (np.count_nonzero(shares, axis=1) > 1), targets.sources)


def blurred(targets: Targets, share: float) -> Targets:
    """Where a target is one level, `share` of it goes to each level beside it."""
    levels = targets.shares.shape[1]
    moved = share * (np.eye(levels, k=1) + np.eye(levels, k=-1))
    spread = targets.shares @ (moved + np.diag(1 - moved.sum(axis=1)))
    single = np.count_nonzero(targets.shares, axis=1, keepdims=True) == 1
    return targets._replace(shares=np.where(single, spread, targets.shares))
