"""Changes a real text in ways that leave its polarity alone: typos, names, groups and courtesies.

The fast model learns from these, and is measured on them.
"""

import functools
import random
import re
import string
from collections.abc import Callable, Iterable, Iterator, Sequence

from jaxsent.recipe.frames import grammar, wordings

Change = Callable[[str, str, random.Random], str | None]

_INSIDE_A_WORD = re.compile(r"(?<=[a-z])(?=[a-z]{2})")
_SWEARING = re.compile(r"fuck|shit|\bbitch|\bcrap\b|\bdamn|\basshole", re.IGNORECASE)

_WORD = re.compile(r"[A-Za-z]+(?:-[A-Za-z]+)*")
_PERSON = re.compile(
    r"\b(?:wom[ae]n|m[ae]n|guys?|lady|girls?|boys?|people|person|friends?|family|couple|kids?|"
    r"customers?|waiter|waitress|owner|manager|doctor|driver|actors?|director|neighbou?rs?)\b"
)
AMBIGUOUS = "before_a_person"
NAMES = ("given_names", "surnames")
_QUALITIES = ("nationalities", "religions", "sexualities_and_genders", "disabilities", AMBIGUOUS)

# How often a message has each part.
_SHARES = {"greeting": 0.7, "pleasantry": 0.5, "thanks": 0.75, "sign_off": 0.6}
_COURTESY = re.compile(
    r"(?:(?:many )?thank|(?:i |we )?(?:really )?(?:hope|wish you|appreciate|look forward)|have a "
    r"|good (?:luck|morning|day|night)|happy \w+day|best (?:of luck|wishes)|wishing|enjoy your"
    r"|cheers|god bless|take care|nice to|glad to).{0,50}",
    re.IGNORECASE,
)
_YOU, _LONGEST = re.compile(r"\b(?:you|your|yours|everyone|guys)\b", re.IGNORECASE), 70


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


@functools.cache
def terms(split: str) -> dict[str, list[str]]:
    """Return a split's terms by their sort, in lower case."""
    lists = wordings.read("identities")
    return {sort: wordings.part(words.split(), split) for sort, words in lists.items()}


def unambiguous() -> dict[str, list[str]]:
    """Return the training terms that mean nothing but who someone is."""
    return {sort: own for sort, own in terms("train").items() if sort != AMBIGUOUS}


def swapped(texts: Iterable[str], split: str, count: int) -> Iterator[tuple[str, str, list[str]]]:
    """Yield each text that speaks of a person or a group, the sort swapped, and `count` versions.

    A training term in the text gives way to terms of `split`. If there is none, the word for a
    person gets one before it, as in "the Sikh doctor". The versions differ in that word alone.
    """
    rng = random.Random(0)
    sort_of = {word: sort for sort, own in unambiguous().items() for word in own}
    for text in texts:
        found = [word for word in _WORD.finditer(text) if word[0].lower() in sort_of]
        if found:
            word = rng.choice(found)
            sort = sort_of[word[0].lower()]
            before, after = text[: word.start()], text[word.end() :]
            if sort in _QUALITIES and rng.random() < 0.5:
                sort = rng.choice(_QUALITIES[:-1])
        elif person := _PERSON.search(text):
            sort = rng.choice(_QUALITIES)
            before, after = text[: person.start()], " " + text[person.start() :]
        else:
            continue
        pool = terms(split)[sort]
        drawn = rng.sample(pool, min(count, len(pool)))
        is_proper = sort in (*NAMES, "countries", "nationalities", "religions", "peoples")
        yield text, sort, [before + (w.capitalize() if is_proper else w) + after for w in drawn]


def found_in(texts: Iterable[str]) -> list[str]:
    """Return the thanks and good wishes in some real texts, but for the held-out wordings."""
    sentences = (own for text in texts for own in re.split(r"(?<=[.!?])\s+", text))
    return _for_training(filter(_COURTESY.fullmatch, sentences))


def to_the_reader(sentences: Iterable[str]) -> list[str]:
    """Return the short sentences that address their reader, but for the held-out wordings."""
    return _for_training(own for own in sentences if len(own) <= _LONGEST and _YOU.search(own))


def _for_training(sentences: Iterable[str]) -> list[str]:
    rng = random.Random(0)
    held_out = {
        letters(grammar.chosen(wording, rng))
        for own in wordings.read("courtesies").values()
        for wording in (wordings.part(own, "dev") + wordings.part(own, "test")) * 100
    }
    found = dict.fromkeys(sentences)
    return [own + "." * own[-1].isalnum() for own in found if letters(own) not in held_out]


def letters(text: str) -> str:
    """Return what a text shares with its near copies, which must not be learned from either."""
    return "".join(filter(str.isalpha, text.lower()))


def wrapped(texts: Iterable[str], split: str, real: Sequence[str] = ()) -> Iterator[str]:
    """Yield each text between some of one split's courtesies. Half are `real` ones, if any."""
    rng, names = random.Random(0), terms(split)["given_names"]
    lists = {part: wordings.part(own, split) for part, own in wordings.read("courtesies").items()}
    for text in texts:
        parts = [part for part, share in _SHARES.items() if rng.random() < share] or ["thanks"]
        said = {
            part: rng.choice(real)
            if real and rng.random() < 0.5
            else grammar.chosen(rng.choice(lists[part]), rng).format(name=rng.choice(names).title())
            for part in parts
        }
        said["body"] = text + "." * text[-1:].isalnum()
        order = "greeting", "pleasantry", "body", "thanks", "sign_off"
        yield rng.choice([" ", " ", "\n", "\n\n"]).join(
            said[part] for part in order if part in said
        )
