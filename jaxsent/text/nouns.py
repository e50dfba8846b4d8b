"""Finds the things that a text talks about, by a list of nouns and the word before each."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxsent.text.typed import listed

NOUNS = Path(__file__).parent.parent / "bundled" / "nouns.txt"
DETERMINERS = listed("the a an my our your their its his")
# After one of these, "order" or "fit" is a verb.
_BEFORE_VERBS = listed(
    "i we you they he she it who to n't not never will would could should can 'll 'd do does did "
    "please must might may always also just still definitely really actually"
)
_HISSING = "sses", "xes", "ches", "shes", "oes"


@functools.cache
def nouns() -> frozenset[str]:
    """`papers.bundle.nouns` makes the list."""
    return listed(NOUNS.read_text(encoding="utf-8"))


@functools.lru_cache(maxsize=2**16)
def singular(form: str) -> str:
    """The noun of which a form is the plural, or else the form."""
    if form.endswith("s") and not form.endswith("ss") and len(form) > 3:
        stems = [form[:-3] + "y"] * form.endswith("ies") + [form[:-2]] * form.endswith(_HISSING)
        return next((stem for stem in [*stems, form[:-1]] if stem in nouns()), form)
    return form


def noun_runs(forms: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The first word and the end of each run of nouns, such as "customer service"."""
    known, first, end = nouns(), 0, 0
    for at in [at for at, form in enumerate(forms) if form in known]:
        if at and forms[at - 1] in _BEFORE_VERBS:
            continue
        if at > end or forms[at - 1] != singular(forms[at - 1]):  # A plural ends a compound.
            yield from [(first, end)] * (end > first)
            first = at
        end = at + 1
    yield from [(first, end)] * (end > first)
