"""Chooses the words of the training data that a checkpoint, which people share, may hold."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

from jaxsent.applied.text import private
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary


def shareable(
    vocabulary: Vocabulary, start: Vocabulary, texts: Sequence[Example], in_two_texts: bool
) -> Vocabulary:
    """Return a vocabulary without the entries that it got only from addresses and long numbers.

    Args:
      vocabulary: the entries of `start`, which all stay, and then those that are new.
      start: the vocabulary before training.
      texts: the training texts.
      in_two_texts: whether a new entry must also occur in two different texts, as a name seldom
        does. That suits a model that can read the word by a pretrained embedding.
    """
    public: collections.Counter[str] = collections.Counter()
    hidden: set[str] = set()
    for words in {text.words for text in texts}:
        shown = _without_private(words)
        forms = set(vocabulary.forms(shown))
        public.update(forms)
        if shown != words:
            hidden |= set(vocabulary.forms(words)) - forms

    def may_stay(entry: str) -> bool:
        return public[entry] >= 2 if in_two_texts else entry in public or entry not in hidden

    entries = (entry for entry in vocabulary.entries if entry in start or may_stay(entry))
    return dataclasses.replace(vocabulary, entries=tuple(entries))


def _without_private(words: tuple[str, ...]) -> tuple[str, ...]:
    """Return the words, with a mark for each that is part of something private."""
    text = " ".join(words)
    if (covered := private.covered(text)) == text:
        return words
    starts = itertools.accumulate((len(word) + 1 for word in words), initial=0)
    return tuple(
        word if covered.startswith(word, start) else private.HIDDEN
        for word, start in zip(words, starts, strict=False)
    )
