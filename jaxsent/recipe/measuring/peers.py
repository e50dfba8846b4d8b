"""Reads texts with VADER, DistilBERT or one of our models, so that a table can compare them."""

import functools
import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.report.document import Section, by_measure, number
from jaxsent.applied.text.examples import Span
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.distil import Classifier
from jaxsent.experiments.evaluation.metrics import Metrics
from jaxsent.files import PathLike
from jaxsent.settings import BUNDLED

ROWS = (BUNDLED, "vader", "distilbert")
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_VADER_NEUTRAL = 0.05  # Its authors call a text neutral within this of zero.
_SIGNS = {"negative": -1, "neutral": 0, "positive": 1, None: 0}  # A blank text takes no side.


class Readings(NamedTuple):
    """Each text's score, and its polarity as -1, 0 or 1."""

    scores: Float[np.ndarray, " texts"]
    signs: Int[np.ndarray, " texts"]


Reader = Callable[[Sequence[str]], Readings]


def models(rows: Sequence[str], checkpoints: Sequence[PathLike]) -> dict[str, Model]:
    """Load `checkpoints`, or else the bundled model if it is among the rows.

    They score a row in any language, so that they are measured on the same rows as the peers.
    """
    names = checkpoints or {BUNDLED} & set(rows)
    return {os.fspath(name): as_model(load(name)).replace(languages=()) for name in names}


def installed(rows: Sequence[str]) -> dict[str, Reader]:
    """Return a reader for each peer among the rows, and warn of any that cannot be loaded."""
    found = {}
    for name, make in ("vader", _vader), ("distilbert", _distilbert):
        try:
            if name in rows:
                found[name] = make()
        except (ImportError, JaxsentError) as error:
            log.warning("leaving out %s, which needs the benchmarks extra: %s", name, error)
    return found


def readers(ours: Mapping[str, Model], rows: Sequence[str]) -> dict[str, Reader]:
    """Return a reader for each of our models, and then for each peer."""
    own: dict[str, Reader] = {n: functools.partial(_read, model) for n, model in ours.items()}
    return own | installed(rows)


def aspect_accuracy(
    reader: Reader, model: Model | None, terms: Sequence[tuple[str, Span, int]]
) -> float:
    """Return the percentage of (text, term, sign) that get that sign.

    A peer, or a model with no aspect classifier, gives each term the polarity of its whole text.
    """
    texts = [text for text, _, _ in terms]
    if model and model.params.terms is not None:
        answers = model.aspects(texts, [[span] for _, span, _ in terms])
        signs = np.array([_SIGNS[phrase.polarity] for (phrase,) in answers])
    else:
        signs = reader(texts).signs
    return 100 * float(np.mean(signs == [sign for _, _, sign in terms]))


def section(title: str, columns: Mapping[str, Metrics], note: str, digits: int = 1) -> Section:
    """Return a table with a column for each model, and a line for each of their figures."""
    records = (record.values() for record in by_measure("", columns))
    lines = ([name, *(number(x, digits) for x in figures)] for name, *figures in records)
    return Section(title, [["", *columns], *lines], note)


def _read(model: Model, texts: Sequence[str]) -> Readings:
    found = model.predict(list(texts), input_format="text", phrases=False)
    signs = [_SIGNS[p.polarity] for p in found]
    return Readings(np.array([p.score or 0.0 for p in found]), np.array(signs))


def _vader() -> Reader:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    analyser = SentimentIntensityAnalyzer()

    def read(texts: Sequence[str]) -> Readings:
        scores = np.array([analyser.polarity_scores(text)["compound"] for text in texts])
        return Readings(scores, np.sign(scores).astype(int) * (abs(scores) >= _VADER_NEUTRAL))

    return read


def _distilbert() -> Reader:
    """Return DistilBERT's reader, which sees a text's first 128 tokens and is never neutral."""
    classifier = Classifier(DISTILBERT)

    def read(texts: Sequence[str]) -> Readings:
        outputs = classifier.predict(texts)
        scores = np.array([outputs[text] @ [-1, 1] for text in texts])
        return Readings(scores, np.where(scores > 0, 1, -1))

    return read
