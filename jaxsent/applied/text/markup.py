"""Decodes a text's escapes, removes its markup and quoted messages, and tracks its offsets.

Reviews are seldom well-formed documents, and a browser's parser would swallow "a <b and c". So only
what is plainly markup is removed. No pattern reads past the next opening bracket of its own sort,
so the time is linear in the length of the text.

Only what a program plainly wrote marks a quotation, since a writer's own words must never be lost.
The libraries for this return a rewritten text, where ours must keep its offsets.
"""

import codecs
import contextlib
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text import emoji
from jaxsent.applied.text.examples import Span
from jaxsent.applied.text.informal import is_blank, word_set

# These elements separate words, as a line break does.
_BLOCKS = word_set(
    """address article aside blockquote body br caption center dd details div dl dt fieldset
    figcaption figure footer form h1 h2 h3 h4 h5 h6 head header hr html img legend li main nav ol
    option p pre quote section summary table tbody td tfoot th thead title tr ul"""
)
_ELEMENTS = _BLOCKS - {"quote"} | word_set(
    """a abbr b big cite code del em font i ins kbd mark q s samp small span strike strong sub sup
    tt u wbr"""
)
_HAS_A_SIGN = re.compile(r"[<>\[*_~`#&\\:-]")  # A text with none has nothing to remove.
_MAY_BE_MARKED = re.compile(r"[<\[*_~`]|# |&lt;")
_MAY_HAVE_A_QUOTE = re.compile(r"[<\[](?i:blockquote|quote)|>From:|_quote|moz-cite")
# Comments, scripts and style sheets, which a browser does not show.
_HIDDEN = re.compile(
    r"<!--(?:(?!<!--).)*?-->|<(script|style)\b[^<>]*>(?:(?!<\1\b).)*?</\1\s*>"
    r"|<!doctype[^<>]*>|<\?xml[^<>]*>|<!\[CDATA\[|\]\]>",
    re.IGNORECASE | re.DOTALL,
)
_TAG = re.compile(
    r"<(?P<closes>/?)(?P<name>[a-z][a-z0-9]*(?:[:-][a-z0-9]+)*)"
    r"""(?P<attributes>(?:\s+[\w:.-]+(?:\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s"'<>]+))?)*)"""
    r"\s*(?P<empty>/?)>",
    re.IGNORECASE,
)
_ESCAPED_TAG = re.compile(r"&lt;/?(?P<name>[a-z][a-z0-9]*) ?/?&gt;", re.IGNORECASE)
_FORUM_TAG = re.compile(r"\[(?P<closes>/?)(?P<name>[a-z]+)(?:=[^\[\]\n]*)?\]", re.IGNORECASE)
_TARGET = r"(?:[^\s()\[\]]|\([^\s()\[\]]*\))"  # A character of an address, or a part in brackets.
_LINK = re.compile(
    rf"""!?\[(?P<shown>[^\[\]]*)\]\((?=[^\s()\[\]]*?[./#:]){_TARGET}+(?: "[^"\[\]\n]*")?\)"""
    r"|<(?P<address>https?://[^\s<>]+)>"
)
_DEFINITION = re.compile(r"^ {0,3}\[([^\[\]\n]+)\]: +<?(?:https?://|/)\S+.*", re.MULTILINE)
_REFERENCE = re.compile(r"\[(?P<shown>[^\[\]]+)\]\[(?P<label>[^\[\]]+)\]")
_HEADING = re.compile(r"^(?:#{2,6} +|# +(?=[A-Z]))", re.MULTILINE)
_DELIMITERS = re.compile(r"(?P<run>\*+|_+|~~+|`+)|\n\s*\n")
_ENTITY = re.compile(r"&(?:amp;)*(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")

# The escapes of JSON and Python. In "coffee\tea" and "yes\no" the backslash stands for a slash,
# and '\t' is about the escape itself.
_ESCAPE = re.compile(
    r"(?<!\b[A-Z]:)\\{1,2}(?:u[dD][89abAB]\w\w\\{1,2}u[dD][c-fC-F]\w\w|u\w{4}|U000\w{5}"
    r"""|x[c-f]\w(?:\\{1,2}x[89ab]\w){1,3}|n(?!o\b|')|[rt](?![a-z'])|["'/])""",
    re.ASCII,
)
_WITH_A_BACKSLASH = re.compile(r"(?<!\S)[^\s\\]*\\\S*")
# After a word, as in "Cons:battery: weak", a name between colons is an emoji only if it comes last.
_SHORTCODES = re.compile(
    r"(?<![\w:])(?::[^\s:]{1,60}:)++(?!\w)|(?<=[^\W\d])(?::[^\s:]{1,60}:){1,9}\Z"
)

