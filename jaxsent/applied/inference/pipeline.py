"""Applies a sentiment model and its parser to examples and to users' inputs."""

import array
import dataclasses
from collections.abc import Callable, Iterable, Iterator, Sequence

import jax
import numpy as np
from jaxtyping import Float, Int
from tqdm import tqdm

from jaxsent.applied.inference import attribution, buckets
from jaxsent.applied.inference.inputs import Request
from jaxsent.applied.inference.languages import LanguageCheck
from jaxsent.applied.inference.mixed import are_mixed
from jaxsent.applied.inference.parsing import as_trees, one_behind, over_batches, trees_of
from jaxsent.applied.inference.scoring import joined, parse_and_predict_batch
from jaxsent.applied.inference.trained import Trained, scorer_of
from jaxsent.applied.tables.table import listed
from jaxsent.applied.text.examples import PARSED, UNLABELLED, Example, Span
from jaxsent.applied.text.informal import is_blank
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
from jaxsent.applied.text.tokens import Input
from jaxsent.architecture import reads_trees
from jaxsent.corpora.encoding import children_of, ranges
from jaxsent.errors import JaxsentError, log
from jaxsent.models.parts import HeadOutput
from jaxsent.models.recursive import take
from jaxsent.scales import ASPECT_LABELS, signs
from jaxsent.training.metrics import at_nodes

