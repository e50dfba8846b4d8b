"""Finds addresses and long numbers, which neither a checkpoint nor a summary's quote may hold."""

import re
from collections.abc import Iterator

from jaxsent.applied.text.examples import Span

HIDDEN = "\ue000"  # It is for private use, so it stands for nothing else.

_MAY_BE_PRIVATE = re.compile(r"[\d@]|://|www\.", re.IGNORECASE)
_DATE = r"(?:\d{4}-\d\d-\d\d|\d\d?[-./]\d\d?[-./]\d{4}|(?:19|20)\d\d ?- ?(?:19|20)\d\d)(?![-.]?\d)"
_ROADS = (
    "street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|close|court|ct|way|place|pl"
    "|terrace|crescent|square|highway|parkway|gardens"
)
# No branch reads further than a fixed length unless it matches, so the time is linear.
_PRIVATE = re.compile(
    rf"""(?P<date>(?<![\d.-]){_DATE})
    |(?<![\w.+-])[\w.+'-]{{1,64}}@[\w-]{{1,63}}(?:\.[\w-]+)+          # An e-mail address.
    |(?i:https?://|\bwww\.)\S*[\w/=]                                   # A link may hold a token.
    |\b[A-Z]{{2}}\d\d(?:\s?[A-Z\d]{{4}}){{3,7}}(?:\s?\d{{1,3}})?\b     # An IBAN.
    |(?<![\w.,$£€])[A-Za-z]{{0,8}}(?:\+\s?)?(?:\(\s?)?                 # Seven digits or more.
     \d(?:(?:[.-]|\s-\s|\s?\(\s?|\s?\)\s?|\s)?\d){{6,}}\w*
    |\d{{7,}}
    |\b\d{{1,5}}[A-Za-z]?,?\s(?:[A-Z][\w'.-]{{0,20}}\s){{1,3}}(?i:{_ROADS})\b
    |\b\d{{1,5}}[a-z]?\s[a-z]{{3,20}}(?<!the)\s(?:street|road|avenue|boulevard)\b
    |\b[A-Z]{{1,2}}\d[A-Z\d]?\s\d[A-Z]{{2}}\b                          # A British postcode.
    """,
    re.VERBOSE,
)


def private_spans(text: str) -> Iterator[Span]:
    """Yield the e-mail, web and street addresses of a text, and its numbers of over six digits."""
    if _MAY_BE_PRIVATE.search(text):
        yield from (match.span() for match in _PRIVATE.finditer(text) if not match["date"])


def covered(text: str) -> str:
    """Return the text with `HIDDEN` for each private character, so that offsets still hold."""
    parts, done = [], 0
    for start, end in private_spans(text):
        parts += [text[done:start], HIDDEN * (end - start)]
        done = end
    return "".join(parts) + text[done:]


def masked(text: str) -> str:
    """Put a mark in place of whatever is private or was `covered`.

    >>> masked("On 2026-03-04 I rang 555-0142 about 4111 1111 1111 1111.")
    'On 2026-03-04 I rang [hidden] about [hidden].'
    """
    return re.sub(f"{HIDDEN}+", "[hidden]", covered(text))
