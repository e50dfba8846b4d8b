"""Chooses the texts that the topic embeddings learn from, and gets a teacher's for each."""

import functools
import itertools
import re
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Float

from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.text import huggingface
from jaxsent.experiments.word_vectors import text_encoder
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.texts import sentences, texts_of

_SENTENCES = {
    **{"dynasent": 20_000, "support": 11_000, "hotels_cars_gadgets": 4000, "subtitles": 2000},
    **{"tweets": 12_000, "reddit": 5000, "apps": 8000, "clothing": 6000, "pros_cons": 7000},
    **{"finance": 2000, "programming": 3000, "films": 2000, "survey": 12_000, "products": 14_000},
    **{"hotels_cars": 12_000, "bank_complaints": 7000, "support_messages": 7000, "news": 4000},
}
_PAUSE = re.compile(r"[,;:] | (?:and|but|because|so) | - ")
_WORDS_OF_A_CLAUSE = range(3, 9)
_USES_OF_A_WORD, _LONGEST = 3, 160


def texts(data_dir: PathLike | None) -> list[str]:
    """Return real sentences, some of their clauses, and each known word alone and in clauses."""
    tested = {_letters(row["text"]) for row in everyday.records(data_dir, "themes/support.csv")}
    real: list[str] = []
    for name, count in _SENTENCES.items():
        own = [text for text in texts_of(data_dir, name) if _letters(text) not in tested]
        short = (s for s in sentences(everyday.sample(own, len(own))) if len(s) <= _LONGEST)
        real += itertools.islice(short, count)
    parts = dict.fromkeys(part for text in real for part in _PAUSE.split(text) if part != text)
    clauses = [part for part in parts if len(part.split()) in _WORDS_OF_A_CLAUSE]
    words = [word for word in base_embeddings().words if word.isalpha() and word.isascii()]
    made = _with_words(clauses, words * _USES_OF_A_WORD)
    chosen = dict.fromkeys([*real, *clauses[::2], *words, *made])
    return [text for text in chosen if _letters(text) not in tested]


def _letters(text: str) -> str:
    """Return what a text shares with its near copies, which must not be learned from either."""
    return "".join(filter(str.isalpha, text.lower()))


def _with_words(clauses: Sequence[str], words: Sequence[str]) -> Iterator[str]:
    """Put each word in place of a clause's longest, so that words of any domain are met in use."""
    for word, at in zip(
        words, np.random.RandomState(0).randint(len(clauses), size=len(words)), strict=True
    ):
        yield clauses[at].replace(max(clauses[at].split(), key=len), word, 1)


def embedded(teacher: str, texts: Sequence[str]) -> Float[np.ndarray, "texts size"]:
    """Return the mean of a sentence encoder's outputs on each text, with a length of 1."""
    loaded = functools.cache(lambda: text_encoder(teacher, "encoder"))
    version = huggingface.version(teacher)
    found = huggingface.cached_outputs(version, "topics", texts, lambda t: loaded().mean_states(t))
    vectors = np.array([found[text] for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
