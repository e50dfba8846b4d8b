"""Chooses the real texts that the teacher labels, and has it label every phrase and every word.

A first student then points to more: those that it doubts, and those on which the two disagree.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.inference.model import Model, bundled_parser, pipeline_of
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.text.examples import Example, root_positions
from jaxsent.applied.text.tokens import Input, split_text
from jaxsent.corpora.corpus import Corpus
from jaxsent.corpora.encoding import ranges
from jaxsent.experiments.distil import ModelTeacher, wholly_labelled
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.scales import by_polarity

# How many thousands of words the teacher labels, from each corpus that has no labels of texts.
UNLABELLED = {
    **{"dynasent": 850, "news": 550, "business": 450, "bank_complaints": 350, "hotels_cars": 300},
    **{"support_messages": 110, "subtitles": 100, "support": 60, "hotels_cars_gadgets": 60},
    **{"medicines": 400, "games": 400},
}
# The same for the training rows of the domains, and of the corpora of aspects.
_OF_DOMAINS = {
    **{"products": 300, "daily_life": 250, "tweets": 200, "films": 450, "reddit": 150},
    **{"survey": 120, "market_news": 100, "clothing": 80, "apps": 80, "pros_cons": 50},
}
_OF_ASPECTS = {"aspects/news": 150, "aspects/mams": 60}
_WHOLE_SHARE = 0.35  # Of the longer texts. The rest give single sentences, which are more varied.
_SHORT, _LONGEST, _SENTENCES_A_TEXT = 40, 180, 3

_SURE = 0.85  # The teacher is trusted where it gives one polarity this probability.
_LONGEST_SENTENCE = 160  # Characters.

_DOUBTFUL = 50_000  # Texts.
_LEAST_GAP = 0.3  # The share of the probability that the two give to different polarities.


def for_teacher(data_dir: PathLike | None) -> list[str]:
    """Return over five million words of sentences and of whole texts, with no text twice."""
    found: dict[str, None] = {}
    for name, thousands in (UNLABELLED | _OF_DOMAINS | _OF_ASPECTS).items():
        own, words = texts_of(data_dir, name), 0
        for text in _whole_or_in_sentences(everyday.sample(own, len(own))):
            if words >= 1000 * thousands:
                break
            words += len(text.split()) * (text not in found)
            found[text] = None
    return list(found)


def _whole_or_in_sentences(texts: Sequence[str]) -> Iterator[str]:
    """Yield the short texts and some long ones whole, and a few sentences of each of the rest."""
    for number, text in enumerate(texts):
        size = len(text.split())
        if size <= _SHORT or (size <= _LONGEST and number * _WHOLE_SHARE % 1 < _WHOLE_SHARE):
            yield text
        else:
            yield from everyday.sample(list(sentences([text])), _SENTENCES_A_TEXT)


def texts_of(data_dir: PathLike | None, name: str) -> list[str]:
    """Return the distinct texts of a corpus, or of its training rows if it has splits."""
    if name in UNLABELLED:
        found = everyday.lines(data_dir, name)
    else:
        path = f"{name}-train.csv" if "/" in name else f"domains/{name}/train.csv"
        found = [row["text"] for row in everyday.records(data_dir, path)]
    return [text for text in dict.fromkeys(found) if text.strip()]


def sentences(texts: Iterable[str]) -> Iterator[str]:
    """Yield the sentences of some texts."""
    for text in texts:
        offsets, split, _, _ = split_text(text, "a text", respell=True)
        for first, end in split.sentence_spans() if offsets else []:
            yield text[offsets[first][0] : offsets[end - 1][1]]


def inputs(texts: Iterable[str]) -> list[Input]:
    """Tokenise texts as the bundled model does."""
    return [split_text(text, "a text", respell=True) for text in texts]


class Taught(NamedTuple):
    """Texts, their trees, and the teacher's probabilities for the nodes of all the trees in turn.

    Attributes:
      phrases: of the node's level.
      aspects: of the text's polarity towards the node.
    """

    texts: Sequence[str]
    trees: Sequence[Example]
    phrases: Float[np.ndarray, "nodes 5"]
    aspects: Float[np.ndarray, "nodes 3"]

    def corpus(self) -> Corpus:
        """Return the trees, with the teacher's label on every node."""
        return wholly_labelled(self.trees, self.phrases, everyday.LEVELS)

    def at(self, places: Int[np.ndarray, " chosen"]) -> "Taught":
        """Return some of the texts."""
        sizes = np.array([len(self.trees[i].labels) for i in places], int)
        nodes = ranges(root_positions(self.trees)[places] + 1 - sizes, sizes)
        texts, trees = [self.texts[i] for i in places], [self.trees[i] for i in places]
        return Taught(texts, trees, self.phrases[nodes], self.aspects[nodes])

    def sentences(self) -> dict[str, Float[np.ndarray, " 5"]]:
        """Return the probabilities of each text that is one short sentence."""
        found = zip(self.texts, self.trees, self.phrases[root_positions(self.trees)], strict=True)
        return {
            text: probabilities
            for text, tree, probabilities in found
            if not tree.breaks and len(text) <= _LONGEST_SENTENCE
        }

    def sure_signs(self) -> dict[str, int]:
        """Return -1, 0 or 1 for each of `sentences` whose polarity the teacher is sure of."""
        found = self.sentences()
        polarities = np.reshape(list(found.values()), (-1, 5)) @ by_polarity(5, 3)
        pairs = zip(found, polarities, strict=True)
        return {text: int(own.argmax()) - 1 for text, own in pairs if own.max() >= _SURE}


def label(teacher: ModelTeacher, texts: Sequence[str]) -> Taught:
    """Parse and label some texts. The teacher keeps its labels in the cache."""
    read = inputs(texts)
    trees = parse(bundled_parser(), [given.example for given in read])
    return Taught([given.text for given in read], trees, *teacher.by_node(trees))


def doubtful(student: Model, data_dir: PathLike | None, labelled: Iterable[str]) -> list[str]:
    """Return more sentences: those for which the student finds both polarities likeliest.

    It is there that it most often differs from the teacher, whose time is the dearer.
    """
    found: set[str] = set()
    for text in (text for name in UNLABELLED | _OF_DOMAINS for text in texts_of(data_dir, name)):
        found.update([text] if len(text.split()) <= _SHORT else sentences([text]))
    texts = sorted(found.difference(labelled))
    negative, _, positive = _polarities(student, [given.example for given in inputs(texts)]).T
    return [texts[i] for i in np.argsort(-np.minimum(negative, positive))[:_DOUBTFUL]]


def disputed(student: Model, real: Taught) -> Taught:
    """Return the texts on whose polarity the student and the teacher differ."""
    taught = real.phrases[root_positions(real.trees)] @ by_polarity(5, 3)
    gaps = abs(taught - _polarities(student, real.trees)).sum(axis=1) / 2
    return real.at(np.flatnonzero(gaps >= _LEAST_GAP))


def probabilities(model: Model, texts: Sequence[Example]) -> Float[np.ndarray, "labels 5"]:
    """Return a model's probabilities for each node of some trees, or for each of some texts."""
    return np.exp(pipeline_of(model).outputs(texts).log_probabilities)


def _polarities(model: Model, texts: Sequence[Example]) -> Float[np.ndarray, "texts 3"]:
    return probabilities(model, texts)[root_positions(texts)] @ by_polarity(5, 3)
