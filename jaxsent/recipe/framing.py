"""Turns frames into training data, with real clauses in their slots."""

import collections
import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float

from jaxsent.applied.inference.model import bundled_parser
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.text.examples import UNLABELLED
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus, Targets, plain
from jaxsent.files import PathLike
from jaxsent.recipe import teaching
from jaxsent.recipe.everyday import LEVELS
from jaxsent.recipe.frames import clauses, grammar
from jaxsent.recipe.frames.clauses import Clause
from jaxsent.recipe.frames.grammar import Grammar
from jaxsent.recipe.teaching import Taught
from jaxsent.scales import ASPECT_LABELS, by_polarity

_ROOT_WEIGHT, _PHRASE_WEIGHT = 3.0, 0.7
_ADJECTIVE = re.compile(r"\b(?:very|so|too|really|extremely|pretty|quite|was|is) ([a-z]+)[.,!]")
_ASIDE = re.compile(
    r"\b(?:after|as|at|because|before|during|for|from|if|in|on|since|when|which|while|who|with)"
    r"(?: [A-Za-z]+){2,9}(?=[.,])"
)


def training_grammar(data_dir: PathLike | None, real: Taught, words: Taught) -> Grammar:
    """Return the training frames, with the clauses whose sign people or the teacher are sure of."""
    signs = real.sure_signs()
    simple = [clause for text, sign in signs.items() if (clause := clauses.plain(text, sign))]
    found = [*clauses.labelled(data_dir, "train"), *(clause for clause in simple if clause.sign)]
    found += _with_more_adjectives(real, words, [clause for clause in found if clause.verb])
    held_out = {c.text for split in ("dev", "test") for c in clauses.labelled(data_dir, split)}
    return Grammar(
        "train",
        [clause for clause in found if clause.text not in held_out],
        contexts=[clause.text for clause in simple if not clause.sign],
        asides=[
            aside for text, sign in signs.items() if not sign for aside in _ASIDE.findall(text)
        ],
    )


def _with_more_adjectives(real: Taught, words: Taught, copular: Sequence[Clause]) -> list[Clause]:
    """Give real subjects each adjective that has a clear sign, since clauses repeat a few."""
    counts = collections.Counter(word for text in real.texts for word in _ADJECTIVE.findall(text))
    rng, found = np.random.default_rng(0), []
    for word, sign in words.sure_signs().items():
        if sign and counts[word] and clauses.plain(f"it is {word}", sign):
            for i in rng.integers(len(copular), size=int(np.log2(counts[word])) + 1).tolist():
                _, _, subject, verb, _ = copular[i]
                found.append(Clause(f"{subject} {verb} {word}", sign, subject, verb, word))
    return found


def framed(source: Grammar, counts: Mapping[str, int]) -> Corpus:
    """Return new texts, labelled at the root and at the phrases that are nodes.

    `counts` says how many to make from each frame of a file, such as "sentences".
    """
    frames = [f for name, count in counts.items() for f in grammar.frames(name, "train") * count]
    made = [source.fill(frame) for frame in frames]
    inputs = teaching.inputs([own.text for own in made])
    rows: dict[tuple[float, float], int] = {}  # By level and weight.
    trees = []
    parsed = parse(bundled_parser(), [given.example for given in inputs])
    for own, given, tree in zip(made, inputs, parsed, strict=True):
        wanted = {(start, end): (level, _PHRASE_WEIGHT) for start, end, level in own.phrases}
        targets = [wanted.get(span) for span in tree.node_spans(given.offsets)]
        targets[-1] = own.level, _ROOT_WEIGHT
        labels = (rows.setdefault(t, len(rows)) if t else UNLABELLED for t in targets)
        trees.append(dataclasses.replace(tree, labels=tuple(labels)))
    shares = np.array([weight * _shares(level) for level, weight in rows])
    is_set = np.array([level in (grammar.POSITIVE, grammar.NEGATIVE) for level, _ in rows])
    return corpora.with_targets(trees, Targets(shares, is_set, np.zeros(len(rows), int)), LEVELS)


def _shares(level: float) -> Float[np.ndarray, " 5"]:
    """Divide a level between the two whole levels that it lies between."""
    if level in (grammar.POSITIVE, grammar.NEGATIVE):
        return by_polarity(3, 5)[2 if level == grammar.POSITIVE else 0]
    return np.maximum(0, 1 - abs(np.arange(5) - level))


def with_aspects(source: Grammar, count: int) -> Corpus:
    """Return `count` texts from each frame that has aspect terms, with the polarity of each."""
    made = [source.fill(frame) for frame in grammar.frames("aspects", "train") * count]
    examples = []
    for own, given in zip(made, teaching.inputs([own.text for own in made]), strict=True):
        starts = [start for start, _ in given.offsets]
        firsts = [starts.index(term.start) for term in own.terms]  # A term is one word.
        labels = tuple(grammar.sign(term.level) + 1 for term in own.terms)
        aspects = tuple((first, first + 1) for first in firsts)
        examples.append(dataclasses.replace(given.example, labels=labels, aspects=aspects))
    return corpora.with_targets(examples, plain(3), ASPECT_LABELS)
