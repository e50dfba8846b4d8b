"""The training data that teaches constructions: frames around real clauses, and real sentences."""

import collections
import dataclasses
import re
from collections.abc import Mapping, Sequence

import numpy as np
from jaxtyping import Float
from scipy.special import softmax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.targets import Targets, soft
from jaxsent.files import PathLike
from jaxsent.inference.model import Parser
from jaxsent.inference.parsing import parse
from jaxsent.recipe import everyday, sentences
from jaxsent.recipe.frames import clauses, grammar
from jaxsent.recipe.frames.clauses import Clause
from jaxsent.recipe.frames.grammar import Framed, Grammar
from jaxsent.recipe.mixture import FRAGMENT
from jaxsent.scales import by_polarity
from jaxsent.text.examples import UNLABELLED, Example
from jaxsent.training.teacher import Teacher

_ROOT_WEIGHT, _PHRASE_WEIGHT, _REAL_WEIGHT = 3.0, 0.7, 4.0
_SURE = 0.85  # The teacher is trusted where it gives one polarity this probability.
_ADJECTIVE = re.compile(r"\b(?:very|so|too|really|extremely|pretty|quite|was|is) ([a-z]+)[.,!]")
_ASIDE = re.compile(
    r"\b(?:after|as|at|because|before|during|for|from|if|in|on|since|when|which|while|who|with)"
    r"(?: [A-Za-z]+){2,9}(?=[.,])"
)
_FEWEST_OCCURRENCES = 3
_LEVELS = tuple(range(5))


def training_grammar(teacher: Teacher, data_dir: PathLike | None) -> Grammar:
    """Return the training frames, with the clauses whose sign people or the teacher are sure of."""
    signs = _sure_signs(teacher, sentences.everything(data_dir))
    plain = [clause for text, sign in signs.items() if (clause := clauses.plain(text, sign))]
    found = [*clauses.labelled(data_dir, "train"), *(clause for clause in plain if clause.sign)]
    found += _with_more_adjectives(teacher, data_dir, [clause for clause in found if clause.verb])
    held_out = {c.text for split in ("dev", "test") for c in clauses.labelled(data_dir, split)}
    return Grammar(
        "train",
        [clause for clause in found if clause.text not in held_out],
        contexts=[clause.text for clause in plain if not clause.sign],
        asides=[
            aside for text, sign in signs.items() if not sign for aside in _ASIDE.findall(text)
        ],
    )


def _sure_signs(teacher: Teacher, texts: Sequence[str]) -> dict[str, int]:
    """Return -1, 0 or 1 for each text whose polarity the teacher is sure of."""
    outputs = teacher.predict(texts)
    polarities = softmax([outputs[text] for text in texts], axis=1) @ by_polarity(5, 3)
    return {
        t: int(p.argmax()) - 1 for t, p in zip(texts, polarities, strict=True) if p.max() >= _SURE
    }


def _with_more_adjectives(
    teacher: Teacher, data_dir: PathLike | None, copular: Sequence[Clause]
) -> list[Clause]:
    """Give real subjects each adjective that has a clear sign, since clauses repeat a few."""
    texts = sentences.everything(data_dir)
    texts += [
        text for name in everyday.SCALES for text, _ in everyday.rows(data_dir, name, "train")
    ]
    counts = collections.Counter(word for text in texts for word in _ADJECTIVE.findall(text))
    words = {FRAGMENT.format(w): w for w, n in counts.items() if n >= _FEWEST_OCCURRENCES}
    rng, found = np.random.default_rng(0), []
    for text, sign in _sure_signs(teacher, list(words)).items() if words else ():
        word = words[text]
        if sign and clauses.plain(text, sign):
            for i in rng.integers(len(copular), size=int(np.log2(counts[word])) + 1).tolist():
                _, _, subject, verb, _ = copular[i]
                found.append(Clause(f"{subject} {verb} {word}", sign, subject, verb, word))
    return found


def framed(source: Grammar, parser: Parser, counts: Mapping[str, int]) -> Corpus:
    """Return new texts, labelled at the root and at the phrases that are nodes.

    `counts` says how many to make from each frame of a file, such as "sentences".
    """
    frames = [f for name, count in counts.items() for f in grammar.frames(name, "train") * count]
    made = [source.fill(frame) for frame in frames]
    inputs = sentences.inputs([own.text for own in made])
    rows: dict[tuple[float, float], int] = {}  # By level and weight.
    trees = []
    for own, given, tree in zip(
        made, inputs, parse(parser, [given.example for given in inputs]), strict=True
    ):
        wanted = {(start, end): (level, _PHRASE_WEIGHT) for start, end, level in own.phrases}
        targets = [wanted.get(span) for span in tree.node_spans(given.offsets)]
        targets[-1] = own.level, _ROOT_WEIGHT
        labels = (rows.setdefault(t, len(rows)) if t else UNLABELLED for t in targets)
        trees.append(dataclasses.replace(tree, labels=tuple(labels)))
    shares = np.array([weight * _shares(level) for level, weight in rows])
    is_set = np.array([level in (grammar.POSITIVE, grammar.NEGATIVE) for level, _ in rows])
    return corpora.with_targets(trees, Targets(shares, is_set, np.zeros(len(rows), int)), _LEVELS)


def _shares(level: float) -> Float[np.ndarray, " 5"]:
    """Divide a level between the two whole levels that it lies between."""
    if level in (grammar.POSITIVE, grammar.NEGATIVE):
        return by_polarity(3, 5)[2 if level == grammar.POSITIVE else 0]
    return np.maximum(0, 1 - abs(np.arange(5) - level))


def real(teacher: Teacher, data_dir: PathLike | None, parser: Parser) -> Corpus:
    """Return once more the real sentences with a construction that the teacher is sure of."""
    involved = list(filter(sentences.CONSTRUCTION.search, sentences.everything(data_dir)))
    texts = [text for text, sign in _sure_signs(teacher, involved).items() if sign]
    return labelled_as(teacher, list(zip(texts, texts, strict=True)), parser)


def labelled_as(teacher: Teacher, pairs: Sequence[tuple[str, str]], parser: Parser) -> Corpus:
    """Parse the first text of each pair, and give its root the teacher's label of the second."""
    outputs = teacher.predict([shown for _, shown in pairs])
    shares = softmax(np.reshape([outputs[shown] for _, shown in pairs], (-1, 5)), axis=1)
    inputs = sentences.inputs([text for text, _ in pairs])
    texts = [dataclasses.replace(given.example, labels=(i,)) for i, given in enumerate(inputs)]
    return corpora.with_targets(parse(parser, texts), soft(_REAL_WEIGHT * shares), _LEVELS)


def with_terms(made: Sequence[Framed]) -> list[Example]:
    """Return texts made from frames as examples of aspects, each labelled 0, 1 or 2."""
    examples = []
    for own, given in zip(made, sentences.inputs([own.text for own in made]), strict=True):
        starts = [start for start, _ in given.offsets]
        firsts = [starts.index(term.start) for term in own.terms]  # A term is one word.
        labels = tuple(grammar.sign(term.level) + 1 for term in own.terms)
        aspects = tuple((first, first + 1) for first in firsts)
        examples.append(dataclasses.replace(given.example, labels=labels, aspects=aspects))
    return examples