_Edit = tuple[int, int, str]  # The characters from a start to an end become fewer, or none.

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


class Plain(NamedTuple):
    """A text without its markup, and each of its characters' start and end in the original.

    There are no offsets if the text had no markup.
    """

    text: str
    offsets: Int[np.ndarray, "characters 2"] | None = None

    def to_original(self, spans: list[Span]) -> list[Span]:
        """Return the offsets in the original of some spans of the plain text."""
        if self.offsets is None:
            return spans
        starts, ends = self.offsets.T.tolist()
        return [(starts[start], ends[end - 1]) for start, end in spans]

    def from_original(self, spans: Sequence[Span]) -> list[Span]:
        """Return the offsets in the plain text of some spans of the original."""
        if self.offsets is None or not spans:
            return list(spans)
        return [(start, end) for start, end in np.searchsorted(self.offsets[:, 0], spans).tolist()]


def without_markup(text: str) -> Plain:
    """Decode escapes and emoji's shortcodes, and remove tags, link syntax, emphasis and quotations.

    With tags, entities are decoded too. A text that is nothing but a quotation keeps it.

    >>> without_markup("It is <b>not</b> **good** &amp; 2 * 3 < 7").text
    'It is not good & 2 * 3 < 7'
    """
    plain = Plain(text)
    if not _HAS_A_SIGN.search(text):
        return plain
    if "\\" in text:
        plain = _edited(plain, _escapes(text))
    if plain.text.count(":") > 1:
        plain = _edited(plain, _shortcodes(plain.text))
    whole = own = _unmarked(plain)
    if has_elements := whole is not plain and bool(_MAY_HAVE_A_QUOTE.search(plain.text)):
        own = _without(plain, _HIDDEN)
        for tag in _TAG, _FORUM_TAG:
            own = _breaking(own, _quoted_elements(tag.finditer(own.text), len(own.text)))
        own = _unmarked(own, own is not plain)
    is_laid_out = "\n" in own.text or ">" in own.text
    if "----" in own.text or (is_laid_out and (":" in own.text or own.text[0] in ">&")):
        own = _breaking(own, _quoted_lines(own.text, has_elements))
    return whole if own is whole or is_blank(own.text) else own


def _unmarked(plain: Plain, had_tags: bool = False) -> Plain:
    if not had_tags and not _MAY_BE_MARKED.search(plain.text):
        return plain
    given, plain = plain, _without(plain, _HIDDEN)
    for tag in _TAG, _ESCAPED_TAG:
        plain = _edited(plain, _tags(plain.text, tag))
    is_html = had_tags or plain is not given
    for find in _links, _references:
        plain = _edited(plain, find(plain.text))
    plain = _without(plain, _DEFINITION)
    plain = _edited(plain, _tags(plain.text, _FORUM_TAG))
    plain = _edited(plain, _emphasis(plain.text))
    plain = _without(plain, _HEADING)
    return _edited(plain, _entities(plain.text)) if is_html else plain


def unescaped(text: str) -> Plain:
    """Decode HTML's entities, and nothing else."""
    return _edited(Plain(text), _entities(text)) if "&" in text else Plain(text)


def _edited(plain: Plain, found: Iterable[_Edit]) -> Plain:
    """Apply edits that do not overlap, and keep each character's place in the original."""
    if not (edits := sorted(found)):
        return plain
    text = plain.text
    places = np.arange(len(text))
    offsets = np.column_stack([places, places + 1]) if plain.offsets is None else plain.offsets
    is_kept, parts, done = np.ones(len(text), bool), [], 0
    for start, end, replacement in edits:
        parts += [text[done:start], replacement]
        is_kept[start + len(replacement) : end] = False
        offsets[start + max(len(replacement) - 1, 0), 1], done = offsets[end - 1, 1], end
    return Plain("".join(parts) + text[done:], offsets[is_kept])


def _without(plain: Plain, pattern: re.Pattern[str]) -> Plain:
    """Remove every match of a pattern."""
    return _edited(plain, ((*match.span(), "") for match in pattern.finditer(plain.text)))


def _breaking(plain: Plain, spans: Iterable[Span]) -> Plain:
    """Put a line break in place of each span."""
    return _edited(plain, ((start, end, "\n") for start, end in spans))


