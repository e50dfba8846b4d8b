"""Has the teacher label real texts: every phrase, and the polarity towards every word."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.inference.model import Parser
from jaxsent.applied.inference.parsing import parse
from jaxsent.applied.text.examples import Example, root_positions
from jaxsent.corpora.encoding import ranges
from jaxsent.experiments.distil import ModelTeacher
from jaxsent.recipe import texts as recipe_texts
from jaxsent.scales import by_polarity

_SURE = 0.85  # The teacher is trusted where it gives one polarity this probability.
_LONGEST_SENTENCE = 160  # Characters.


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


def label(teacher: ModelTeacher, parser: Parser, texts: Sequence[str]) -> Taught:
    """Parse and label the texts that have any words. The teacher keeps its labels in the cache."""
    inputs = [given for given in recipe_texts.inputs(texts) if given.offsets]
    trees = parse(parser, [given.example for given in inputs])
    return Taught([given.text for given in inputs], trees, *teacher.by_node(trees))
