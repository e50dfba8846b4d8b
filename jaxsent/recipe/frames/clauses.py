"""Finds plain clauses with a clear sign in real text, for frames to wrap."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from jaxsent import scales
from jaxsent.applied.text.informal import word_set
from jaxsent.files import PathLike
from jaxsent.recipe import everyday

_CLAUSE = re.compile(
    r"(?:the|this|these|it|they|their|our|my|she|he|everything)(?: [a-z][a-z-]*){2,10}"
)
_COPULAR = re.compile(
    r"(?P<subject>(?:the|this|these|their|our|my)(?: \S+){1,2}?|it|this|everything) "
    r"(?P<verb>is|was|are|were) "
    r"(?!just|also|still|.*\b(?:is|was|are|were|it|the)\b)(?P<predicate>\S+(?: \S+){0,4})"
)
# A clause with one of these may have a construction of its own, and so is not plain.
_NOT_PLAIN = word_set(
    """not no never nothing none nobody neither nor hardly but though although however yet except
    if unless than would could should might used once wish supposed thought said say says i me we
    why what how when because without only cannot dont doesnt didnt wasnt isnt cant wont t s"""
)
_DOMAINS = ("restaurants", "clothing", "apps", "films", "reddit", "tweets", "programming")


class Clause(NamedTuple):
    """A clause in lower case, and 1 or -1. If it says that something is so, it has its parts."""

    text: str
    sign: int
    subject: str = ""
    verb: str = ""
    predicate: str = ""


def plain(sentence: str, sign: int) -> Clause | None:
    """Return a sentence as a clause, unless it is too long or too involved to go in a frame."""
    text = sentence.strip().rstrip(".!").lower()
    if not _CLAUSE.fullmatch(text) or not _NOT_PLAIN.isdisjoint(text.split()):
        return None
    parts = _COPULAR.fullmatch(text)
    return Clause(text, sign, **(parts.groupdict() if parts else {}))


def labelled(data_dir: PathLike | None, split: str) -> list[Clause]:
    """Return the clauses of one split whose sign follows from people's labels alone.

    The treebank's labels of a clause's words must all agree with the label of its row. A clause
    that an earlier split has is left out.
    """
    signs = {
        word: 1 if label > 2 else -1
        for tree in everyday.treebank(data_dir, "train")
        for word, label in zip(tree.words, tree.labels, strict=False)
        if label != 2
    }
    found: dict[str, tuple[str, Clause]] = {}
    order = ["train", "dev", "test"]
    for source in order[: order.index(split) + 1]:
        for domain in _DOMAINS:
            scale = everyday.SCALES[domain]
            polarities = dict(zip(scale, scales.signs(len(scale)).tolist(), strict=True))
            rows = ((text, polarities[y]) for text, y in everyday.rows(data_dir, domain, source))
            for clause in _agreeing(rows, signs):
                found.setdefault(clause.text, (source, clause))
    return [clause for source, clause in found.values() if source == split]


def _agreeing(rows: Iterable[tuple[str, int]], signs: Mapping[str, int]) -> Iterator[Clause]:
    for text, sign in rows:
        for sentence in re.split(r"(?<=[.!?])\s+", text):
            if clause := plain(sentence, sign):
                words = (clause.predicate or clause.text).split()
                in_subject = any(word in signs for word in clause.subject.split())
                if {signs[word] for word in words if word in signs} == {sign} and not in_subject:
                    yield clause
