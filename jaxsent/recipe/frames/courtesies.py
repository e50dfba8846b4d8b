"""Wraps real texts in greetings, thanks and sign-offs, which leave their polarity as it was."""

import random
from collections.abc import Iterable, Iterator

from jaxsent.recipe.frames import grammar, identity, wordings

# How often a message has each part.
_SHARES = {"greeting": 0.7, "pleasantry": 0.5, "thanks": 0.75, "sign_off": 0.6}


def wrapped(texts: Iterable[str], split: str) -> Iterator[str]:
    """Yield each text between some of one split's courtesies."""
    rng, names = random.Random(0), identity.terms(split)["given_names"]
    lists = {part: wordings.part(own, split) for part, own in wordings.read("courtesies").items()}
    for text in texts:
        parts = [part for part, share in _SHARES.items() if rng.random() < share] or ["thanks"]
        said = {
            part: grammar.chosen(rng.choice(lists[part]), rng).format(
                name=rng.choice(names).title()
            )
            for part in parts
        }
        said["body"] = text + "." * text[-1:].isalnum()
        order = "greeting", "pleasantry", "body", "thanks", "sign_off"
        yield rng.choice([" ", " ", "\n", "\n\n"]).join(
            said[part] for part in order if part in said
        )
