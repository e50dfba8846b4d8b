"""What a training label stands for: a level, a distribution over levels, or a set of them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.applied.text.examples import UNLABELLED


class Targets(NamedTuple):
    """A row for each label that an example may have. The first rows are the levels themselves.

    Attributes:
      shares: how much of the row's weight lies on each level.
      is_set: whether any one of those levels is right, and not all of them in proportion.
      corpus_ids: 0, or the number of a corpus whose labels follow conventions of its own.
    """

    shares: Float[np.ndarray, "labels levels"]
    is_set: Bool[np.ndarray, " labels"]
    corpus_ids: Int[np.ndarray, " labels"]

    def levels(self) -> Int[np.ndarray, " labels"]:
        """Return the one level to evaluate each row by: its likeliest, and none for a set."""
        return np.where(self.is_set | ~self.shares.any(1), UNLABELLED, self.shares.argmax(1))


def plain(levels: int) -> Targets:
    """Return one target for each level."""
    return soft(np.eye(levels))


def soft(shares: Float[np.ndarray, "labels levels"]) -> Targets:
    """Return targets that are weighted distributions over the levels."""
    return Targets(shares, np.zeros(len(shares), bool), np.zeros(len(shares), int))


def indexed(parts: Sequence[Targets]) -> tuple[Targets, Int[np.ndarray, " rows"]]:
    """Merge targets, with the levels first and no row twice, and return each row's new label."""
    levels = parts[0].shares.shape[1]
    rows = np.vstack([np.column_stack(part) for part in (plain(levels), *parts)])
    _, firsts, places = np.unique(rows, axis=0, return_index=True, return_inverse=True)
    kept = np.sort(firsts)
    labels = np.where(rows[:, :levels].any(1), np.searchsorted(kept, firsts[places]), UNLABELLED)
    merged = Targets(rows[kept, :levels], rows[kept, -2].astype(bool), rows[kept, -1].astype(int))
    return merged, labels[levels:]


def converted(targets: Targets, matrix: Float[np.ndarray, "levels onto"], sets: bool) -> Targets:
    """Move targets to another scale. With `sets`, a level that is spread allows any part."""
    shares = targets.shares @ matrix
    was_one_level = np.count_nonzero(targets.shares, axis=1) == 1
    is_spread = np.count_nonzero(shares, axis=1) > 1
    return Targets(
        shares, (targets.is_set | (sets & was_one_level)) & is_spread, targets.corpus_ids
    )


def smoothed(targets: Targets, share: float) -> Targets:
    """Apply label smoothing: a target of one level gives `share` to each level beside it."""
    levels = targets.shares.shape[1]
    moved = share * (np.eye(levels, k=1) + np.eye(levels, k=-1))
    spread = targets.shares @ (moved + np.diag(1 - moved.sum(axis=1)))
    single = np.count_nonzero(targets.shares, axis=1, keepdims=True) == 1
    return targets._replace(shares=np.where(single, spread, targets.shares))
