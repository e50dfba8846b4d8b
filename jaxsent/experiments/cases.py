"""The trees that gradients are checked on."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxsent.applied.text.examples import SHAPES, UNLABELLED, Example, reshaped
from jaxsent.corpora import loading
from jaxsent.corpora.trees import parse_trees
from jaxsent.errors import JaxsentError
from jaxsent.files import PathLike
from jaxsent.settings import CorpusSettings

LEVELS = 5  # The labels 5 and 6 stand for a soft target and a set.

_LONGEST = 56  # Words, as in the treebank's longest tree. A chain of them is twice its tallest.
_MOST_WORDS, _OF_THE_USER_S = 256, 4
_AWKWARD = {
    "one word": "(3 a)",
    "repeats": "(1 (3 (2 a) (2 a)) (0 (4 b) (2 a))) (2 (1 b) (1 b))",
    "end classes": "(0 (4 a) (0 b)) (4 (4 c) (0 unseen))",
    "padding": "(_ (_ a) (_ b)) (2 (_ (1 c) (_ d)) (_ e)) (1 d)",
    "soft and set": "(5 (6 a) (6 (5 b) (2 c)))",
}

Cases = dict[str, list[Example]]


def made_up(words: Sequence[str]) -> Cases:
    """Return small and awkward trees, and then a long one of each shape, with words that repeat."""
    rng = np.random.default_rng(0)

    def tree(size: int, shape: str) -> Example:
        bare = reshaped(Example(tuple(rng.choice(words, size).tolist())), shape)
        return dataclasses.replace(
            bare, labels=tuple(rng.integers(LEVELS, size=2 * size - 1).tolist())
        )

    return {
        "random": [tree(size, "random") for size in (2, 3, 4, 5)],
        **{
            name: list(parse_trees(text, levels=LEVELS + 2, source=name))
            for name, text in _AWKWARD.items()
        },
        **{f"long, {shape}": [tree(_LONGEST, shape), tree(7, shape)] for shape in SHAPES},
    }


def from_data(data: PathLike, data_dir: PathLike | None) -> Cases:
    """Return the longest of a user's training trees, the tallest, and a few drawn at random."""
    settings = CorpusSettings(levels=1000)
    examples = loading.load(data, settings, ["train"], data_dir).splits["train"]
    trees = [
        dataclasses.replace(
            tree, labels=tuple(k if k == UNLABELLED else k % LEVELS for k in tree.labels)
        )
        for tree in examples
        if tree.children is not None and len(tree.words) <= _MOST_WORDS
    ]
    if not trees:
        raise JaxsentError(f"{data} has no bracketed trees of at most {_MOST_WORDS} words")
    drawn = np.random.default_rng(0).permutation(len(trees))[:_OF_THE_USER_S]
    return {
        "your longest": [max(trees, key=lambda tree: len(tree.words))],
        "your tallest": [max(trees, key=_height)],
        "yours at random": [trees[i] for i in drawn.tolist()],
    }


def _height(tree: Example) -> int:
    heights = [0] * len(tree.words)
    for left, right in tree.children or ():
        heights.append(1 + max(heights[left], heights[right]))
    return heights[-1]
