"""Every way in which we split a user's examples. Copies of a table's text stay on one side.

Otherwise a model would be measured on what it had learned by heart.
"""

import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence

import numpy as np
from jaxtyping import Bool, Int

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import RESPELT
from jaxsent.corpora.corpus import Corpus, gold, with_splits
from jaxsent.errors import JaxsentError

_NOT_A_WORD = re.compile(r"@user|\blink\b|\W+")


def copy_key(example: Example) -> str:
    """Return what copies of a text share: its words, without case, marks, handles and links."""
    text = unicodedata.normalize("NFKC", " ".join(RESPELT.forms(example.words)))
    return _NOT_A_WORD.sub("", text) or text


def with_dev(corpus: Corpus) -> Corpus:
    """Hold out a seeded tenth of the texts as dev data, but never the first example of a label."""
    texts, levels = _texts_and_levels(corpus)
    count = texts.max() + 1
    held = np.random.RandomState(0).permutation(count) < count // 10
    held[texts[np.unique(levels, return_index=True)[1]]] = False
    return _divided(corpus, held[texts], "dev")


def folds_of(corpus: Corpus, count: int) -> Iterator[Corpus]:
    """Yield the training split divided into "train" and "test", in each of `count` ways."""
    texts, levels = _texts_and_levels(corpus)
    _, firsts = np.unique(texts, return_index=True)
    if not 2 <= count <= len(firsts):
        raise JaxsentError(
            f"--folds must be from 2 to {len(firsts)}, the number of different texts"
        )
    # Sorted by label and then at random, so that every fold gets its share of each label.
    order = np.lexsort((np.random.RandomState(0).rand(len(firsts)), levels[firsts]))
    folds = np.argsort(order) % count
    return (_divided(corpus, folds[texts] == fold, "test") for fold in range(count))


def distinct(examples: Sequence[Example]) -> list[Example]:
    """Return one copy of each text, the first."""
    return list({copy_key(example): example for example in reversed(examples)}.values())[::-1]


def _texts_and_levels(corpus: Corpus) -> Int[np.ndarray, "2 examples"]:
    """Return the number of each training example's text, which its copies share, and its level."""
    examples, numbers = gold(corpus, "train"), dict[object, int]()
    keys = map(copy_key, examples) if corpus.from_table else range(len(examples))
    texts = [numbers.setdefault(key, len(numbers)) for key in keys]
    return np.array([texts, [example.label for example in examples]])


def _divided(corpus: Corpus, is_held: Bool[np.ndarray, " examples"], name: str) -> Corpus:
    examples = corpus.splits["train"]
    train, held = (list(itertools.compress(examples, own)) for own in (~is_held, is_held))
    return with_splits(corpus, train=train, **{name: held})
