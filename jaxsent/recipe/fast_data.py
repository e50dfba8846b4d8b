"""The fast model's training data: the teacher's labels, people's, and made-up texts."""

import collections
import dataclasses
import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jaxsent.applied.inference.model import Model, bundled_parser
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.text import emoji
from jaxsent.applied.text.examples import Example, Span, root_positions
from jaxsent.applied.text.informal import word_set
from jaxsent.applied.text.tokens import lemma
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus, soft
from jaxsent.corpora.loading import read_corpus
from jaxsent.experiments.distil import wholly_labelled
from jaxsent.files import PathLike
from jaxsent.recipe import everyday, framing, teaching
from jaxsent.recipe.everyday import LEVELS
from jaxsent.recipe.frames import changes
from jaxsent.recipe.frames.grammar import Grammar
from jaxsent.recipe.subjects import has_subject, non_answers
from jaxsent.recipe.teaching import Taught
from jaxsent.scales import ASPECT_LABELS, Scale, by_polarity

# How many rows of each domain, and how much each counts. One of the teacher's sentences counts 4.
_ROWS = {
    **{"tweets": (48_000, 2), "reddit": (35_000, 2), "pros_cons": (20_000, 2)},
    **{"finance": (8000, 5), "programming": (3000, 5), "restaurants": (10_000, 4)},
    **{"apps": (4000, 5), "clothing": (10_000, 4), "films": (500, 4), "survey": (4000, 3)},
    **{"market_news": (8000, 3), "daily_life": (15_000, 2), "products": (4000, 5)},
}
_TREES, _ANSWER_TIMES, _ROOT_WEIGHT = 2 * 8544, 3, 6.0
_FRAMED = {"sentences": 70, "plain": 400, "feedback": 150}  # Texts from each frame of a file.
# How many real sentences get each change, under the teacher's label and then under the student's.
_CHANGED = (changes.other_typo, 8000), (changes.masked_swearing, 8000), (changes.other_place, 3000)
_STEADIED = (changes.added_link, 120_000), (changes.other_ending, 40_000), _CHANGED[-1]
_REHEARSED = 250_000  # Trees.
_SWAPPED, _WRAPPED, _CHANGED_WEIGHT = 10_000, {-1: 24_000, 0: 3000, 1: 5000}, 4.0
_WITH_COURTESIES = ("reddit", "tweets", "daily_life", "bank_complaints", "support_messages")
_COMMON, _RARE_WORDS = 6, 20_000

# Nearly half of the aspects in MAMS are neutral and its sentences all mix polarities, which is rare
# elsewhere. So the teacher's label of an aspect is blended with its label of the whole text.
_TEXT_SHARE = 0.25
_TIMES = {"mams": 6, "news": 3}
_TEXTS_A_FRAME, _TAUGHT_TEXTS, _LONGEST = 160, 100_000, 50
# After one of these, "order" or "fit" is a verb.
_BEFORE_VERBS = word_set(
    "i we you they he she it who to n't not never will would could should can 'll 'd do does did "
    "please must might may always also just still definitely really actually"
)


def for_phrases(data_dir: PathLike | None, real: Taught, words: Taught, source: Grammar) -> Corpus:
    """Return the mixture that the Tree-LSTM learns from. `words` is the teacher's of lone words."""
    parts = [treebank(data_dir, _TREES, 1, _ROOT_WEIGHT), real.corpus(), words.corpus()]
    for name, (count, weight) in _ROWS.items():
        rows = everyday.sample(everyday.rows(data_dir, name, "train"), count)
        parts.append(parsed(rows, everyday.SCALES[name], weight))
    parts += [framing.framed(source, _FRAMED), _changed(real, _CHANGED), _wrapped(data_dir, real)]
    neutral = dict.fromkeys(non_answers(data_dir, "train"), np.eye(5)[2])
    return corpora.mixed([*parts, _answers(data_dir), _under_labels(neutral)], LEVELS)


def word_counts(examples: Iterable[Example]) -> collections.Counter[str]:
    """Count the words of some texts, as the model spells them."""
    return collections.Counter(form for own in examples for form in RESPELT.forms(own.words))


def lone_words(real: Taught, polar: Sequence[str]) -> list[str]:
    """Return the common words, every emoji and some `polar` words, to be labelled alone."""
    counts = word_counts(real.trees)
    common = [word for word, n in counts.items() if n >= _COMMON and word.isalpha()]
    return [*common, *emoji.every_form() * 2 * _COMMON, *everyday.sample(polar, _RARE_WORDS)]


def treebank(data_dir: PathLike | None, count: int, of_phrases: float, of_roots: float) -> Corpus:
    """Return so many trees, some of them twice, with a weight on phrases and another on roots."""
    trees = everyday.treebank(data_dir, "train")
    trees = [*trees, *everyday.sample(trees, max(0, count - len(trees)))]
    trees = [dataclasses.replace(t, labels=(*t.labels[:-1], t.labels[-1] + 5)) for t in trees]
    targets = soft(np.vstack([of_phrases * np.eye(5), of_roots * np.eye(5)]))
    return corpora.with_targets(trees, targets, LEVELS)


