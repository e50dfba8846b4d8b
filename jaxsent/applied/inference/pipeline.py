"""Applies a sentiment model and its parser to examples and to users' inputs."""

import array
import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from tqdm import tqdm

from jaxsent.applied.inference import attribution, chunking, overlap, scoring
from jaxsent.applied.inference.inputs import Input, Request
from jaxsent.applied.inference.languages import LanguageCheck
from jaxsent.applied.inference.parsing import trees_of
from jaxsent.applied.inference.trained import Trained, scorer_of
from jaxsent.applied.tables.table import listed
from jaxsent.applied.text.examples import UNLABELLED, Example, Span, root_positions
from jaxsent.applied.text.placeholders import is_blank
from jaxsent.applied.text.scored import (
    NO_POLARITY,
    POLARITIES,
    UNSCORED,
    Answer,
    ScoredText,
    Scores,
    Sentiment,
    Unscored,
)
from jaxsent.errors import JaxsentError, log
from jaxsent.models.architecture import reads_trees
from jaxsent.models.parts import HeadOutput
from jaxsent.models.recursive import take
from jaxsent.scales import ASPECT_LABELS, signs

# Under `neutral_odds`, nothing is neutral whose expected level is this far towards an end.
_LEAN = 0.2


class Prepared(NamedTuple):
    """Examples that are parsed and packed, so that every epoch of a model can be run on them.

    Attributes:
      nodes: the node of each of the examples' labels or, for an aspect, its range of nodes.
    """

    groups: Iterable[scoring.Group]
    nodes: Int[np.ndarray, "..."]
    has_aspects: bool
    examples: int


