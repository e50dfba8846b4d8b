"""The aspect classifier's training data: people's labels, frames, and the teacher's labels."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from jaxsent.applied.text.examples import Example, Span, root_positions
from jaxsent.applied.text.informal import word_set
from jaxsent.applied.text.tokens import lemma
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus, soft
from jaxsent.corpora.loading import read_corpus
from jaxsent.files import PathLike
from jaxsent.recipe import everyday, framing
from jaxsent.recipe.frames.grammar import Grammar
from jaxsent.recipe.taught import Taught
from jaxsent.scales import ASPECT_LABELS, by_polarity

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


def corpus(
    data_dir: PathLike | None, real: Taught, source: Grammar, nouns: frozenset[str]
) -> Corpus:
    """Mix MAMS and NewsMTSC with exceptions and comparisons, and with the teacher's labels."""
    parts = [_taught(real, nouns), framing.with_aspects(source, _TEXTS_A_FRAME)]
    for name, times in _TIMES.items():
        path = everyday.find(data_dir, f"aspects/{name}-train.csv")
        parts += [read_corpus(path, labels=ASPECT_LABELS)] * times
    return corpora.with_splits(corpora.mixed(parts), dev=[])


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
