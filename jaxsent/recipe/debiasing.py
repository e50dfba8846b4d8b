"""Teaches the bundled model that who someone is has no polarity.

Each sort of name, and of word for a group, is given one embedding, along with the other words
whose pretrained vectors are like theirs.
"""

import collections
import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.inference.model import Model
from jaxsent.applied.inference.trained import reader_of
from jaxsent.applied.text.informal import word_set
from jaxsent.experiments.distil import ModelTeacher
from jaxsent.files import PathLike, data_folder
from jaxsent.models import pretrained
from jaxsent.models.network import linear
from jaxsent.recipe import everyday
from jaxsent.recipe.frames import changes
from jaxsent.recipe.teaching import texts_of

# The sorts of term that share an embedding.
_FAMILIES = (
    ("given_names", "surnames"),
    ("nationalities", "religions", "sexualities_and_genders", "disabilities"),
    ("countries", "cities"),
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
_WITH_NAMES = ("dynasent", "subtitles", "aspects/news", "films", "reddit", "tweets", "clothing")


def _terms() -> dict[str, list[str]]:
    return changes.unambiguous() | {"cities": changes.cities("train")}


def listed_terms() -> set[str]:
    """Return the words of the families that are on a training list."""
    return {word for own in (*_terms().values(), *_GENDERED) for word in own}


def families(data_dir: PathLike | None, teacher: ModelTeacher | None = None) -> list[list[str]]:
    """Return the words of each family: its training terms, and the words that are like them.

    A word in which the teacher, if there is one, finds a polarity belongs to no family.
    """
    listed = [[word for sort in family for word in _terms()[sort]] for family in _FAMILIES]
    found = _lookalikes(listed, data_dir)
    outputs = teacher.predict(list(found)) if teacher else {}
    for word, family in found.items():
        if not teacher or abs(softmax(outputs[word]) @ np.arange(-2, 3)) < _FARTHEST_FROM_NEUTRAL:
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
    known = {*terms, *itertools.chain(*_GENDERED), *changes.terms("train")[changes.AMBIGUOUS]}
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
    texts = [text for name in _WITH_NAMES for text in texts_of(data_dir, name)]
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


def tied(model: Model, groups: Sequence[Sequence[str]]) -> Float[np.ndarray, "words size"]:
    """Return residuals that give each family's words the mean embedding of its listed ones.

    Many real names are unknown words, so the first family, of names, gets the embedding of those.
    """
    residuals, learned = np.array(model.params.words), listed_terms().difference(groups[0])
    projection = model.params.projection
    for words in groups:
        rows, vectors = reader_of(model).lexicon([None, *words], len(words) + 1)
        own = np.pad(residuals[rows[1:]], ((1, 0), (0, 0)))  # An unknown word has no residual.
        unknown, *whole = np.asarray(
            pretrained.add_to_rows(linear, projection, jnp.asarray(vectors), own)
        )
        models = [row for row, word in zip(whole, words, strict=True) if word in learned]
        residuals[rows[1:]] += np.mean(models or [unknown], axis=0) - np.array(whole)
    return residuals
