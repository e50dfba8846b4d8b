"""Has an earlier bundled model teach too, so that plain sentences do not suffer from the frames.

It is cheap enough to label any amount of text, and its mistakes are not the transformer's.
"""

import dataclasses
import itertools

import numpy as np

from jaxsent.corpora import corpus as corpora
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.targets import soft
from jaxsent.files import PathLike
from jaxsent.inference.model import Model, pipeline_of
from jaxsent.inference.parsing import parse
from jaxsent.recipe import everyday, sentences
from jaxsent.text.examples import UNLABELLED, all_labels

_PLAIN = {"dynasent": 25_000, "reddit": 15_000, "tweets": 8000, "pros_cons": 6000}
_PLAIN_WEIGHT = 4.0


def blended(corpus: Corpus, earlier: Model, share: float) -> Corpus:
    """Give `share` of each label's weight to the earlier model's probabilities."""
    trees = corpus.splits["train"]
    labels = all_labels(trees)
    is_labelled = labels != UNLABELLED
    own = corpora.targets_of(corpus).shares[labels[is_labelled]]
    other = np.exp(pipeline_of(earlier).outputs(trees).log_probabilities)[is_labelled].round(3)
    shares = (1 - share) * own + share * own.sum(axis=1, keepdims=True) * other
    rows = iter(np.where(is_labelled, np.cumsum(is_labelled) - 1, UNLABELLED).tolist())
    trees = [
        dataclasses.replace(tree, labels=tuple(itertools.islice(rows, len(tree.labels))))
        for tree in trees
    ]
    return corpora.with_targets(trees, soft(shares), corpus.labels, from_table=True)


def plain(earlier: Model, data_dir: PathLike | None) -> Corpus:
    """Return more texts that have no construction, labelled by the earlier model alone."""
    taken, texts = set(sentences.everything(data_dir)), []
    for name, count in _PLAIN.items():
        own = [text for text in sentences.texts_of(data_dir, name) if text not in taken]
        texts += everyday.sample([t for t in own if not sentences.CONSTRUCTION.search(t)], count)
    roots = [dataclasses.replace(given.example, labels=(0,)) for given in sentences.inputs(texts)]
    even = soft(np.full((1, 5), _PLAIN_WEIGHT / 5))
    return blended(
        corpora.with_targets(parse(earlier.parser, roots), even, earlier.labels), earlier, 1
    )
