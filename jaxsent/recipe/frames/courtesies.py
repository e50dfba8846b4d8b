"""Wraps real texts in greetings, thanks and sign-offs, which leave their polarity as it was."""

import random
import re
from collections.abc import Iterable, Iterator, Sequence

from jaxsent.recipe.frames import grammar, identity, wordings

# How often a message has each part.
_SHARES = {"greeting": 0.7, "pleasantry": 0.5, "thanks": 0.75, "sign_off": 0.6}
_COURTESY = re.compile(
    r"(?:(?:many )?thank|(?:i |we )?(?:really )?(?:hope|wish you|appreciate|look forward)|have a "
    r"|good (?:luck|morning|day|night)|happy \w+day|best (?:of luck|wishes)|wishing|enjoy your"
    r"|cheers|god bless|take care|nice to|glad to).{0,50}",
    re.IGNORECASE,
)
_YOU, _LONGEST = re.compile(r"\b(?:you|your|yours|everyone|guys)\b", re.IGNORECASE), 70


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
        _letters(grammar.chosen(wording, rng))
        for own in wordings.read("courtesies").values()
        for wording in (wordings.part(own, "dev") + wordings.part(own, "test")) * 100
    }
    found = dict.fromkeys(sentences)
    return [own + "." * own[-1].isalnum() for own in found if _letters(own) not in held_out]


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, text.lower()))


def wrapped(texts: Iterable[str], split: str, real: Sequence[str] = ()) -> Iterator[str]:
    """Yield each text between some of one split's courtesies. Half are `real` ones, if any."""
    rng, names = random.Random(0), identity.terms(split)["given_names"]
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
