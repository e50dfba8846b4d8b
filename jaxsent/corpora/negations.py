"""Sentences and their negations, written for probing and never trained on. Model-labelled."""

from pathlib import Path

from jaxsent.applied.text.examples import Example, from_nested, right_branching
from jaxsent.applied.text.tokens import tokenise
from jaxsent.files import read_text


def written_pairs(name: str) -> list[tuple[Example, Example]]:
    """Return the "negated_positives" or "negated_negatives", as pairs of unlabelled trees."""
    lines = read_text(Path(__file__).parent / "probes" / f"{name}.tsv").splitlines()
    rows = (line.split("\t") for line in lines if not line.startswith("#"))
    return [(_tree(plain), _tree(negated)) for plain, negated in rows]


def _tree(sentence: str) -> Example:
    """Bracket a sentence as the treebank would: (subject (predicate .)), branching rightwards."""
    subject, *predicate = (right_branching(tokenise(phrase)) for phrase in sentence.split(" / "))
    return from_nested((subject, (right_branching(predicate), ".")))
