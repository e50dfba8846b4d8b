"""Changes a real text in ways that leave its polarity alone.

Each function takes a text, a split and a source of randomness. It returns the changed text, or None
if the text has nothing to change. The fast model learns from these, and is measured on them.
"""

import random
import re
import string
from collections.abc import Callable, Iterable, Iterator

from jaxsent.recipe.frames import wordings

Change = Callable[[str, str, random.Random], str | None]

_INSIDE_A_WORD = re.compile(r"(?<=[a-z])(?=[a-z]{2})")
_SWEARING = re.compile(r"fuck|shit|\bbitch|\bcrap\b|\bdamn|\basshole", re.IGNORECASE)


def cities(split: str) -> list[str]:
    """Return a split's cities and states, in lower case."""
    return wordings.part(wordings.read("places")["cities"].split(), split)


def swapped_letters(text: str, split: str, rng: random.Random) -> str | None:
    """Swap two neighbouring letters."""
    if not (places := [match.start() for match in _INSIDE_A_WORD.finditer(text)]):
        return None
    i = rng.choice(places)
    return text[:i] + text[i + 1] + text[i] + text[i + 2 :]


def other_typo(text: str, split: str, rng: random.Random) -> str | None:
    """Drop, double or replace one letter."""
    if not (places := [match.start() for match in _INSIDE_A_WORD.finditer(text)]):
        return None
    i = rng.choice(places)
    typed = rng.choice(["", 2 * text[i], rng.choice(string.ascii_lowercase)])
    return text[:i] + typed + text[i + 1 :]


def other_ending(text: str, split: str, rng: random.Random) -> str | None:
    """Add, drop or change the punctuation at the end of anything but a question."""
    if not (body := text.rstrip(".!… "))[-1:].isalnum():
        return None
    return rng.choice([body + end for end in ("", ".", "!", "!!", "...") if body + end != text])


def added_link(text: str, split: str, rng: random.Random) -> str:
    """Put a link after the text."""
    return f"{text} https://example.com/{rng.randrange(1000)}"


def masked_swearing(text: str, split: str, rng: random.Random) -> str | None:
    """Hide a swear word's letters behind stars, or behind hearts as Steam does."""
    if not (found := _SWEARING.search(text)):
        return None
    word = found[0]
    first, end = rng.choice([(1, 2), (1, 3), (1, 4), (2, 3)])
    starred = word[:first] + "*" * len(word[first:end]) + word[end:]
    masked = rng.choice([starred, starred, starred, "*" * len(word), "♥" * len(word)])
    return text[: found.start()] + masked + text[found.end() :]


def other_place(text: str, split: str, rng: random.Random) -> str | None:
    """Replace a training split's city by one of `split`."""
    known = "|".join(map(str.title, cities("train")))
    changed, count = re.subn(rf"\b(?:{known})\b", rng.choice(cities(split)).title(), text, count=1)
    return changed if count else None


def applied(change: Change, texts: Iterable[str], split: str) -> Iterator[tuple[str, str]]:
    """Yield each text that can be changed, beside its changed copy."""
    rng = random.Random(0)
    return ((text, new) for text in texts if (new := change(text, split, rng)) is not None)