@dataclasses.dataclass(frozen=True)
class Pipeline:
    """The steps from words to answers. `inference.model.pipeline_of` gives a model's."""

    model: Trained
    parser: Trained
    neutral_odds: float | None
    language_check: LanguageCheck

    def trees(self, examples: Sequence[Example]) -> list[Example]:
        """Return each example as the tree that the model reads."""
        return trees_of(examples, self.model.architecture.trees, self.parser)

    def own_trees(self, examples: Sequence[Example]) -> list[Example]:
        """Give gold trees the model's shape, so that each of their labels has an output."""
        return [self.trees([e])[0] if e.children is not None else e for e in examples]

    def prepare(self, examples: Sequence[Example]) -> Prepared:
        """Parse and pack texts or `own_trees`. The packing is lazy, and can be used once."""
        has_aspects = bool(examples[0].aspects)
        scorer = scorer_of(self.model, has_aspects)
        trees = self.trees(examples) if reads_trees(self.model.architecture) else examples
        counts = [len(example.labels) for example in examples]
        if has_aspects:
            firsts = np.cumsum([0, *(2 * len(tree.words) - 1 for tree in trees[:-1])])
            nodes = np.repeat(firsts, counts)[:, None] + [s for t in trees for s in t.aspects]
        else:  # An example's labels are the last of its tree's: a text has only the root's.
            shifts = root_positions(trees) - root_positions(examples)
            nodes = np.arange(sum(counts)) + np.repeat(shifts, counts)
        return Prepared(scorer.pack(trees), nodes, has_aspects, len(trees))

    def run(self, prepared: Prepared) -> HeadOutput:
        """Return the prediction for each label of the prepared examples, in order.

        An aspect has the mean of its words' probabilities. Classes with no order score NaN.
        """
        by_node = scorer_of(self.model, prepared.has_aspects).predict(
            prepared.groups, prepared.examples
        )
        if not prepared.has_aspects:
            found = take(by_node, prepared.nodes)
            is_ordered = self.model.architecture.ordered
            return found if is_ordered else found._replace(score=found.score * np.nan)
        probabilities = np.pad(np.exp(by_node.log_probabilities), ((0, 1), (0, 0)))
        sums = np.add.reduceat(probabilities, prepared.nodes.ravel())[::2]
        means = np.maximum(sums / np.diff(prepared.nodes), 1e-30)
        return HeadOutput(means.argmax(axis=1), means @ ASPECT_LABELS, np.log(means))

    def outputs(self, examples: Sequence[Example]) -> HeadOutput:
        """Return the prediction for each label of at least one example, in order."""
        return self.run(self.prepare(examples))

    def scores(self, examples: Sequence[Example]) -> Scores:
        """Return `outputs` as users see them: with a polarity, and probabilities that sum to 1."""
        levels, scores, log_probabilities = map(np.asarray, self.outputs(examples))
        probabilities = np.exp(log_probabilities.astype(np.float64))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        polarities = np.where(np.isnan(scores), NO_POLARITY, self.polarities(levels, probabilities))
        return Scores(levels, scores, probabilities, polarities)

    def polarities(
        self, levels: Int[np.ndarray, " nodes"], probabilities: Float[np.ndarray, "nodes levels"]
    ) -> Int[np.ndarray, " nodes"]:
        """Return each prediction's polarity, as an index into `POLARITIES`.

        It is that of the predicted level, unless the model has `neutral_odds` and several levels
        share a polarity. Then it is neutral if that is so many times as likely as each other
        polarity and the expected level is near the middle. Otherwise it goes by the expected level.
        """
        sign = signs(probabilities.shape[1])
        if self.neutral_odds is None or len(sign) <= len(POLARITIES):
            return sign[levels] + 1
        negative, neutral, positive = (probabilities @ (sign == s) for s in (-1, 0, 1))
        lean = probabilities @ np.linspace(-1, 1, len(sign))
        is_likely = neutral >= self.neutral_odds * np.maximum(negative, positive)
        return np.where(is_likely & (abs(lean) < _LEAN), 1, np.where(lean > 0, 2, 0))

    def score_aspects(
        self, texts: Sequence[Example], aspects: Sequence[Sequence[Span]]
    ) -> Iterator[Sentiment]:
        """Return the sentiment of every aspect in turn, given the words of each text's aspects."""
        examples = [
            dataclasses.replace(text, labels=(UNLABELLED,) * len(own), aspects=tuple(own))
            for text, own in zip(texts, aspects, strict=True)
            if own
        ]
        return iter(self.scores(examples).sentiments(ASPECT_LABELS) if examples else ())

    def score_texts(
        self, inputs: Sequence[Input], phrases: bool = True, explain: bool = False
    ) -> list[ScoredText]:
        """Score each input as a whole and, with `phrases`, at each node of its parse.

        With `explain`, each word also gets its share of the score.
        """
        if explain and not self.model.architecture.ordered:
            raise JaxsentError("classes with no order have no score to share among words")
        if not inputs:
            return []
        examples = [given.example for given in inputs]
        if phrases or (explain and reads_trees(self.model.architecture)):
            examples = self.trees(examples)
        elif not reads_trees(self.model.architecture):
            examples = [Example(example.words, breaks=example.breaks) for example in examples]
        scores, roots, labels = self.scores(examples), root_positions(examples), self.model.labels
        wholes = scores.at(roots).sentiments(labels)
        scored, known_share = [], scorer_of(self.model).embeddings.known_share
        for (text, offsets, _, plain), tree, root, whole in zip(
            inputs, examples, roots.tolist(), wholes, strict=True
        ):
            nodes = scores.at(slice(root + 1 - len(tree.labels), root + 1))
            known, offsets = known_share(tree.words), offsets if phrases else []
            scored.append(ScoredText(text, labels, whole, known, tree, offsets, nodes, plain))
        if explain:
            found = attribution.shares(self.model, examples, [given.offsets for given in inputs])
            scored = [text._replace(shares=own) for text, own in zip(scored, found, strict=True)]
        return scored

    def answer(
        self,
        requests: Iterable[Request],
        phrases: bool = True,
        interactive: bool = False,
        explain: bool = False,
    ) -> Iterator[list[Answer]]:
        """Yield an answer for each request, a chunk at a time and in constant memory.

        A refused request stops no other. With `interactive`, each is answered before the next is
        read.
        """
        scorer_of(self.model)  # Any encoder is loaded once, before there are threads.
        faults = []
        unscored = {reason: array.array("q") for reason in UNSCORED}

        def readable() -> Iterator[Request]:
            try:
                yield from requests
            except JaxsentError as fault:  # The file has a fault. What came before it is answered.
                faults.append(fault)

        def answer_chunk(chunk: list[Request]) -> list[Answer]:
            given = [self._sorted(request.given) for request in chunk]
            inputs = [own for own in given if isinstance(own, Input)]
            scored = iter(self.score_texts(inputs, phrases, explain))
            results = (next(scored) if isinstance(own, Input) else own for own in given)
            return [
                Answer(request.number, request.cells, result, request.column, request.values)
                for request, result in zip(chunk, results, strict=True)
            ]

        if interactive:
            yield from (answer_chunk([request]) for request in readable())
        else:
            with tqdm(desc="reading", unit=" texts", delay=3, leave=False, disable=None) as bar:
                for answers in overlap.map_in_order(answer_chunk, chunking.chunks(readable())):
                    for number, _, result, _, _ in answers:
                        if isinstance(result, Unscored):
                            unscored[result.reason].append(number)
                    bar.clear()  # The caller may print to the same terminal.
                    yield answers
                    bar.update(len(answers))
        for reason, numbers in unscored.items():
            warn_unscored(reason, numbers)
        if faults:
            raise faults[0]

    def is_foreign(self, text: Example) -> bool:
        """Say whether raw text is in a language that the model did not learn. A tree never is."""
        return text.children is None and bool(self.language_check.foreign(text.words))

    def _sorted(self, given: Input | JaxsentError) -> Input | Unscored | JaxsentError:
        """Return an input that is to be scored, or else the reason why it is not."""
        if isinstance(given, JaxsentError) or given.example.children is not None:
            return given
        is_empty = not given.offsets or is_blank(given.plain.text)
        if not is_empty and not self.is_foreign(given.example):
            return given
        known = (
            0.0 if is_empty else scorer_of(self.model).embeddings.known_share(given.example.words)
        )
        reason = "blank" if is_empty else "language"
        return Unscored(given.text, self.model.labels, known, reason, given.plain)


def warn_unscored(reason: str, numbers: Sequence[int]) -> None:
    """Name the rows that have no answer for one reason, if there are any."""
    if numbers:
        rows = listed(sorted(set(numbers)))
        log.warning("did not score %d with %s: %s", len(numbers), UNSCORED[reason], rows)


def log_refusals(answers: Iterable[Answer]) -> list[int]:
    """Log why each refused request was refused, and return their numbers."""
    refused = [answer for answer in answers if isinstance(answer.result, JaxsentError)]
    for answer in refused:
        log.error("%s", answer.result)
    return [answer.number for answer in refused]
