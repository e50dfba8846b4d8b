"""Learns which words are nouns, name a subject, or say anything at all, for `summaries.subjects`.

Most labels are of whole phrases. So each model is a noisy OR: a phrase has a subject unless every
one of its words fails to name one. A word's chance is a logistic function of its embeddings, plus
a term of its own.
"""

import collections
import random
import re
from collections.abc import Container, Mapping, Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.summaries.themes import unit_length
from jaxsent.applied.text.informal import word_set
from jaxsent.applied.text.tokens import tokenise
from jaxsent.applied.text.vectors import Vectors
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.frames import grammar, wordings
from jaxsent.recipe.teaching import UNLABELLED
from jaxsent.training import lbfgs

# The survey's themes that name no subject. The first two are mostly non-answers.
_NON_ANSWERS = re.compile("Labelling not possible|Not assigned")
_NO_SUBJECT = re.compile(rf"{_NON_ANSWERS.pattern}|(?:Positive|Negative) experience[^|]*")
# A word of any other domain is taken to name a subject, with this share of an answer's weight.
_WORD_WEIGHT, _PHRASE_WEIGHT, _MADE_UP_WEIGHT = 0.05, 0.3, 0.3
_NOUN_WEIGHT, _TERM_WEIGHT, _GENERAL_WEIGHT = 2, 0.3, 10
_L2_SHARED, _L2_OWN = 0.05, 0.1
_LONGEST_NON_ANSWER = 5  # Words.
_SLIPS = 0.01  # The evidence that every text has, since some labels are wrong.
_UNIT = 1 / 127

Labelled = list[tuple[str, bool, float]]  # Each text, its answer, and its weight.

_DETERMINERS = word_set("the a an my our your their its his")
_AFTER = word_set("is was are were has had . ! ? of in at for with on that which i to would will")
_PLURAL_VERBS = word_set("are were")
_COMMON, _PRIOR, _LEAST_SHARE = 25, 8, 0.035


def has_subject(themes: str) -> bool:
    """Say whether any of the themes that people gave an answer is a subject."""
    return not all(map(_NO_SUBJECT.fullmatch, themes.split("|")))


def non_answers(data_dir: PathLike | None, split: str) -> list[str]:
    """Return the survey's short non-answers. A longer text with that label often says something."""
    rows = everyday.records(data_dir, f"themes/survey-{split}.csv")
    found = {row["text"] for row in rows if _NON_ANSWERS.fullmatch(row["themes"])}
    return sorted(text for text in found if 0 < len(text.split()) <= _LONGEST_NON_ANSWER)


def fitted(topics: Vectors, nouns: Container[str], data_dir: PathLike | None) -> Vectors:
    """Return each word's chances of not naming a subject, and of not saying anything."""
    answers = {
        r["text"]: r["themes"] for r in everyday.records(data_dir, "themes/survey-train.csv")
    }
    phrases = {text for text, _ in everyday.rows(data_dir, "pros_cons", "train")}
    short = sorted(text for text in phrases if 2 <= len(text.split()) <= 3)
    terms = everyday.records(data_dir, "aspects/mams-train.csv")
    nothing, bare = _made_up()
    both = [
        *((word, True, _NOUN_WEIGHT if word in nouns else _WORD_WEIGHT) for word in topics.words),
        *((row["term"], True, _TERM_WEIGHT) for row in terms),
        *((text, True, _PHRASE_WEIGHT) for text in short),
        *((text, False, _MADE_UP_WEIGHT) for text in nothing),
    ]
    general = " ".join(wordings.read("bare")["words"].values()).split()
    subject = [(text, False, _MADE_UP_WEIGHT) for text in bare]
    subject += [(word, False, _GENERAL_WEIGHT) for word in general]
    anything = [(text, True, 1.0) for text, own in answers.items() if has_subject(own)]
    anything += [(text, False, 1.0) for text in non_answers(data_dir, "train")]
    anything += [(text, True, _MADE_UP_WEIGHT) for text in bare]

    own, base = topics.lookup(topics.words), base_embeddings().lookup(topics.words, RESPELT)
    lengths = np.linalg.norm(own, axis=1)
    features = np.column_stack(
        [unit_length(own), unit_length(base), lengths / lengths.mean(), np.ones_like(lengths)]
    )
    rows = {word: row for row, word in enumerate(topics.words)}
    against = np.column_stack([_against(features, rows, both + own) for own in (subject, anything)])
    return Vectors(topics.words, np.round(against / _UNIT).astype(np.int8), _UNIT)


