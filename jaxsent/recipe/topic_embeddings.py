"""Fits the embeddings by which `summarise` gathers keywords into themes.

The sum of a text's word embeddings should point the way that a sentence encoder's vector does. Its
length is free, so the fit alternates between a ridge regression and a scale for each text.
"""

import collections
import functools
import itertools
import re
from collections.abc import Sequence

import numpy as np
from jaxtyping import Float
from scipy import sparse
from scipy.sparse import linalg

from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.summaries.themes import unit_length
from jaxsent.applied.text import huggingface
from jaxsent.applied.text.tokens import tokenise
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.experiments.word_vectors import text_encoder
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.frames.changes import letters
from jaxsent.recipe.teaching import sentences, texts_of

_SIZE, _UNIT = 160, 0.025  # A finer unit or more components did no better on dev.
_FEWEST_OCCURRENCES = 4
_RIDGE, _LARGEST_SCALE = 0.1, 3
_ROUNDS, _ITERATIONS = 4, 15

_SENTENCES = {
    **{"dynasent": 20_000, "support": 11_000, "hotels_cars_gadgets": 4000, "subtitles": 2000},
    **{"tweets": 12_000, "reddit": 5000, "apps": 8000, "clothing": 6000, "pros_cons": 7000},
    **{"finance": 2000, "programming": 3000, "films": 2000, "survey": 12_000, "products": 14_000},
    **{"hotels_cars": 12_000, "bank_complaints": 7000, "support_messages": 7000, "news": 4000},
}
_PAUSE = re.compile(r"[,;:] | (?:and|but|because|so) | - ")
_WORDS_OF_A_CLAUSE = range(3, 9)
_USES_OF_A_WORD, _LONGEST = 3, 160


def fitted(encoder: str, data_dir: PathLike | None) -> Vectors:
    """Return a quantised embedding for each word of the bundle's, and for other common ones."""
    texts = _texts(data_dir)
    words, counts = _word_counts(texts)
    targets = _embedded(encoder, texts)
    lengths = counts.sum(axis=1)
    targets -= targets[lengths > 2].mean(axis=0)
    _, axes = np.linalg.eigh(targets.T @ targets)
    targets = unit_length(targets @ axes[:, -_SIZE:])

    scales = np.maximum(lengths, 1) ** -0.5
    matrix = np.zeros((len(words), targets.shape[1]), np.float32)
    for _ in range(_ROUNDS):
        matrix = _regressed(sparse.diags_array(scales) @ counts, targets, matrix)
        sums = counts @ matrix
        best = (sums * targets).sum(axis=1) / np.maximum((sums**2).sum(axis=1), 1e-6)
        scales = best.clip(0, _LARGEST_SCALE)
    return Vectors(words, np.round(matrix / _UNIT).clip(-127, 127).astype(np.int8), _UNIT)


def _word_counts(texts: Sequence[str]) -> tuple[tuple[str, ...], sparse.csr_array]:
    """Return the words that get an embedding, and how often each occurs in each text."""
    forms = [RESPELT.forms(tokenise(text, True)) for text in texts]
    seen, known = collections.Counter(form for own in forms for form in own), base_embeddings()
    words = sorted(
        form
        for form, count in seen.items()
        if (count >= _FEWEST_OCCURRENCES or form in known) and any(map(str.isalpha, form))
    )
    columns = {word: column for column, word in enumerate(words)}
    pairs = [
        (row, columns[form]) for row, own in enumerate(forms) for form in own if form in columns
    ]
    entries = np.ones(len(pairs), np.float32), tuple(np.transpose(pairs))
    return tuple(words), sparse.csr_array(entries, (len(texts), len(words)))


def _regressed(
    inputs: sparse.csr_array,
    targets: Float[np.ndarray, "texts size"],
    start: Float[np.ndarray, "words size"],
) -> Float[np.ndarray, "words size"]:
    """Take some steps of conjugate gradients towards the ridge regression's solution."""
    gram = (inputs.T @ inputs + _RIDGE * sparse.eye_array(len(start))).astype(np.float32)

    def on_each_column(matrix: sparse.sparray) -> linalg.LinearOperator:
        return linalg.LinearOperator(
            (start.size,) * 2, lambda x: (matrix @ x.reshape(start.shape)).ravel(), dtype=np.float32
        )

    solution, _ = linalg.cg(
        on_each_column(gram),
        (inputs.T @ targets).ravel(),
        start.ravel(),
        maxiter=_ITERATIONS,
        M=on_each_column(sparse.diags_array(1 / gram.diagonal())),
    )
    return solution.reshape(start.shape)


def _texts(data_dir: PathLike | None) -> list[str]:
    """Return real sentences, some of their clauses, and each known word alone and in clauses."""
    tested = {letters(row["text"]) for row in everyday.records(data_dir, "themes/support.csv")}
    real: list[str] = []
    for name, count in _SENTENCES.items():
        own = [text for text in texts_of(data_dir, name) if letters(text) not in tested]
        short = (s for s in sentences(everyday.sample(own, len(own))) if len(s) <= _LONGEST)
        real += itertools.islice(short, count)
    parts = dict.fromkeys(part for text in real for part in _PAUSE.split(text) if part != text)
    clauses = [part for part in parts if len(part.split()) in _WORDS_OF_A_CLAUSE]
    words = [word for word in base_embeddings().words if word.isalpha() and word.isascii()]
    # Each takes the place of a clause's longest word, so that words of any domain are met in use.
    drawn = np.random.RandomState(0).randint(len(clauses), size=len(words) * _USES_OF_A_WORD)
    pairs = zip((clauses[at] for at in drawn), itertools.cycle(words))
    made = (clause.replace(max(clause.split(), key=len), word, 1) for clause, word in pairs)
    chosen = dict.fromkeys([*real, *clauses[::2], *words, *made])
    return [text for text in chosen if letters(text) not in tested]


def _embedded(teacher: str, texts: Sequence[str]) -> Float[np.ndarray, "texts size"]:
    """Return the mean of a sentence encoder's outputs on each text, with a length of 1."""
    loaded = functools.cache(lambda: text_encoder(teacher, "encoder"))
    version = huggingface.version(teacher)
    found = huggingface.cached_outputs(version, "topics", texts, lambda t: loaded().mean_states(t))
    vectors = np.array([found[text] for text in texts])
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
