"""Cuts a sentence into clauses, at the marks and conjunctions where a writer would pause."""

from collections.abc import Iterator, Sequence

from jaxsent.applied.text.examples import Span
from jaxsent.applied.text.informal import is_word, word_set

_STOPS = word_set("; : - -- ( ) ! ? . |")
_TURNS = word_set("but although though however whereas because")
_JOINS = word_set("and so yet plus")
# After "and", one of these opens a clause, and not the next item of a list.
_SUBJECTS = word_set("i we you he she it they there the my our their this now then when")
# What follows is only supposed, so it stays with the clause after it.
_CONDITIONS = word_set("if unless")
_OPENERS = _TURNS | _JOINS | word_set("or also @user")
# Before a pause these answer a question, and negate nothing: "Nothing, the staff were lovely".
ANSWERS = word_set("no nope none nothing")
_FEWEST_WORDS = 2


def clause_spans(forms: Sequence[str], first: int, end: int) -> Iterator[tuple[Span, Span]]:
    """Yield each clause among the words from `first` to `end`, with its edges and without them.

    >>> forms = "great screen , but it is slow and it crashes .".split()
    >>> [" ".join(forms[a:b]) for _, (a, b) in clause_spans(forms, 0, len(forms))]
    ['great screen', 'it is slow', 'it crashes']
    """
    is_answer = first + 3 < end and forms[first] in ANSWERS and forms[first + 1] in _STOPS | {","}
    start = first + 2 * is_answer
    for at in range(start + 1, end + 1):
        if at < end and not _may_open(forms, at, end):
            continue
        opens, closes = _trimmed(forms, start, at)
        is_supposed = opens < closes and forms[opens] in _CONDITIONS and forms[at - 1] == ","
        if at == end or (closes - opens >= _FEWEST_WORDS and not is_supposed):
            if opens < closes:
                yield (start, at), (opens, closes)
            start = at


def _may_open(forms: Sequence[str], at: int, end: int) -> bool:
    """Say whether a clause may start at a word, with enough words left to make one."""
    before, form = forms[at - 1], forms[at]
    is_pause = before == "," or before in _STOPS or before.startswith("..") or form in _TURNS
    if not is_pause and not (form in _JOINS and at + 3 < end and forms[at + 1] in _SUBJECTS):
        return False
    opens, closes = _trimmed(forms, at, end)
    return closes - opens >= (1 if before in (".", "!", "?") else _FEWEST_WORDS) and _is_said(form)


def _trimmed(forms: Sequence[str], start: int, end: int) -> Span:
    """Return a span without the marks around it, or the conjunction that opens it."""
    while start < end and (forms[start] in _OPENERS or not _is_said(forms[start])):
        start += 1
    while start < end and (forms[end - 1] == "@user" or not _is_said(forms[end - 1])):
        end -= 1
    return start, end


def _is_said(form: str) -> bool:
    return is_word(form) or form[-1:].isdigit() or form in ("$", "%", "#")
