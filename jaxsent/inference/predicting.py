"""A model applied to examples and to users' inputs."""

import collections
import concurrent.futures
import itertools
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import jax
import numpy as np

from jaxsent.errors import JaxsentError
from jaxsent.inference import scoring
from jaxsent.inference.inputs import Input
from jaxsent.inference.parsing import Parser, parse
from jaxsent.inference.prediction import Nodes, Phrase, Prediction, scores_of, with_nodes
from jaxsent.inference.trained import Trained
from jaxsent.models.architecture import reads_trees
from jaxsent.models.parts import HeadOutput
from jaxsent.text import typed
from jaxsent.text.examples import Example, root_positions
from jaxsent.text.tokens import normalise, words_within

TERM_LABELS = (-1, 0, 1)
READABLE = 0.6  # English text seldom has a smaller share of known words.
_THREADS, _SHORT_LIST = 2, 16

T = TypeVar("T")

_log = logging.getLogger(__name__)


def verdicts(model: Trained, examples: Sequence[Example]) -> HeadOutput:
    """A verdict for each label of `examples`, in order."""
    return scorer(model, examples, iter)(model)


def scorer(
    model: Any, examples: Sequence[Example], keep: Callable[[Any], Iterable[Any]] = list
) -> Callable[[Trained], HeadOutput]:
    """`verdicts` for any epoch of `model`. A tree model scores a text as the root of its parse."""
    if isinstance(model, Parser):
        raise JaxsentError("a parser has no sentiment of its own; name a sentiment model")
    trees = parse(model.parser, examples) if reads_trees(model.architecture) else examples
    groups = keep(scoring.pack_all(model, trees))
    # Each example's labels are the last of its tree's.
    shifts = root_positions(trees) - root_positions(examples)
    shifts = np.repeat(shifts, [len(example.labels) for example in examples])
    asked = np.arange(len(shifts)) + shifts
    return lambda m: scoring.at(scoring.score(m, groups), asked)


def predictions(model: Any, inputs: Sequence[Input], phrases: bool = True) -> list[Prediction]:
    """One prediction for each input."""
    if not inputs:
        return []
    examples = [given.example for given in inputs]
    if phrases:
        examples = parse(model.parser, examples)
    elif not reads_trees(model.architecture):
        examples = [Example(example.words) for example in examples]
    scores, roots = scores_of(verdicts(model, examples)), root_positions(examples)
    wholes = type(scores)(*(array[roots] for array in scores)).rows(model.labels)
    found = []
    for (text, offsets, _), tree, root, (*verdict, polarity), known in zip(
        inputs, examples, roots.tolist(), wholes, known_shares(model, examples), strict=True
    ):
        if not phrases:
            found.append(Prediction(text, *verdict, (), (), model.labels, polarity, known))  # type: ignore[call-arg]
            continue
        fields = dict(zip(("label", "score", "probabilities"), verdict, strict=True))
        nodes = Nodes(tree, offsets, scores, root + 1 - len(tree.labels))
        rest = {"labels": model.labels, "polarity": polarity, "known": known}
        found.append(with_nodes(nodes, text=text, **fields, **rest))
    return found


def in_turn(work: Callable[[list[Any]], T], lists: Iterable[list[Any]]) -> Iterator[T]:
    """`work` on each list, in order. A thread starts on one while the caller has the last.

    A short list, such as a line that was just typed, is answered before any more is read.
    """
    device = jax.config.values["jax_default_device"]

    def in_thread(items: list[Any]) -> T:
        with jax.default_device(device):
            return work(items)

    started: collections.deque[concurrent.futures.Future[T]] = collections.deque()
    with concurrent.futures.ThreadPoolExecutor(_THREADS) as pool:
        try:
            for items in lists:
                if is_short := len(items) < _SHORT_LIST:
                    found = work(items)
                else:
                    started.append(pool.submit(in_thread, items))
                while len(started) > (0 if is_short else _THREADS):
                    yield started.popleft().result()
                if is_short:
                    yield found
        except JaxsentError:  # What came before a fault is still answered.
            yield from (future.result() for future in started)
            raise
        yield from (future.result() for future in started)


def known_shares(model: Trained, examples: Sequence[Example]) -> list[float]:
    """For each example, the share of its words that the model has trained or has a vector for."""
    vocabulary, vectors = model.vocabulary, model.vectors

    def can_read(form: str) -> bool:
        if form in vocabulary or not vectors:
            return form in vocabulary
        return any(map(vectors.__contains__, vectors.gloss(form) if vocabulary.respell else [form]))

    words = set(itertools.chain.from_iterable(example.words for example in examples))
    forms = ((word, normalise(word, vocabulary.lemmatise, vocabulary.respell)) for word in words)
    readable = {word: can_read(form) for word, form in forms if typed.is_word(form)}
    flags = (list(map(readable.get, example.words)) for example in examples)
    return [own.count(True) / max(1, len(own) - own.count(None)) for own in flags]


def warn_if_unreadable(known: Sequence[float]) -> None:
    """One warning, given `known` for each input that is not blank."""
    if 5 * (count := sum(share < READABLE for share in known)) > len(known):
        _log.warning(
            "the model cannot read many of the words in %d of %d inputs (see `known`), so those "
            "verdicts mean little. Is the text in another language?",
            *(count, len(known)),
        )


def check_terms(model: Trained) -> None:
    if not model.architecture.outside:
        raise JaxsentError(
            "this model has not learned the side taken towards a term. Use the bundled model, or "
            "train one with --init=DIR on a table of text,start,end,label"
        )


def word_sides(
    model: Any, trees: Sequence[Example], keep: Callable[[Any], Iterable[Any]] = iter
) -> Callable[[Trained], list[np.ndarray]]:
    """For any epoch of `model`: for each tree, the log-probability of each side at each word."""
    check_terms(model)
    groups = keep(scoring.pack_all(model, trees))

    def run(epoch: Trained) -> list[np.ndarray]:
        sides = scoring.score(epoch, groups, terms=True).log_probabilities
        by_tree = np.split(sides, root_positions(trees) + 1)
        return [found[: len(tree.words)] for found, tree in zip(by_tree, trees, strict=False)]

    return run


def term_verdict(
    sides: Sequence[np.ndarray], terms: Sequence[Sequence[Sequence[int]]]
) -> HeadOutput:
    """A verdict for each term of each text: the mean of its words' probabilities."""
    means = [
        np.exp(s[t[0] : t[1]]).mean(0) for s, own in zip(sides, terms, strict=True) for t in own
    ]
    chances = np.maximum(np.reshape(means, (-1, len(TERM_LABELS))), 1e-30)
    return HeadOutput(chances.argmax(1), chances @ TERM_LABELS, np.log(chances))


def aspects(model: Any, inputs: Sequence[Input], spans: Sequence[Any]) -> list[list[Phrase]]:
    """`Model.aspects`. A term's polarity is its label, the likeliest side."""
    terms = [
        [words_within(span, given.text, given.offsets, f"input {number}") for span in own]
        for number, (given, own) in enumerate(zip(inputs, spans, strict=True), start=1)
    ]
    trees = parse(model.parser, [given.example for given in inputs])
    scores = scores_of(term_verdict(word_sides(model, trees)(model) if trees else [], terms))
    rows = iter(scores._replace(sides=scores.levels).rows(TERM_LABELS))
    return [
        [Phrase(given.text[start:end], int(start), int(end), *next(rows)) for start, end in own]
        for given, own in zip(inputs, spans, strict=True)
    ]
