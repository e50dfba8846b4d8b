"""The fast model's training data: the teacher's labels, people's, and made-up texts."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Mapping

import numpy as np

from jaxsent.applied.inference.model import Parser
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.text import emoji
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus, soft
from jaxsent.corpora.loading import read_corpus
from jaxsent.experiments.distil import wholly_labelled
from jaxsent.files import PathLike
from jaxsent.recipe import everyday, framing, texts
from jaxsent.recipe.everyday import LEVELS
from jaxsent.recipe.frames import changes, courtesies, identity
from jaxsent.recipe.frames.grammar import Grammar
from jaxsent.recipe.subjects import has_subject, non_answers
from jaxsent.recipe.taught import Taught

# How many rows of each domain, and how much each counts. One of the teacher's sentences counts 4.
_ROWS = {
    **{"tweets": (48_000, 2), "reddit": (35_000, 2), "pros_cons": (20_000, 2)},
    **{"finance": (8000, 5), "programming": (3000, 5), "restaurants": (10_000, 4)},
    **{"apps": (4000, 5), "clothing": (10_000, 4), "films": (500, 4), "survey": (4000, 3)},
    **{"market_news": (8000, 3), "daily_life": (15_000, 2), "products": (4000, 5)},
}
_TREEBANK_TIMES, _ANSWER_TIMES, _ROOT_WEIGHT = 2, 3, 6.0
_FRAMED = {"sentences": 70, "plain": 400, "feedback": 150}  # Texts from each frame of a file.
# How many real sentences get each change, and keep the label that they had.
_CHANGED = {
    changes.other_typo: 8000,
    changes.other_ending: 20_000,
    changes.added_link: 8000,
    changes.other_place: 3000,
}
_SWAPPED, _WRAPPED, _CHANGED_WEIGHT = 10_000, {-1: 24_000, 0: 3000, 1: 5000}, 4.0
_WITH_COURTESIES = ("reddit", "tweets", "daily_life", "bank_complaints", "support_messages")
FEWEST_OCCURRENCES = 6  # A rarer word keeps no residual, and is read by its vector alone.


def parts(
    data_dir: PathLike | None, parser: Parser, real: Taught, words: Taught, source: Grammar
) -> dict[str, Corpus]:
    """Return each part of the mixture by its name. `words` is the teacher's of `lone_words`."""
    return {
        "treebank": _treebank(data_dir),
        "people": corpora.mixed([_domain(data_dir, name, parser) for name in _ROWS], LEVELS),
        "teacher": wholly_labelled(real.trees, real.phrases, LEVELS),
        "words": wholly_labelled(words.trees, words.phrases, LEVELS),
        "frames": framing.framed(source, parser, _FRAMED),
        "changes": _changed(real, parser),
        "courtesies": _wrapped(data_dir, real, parser),
        "answers": _answers(data_dir, parser),
        "non_answers": _under_labels(
            dict.fromkeys(non_answers(data_dir, "train"), np.eye(5)[2]), parser
        ),
    }


def word_counts(examples: Iterable[Example]) -> collections.Counter[str]:
    """Count the words of some texts, as the model spells them."""
    return collections.Counter(form for own in examples for form in RESPELT.forms(own.words))


def lone_words(real: Taught) -> list[str]:
    """Return the common words and every emoji, for the teacher to label with no context."""
    counts = word_counts(real.trees)
    common = [word for word, n in counts.items() if n >= FEWEST_OCCURRENCES and word.isalpha()]
    return [*common, *emoji.every_form() * FEWEST_OCCURRENCES]


def _treebank(data_dir: PathLike | None) -> Corpus:
    """Return the treebank, with more weight on its roots."""
    trees = everyday.treebank(data_dir, "train")
    trees = [dataclasses.replace(t, labels=(*t.labels[:-1], t.labels[-1] + 5)) for t in trees]
    targets = soft(np.vstack([np.eye(5), _ROOT_WEIGHT * np.eye(5)]))  # Roots have the last five.
    return corpora.with_targets(trees * _TREEBANK_TIMES, targets, LEVELS)


def _domain(data_dir: PathLike | None, name: str, parser: Parser) -> Corpus:
    count, weight = _ROWS[name]
    rows = everyday.sample(everyday.rows(data_dir, name, "train"), count)
    read = read_corpus(rows, labels=everyday.SCALES[name], weight=weight)
    return corpora.with_splits(read, train=parse(parser, read.splits["train"]))


def _answers(data_dir: PathLike | None, parser: Parser) -> Corpus:
    """Return the survey's answers that people found negative or positive.

    Many of the first are requests, such as "faster response", which the teacher calls neutral.
    """
    rows = everyday.records(data_dir, "themes/survey-train.csv")
    signs = {"1": -1, "2": -1, "4": 1, "5": 1}
    polar = {
        r["text"]: signs[r["label"]]
        for r in rows
        if r["label"] in signs and has_subject(r["themes"])
    }
    read = read_corpus(list(polar.items()) * _ANSWER_TIMES, labels=(-1, 1), weight=_CHANGED_WEIGHT)
    return corpora.with_splits(read, train=parse(parser, read.splits["train"])).onto(LEVELS)


def _changed(real: Taught, parser: Parser) -> Corpus:
    """Return real sentences with a change that must not matter, under the label that they had."""
    labels = real.sentences()
    shuffled = everyday.sample(list(labels), len(labels))
    pairs: list[tuple[str, str]] = []
    for number, (change, count) in enumerate(_CHANGED.items()):
        own = shuffled[number :: len(_CHANGED)]
        pairs += itertools.islice(changes.applied(change, own, "train"), count)
    for text, _, versions in itertools.islice(identity.swapped(shuffled, "train", 2), _SWAPPED):
        pairs += [(text, version) for version in versions]
    return _under_labels({new: labels[text] for text, new in pairs}, parser)


def _wrapped(data_dir: PathLike | None, real: Taught, parser: Parser) -> Corpus:
    """Return real sentences between greetings and thanks, under the label that they had."""
    labels, signs = real.sentences(), real.sure_signs()
    found = courtesies.found_in(t for n in _WITH_COURTESIES for t in texts.texts_of(data_dir, n))
    # Any kind word to the reader is only a courtesy beside a complaint, though not beside a fact.
    kind = courtesies.to_the_reader(text for text in signs if signs[text] > 0)
    wrapped: dict[str, np.ndarray] = {}
    for sign, count in _WRAPPED.items():
        bodies = everyday.sample([text for text in signs if signs[text] == sign], count)
        polite = courtesies.wrapped(bodies, "train", found + kind * (sign < 0))
        wrapped |= {new: labels[text] for text, new in zip(bodies, polite, strict=True)}
    return _under_labels(wrapped, parser)


def _under_labels(probabilities: Mapping[str, np.ndarray], parser: Parser) -> Corpus:
    inputs = texts.inputs(probabilities)
    roots = [dataclasses.replace(given.example, labels=(i,)) for i, given in enumerate(inputs)]
    shares = _CHANGED_WEIGHT * np.reshape(list(probabilities.values()), (-1, 5))
    return corpora.with_targets(parse(parser, roots), soft(shares), LEVELS)
