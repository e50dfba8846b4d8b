"""Finds addresses, long numbers and codes, which no checkpoint or summary's quote may hold.

In doubt it hides, since a quote can be looked up by its row and a leak cannot be undone.
"""

import re
from collections.abc import Iterator

from jaxsent.applied.text.examples import Span

HIDDEN = "\ue000"  # It is for private use, so it stands for nothing else.

_MAY_BE_PRIVATE = re.compile(r"[\d@/=]|www\.|at[)\]]| dot ", re.IGNORECASE)
_YEAR = r"(?:19|20)\d\d"
_DATE = rf"{_YEAR}-\d\d-\d\d|\d\d?[-./]\d\d?[-./]{_YEAR}|{_YEAR}\ ?[-–/]\ ?{_YEAR}"
_ROADS = "street|road|avenue|boulevard|lane|crescent|terrace|parkway|grove|mews|rd|ave|blvd"
# These are ordinary words too, so they end an address only after a name.
_PLACES = (
    "st|ln|dr|drive|close|court|ct|way|place|pl|square|sq|gardens|hill|park|row|walk|green|view"
    "|rise|circle|trail|loop|plaza|parade|heights|quay|wharf|broadway|highway|hwy|pkwy"
)
_POSTAL_AREAS = (
    "A[BL]|B[ABDHLNRST]?|C[ABFHMORTVW]|D[ADEGHLNTY]|E[CHNX]?|F[KY]|G[LUY]?|H[ADGPRSUX]|I[GMPV]|JE"
    "|K[ATWY]|L[ADELNSU]?|M[EKL]?|N[EGNPRW]?|O[LX]|P[AEHLOR]|R[GHM]|S[AEGKLMNOPRSTWY]?|T[ADFNQRSW]"
    "|UB|W[ACDFNRSV]?|YO|ZE"
)
_HOUSE = r"\b\d{1,5}[A-Za-z]?(?:[-/]\d{1,4})?,?\s+"
_NAME = r"(?:(?:[A-Z][\w'’.-]{0,20}|\d{1,3}(?:st|nd|rd|th))\s+)"
# No branch reads further than a fixed length unless it matches, so the time is linear.
_PRIVATE = re.compile(
    rf"""(?:(?<![A-Za-z])(?=\S)|(?=[\d+($£€]|http))(?:  # Nothing starts in the middle of a word.
    (?P<public>(?<![\d./-])(?:{_DATE})(?![-./]?\d)|[$£€]\d{{1,9}}(?:\.\d\d)?\b)
    # An e-mail address, which may be spelt out.
    |(?<![\w.+-])[\w.+'-]{{1,64}}(?:\s?(?:@|[(\[]at[)\]])\s?|\sat\s(?=\S{{1,63}}\sdot\s))
     [\w-]{{1,63}}(?:(?:\.|\s?[(\[]dot[)\]]\s?|\sdot\s)[\w-]+)+
    # A link may hold a token, and so may a setting.
    |(?:(?i:https?://|\bwww\.)|(?<![\w.-])[\w.-]{{1,100}}\.[a-z]{{2,10}}(?:/|[?\#]\w+=))\S*[\w/=]
    |(?<![\w-])\w{{1,30}}=[^\s=]{{5}}\S*
    |\b(?i:password|passcode|pin|cv[vc]|token)(?:\sis|:)?\s(?=\S{{0,30}}\d)\S{{2,}}\w
    |\b[A-Z]{{2}}\d\d(?:\s?[A-Z\d]{{4}}){{3,7}}(?:\s?\d{{1,3}})?\b  # An IBAN.
    # Seven digits however they are grouped, six in a row, or a long code with three.
    |(?:\b[A-Za-z]{{1,8}})?(?:\+\s?)?(?:\(\s?)?\d(?:[\s./()_*·•‐-―−-]{{0,4}}\d){{6,}}\w*
    |\d{{6}}|\d{{4}}(?:,\s?\d{{4}}){{2,}}|\b(?=\w{{9}})(?:[^\W\d]{{0,30}}\d){{3}}\w*
    # A street address or a postcode.
    |{_HOUSE}{_NAME}{{1,4}}(?i:{_ROADS}|{_PLACES})\b
    |{_HOUSE}(?i:(?:(?!(?:the|an?|of|on|to|in)\s)[\w'’.]{{1,20}}\s+){{1,2}}(?:{_ROADS}|st)\b)
    |(?<![.,/:])(?!{_YEAR}){_HOUSE}(?!(?:Pro|Plus|Ultra|Mini|Stars?)\b)[A-Z][a-z]+(?:\s[A-Z][a-z]+){{1,3}}
    |{_HOUSE}(?i:rue|calle)(?:\s[\w'’-]+){{1,4}}|\b\w{{0,30}}(?i:stra(?:ße|sse|at)|str\.)\s\d+\w?
    |\b(?i:p\.?o\.?\sbox|apt\.?|apartment|flat|suite)\s\#?\d+[A-Za-z]?\b
    |\b(?i:(?:{_POSTAL_AREAS})\d[A-Z\d]?\s?\d[A-Z]{{2}})\b|\b[A-Z]\d[A-Z]\s?\d[A-Z]\d\b
    |\b[A-Z]{{2}},?\s\d{{5}}(?:-\d{{4}})?\b
    )""",
    re.VERBOSE,
)


def private_spans(text: str) -> Iterator[Span]:
    """Yield a text's e-mail, web and street addresses, and its long numbers and codes."""
    if _MAY_BE_PRIVATE.search(text):
        yield from (match.span() for match in _PRIVATE.finditer(text) if not match["public"])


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
