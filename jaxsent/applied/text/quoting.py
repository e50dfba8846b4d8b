"""Finds the earlier messages that an e-mail or a post quotes, in plain text and in HTML.

Only what a program plainly wrote marks a quotation, since a writer's own words must never be lost.
The libraries for this return a rewritten text, where ours must keep its offsets.
"""

import re
from collections.abc import Iterable, Iterator

from jaxsent.applied.text.examples import Span

_WROTE = "wrote|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev"
_HAS_WROTE = re.compile(_WROTE)
_ON = r"(?:On|Am|Le|El|Il|Op|Em|Den) (?=(?:\w{2,10}[.,]{0,2} ){0,2}\d)"  # A date follows.
_ADDRESS = r"<\s?[\w.+-]{1,64}@[\w.-]{1,64} ?>"
_IN_A_SENTENCE = r"(?:(?![.!?] +[A-Z]|\bOn ).)"
# "On 2 March 2026, Ann wrote:" on its own line, which may be wrapped.
_ATTRIBUTION = re.compile(
    rf"^(?:{_ON}{_IN_A_SENTENCE}{{5,200}}?(?:(?<![.!?\r])\r?\n.{{0,100}}?)??"
    rf"|[^\n.!?]{{0,60}}{_ADDRESS} |(?:[A-Z]\w* ){{1,4}})(?<!\bI )(?<!\b[Ww]e )"
    rf"(?:{_WROTE}|(?:schrieb|schreef|skrev) [^:\n]{{1,100}})\s?:[ \t\r]*$"
    # An export may have joined the lines, but nobody types an address between angle brackets.
    rf"|\b{_ON}{_IN_A_SENTENCE}{{5,200}}?{_ADDRESS} (?:{_WROTE})\s?:",
    re.MULTILINE,
)
_IS_A_PROGRAM_S = re.compile(rf"@|\d:\d\d(?:,|\s?[AP]M,?) (?:[A-Z]\S* ){{1,4}}(?:{_WROTE})")
_FORWARDED = re.compile(
    r"(?<!-)-{4,20} ?(?:original|forwarded|reply) message ?-{4}|^Begin forwarded message:",
    re.IGNORECASE | re.MULTILINE,
)
_HEADER = re.compile(
    r"^(?:_{10,80}\s{1,4})?\*?(?:From|Von|De|Van) ?:.+\n(?:\*?[\w-]{1,12} ?:.*\n){0,5}?"
    r"\*?(?:Subject|Betreff|Objet|Asunto|Onderwerp) ?:",
    re.MULTILINE,
)
_IS_OF_MAIL = re.compile(
    rf"{_ADDRESS}|@.*\n\*?(?:To|Date):|\n\*?(?:Sent|Gesendet|Envoyé|Enviado|Verzonden) ?:"
)
_MARKED_LINES = re.compile(r"(?:^[ \t]{0,4}(?:>|&gt;).*\n?)+", re.MULTILINE)
# A reply in Markdown opens with one whole quoted sentence, and then a blank line.
_OPENING_QUOTE = re.compile(r"(?:>|&gt;) [A-Z].*[.!?]\r?\n\r?\n(?!>|&gt;)")
_QUOTE_CLASS = re.compile(r"gmail_quote|gmail_attr|yahoo_quoted|protonmail_quote|moz-cite-prefix")
_FROM_IN_HTML = re.compile(r"(?:\s|<[^<>]*>){0,20}<(?:b|strong)>From:")


def in_elements(tags: Iterable[re.Match[str]], length: int) -> Iterator[Span]:
    """Yield the elements that hold a quotation, given a text's HTML tags or its forum tags."""
    name, depth, start = "", 0, 0
    for tag in tags:
        own = tag["name"].lower()
        is_quote = own in ("blockquote", "quote") or _QUOTE_CLASS.search(tag[0])
        if depth and own == name:
            depth += -1 if tag["closes"] else 1
            if not depth:
                yield start, tag.end()
        elif not depth and is_quote and not tag["closes"]:
            name, depth, start = own, 1, tag.start()
        elif not depth and own == "hr" and _FROM_IN_HTML.match(tag.string, tag.end()):
            yield tag.start(), length  # Outlook rules off the earlier message.
            return
    if depth and tag.re.pattern.startswith("<"):  # An export has cut the message short.
        yield start, length


def in_lines(text: str, had_elements: bool) -> Iterator[Span]:
    """Yield what a text without tags quotes: all that a header opens, or the lines marked with >.

    If a quotation was marked, by > or by an element, then the writer's own words may follow it.
    """
    headers = (m for m in _HEADER.finditer(text) if _IS_OF_MAIL.search(m[0]))
    found = next(headers, None), _FORWARDED.search(text)
    end = min((header.start() for header in found if header), default=len(text))
    if opening := _OPENING_QUOTE.match(text, 0, end):
        yield opening.span()
    done = opening.end() if opening else 0
    for match in _ATTRIBUTION.finditer(text, done, end) if _HAS_WROTE.search(text) else ():
        marked = _MARKED_LINES.search(text, match.end(), match.end() + 10)
        if marked and not text[match.end() : marked.start()].strip():
            yield match.span()
            yield from (lines.span() for lines in _MARKED_LINES.finditer(text, match.end(), end))
            break
        if _IS_A_PROGRAM_S.search(match[0]):
            if not had_elements:
                end = match.start()
                break
            yield match.span()
    if end < len(text):
        yield end, len(text)
