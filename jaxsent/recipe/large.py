"""Makes the large model, from people's labels and from made-up texts of the kinds that they lack.

That is about two million subwords, which two cores can learn from in two hours.
"""

import collections
import dataclasses
import itertools
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import jax
import numpy as np

from jaxsent.applied.inference.model import as_model, bundled_parser, load
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.text.examples import UNLABELLED, joined
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus, Targets, soft
from jaxsent.corpora.loading import read_corpus
from jaxsent.files import PathLike
from jaxsent.recipe import everyday, fast_data, framing
from jaxsent.recipe.everyday import LEVELS
from jaxsent.recipe.frames import changes, clauses, grammar
from jaxsent.recipe.stages import trained
from jaxsent.scales import ASPECT_LABELS

_ASPECT_TEXTS = {"mams": 4300, "news": 6000}
_ASPECT_SETTINGS = {"epochs": 1, "dropout": 0.1, "epochs_per_pass": 4, "averaging": 1}

# How many rows of each domain, and the most characters in one.
ROWS = {
    "restaurants": (5000, 300),
    "reddit": (6000, 200),
    "tweets": (4000, 200),
    "finance": (4500, 200),
    "pros_cons": (3000, 200),
    "apps": (2500, 300),
    "programming": (1500, 300),
    "clothing": (700, 500),
    "survey": (1800, 250),
    "market_news": (2000, 200),
    "daily_life": (2500, 200),
    "products": (900, 400),
    "films": (120, 1500),
}
_TREES = 12_000  # Some of the treebank's are seen twice.
_FRAMED = {"sentences": 8, "plain": 45, "feedback": 30}  # Texts from each frame of a file.
_WITH_ASPECTS, _FROM_AN_ASPECT_FRAME = {"mams": 4300, "news": 3500}, 14
_COMPLAINTS, _LONGEST_COMPLAINT, _WORDS = 700, 260, 2500
# How many short rows of each polarity are wrapped in courtesies.
_WRAPPED, _LONGEST_WRAPPED = {-1: 1300, 0: 300, 1: 300}, 130
_WRAPPED_DOMAINS = ("apps", "products", "restaurants", "survey", "daily_life")
_PAIRED_SHARE = 0.2
# A whole text has a weight of 1.
_PHRASE_WEIGHT, _WORD_WEIGHT, _ASPECT_WEIGHT, _FRAMED_WEIGHT = 0.1, 0.02, 0.6, 0.3


def rebuild(workdir: Path, data_dir: PathLike | None, output: Path, **settings: str) -> None:
    """Run each stage that has not finished, and write the model into `output`."""
    texts = corpus(data_dir)
    phrases = trained(workdir, "phrases", "large", texts, **settings)
    terms = aspects(data_dir, _ASPECT_TEXTS)
    folder = trained(workdir, "aspects", "table_terms", terms, init=phrases, **_ASPECT_SETTINGS)
    model, config = as_model(load(folder)), load(phrases).config
    model.replace(
        # These are saved in half the room.
        params=jax.tree.map(lambda a: np.float32(np.float16(a)), model.params),
        config=dataclasses.replace(config, data="the corpora in its model card"),
    ).save(output)


def corpus(data_dir: PathLike | None) -> Corpus:
    """Return parsed texts, with labels on their roots and on some of their phrases and words."""
    source = grammar.Grammar("train", clauses.labelled(data_dir, "train"))
    word_levels = _word_levels(data_dir)
    complaints = _complaints(data_dir)
    texts = [
        *(_domain(data_dir, name) for name in ROWS),
        fast_data.parsed([(text, -1) for text in complaints], ASPECT_LABELS),
        fast_data.parsed(_polite(data_dir, complaints), ASPECT_LABELS),
        corpora.weighted(framing.framed(source, _FRAMED), _FRAMED_WEIGHT),
        _aspects_on_words(aspects(data_dir, _WITH_ASPECTS)),
    ]
    lone_words = [pair for pair in word_levels.items() if pair[0].isalpha()]
    words = fast_data.parsed(everyday.sample(lone_words, _WORDS), LEVELS)
    parts = [
        fast_data.treebank(data_dir, _TREES, _PHRASE_WEIGHT, 1),
        _with_word_labels(corpora.mixed(texts, LEVELS), word_levels),
        words,
    ]
    return corpora.mixed(parts)


def aspects(data_dir: PathLike | None, counts: Mapping[str, int]) -> Corpus:
    """Return up to `counts` texts of each corpus of aspects, and the frames that have aspects."""
    source = grammar.Grammar("train", clauses.labelled(data_dir, "train"))
    parts = [framing.with_aspects(source, _FROM_AN_ASPECT_FRAME)]
    for name, count in counts.items():
        path = everyday.find(data_dir, f"aspects/{name}-train.csv")
        read = read_corpus(path, labels=ASPECT_LABELS)
        parts.append(corpora.with_splits(read, train=everyday.sample(read.splits["train"], count)))
    return corpora.mixed(parts)