# Under `neutral_odds`, nothing is neutral whose expected level is this far towards an end.
_LEAN = 0.2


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

    def outputs(self, examples: Sequence[Example]) -> HeadOutput:
        """Return the prediction for each label of at least one text or `own_trees`, in order.

        An aspect has the mean of its words' probabilities.
        """
        has_aspects = bool(examples[0].aspects)

        def start(some: Sequence[Example]) -> Callable[[], HeadOutput]:
            finish, nodes = self._start(some, has_aspects), self.nodes_of_labels(some)
            return lambda: at_nodes(finish()[1], nodes)

        found = joined(over_batches(start, examples, "scoring"))
        return found if self._has_order(has_aspects) else found._replace(score=found.score * np.nan)

    def nodes_of_labels(self, examples: Sequence[Example]) -> Int[np.ndarray, "labels ..."]:
        """Return the model's output for each of the examples' labels, as `at_nodes` takes them."""
        counts = np.array([len(example.labels) for example in examples])
        if not reads_trees(self.model.architecture):
            return np.arange(counts.sum())
        sizes = np.array([2 * (len(example.words) or 1) - 1 for example in examples])
        if not examples[0].aspects:  # A text has only the last of its tree's labels, the root's.
            return ranges(np.cumsum(sizes) - counts, counts)
        spans = np.array([span for example in examples for span in example.aspects])
        starts, ends = (np.repeat(np.cumsum(sizes) - sizes, counts) + spans.T)[:, :, None]
        nodes = starts + np.arange((ends - starts).max())
        return np.where(nodes < ends, nodes, -1)

    def _has_order(self, aspects: bool = False) -> bool:
        return aspects or self.model.architecture.ordered

    def _start(
        self, texts: Sequence[Example], aspects: bool = False
    ) -> Callable[[], tuple[Int[np.ndarray, "inner 2"], HeadOutput]]:
        """Start on one batch. Raw text is parsed by the same program, if the model reads a parse.

        Returns:
          A function that waits for the children of any inner nodes, and every node's prediction.
        """
        scorer, architecture = scorer_of(self.model, aspects), self.model.architecture
        is_raw = all(text.children is None for text in texts)
        if not (is_raw and reads_trees(architecture) and architecture.trees == PARSED):
            read = self.trees(texts) if reads_trees(architecture) else texts
            finish = scorer.start(scorer.datasets(read))
            return lambda: (children_of(read), finish())
        parser = scorer_of(self.parser)
        bucket, sentences = parser.sentences(texts)
        [(_, data)] = scorer.datasets(texts, bucket)
        networks, (_, labels, inner, _) = (parser.network, scorer.network), data.examples
        started = parse_and_predict_batch(*networks, bucket, sentences, scorer.params, data)

        def wait() -> tuple[Int[np.ndarray, "inner 2"], HeadOutput]:
            structure, output = jax.device_get(started)
            return structure[: inner.offsets[-1], :2], take(output, slice(labels.offsets[-1]))

        return wait

    def scores(self, examples: Sequence[Example]) -> Scores:
        """Return `outputs` as users see them."""
        return self._as_scores(self.outputs(examples), bool(examples[0].aspects))

    def _as_scores(self, output: HeadOutput, aspects: bool = False) -> Scores:
        """Add the polarities, and make the probabilities sum to 1."""
        levels, scores, log_probabilities = map(np.asarray, output)
        probabilities = np.exp(log_probabilities.astype(np.float64))
        probabilities /= probabilities.sum(axis=1, keepdims=True)
        if not self._has_order(aspects):
            return Scores(levels, scores * np.nan, probabilities, np.full_like(levels, NO_POLARITY))
        return Scores(levels, scores, probabilities, self.polarities(levels, probabilities))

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

    def score_texts(self, inputs: Sequence[Input]) -> list[ScoredText]:
        """Score every phrase of some inputs, whatever their language."""
        batches = buckets.filled(inputs, lambda given: (buckets.sentence_lengths(given.example), 0))
        return [text for some in batches for text in self._start_texts(some, True, False)()]

    def _start_texts(
        self, inputs: Sequence[Input], phrases: bool, explain: bool
    ) -> Callable[[], list[ScoredText]]:
        """Start to score one batch, and return the function that finishes it.

        With `phrases` each node keeps its score, and with `explain` each word gets its share.
        """
        if explain and not self._has_order():
            raise JaxsentError("classes with no order have no score to share among words")
        texts = [given.example for given in inputs]
        wait = self._start(texts if reads_trees(self.model.architecture) else self.trees(texts))

        def finish() -> list[ScoredText]:
            (children, output), labels = wait(), self.model.labels
            trees = as_trees(texts, children) if phrases or explain else texts
            ends = np.cumsum([2 * len(text.words) - 1 for text in texts])
            nodes = self._as_scores(output if phrases else take(output, ends - 1))
            wholes = (nodes.at(ends - 1) if phrases else nodes).sentiments(labels)
            leanings = np.exp(output.log_probabilities) @ signs(len(labels))
            mixed = are_mixed(texts, children, leanings).tolist()
            scored, known_share = [], scorer_of(self.model).reader.known_share
            for i, ((offsets, _, text, plain), tree) in enumerate(zip(inputs, trees, strict=True)):
                whole = wholes[i], known_share(tree.words), mixed[i] if wholes[i].polarity else None
                own = nodes.at(slice(ends[i] - len(tree.labels), ends[i])) if phrases else nodes
                offsets = offsets if phrases else []
                scored.append(ScoredText(text, labels, *whole, tree, offsets, own, plain))
            if explain:
                shares = attribution.shares(self.model, trees, inputs)
                return [text._replace(shares=own) for text, own in zip(scored, shares, strict=True)]
            return scored

        return finish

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
        faults = []
        unscored = {reason: array.array("q") for reason in UNSCORED}

        def readable() -> Iterator[Request]:
            try:
                yield from requests
            except JaxsentError as fault:  # The file has a fault. What came before it is answered.
                faults.append(fault)

        def start(chunk: list[Request]) -> Callable[[], list[Answer]]:
            given = [self._sorted(request.given) for request in chunk]
            inputs = [own for own in given if isinstance(own, Input)]
            wait = self._start_texts(inputs, phrases, explain) if inputs else list

            def finish() -> list[Answer]:
                scored = iter(wait())
                results = (next(scored) if isinstance(own, Input) else own for own in given)
                return [
                    Answer(request.number, request.cells, result, request.column, request.values)
                    for request, result in zip(chunk, results, strict=True)
                ]

            return finish

        if interactive:
            yield from (start([request])() for request in readable())
        else:
            with tqdm(desc="reading", unit=" texts", delay=3, leave=False, disable=None) as bar:
                for answers in one_behind(map(start, buckets.filled(readable(), _sizes))):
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
        known = 0.0 if is_empty else scorer_of(self.model).reader.known_share(given.example.words)
        reason = "blank" if is_empty else "language"
        return Unscored(given.text, self.model.labels, known, reason, given.plain)


def _sizes(request: Request) -> tuple[Sequence[int], int]:
    given = request.given
    lengths = buckets.sentence_lengths(given.example) if isinstance(given, Input) else ()
    return lengths, sum(map(len, request.cells))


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
