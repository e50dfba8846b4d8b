"""Finds candidate aspect terms, from a list of nouns and the word before each."""

import functools
from collections.abc import Sequence
from pathlib import Path

from jaxsent.text.examples import Span
from jaxsent.text.informal import word_set
from jaxsent.text.tokens import lemma

NOUNS = Path(__file__).parent.parent / "bundled" / "nouns.txt"
# After one of these, "order" or "fit" is a verb.
_BEFORE_VERBS = word_set(
    "i we you they he she it who to n't not never will would could should can 'll 'd do does did "
    "please must might may always also just still definitely really actually"
)


@functools.cache
def nouns() -> frozenset[str]:
    """Return the bundled list of nouns, which `recipe.nouns` makes."""
    return word_set(NOUNS.read_text(encoding="utf-8"))


@functools.lru_cache(maxsize=2**16)
def singular(form: str) -> str:
    """Return the singular of a plural noun, and any other word as it is."""
    return lemma(form) if form.endswith("s") and lemma(form) in nouns() else form


def noun_runs(forms: Sequence[str], known: frozenset[str]) -> list[Span]:
    """Return the span of each run of `known` nouns, such as "customer service"."""
    runs: list[Span] = []
    for at, form in enumerate(forms):
        if form not in known or (at and forms[at - 1] in _BEFORE_VERBS):
            continue
        follows_a_noun = bool(runs) and runs[-1][1] == at
        if follows_a_noun and forms[at - 1] == singular(forms[at - 1]):  # A plural ends a compound.
            runs[-1] = runs[-1][0], at + 1
        else:
            runs.append((at, at + 1))
    return runs