def _tags(text: str, pattern: re.Pattern[str]) -> Iterator[_Edit]:
    """Find the tags of one sort. Words between brackets, such as <sigh> or [b], are not tags.

    A tag of HTML or of a forum counts if it is closed. One of HTML, even if an export has escaped
    it as &lt;br&gt;, also counts if it is a known element or has an attribute with a value.
    """
    matches = list(pattern.finditer(text))
    closed = {tag["name"].lower() for tag in matches if tag.groupdict().get("closes")}
    for tag in matches:
        name, attributes = tag["name"].lower(), tag.groupdict().get("attributes", "")
        is_known = pattern is not _FORUM_TAG and name in _ELEMENTS and not attributes
        if is_known or name in closed or tag.groupdict().get("empty") or "=" in attributes:
            yield *tag.span(), "\n" if name in _BLOCKS else ""


def _links(text: str) -> Iterator[_Edit]:
    """Find all but the words of [words](address), and the brackets of <address>."""
    for match in _LINK.finditer(text):
        start, end = match.span("address" if match["address"] else "shown")
        yield from [(match.start(), start, ""), (end, match.end(), "")]


def _references(text: str) -> Iterator[_Edit]:
    """Find all but the words of [words][label], if the text gives that label an address."""
    labels = {match[1].lower() for match in _DEFINITION.finditer(text)}
    for match in _REFERENCE.finditer(text):
        if match["label"].lower() in labels:
            yield match.start(), match.start("shown"), ""
            yield match.end("shown"), match.end(), ""


def _emphasis(text: str) -> Iterator[_Edit]:
    """Find pairs of delimiters that open before a word and close after one, in one paragraph.

    So f**k, 2 * 3, snake_case and -_- have none.
    """
    opened: dict[str, list[int]] = {}  # Where each delimiter is still open.
    for match in _DELIMITERS.finditer(text):
        if not (run := match["run"]):
            opened.clear()
            continue
        start, end = match.span()
        before, after = text[start - 1 : start] or " ", text[end : end + 1] or " "
        waiting = opened.setdefault(run[0], [])
        can_close = not before.isspace() and not after.isalnum() and before != "\\"
        stands_first = before.isspace() or before in "([\"'“‘*_~" or after.isalnum()
        can_open = stands_first and not (before.isalnum() or after.isspace() or before == "\\")
        if can_close and len(waiting) >= len(run):
            yield from ((at, at + 1, "") for at in waiting[-len(run) :])
            yield start, end, ""
            del waiting[-len(run) :]
        elif can_open and len(run) <= 3:
            waiting.extend(range(start, end))


def _entities(text: str) -> Iterator[_Edit]:
    """Find HTML's entities, even those that were escaped twice."""
    for match in _ENTITY.finditer(text):
        if len(character := html.unescape(re.sub("^&(amp;)+(?=.)", "&", match[0]))) == 1:
            yield *match.span(), character


def _escapes(text: str) -> Iterator[_Edit]:
    r"""Find escapes such as \u2019, in runs of characters that have no other backslash.

    So a Windows path has none.
    """
    if re.fullmatch(r"b(['\"]).*\1", text):  # Python printed some bytes.
        yield from [(0, 2, ""), (len(text) - 1, len(text), "")]
        text = text[:-1]
    for run in _WITH_A_BACKSLASH.finditer(text):
        for match in () if "\\" in _ESCAPE.sub("", run[0]) else _ESCAPE.finditer(text, *run.span()):
            code = match[0].replace("\\\\", "\\").replace("\\/", "/")
            with contextlib.suppress(UnicodeError):
                decoded = codecs.decode(code, "unicode_escape")
                if code.startswith("\\x"):  # They are the bytes of one character in UTF-8.
                    decoded = decoded.encode("latin-1").decode()
                yield *match.span(), decoded.encode("utf-16", "surrogatepass").decode("utf-16")


def _shortcodes(text: str) -> Iterator[_Edit]:
    """Find the names of emoji as Slack and GitHub export them, such as :thumbsup:."""
    for run in _SHORTCODES.finditer(text):
        for match in re.compile(":[^:]+:").finditer(text, *run.span()):
            if len(shown := emoji.of_shortcode(match[0])) < len(match[0]):
                yield *match.span(), shown


def _quoted_elements(tags: Iterable[re.Match[str]], length: int) -> Iterator[Span]:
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


def _quoted_lines(text: str, had_elements: bool) -> Iterator[Span]:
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
