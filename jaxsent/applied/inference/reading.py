"""The one path from a model's words to their embeddings, for training and for prediction."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from jaxsent.applied.text import informal
from jaxsent.applied.text.encoders import Loaded
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.memo import Memo
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching.batches import Layout, round_up
from jaxsent.batching.dataset import NO_ROW, UNKNOWN, Dataset, Lexicon, Profile, Ragged, Targets
from jaxsent.batching.waves import TREES
from jaxsent.corpora import corpus as labels
from jaxsent.corpora import encoding


class Reader:
    """Reads words by a vocabulary with any pretrained vectors, or else by an encoder."""

    def __init__(
        self, vocabulary: Vocabulary, vectors: Vectors | None, encoder: Loaded | None
    ) -> None:
        self.vocabulary, self.vectors, self.encoder = vocabulary, vectors, encoder
        self._readable = Memo(functools.partial(_can_read, vocabulary, vectors, encoder))
        self._forms = Memo(functools.partial(_read_as, vocabulary, vectors))

    def known_share(self, words: Sequence[str]) -> float:
        """Return the share of some words that can be read. Marks and numbers do not count."""
        flags = list(map(self._readable.__getitem__, words))
        return flags.count(True) / max(1, len(flags) - flags.count(None))

    def numbered(self, examples: Sequence[Example]) -> tuple[Ragged, list[str | None]]:
        """Return the number of each word, and the forms that those numbers stand for.

        The first form is None, the unknown word. A text with no words is that one word.
        """
        texts: Sequence[Sequence[str]] = [example.words for example in examples]
        if self.vocabulary.pairs:
            texts = list(map(self.vocabulary.forms, texts))
        tokens = itertools.chain.from_iterable(words or ("",) for words in texts)
        forms = list(map(self._forms.__getitem__, tokens))
        numbers = dict(zip(dict.fromkeys([None, *forms]), itertools.count()))
        values = np.fromiter(map(numbers.__getitem__, forms), np.int32, len(forms))
        return encoding.ragged([len(words) or 1 for words in texts], values), list(numbers)

    def lexicon(self, forms: Sequence[str | None], size: int) -> Lexicon:
        """Return the rows and the vectors of `numbered` forms, padded to `size`.

        With pretrained vectors, a word that training never saw has no row. So it is read by its
        vector alone.
        """
        rows = np.full(size, NO_ROW, np.int32)
        rows[: len(forms)] = self.vocabulary.rows(forms)
        rows[1:][rows[1:] == UNKNOWN] = NO_ROW
        if self.vectors is None:
            return Lexicon(rows)
        vectors = np.zeros((size, self.vectors.matrix.shape[1]), np.float32)
        vectors[: len(forms)] = self.vectors.lookup([form or "" for form in forms], self.vocabulary)
        return Lexicon(rows, vectors)

    def phrases_apart(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Cut out each phrase if pairs count as words, since a phrase is then no run of them."""
        if not self.vocabulary.pairs:
            return examples
        return [phrase for example in examples for phrase in example.phrases()]

    def dataset(
        self, layout: Layout, examples: Sequence[Example], targets: labels.Targets | None = None
    ) -> Dataset:
        """Return at least one example as arrays on the host, with what their labels stand for."""
        if self.encoder:
            windows = [self.encoder.tokeniser.windows(self.vocabulary, text) for text in examples]
            words, slots = encoding.in_windows(windows)
            encoded = encoding.encode(layout, examples, words, True)._replace(windows=slots)
            data = Dataset(encoded, Lexicon(np.full(1, NO_ROW)), encoder=self.encoder.weights)
        else:
            words, forms = self.numbered(examples := self.phrases_apart(examples))
            lexicon = self.lexicon(forms, round_up(len(forms), 8))
            data = Dataset(encoding.encode(layout, examples, words), lexicon)
        profile = Profile(
            encoding.size_counts(data.examples, layout is TREES), len(self.vocabulary)
        )
        return data._replace(targets=targets and _as_arrays(targets), profile=profile)


def _as_arrays(targets: labels.Targets) -> Targets:
    """Leave out the sets and the corpora if there are none, which saves their work."""
    shares, is_set, ids = targets
    corpora = ids[:, None] == 1 + np.arange(ids.max())
    return Targets(
        shares.astype(np.float32),
        is_set if is_set.any() else None,
        corpora.astype(np.float32) if ids.any() else None,
    )


def _read_as(vocabulary: Vocabulary, vectors: Vectors | None, token: str) -> str | None:
    """Return the form by which a token is read, or None if it is as any unknown word."""
    if (form := token if vocabulary.pairs else vocabulary.form(token)) in vocabulary:
        return form
    return vectors.corrected(form, vocabulary) if vectors and form else None


def _can_read(
    vocabulary: Vocabulary, vectors: Vectors | None, encoder: Loaded | None, word: str
) -> bool | None:
    """Say whether a token has an embedding, a vector or subwords. It is None for a non-word."""
    if not informal.is_word(form := vocabulary.form(word)):
        return None
    if encoder:
        return encoder.tokeniser.can_read(form)
    if form in vocabulary or not vectors:
        return form in vocabulary
    return any(part in vectors for part in vectors.explained(form, vocabulary))