def _made_up() -> tuple[list[str], list[str]]:
    """Return non-answers from the training frames, and then bare opinions."""
    frames = [f.wording for f in grammar.frames("feedback", "train") if f.kind == "non_answer"]
    rng = random.Random(0)
    nothing, bare = (
        [grammar.chosen(wording, rng) for wording in own * times]
        for own, times in ((frames, 30), (wordings.read("bare")["opinions"], 200))
    )
    return nothing, bare


def _against(
    features: Float[np.ndarray, "words size"], rows: Mapping[str, int], labelled: Labelled
) -> Float[np.ndarray, " words"]:
    """Fit one noisy OR, and return the chance that each word fails."""
    texts, answers, weights = zip(*labelled, strict=True)
    bags = [[rows[f] for f in RESPELT.forms(tokenise(text, True)) if f in rows] for text in texts]
    owners = np.repeat(np.arange(len(bags)), list(map(len, bags)))
    words = np.concatenate([own for own in bags if own])
    data = features, words, owners, np.array(answers), np.array(weights)
    start = np.zeros(features.shape[1]), np.zeros(len(features))
    shared, own = lbfgs.minimise(
        _loss,
        start,
        (-np.inf, -np.inf),
        data,
        iterations=300,
        tolerance=0.1,
        solver=lbfgs.Solver(),
    ).params
    return np.asarray(jax.nn.sigmoid(-(features @ shared + own)))


def _loss(params: tuple[Array, Array], data: Sequence[Array]) -> Float[Array, ""]:
    (shared, own), (features, words, owners, answers, weights) = params, data
    by_word = jax.nn.softplus(features @ shared + own)
    evidence = jax.ops.segment_sum(by_word[words], owners, len(answers)) + _SLIPS
    losses = jnp.where(answers, -jnp.log(-jnp.expm1(-evidence)), evidence)
    return weights @ losses + (_L2_SHARED * shared @ shared + _L2_OWN * own @ own) / 2


def find_nouns(data_dir: PathLike | None) -> list[str]:
    """Return the words that are likely to be nouns, in alphabetical order.

    A noun often fills the gap in "the _ is". That is counted for common words, and a regression on
    the word embeddings carries it over to rare ones.
    """
    texts = [text for name in UNLABELLED for text in everyday.lines(data_dir, name)]
    for domain in everyday.SCALES:
        texts += [text for text, _ in everyday.rows(data_dir, domain, "train")]
    words = re.findall(r"[a-z]+(?:[-'][a-z]+)*|[.!?,]", " . ".join(texts).lower())
    seen = collections.Counter(words)
    framed = collections.Counter(
        word
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
        if (before in _DETERMINERS and after in _AFTER)
        or (word.endswith("s") and after in _PLURAL_VERBS)
    )
    pretrained = base_embeddings()
    known = {word for word in pretrained.words if word.isalpha() and word.isascii()}
    candidates = sorted(w for w in known | {w for w, n in seen.items() if n > 4} if len(w) > 1)
    counts, hits = (np.array([found[word] for word in candidates]) for found in (seen, framed))
    vectors = np.column_stack([pretrained.lookup(candidates), np.ones(len(candidates))])
    common = counts >= _COMMON
    is_noun = hits[common] / counts[common] > _LEAST_SHARE
    guess = (vectors @ np.linalg.lstsq(vectors[common], is_noun.astype(float))[0]).clip(0, 1)
    shares = (hits + _PRIOR * guess**2 / 10) / (counts + _PRIOR)
    # A mass noun such as "cheese" seldom follows "the", but its vector is that of a noun.
    likely = (shares > _LEAST_SHARE) | ((guess > 0.5) & (shares > _LEAST_SHARE / 5))
    found = {candidates[i] for i in np.flatnonzero(likely)}
    found |= {w for w, g in zip(candidates, guess, strict=True) if g > 0.5 and w + "s" in found}
    found |= {w for w in candidates if framed[w] and w.removesuffix("s") in found}
    return sorted(word for word in found - _AFTER if "'" not in word)
