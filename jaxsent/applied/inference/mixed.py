"""Finds the texts that have both a plainly positive and a plainly negative clause.

A clause is a phrase of the parse that meets its sibling at a pause, at a conjunction or between
two sentences. So "very good" is none in "not very good".
"""

import itertools
from collections.abc import Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxsent.applied.text.examples import Example

_PLAIN = 0.3  # The least gap between the chances of the two polarities. It was chosen on dev.
_PAUSES = ", ; : - -- — ( ) . ... ! ? but and yet though although however while whereas except"
_AS_TYPED = frozenset(f"{_PAUSES} {_PAUSES.title()} {_PAUSES.upper()}".split())


def are_mixed(
    texts: Sequence[Example],
    children: Int[np.ndarray, "inner 2"],
    leanings: Float[np.ndarray, " nodes"],
) -> Bool[np.ndarray, " texts"]:
    """Judge some texts, given their trees end to end and each node's polarity from −1 to 1."""
    sizes = np.array([len(text.words) for text in texts])
    firsts = np.cumsum(sizes) - sizes  # Of each text's words.
    words = itertools.chain.from_iterable(text.words for text in texts)
    is_pause = np.fromiter(map(_AS_TYPED.__contains__, words), bool)
    may_open = is_pause | np.roll(is_pause, 1)
    may_open[[at + i for at, text in zip(firsts, texts, strict=True) for i in text.breaks]] = True

    # Follow each inner node's right child leftwards, to the word at which that node splits.
    owners = np.repeat(np.arange(len(texts)), sizes - 1)
    splits, shifts = children[:, 1].copy(), (firsts - np.arange(len(texts)) - sizes)[owners]
    while len(inner := np.flatnonzero(splits >= sizes[owners])):
        splits[inner] = children[splits[inner] + shifts[inner], 0]
    of_children = leanings[children + (2 * firsts[owners] - owners)[:, None]]
    is_clause = may_open[firsts[owners] + splits]
    negative, positive = (
        np.bincount(owners, is_clause & (sign * of_children >= _PLAIN).any(axis=1), len(texts)) > 0
        for sign in (-1, 1)
    )
    return negative & positive
