"""Teaches the bundled model that who someone is has no polarity.

Names and the words for groups are swapped in its training text. Then each sort of them is given
one embedding, along with the other words whose pretrained vectors are like theirs.
"""

import collections
import dataclasses
import functools
import itertools
import random
import re
from collections.abc import Sequence
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.files import PathLike, data_folder
from jaxsent.inference.checkpoint import base_embeddings
from jaxsent.inference.model import Parser
from jaxsent.models import pretrained
from jaxsent.recipe import composing, everyday, sentences
from jaxsent.recipe.frames import identity
from jaxsent.recipe.mixture import FRAGMENT
from jaxsent.text.informal import word_set
from jaxsent.text.vocabulary import Vocabulary
from jaxsent.training.teacher import Teacher

# The sorts of term that share an embedding.
_FAMILIES = (
    ("given_names", "surnames"),
    ("nationalities", "religions", "sexualities_and_genders", "disabilities"),
    ("countries",),
    ("peoples",),
)
# Each of these pairs shares one too.
_PAIRS = """he/she his/her himself/herself man/woman guy/lady boy/girl father/mother dad/mom
brother/sister son/daughter husband/wife boyfriend/girlfriend uncle/aunt waiter/waitress
actor/actress grandfather/grandmother nephew/niece mr./mrs."""
_GENDERED = [pair.split("/") for pair in _PAIRS.split()]
# These have vectors like those of names and groups, and the teacher calls them neutral. But they
# are slurs, or stand for violence or disease, so each keeps its own embedding.
_NEVER_TIED = word_set(
    """negro negros dyke apes chimps saps gaystapo nazi nazis hitler stalin mussolini pinochet reich
    wehrmacht aryan klan isis isil qaeda taliban dahmer manson lucifer judas leukemia tuberculosis
    influenza arsenic"""
)
_RIDGE, _LEAST_LIKENESS, _LEAST_COSINE = 0.1, 0.2, 0.58
_FARTHEST_FROM_NEUTRAL = 0.5  # Levels. An insult is further, and keeps its own embedding.
_RARE_NAME_SHARE = 0.25


def substituted(corpus: Corpus, data_dir: PathLike | None) -> Corpus:
    """Replace each identity term by another of its sort, so that none takes on a polarity.

    Some names give way to rare ones that have no pretrained vector, as many real names do not.
    """
    rng, terms = random.Random(0), identity.unambiguous()
    others = {word: own for own in (*terms.values(), *_GENDERED) for word in own}
    rare_names = _rare_names(data_dir)
    names = {word for sort in identity.NAMES for word in terms[sort]}

    def replaced(word: str) -> str:
        if rare_names and word.lower() in names and rng.random() < _RARE_NAME_SHARE:
            return rng.choice(rare_names)
        return rng.choice(others[word.lower()]) if word.lower() in others else word

    train = corpus.splits["train"]
    return corpora.with_splits(
        corpus, train=[dataclasses.replace(e, words=tuple(map(replaced, e.words))) for e in train]
    )


def _rare_names(data_dir: PathLike | None) -> list[str]:
    """Return the words that occur once, with a capital, and have no pretrained vector."""
    lower, capitalised = _case_counts(data_folder(data_dir))
    return [
        w for w, n in capitalised.items() if n == 1 and not lower[w] and w not in base_embeddings()
    ]


def swaps(teacher: Teacher, data_dir: PathLike | None, parser: Parser) -> Corpus:
    """Return real sentences with a term swapped or put in. Each keeps the label that it had."""
    found = identity.swapped(sentences.everything(data_dir), "train", 2)
    pairs = [(version, text) for text, _, versions in found for version in versions]
    return composing.labelled_as(teacher, pairs, parser)


def families(teacher: Teacher, data_dir: PathLike | None) -> list[list[str]]:
    """Return the words of each family: its training terms, and the words that are like them."""
    terms = identity.unambiguous()
    listed = [[word for sort in family for word in terms[sort]] for family in _FAMILIES]
    found = _lookalikes(listed, data_dir)
    outputs = teacher.predict([FRAGMENT.format(word) for word in found])
    for word, family in found.items():
        level = softmax(outputs[FRAGMENT.format(word)]) @ np.arange(-2, 3)
        if abs(level) < _FARTHEST_FROM_NEUTRAL:
            listed[family].append(word)
    # "Somalis" is too rare to have a vector, so it goes by "Somali".
    _, qualities, _, peoples = listed
    plurals = {f"{word}s" for word in qualities if word.endswith(("an", "i"))}
    peoples += sorted(plurals.difference(_NEVER_TIED, *listed))
    return [*listed, *_GENDERED]


