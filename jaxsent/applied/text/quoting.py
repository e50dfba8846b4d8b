"""Finds the earlier messages that an e-mail or a post quotes, in plain text and in HTML.

The libraries for this return a rewritten text, where ours must keep its offsets.
"""

import itertools
import re
from collections.abc import Iterable, Iterator

from jaxsent.applied.text.examples import Span

_WROTE = "wrote|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev"
_MAY_QUOTE = re.compile(r"[>:]|&gt;|--")
_HAS_WROTE = re.compile(_WROTE)
# "On Monday 2 March 2026, Ann wrote:". A program wrote it, so it has a year, a time or an address.
_ATTRIBUTION = re.compile(
    r"(?:\b(?:On|Am|Le|El|Il|Op|Em|Den) "
    r"(?=(?:\w{2,10}[.,]{0,2} ){0,2}\d)(?=.{0,60}?(?:\d:\d\d|\d{4}|\d/\d\d?/\d))"
    r"(?:(?![.!?] +[A-Z]|\b(?:On|I|we) ).){5,200}?(?:\r?\n.{0,100}?)?"
    r"|^-* ?[^\n<@.!?\d]{0,60}<? ?[\w.+-]{1,64}@[\w.-]{1,64} ?>? )"
    rf"(?<!\bI )(?<!\bwe )(?:{_WROTE})(?: [^:\n]{{1,100}})?(?:\s?:| -{{2,}})",
    re.MULTILINE,
)
_HEADER = re.compile(
    r"(?i:(?<!-)-{2,20} ?(?:original|forwarded|reply) message ?-{2,}|^Begin forwarded message:)"
    r"|(?:^_{10,80}\s{1,4})?\*?\b(?:From|Von|De|Van) ?:.{1,200}?(?:\s{1,4}\*?(?:To|Cc):.{1,200}?)?"
    r"\s{1,4}\*?(?:Sent|Date|Gesendet|Envoyé|Enviado|Verzonden) ?:(?=.{0,40}\d)",
    re.MULTILINE,
)
_MARKED_LINES = re.compile(r"(?:^[ \t]{0,4}(?:>|&gt;).*\n?)+", re.MULTILINE)
_NO_QUOTE = re.compile(r"\s*(?:>|&gt;)(?: ?[\d$£€]|[:=_.<]).*\n?")  # "> 5 hours" and ">:(".
_NAMES_A_WRITER = re.compile(rf"(?:{_WROTE}|writes|said|says)[^:\n]{{0,100}}:\Z")
_QUOTE_CLASS = re.compile(r"gmail_quote|gmail_attr|yahoo_quoted|protonmail_quote|moz-cite-prefix")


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
    if depth and tag.re.pattern.startswith("<"):  # An export has cut the message short.
        yield start, length


def in_lines(text: str, had_elements: bool) -> Iterator[Span]:
    """Yield what a text without tags quotes: lines marked with >, and all that a header opens.

    If a quotation was marked, in either way, then the writer's own words may follow it.
    """
    if not _MAY_QUOTE.search(text):
        return
    end = header.start() if (header := _HEADER.search(text)) else len(text)
    lines = [m.span() for m in _MARKED_LINES.finditer(text, 0, end) if _is_quoted(m)]
    for (_, start), following in itertools.pairwise([(0, 0), *lines, (end, end)]):
        has_one = _HAS_WROTE.search(text, start, following[0])
        for match in _ATTRIBUTION.finditer(text, start, following[0]) if has_one else ():
            is_last = following[0] < end and not text[match.end() : following[0]].strip()
            if not (is_last or had_elements):
                yield match.start(), len(text)
                return
            yield match.span()
        if following[0] < end:
            yield following
    if header:
        yield end, len(text)


def _is_quoted(lines: re.Match[str]) -> bool:
    """Tell a quotation from a comparison, a face, and a list under a heading such as "Cons:"."""
    before = lines.string[max(0, lines.start() - 200) : lines.start()].rstrip()
    if before.endswith(":"):
        return bool(_NAMES_A_WRITER.search(before))
    return not _NO_QUOTE.fullmatch(lines[0])