def _domain(data_dir: PathLike | None, name: str) -> Corpus:
    """Return some of a domain's rows. A share are joined in pairs, in which each keeps its label.

    An encoder lets every word see the whole text. Without the pairs, nothing would keep a sentence
    from taking on the polarity of the one beside it.
    """
    count, longest = ROWS[name]
    rows = [row for row in everyday.rows(data_dir, name, "train") if len(row[0]) <= longest]
    rows = everyday.sample(rows, count)
    # A row that speaks of a group is shown with another group, so that none takes on its label.
    swaps = changes.swapped((text for text, _ in rows), "train", 1)
    versions = {text: version for text, _, (version,) in swaps}
    rows = [(versions.get(text, text), label) for text, label in rows]
    read = fast_data.parsed(rows, everyday.SCALES[name])
    trees = read.splits["train"]
    paired = 2 * int(_PAIRED_SHARE * len(trees) / 2) if longest <= 300 else 0
    pairs = map(joined, trees[:paired:2], trees[1:paired:2])
    read = corpora.with_splits(read, train=[*pairs, *trees[paired:]])
    # The survey's labellers call much plain praise neutral.
    return corpora.weighted(read, 1, own_conventions=name == "survey")


def _complaints(data_dir: PathLike | None) -> list[str]:
    """Return short complaints to a regulator. They have no labels, but each is a complaint."""
    texts = everyday.lines(data_dir, "bank_complaints")
    short = (t for t in texts if len(t) <= _LONGEST_COMPLAINT and t.count("XX") <= 4)
    unredacted = [" ".join(re.sub(r"\bX{2,}(/X+|/\d+)*|[{}]", "", text).split()) for text in short]
    return everyday.sample(unredacted, _COMPLAINTS)


def _polite(data_dir: PathLike | None, complaints: Sequence[str]) -> list[tuple[str, int]]:
    """Return real texts of each polarity between courtesies, with that polarity as their label."""
    by_sign = {
        sign: everyday.with_polarity(data_dir, _WRAPPED_DOMAINS, "train", sign) for sign in _WRAPPED
    }
    rows = [(text, -1) for text in complaints[::4]]
    for sign, count in _WRAPPED.items():
        short = [text for text in by_sign[sign] if len(text) <= _LONGEST_WRAPPED]
        rows += [(text, sign) for text in everyday.sample(short, count)]
    texts = changes.wrapped((text for text, _ in rows), "train")
    return [(text, sign) for text, (_, sign) in zip(texts, rows, strict=True)]


def _aspects_on_words(read: Corpus) -> Corpus:
    """Put each aspect's label on its words, to be read through a classifier of their own.

    That classifier is dropped. It is there so that the encoder learns what the top-down pass needs.
    """
    trees = [
        dataclasses.replace(tree, labels=tuple(tree.node_labels()), aspects=(), origins=())
        for tree in parse(bundled_parser(), read.splits["train"])
    ]
    on_levels = corpora.with_splits(read, train=trees).onto(LEVELS)
    return corpora.weighted(on_levels, _ASPECT_WEIGHT, own_conventions=True)


def _word_levels(data_dir: PathLike | None) -> dict[str, int]:
    """Return the treebank's level of each word, unless a lexicon gives it another polarity."""
    counts = collections.Counter(
        pair
        for tree in everyday.treebank(data_dir, "train")
        for pair in zip(RESPELT.forms(tree.words), tree.labels, strict=False)
    )
    levels = {word: level for (word, level), _ in reversed(counts.most_common())}
    for row in everyday.records(data_dir, "lexicons/afinn.csv"):
        level = 2 + round(float(row["score"]) / 2.1)  # Its scores run from -5 to 5.
        if level != 2 and grammar.sign(levels.get(row["text"], 2)) != grammar.sign(level):
            levels[row["text"]] = level
    return levels


def _with_word_labels(texts: Corpus, word_levels: Mapping[str, int]) -> Corpus:
    """Give each unlabelled word its own level, so that it does not take on that of its text."""
    own, trees = corpora.targets_of(texts), []
    for tree in texts.splits["train"]:
        levels = map(word_levels.get, RESPELT.forms(tree.words))
        labels = (
            len(own.shares) + level if label == UNLABELLED and level is not None else label
            for label, level in itertools.zip_longest(tree.labels, levels)
        )
        trees.append(dataclasses.replace(tree, labels=tuple(labels)))
    of_words = soft(_WORD_WEIGHT * np.eye(5))
    targets = Targets(*map(np.concatenate, zip(own, of_words, strict=True)))
    return corpora.with_targets(trees, targets, LEVELS)
