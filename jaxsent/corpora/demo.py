"""Small model-labelled sets: the demo phrases, and sentences with their negations for probing.

The demo puts negators and intensifiers before adjectives. Its labels follow a table, not people's
judgement, so it shows what a model can express and is no benchmark.
"""

import itertools
from pathlib import Path

import numpy as np

from jaxsent.applied.text.examples import Example, from_spans
from jaxsent.applied.text.tokens import tokenise
from jaxsent.files import read_text

# By level, from very negative to very positive.
_ADJECTIVES = (
    "awful terrible dreadful horrible atrocious appalling",
    "bad dull weak boring clumsy bland tedious poor messy slow",
    "long recent quiet typical formal local",
    "good nice funny clever warm solid pleasant charming lively fresh",
    "superb brilliant wonderful excellent stunning magnificent",
)
_NEGATORS = ("not", "never", "hardly")
_INTENSIFIERS = ("very", "really", "extremely", "truly", "so")
_SOFTENERS = ("somewhat", "fairly", "slightly")
_NEGATED_INTENSIFIERS = tuple(f"{a} {b}" for a in _NEGATORS[:2] for b in _INTENSIFIERS)

# Modifiers, and the label that they give an adjective of each level. They keep the orderings of
# the 2011 paper's Table 3: "not bad" is well short of "good", and "not very" turns less than "not".
_RULES = (
    (("", "it is", "this was"), (0, 1, 2, 3, 4)),
    (_INTENSIFIERS, (0, 0, 2, 4, 4)),
    (_SOFTENERS, (1, 1, 2, 3, 3)),
    (_NEGATORS, (2, 2, 2, 1, 1)),
    (_NEGATED_INTENSIFIERS, (1, 1, 2, 2, 2)),
)

SHOWN = tuple(
    f"{modifier}{adjective}"
    for adjective in ("good", "bad")
    for modifier in ("", "very ", "not ", "not very ")
)


def splits() -> dict[str, list[Example]]:
    """Split the phrases 8:1:1 into train, dev and test. The `SHOWN` ones are all in test."""
    phrases = [
        Example((*modifier.split(), adjective), (label,))
        for modifiers, labels in _RULES
        for modifier in modifiers
        for adjectives, label in zip(_ADJECTIVES, labels, strict=True)
        for adjective in adjectives.split()
    ]
    parts: dict[str, list[Example]] = {"train": [], "dev": [], "test": []}
    draws = np.random.RandomState(0).permutation(len(phrases))
    for phrase, draw in zip(phrases, draws, strict=True):
        held_out = " ".join(phrase.words) in SHOWN or draw % 10 == 0
        parts["test" if held_out else "dev" if draw % 10 == 1 else "train"].append(phrase)
    return parts


def written_pairs(name: str) -> list[tuple[Example, Example]]:
    """Return the "negated_positives" or "negated_negatives", as pairs of unlabelled trees."""
    lines = read_text(Path(__file__).parent / "probes" / f"{name}.tsv").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [(_tree(plain), _tree(negated)) for plain, negated in rows]


def _tree(sentence: str) -> Example:
    """Bracket a sentence as the treebank would: (subject (predicate .)), branching rightwards."""
    phrases = [tokenise(phrase) for phrase in sentence.split(" / ")]
    edges = list(itertools.accumulate(map(len, phrases), initial=0))
    spans = [(i, end) for start, end in itertools.pairwise(edges) for i in range(start, end)]
    spans += [(start, edges[-1]) for start in edges[1:-1]] + [(edges[1], edges[-1] + 1)]
    return from_spans([*itertools.chain(*phrases), "."], spans, {})
