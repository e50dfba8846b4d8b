"""Swaps a name or the word for a group, inside a real sentence, for another of its sort."""

import functools
import random
import re
from collections.abc import Iterable, Iterator

from jaxsent.recipe.frames import wordings

_WORD = re.compile(r"[A-Za-z]+(?:-[A-Za-z]+)*")
_PERSON = re.compile(
    r"\b(?:wom[ae]n|m[ae]n|guys?|lady|girls?|boys?|people|person|friends?|family|couple|kids?|"
    r"customers?|waiter|waitress|owner|manager|doctor|driver|actors?|director|neighbou?rs?)\b"
)
AMBIGUOUS = "before_a_person"
NAMES = ("given_names", "surnames")
_QUALITIES = ("nationalities", "religions", "sexualities_and_genders", "disabilities", AMBIGUOUS)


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
