"""The bundled model's training data: the treebank, people's labels, and the teacher's."""

import collections
import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import softmax

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.loading import read_corpus
from jaxsent.corpora.targets import soft
from jaxsent.files import PathLike
from jaxsent.inference.model import Parser
from jaxsent.inference.parsing import parse
from jaxsent.recipe import everyday, sentences
from jaxsent.text import emoji, examples
from jaxsent.text.examples import Example
from jaxsent.text.vocabulary import RESPELT
from jaxsent.training.distil import Sampling, teacher_labelled
from jaxsent.training.teacher import Teacher

_PHRASES_A_SENTENCE = 0.35
_FEWEST_OCCURRENCES = 8  # For a word to be labelled by itself.
# How many rows of each domain, and how much each counts.
ROWS = {
    "tweets": (40_000, 2),
    "reddit": (35_466, 2),
    "pros_cons": (20_000, 2),
    "finance": (7453, 5),
    "programming": (2953, 5),
    "restaurants": (9695, 4),
    "apps": (3906, 5),
    "clothing": (8000, 5),
    "films": (600, 4),
}
_TREEBANK_TIMES, _ROOT_WEIGHT = 2, 2.0
_LONG_TEXTS, _LONG_WEIGHT = 1200, 8.0
# The teacher misreads fragments: it calls "superb" neutral and "not great" positive. In this frame
# its correlation with the treebank's dev labels rises from 0.51 to 0.70 on words, and 0.69 to 0.76
# on pairs.
FRAGMENT = "It is {}."
_STRAY = 1.4  # Levels. A word's label in the treebank is dropped if the teacher's is so far off.


def by_people(teacher: Teacher, data_dir: PathLike | None, parser: Parser) -> list[Corpus]:
    """Return the treebank, with more weight on its roots, and the rows of each domain."""
    trees = _without_strays(teacher, everyday.treebank(data_dir, "train"))
    roots = [dataclasses.replace(t, labels=(*t.labels[:-1], t.labels[-1] + 5)) for t in trees]
    targets = soft(np.vstack([np.eye(5), _ROOT_WEIGHT * np.eye(5)]))  # Roots have the last five.
    parts = [corpora.with_targets(roots * _TREEBANK_TIMES, targets, tuple(range(5)))]
    for domain, (count, weight) in ROWS.items():
        rows = everyday.sample(everyday.rows(data_dir, domain, "train"), count)
        read = read_corpus(
            rows, labels=everyday.SCALES[domain], weight=weight, own_conventions=True
        )
        parts.append(corpora.with_splits(read, train=parse(parser, read.splits["train"])))
    return parts


def _without_strays(teacher: Teacher, trees: Sequence[Example]) -> list[Example]:
    """Unlabel the words whose treebank label is far from the teacher's.

    A word was rated once for all its occurrences, so one slip would be learned by heart.
    """
    rated = {pair for tree in trees for pair in zip(tree.words, tree.labels, strict=False)}
    asked = {
        word: FRAGMENT.format(word)
        for word, _ in sorted(rated)
        if word.isalpha() and word.islower()
    }
    outputs = teacher.predict(list(asked.values()))
    level = {word: softmax(outputs[text]) @ np.arange(5) for word, text in asked.items()}
    strays = {word for word, label in rated if abs(level.get(word, label) - label) > _STRAY}

    def kept(tree: Example) -> tuple[int, ...]:
        pairs = itertools.zip_longest(tree.words, tree.labels)
        return tuple(examples.UNLABELLED if word in strays else label for word, label in pairs)

    return [dataclasses.replace(t, labels=kept(t)) if t.children else t for t in trees]


def by_teacher(
    teacher: Teacher, data_dir: PathLike | None, parser: Parser, people: Sequence[Corpus]
) -> list[Corpus]:
    """Return the teacher's labels of sentences and phrases, and of common words and every emoji."""
    found = dict(sentences.chosen(data_dir))
    reviews, shares = _long_texts(teacher, found.pop("dynasent"))
    rest = [text for texts in found.values() for text in texts]
    sampling = Sampling(_PHRASES_A_SENTENCE, whole_texts=False, frame=FRAGMENT)
    whole = teacher_labelled(teacher, sentences.inputs([*reviews, *rest]), parser, sampling)
    # The long texts come first, and each one's root gets a target of its own.
    trees, taught = list(whole.splits["train"]), corpora.targets_of(whole).shares
    for i, tree in enumerate(trees[: len(shares)]):
        trees[i] = dataclasses.replace(tree, labels=(*tree.labels[:-1], len(taught) + i))
    targets = soft(np.vstack([taught, _LONG_WEIGHT * shares]))
    whole = corpora.with_targets(trees, targets, whole.labels, from_table=True)

    texts = (example for part in (*people[1:], whole) for example in part.splits["train"])
    counts = collections.Counter(form for text in texts for form in RESPELT.forms(text.words))
    words = [w for w, n in counts.items() if n >= _FEWEST_OCCURRENCES and w.isalpha()]
    words += emoji.every_form() * 3
    return [
        whole,
        teacher_labelled(teacher, sentences.inputs(words), parser, Sampling(0, frame=FRAGMENT)),
    ]


def _long_texts(teacher: Teacher, pool: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """Deal sentences into made-up reviews of every length, each labelled by its mean sentence.

    Few real rows are long, and without these the score drifts as a text grows. The sentences that
    are left over follow the reviews.
    """
    outputs, rng = teacher.predict(pool), np.random.default_rng(0)
    scores = softmax([outputs[text] for text in pool], axis=1) @ np.arange(-2, 3)
    left, reviews, shares = np.ones(len(pool), bool), [], []
    for size in rng.integers(3, 34, _LONG_TEXTS):
        if size > left.sum():
            break
        odds = left * np.exp(rng.normal(0, 1) * scores)
        chosen = rng.choice(len(pool), size, replace=False, p=odds / odds.sum())
        left[chosen] = False
        reviews.append("\n\n".join(pool[i] for i in chosen))
        level = 2 + np.clip(2.5 * scores[chosen].mean(), -2.2, 2.2)
        shares.append(softmax(-((np.arange(5) - level) ** 2)))
    return [*reviews, *(pool[i] for i in np.flatnonzero(left).tolist())], np.reshape(
        shares, (-1, 5)
    )
