"""Chooses the words of the training data that a checkpoint, which people share, may hold."""

import collections
import dataclasses
import re
from collections.abc import Sequence

import regex

from jaxsent.applied.text import private
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.corpora.splits import copy_key

# All that a new word may be.
_MAY_BE_KEPT = regex.compile(
    r"""(?=.{1,30}$)'?[\p{L}\p{M}]+(?:['-][\p{L}\p{M}]+)*  # A word of letters,
    |(?:\p{L}{1,3}\.)+|@user                              # an abbreviation, any handle,
    |(?:\d\d?|100)(?:[./](?:\d\d?|100))?                  # a small number or a rating,
    |(?=.{1,5}$)[a-z]*\d\d?[a-z]*                         # a short name such as mp3,
    |[^\p{L}\p{N}]+                                       # or marks and emoji.""",
    regex.VERBOSE,
)


def shareable(
    vocabulary: Vocabulary, start: Vocabulary, texts: Sequence[Example], in_two_texts: bool
) -> Vocabulary:
    """Return a vocabulary whose new entries are plain words that occur outside anything private.

    Args:
      vocabulary: the entries of `start`, which all stay, and then those that are new.
      start: the vocabulary before training.
      texts: the training texts.
      in_two_texts: whether a new entry must also occur in two different texts, as a name seldom
        does. That suits a model that can read the word by a pretrained embedding.
    """
    public: collections.Counter[str] = collections.Counter()
    hidden: set[str] = set()
    by_text: dict[str, set[str]] = collections.defaultdict(set)
    for text in texts:
        shown = _without_private(text)
        by_text[copy_key(text)].update(vocabulary.forms(shown))
        hidden.update(vocabulary.forms(text.words) if shown != text.words else ())
    for forms in by_text.values():
        public.update(forms)

    # The leaves of a researcher's trees may be the symbols of any task, such as "[MAX".
    are_trees = all(text.children is not None for text in texts)

    def may_stay(entry: str) -> bool:
        is_public = public[entry] >= 2 if in_two_texts else entry in public or entry not in hidden
        return is_public and (are_trees or all(map(_MAY_BE_KEPT.fullmatch, entry.split())))

    entries = (entry for entry in vocabulary.entries if entry in start or may_stay(entry))
    return dataclasses.replace(vocabulary, entries=tuple(entries))


def _without_private(example: Example) -> tuple[str, ...]:
    """Return the words, with a mark for each that the text has inside something private."""
    text = example.origins[0].text if example.origins else " ".join(example.words)
    secrets = " ".join(text[start:end] for start, end in private.private_spans(text))
    if not (parts := set(re.findall(r"[^\W_]+", secrets))):
        return example.words
    return tuple(
        word if "://" in word or parts.isdisjoint(re.findall(r"[^\W_]+", word)) else private.HIDDEN
        for word in example.words
    )