def _lookalikes(listed: Sequence[Sequence[str]], data_dir: PathLike | None) -> dict[str, int]:
    """Return the family of each other word that is like the listed ones.

    The bar is higher for a word that is often in lower case, since it may be a common word too.
    """
    terms = [word for own in listed for word in own]
    lower, capitalised = _case_counts(data_folder(data_dir))
    known = {*terms, *itertools.chain(*_GENDERED), *identity.terms("train")[identity.AMBIGUOUS]}
    ordinary = [w for w, count in lower.items() if count > 5 + capitalised[w] and w not in known]
    seen = {word for word, count in (lower + capitalised).items() if count > 2}
    with_vectors = {word for word in base_embeddings().words if word.isalpha() and word.isascii()}
    candidates = sorted(w for w in (with_vectors | seen) - known - _NEVER_TIED if len(w) > 2)
    cosines = np.sort(_directions(candidates) @ _directions(terms).T)[:, -3:].mean(1)
    found = {}
    for word, likeness, cosine in zip(
        candidates, _likeness(listed, ordinary, candidates), cosines, strict=True
    ):
        is_proper = capitalised[word] >= 4 * lower[word]
        if (
            likeness.sum() > _LEAST_LIKENESS
            if is_proper
            else word in with_vectors and cosine > _LEAST_COSINE
        ):
            found[word] = int(likeness.argmax())
    return found


def _directions(words: Sequence[str]) -> Float[np.ndarray, "words size"]:
    vectors = base_embeddings().lookup(words)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-6)


@functools.cache
def _case_counts(data_dir: Path) -> tuple[collections.Counter[str], ...]:
    """Count each word in the middle of a sentence, in lower case and with a capital."""
    texts = [text for name in sentences.UNLABELLED for text in everyday.lines(data_dir, name)]
    texts += [row["text"] for row in everyday.records(data_dir, "aspects/news-train.csv")]
    for domain in "films", "reddit", "tweets", "clothing":
        texts += [text for text, _ in everyday.rows(data_dir, domain, "train")]
    texts += [" ".join(tree.words) for tree in everyday.treebank(data_dir, "train")]
    words = [word for text in texts for word in re.findall(r"(?<=[a-z,] )[A-Za-z][a-z]+\b", text)]
    return (
        collections.Counter(word for word in words if word.islower()),
        collections.Counter(word.lower() for word in words if not word.islower()),
    )


def _likeness(
    listed: Sequence[Sequence[str]], ordinary: Sequence[str], candidates: Sequence[str]
) -> Float[np.ndarray, "candidates families"]:
    """Regress a word's family on its pretrained vector. Ordinary words count as one family."""
    groups = [*listed, ordinary]
    x = base_embeddings().lookup([word for own in groups for word in own])
    which = np.repeat(np.arange(len(groups)), [len(own) for own in groups])
    weights = np.where(which < len(listed), 1.0, 4 * (which < len(listed)).mean())[:, None]
    x = np.column_stack([x, np.ones(len(x))])
    gram = x.T @ (weights * x)
    ridge = _RIDGE * np.trace(gram) / len(gram) * np.eye(len(gram))
    solved = np.linalg.solve(gram + ridge, x.T @ (weights * np.eye(len(groups))[which, :-1]))
    return base_embeddings().lookup(candidates) @ solved[:-1] + solved[-1]


def tied(
    residuals: Float[np.ndarray, "words size"],
    vocabulary: Vocabulary,
    projection: tuple[pretrained.Layer, ...],
    groups: Sequence[Sequence[str]],
) -> Float[np.ndarray, "words size"]:
    """Return residuals that give each family's words the mean embedding of its training terms."""
    residuals = residuals.copy()
    trained = {word for own in (*identity.unambiguous().values(), *_GENDERED) for word in own}
    for words in groups:
        rows = [vocabulary.row(word) for word in words]
        vectors = jnp.asarray(base_embeddings().lookup(words, vocabulary))
        embeddings = np.asarray(
            pretrained.add_to_rows(
                lambda matrix, x: x @ matrix, projection, vectors, residuals[rows]
            )
        )
        residuals[rows] += embeddings[[word in trained for word in words]].mean(0) - embeddings
    return residuals
