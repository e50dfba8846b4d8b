"""Cuts a text into windows of subwords, as a pretrained encoder reads it."""

import bisect
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from jaxtyping import Int

from jaxsent.applied.text import emoji
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.tokens import is_attached
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching.contexts import LENGTH

if TYPE_CHECKING:
    import tokenizers

_LONGEST_WORD = 60  # Characters. The encoder is shown no more of one.
_PROBE = " Él isn't 1,000% sure?!"


class Window(NamedTuple):
    """Subwords between the encoder's opening and closing marks, and each word's range of them."""

    subwords: Int[np.ndarray, " subwords"]
    spans: Int[np.ndarray, "words 2"]


class SubwordTokeniser:
    """An encoder's own tokeniser, applied to words that ours has split."""

    def __init__(self, tokenizer: "tokenizers.Tokenizer") -> None:
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A user's "[SEP]" is text.
        # A tokeniser with no post-processor adds no marks, though its encoder expects them.
        by_name = map(tokenizer.token_to_id, ("[CLS]", "<s>", "[SEP]", "</s>"))
        self._marks = tokenizer.encode("").ids or [i for i in by_name if i is not None]
        if not self._marks:
            raise ValueError("its tokeniser has neither [CLS] nor <s>")
        self._tokenizer = tokenizer
        tokens = tokenizer.get_added_tokens_decoder()
        self._unknown = {i for i, token in tokens.items() if token.content in ("[UNK]", "<unk>")}

    def described(self) -> bytes:
        """Return its subwords and how it splits one sample, however its file was written."""
        entries = sorted(self._tokenizer.get_vocab().items())
        return json.dumps([entries, self._tokenizer.encode(_PROBE).ids]).encode()

    def subwords_of(self, word: str) -> list[int]:
        """Return the subwords of a word that stands alone."""
        return self._tokenizer.encode(" " + _encodable(word), add_special_tokens=False).ids

    def as_one_word(self, text: str, most_subwords: int) -> Window:
        """Return a window whose one word is the start of a text, with both marks."""
        subwords = [self._marks[0], *self.subwords_of(text)[: most_subwords - 2], self._marks[-1]]
        return Window(np.array(subwords), np.array([[0, len(subwords)]]))

    def can_read(self, form: str) -> bool:
        """Say whether it has subwords for all of a normalised word."""
        return self._unknown.isdisjoint(self.subwords_of(_shown(form, form)))

    def pieces(self) -> list[str]:
        """Return the text of each of its subwords."""
        ids = [[i] for i in range(self._tokenizer.get_vocab_size())]
        return self._tokenizer.decode_batch(ids)

    def windows(self, vocabulary: Vocabulary, example: Example) -> list[Window]:
        """Return windows that hold each word once, in order. They end where sentences do."""
        words = example.words or ("",)
        forms = vocabulary.forms(words)
        # The encoder learned from text as people type it, so the words are joined in that way.
        spaces = [" " * (not is_attached(*pair)) for pair in itertools.pairwise(["", *forms])]
        shown = list(map(_shown, words, forms))
        parts = list(map(str.__add__, [" ", *spaces[1:]], shown))
        encoding = self._tokenizer.encode("".join(parts), add_special_tokens=False)

        ends = np.cumsum(list(map(len, parts)))
        ids, offsets = encoding.ids, np.reshape(encoding.offsets, (-1, 2))
        firsts = np.searchsorted(offsets[:, 1], ends - list(map(len, shown)), "right")
        spans = np.column_stack([firsts, np.searchsorted(offsets[:, 0], ends).clip(firsts)])
        bounds, found = [0, *spans[:, 1].tolist()], []
        for start, end in _divided(bounds, example.breaks):
            subwords = ids[bounds[start] : bounds[end]][: LENGTH - 2]
            within = (spans[start:end] - bounds[start]).clip(0, len(subwords)) + 1
            found.append(Window(np.array([self._marks[0], *subwords, self._marks[-1]]), within))
        return found


def _divided(bounds: Sequence[int], breaks: Sequence[int]) -> Iterator[tuple[int, int]]:
    """Yield the range of each window's words: as many whole sentences as fit, or else words.

    Args:
      bounds: the subwords that come before each word, and lastly the count of them all.
      breaks: the words that start a sentence.
    """
    start, words = 0, len(bounds) - 1
    while start < words:
        fits = min(start + LENGTH, bisect.bisect(bounds, bounds[start] + LENGTH - 2) - 1)
        sentences = bisect.bisect(breaks, fits)
        has_a_break = fits < words and sentences and breaks[sentences - 1] > start
        end = breaks[sentences - 1] if has_a_break else max(fits, start + 1)
        yield start, end
        start = end


def _shown(word: str, form: str) -> str:
    """Return a word as the encoder sees it. An emoji is its name, since WordPiece has none."""
    if emoji.is_emoji(form):
        return " ".join(emoji.name_of(form, emoji.CLDR)) or form
    return _encodable((word if word.lower() == form else form)[:_LONGEST_WORD])


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()