def parsed(rows: Sequence[tuple[str, int]], scale: Scale, weight: float = 1) -> Corpus:
    """Return labelled texts as trees, on the five levels."""
    read = read_corpus(rows, labels=scale, weight=weight)
    trees = parse(bundled_parser(), read.splits["train"])
    return corpora.with_splits(read, train=trees).onto(LEVELS)


def _answers(data_dir: PathLike | None) -> Corpus:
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
    return parsed(list(polar.items()) * _ANSWER_TIMES, (-1, 1), _CHANGED_WEIGHT)


def for_steadying(student: Model, real: Taught, mixture: Corpus) -> Corpus:
    """Return the student's own labels of its trees, and of sentences that have been changed.

    Its errors under any other label are far larger than what a link does to its score. Under its
    own, that is all that there is left to learn.
    """
    trees = everyday.sample(mixture.splits["train"], _REHEARSED)
    rehearsed = wholly_labelled(trees, teaching.probabilities(student, trees), LEVELS)
    own = real._replace(phrases=teaching.probabilities(student, real.trees))
    return corpora.mixed([rehearsed, _changed(own, _STEADIED)])


def _changed(real: Taught, counts: Iterable[tuple[changes.Change, int]]) -> Corpus:
    """Return real sentences with a change that must not matter, under the label that they had."""
    labels = real.sentences()
    shuffled = everyday.sample(list(labels), len(labels))
    pairs: list[tuple[str, str]] = []
    for change, count in counts:
        pairs += itertools.islice(changes.applied(change, shuffled, "train"), count)
    for text, _, versions in itertools.islice(changes.swapped(shuffled, "train", 2), _SWAPPED):
        pairs += [(text, version) for version in versions]
    return _under_labels({new: labels[text] for text, new in pairs})


def _wrapped(data_dir: PathLike | None, real: Taught) -> Corpus:
    """Return real sentences between greetings and thanks, under the label that they had."""
    labels, signs = real.sentences(), real.sure_signs()
    found = changes.found_in(t for n in _WITH_COURTESIES for t in teaching.texts_of(data_dir, n))
    # Any kind word to the reader is only a courtesy beside a complaint, though not beside a fact.
    kind = changes.to_the_reader(text for text in signs if signs[text] > 0)
    wrapped: dict[str, np.ndarray] = {}
    for sign, count in _WRAPPED.items():
        bodies = everyday.sample([text for text in signs if signs[text] == sign], count)
        polite = changes.wrapped(bodies, "train", found + kind * (sign < 0))
        wrapped |= {new: labels[text] for text, new in zip(bodies, polite, strict=True)}
    return _under_labels(wrapped)


def _under_labels(probabilities: Mapping[str, np.ndarray]) -> Corpus:
    inputs = teaching.inputs(probabilities)
    roots = [dataclasses.replace(given.example, labels=(i,)) for i, given in enumerate(inputs)]
    shares = _CHANGED_WEIGHT * np.reshape(list(probabilities.values()), (-1, 5))
    return corpora.with_targets(parse(bundled_parser(), roots), soft(shares), LEVELS)


def for_aspects(
    data_dir: PathLike | None, real: Taught, source: Grammar, nouns: frozenset[str]
) -> Corpus:
    """Mix MAMS and NewsMTSC with exceptions and comparisons, and with the teacher's labels."""
    parts = [_taught(real, nouns), framing.with_aspects(source, _TEXTS_A_FRAME)]
    for name, times in _TIMES.items():
        path = everyday.find(data_dir, f"aspects/{name}-train.csv")
        parts += [read_corpus(path, labels=ASPECT_LABELS)] * times
    return corpora.mixed(parts)


def _taught(real: Taught, nouns: frozenset[str]) -> Corpus:
    """Return the teacher's label for each run of `nouns` in some of the shorter texts."""
    trees = zip(real.trees, root_positions(real.trees).tolist(), strict=True)
    short = [(tree, root) for tree, root in trees if len(tree.words) <= _LONGEST]
    examples: list[Example] = []
    shares: list[np.ndarray] = []
    for tree, root in everyday.sample(short, _TAUGHT_TEXTS):
        if runs := _noun_runs(RESPELT.forms(tree.words), nouns):
            labels = tuple(range(len(shares), len(shares) + len(runs)))
            examples.append(dataclasses.replace(tree, labels=labels, aspects=tuple(runs)))
            by_word = real.aspects[root + 1 - len(tree.labels) :]
            of_text = _TEXT_SHARE * real.phrases[root] @ by_polarity(5, 3)
            shares += [of_text + (1 - _TEXT_SHARE) * by_word[a:b].mean(axis=0) for a, b in runs]
    return corpora.with_targets(examples, soft(np.round(shares, 2)), ASPECT_LABELS)


def _noun_runs(forms: Sequence[str], nouns: frozenset[str]) -> list[Span]:
    """Return the span of each run of nouns, such as "customer service". A plural ends a run."""
    runs: list[Span] = []
    for at, form in enumerate(forms):
        before = forms[at - 1] if at else ""
        if form not in nouns or before in _BEFORE_VERBS:
            continue
        if runs and runs[-1][1] == at and not (before.endswith("s") and lemma(before) != before):
            runs[-1] = runs[-1][0], at + 1
        else:
            runs.append((at, at + 1))
    return runs
