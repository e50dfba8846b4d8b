"""Reads texts with VADER, DistilBERT or one of our models, so that a table can compare them."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxsent.applied.inference.model import Model, as_model, load
from jaxsent.applied.report.document import Record, Report, Section, number
from jaxsent.applied.text.examples import Span
from jaxsent.errors import JaxsentError, log
from jaxsent.experiments.distil import Classifier
from jaxsent.experiments.evaluation.metrics import Metrics, percent
from jaxsent.files import PathLike
from jaxsent.settings import BUNDLED

ROWS = (BUNDLED, "vader", "distilbert")
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_VADER_NEUTRAL = 0.05  # Its authors call a text neutral within this of zero.
_SIGNS = {"negative": -1, "neutral": 0, "positive": 1, None: 0}  # A blank text has no polarity.


class Peer(NamedTuple):
    """Another program's scores of some texts, and how near to zero a neutral one is."""

    scores: Callable[[Sequence[str]], list[float]]
    neutral: float = 0


Reader = Model | Peer
Readers = dict[str, Reader]


class Table(NamedTuple):
    """A table that trains nothing. `measure` makes it, given the readers and the data folder."""

    measure: Callable[[Readers, PathLike | None], Report]

    def reproduce(
        self, rows: Sequence[str], checkpoints: Sequence[PathLike], data_dir: PathLike | None
    ) -> Report:
        """Measure `checkpoints`, or else the bundled model, and those peers that are installed.

        Our models score a row in any language, so that all are measured on the same rows.
        """
        found: Readers = {}
        for name in checkpoints or {BUNDLED} & set(rows):
            found[os.fspath(name)] = as_model(load(name)).replace(languages=())
        for name, make in ("vader", _vader), ("distilbert", _distilbert):
            try:
                if name in rows:
                    found[name] = make()
            except (ImportError, JaxsentError) as error:
                log.warning("leaving out %s, which needs the benchmarks extra: %s", name, error)
        return self.measure(found, data_dir)


def _vader() -> Peer:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    scores_of = SentimentIntensityAnalyzer().polarity_scores
    return Peer(lambda texts: [scores_of(text)["compound"] for text in texts], _VADER_NEUTRAL)


def _distilbert() -> Peer:
    """Return DistilBERT, which sees a text's first 128 tokens and is never neutral."""
    classifier = Classifier(DISTILBERT)

    def scores(texts: Sequence[str]) -> list[float]:
        logits = classifier.predict(texts)
        return [float(logits[text] @ [-1, 1]) for text in texts]

    return Peer(scores)


def scores(reader: Reader, texts: Sequence[str]) -> Float[np.ndarray, " texts"]:
    """Return each text's score."""
    if isinstance(reader, Peer):
        return np.array(reader.scores(texts))
    found = reader.predict(list(texts), input_format="text", phrases=False)
    return np.array([prediction.score or 0.0 for prediction in found])


def signs(reader: Reader, texts: Sequence[str]) -> Int[np.ndarray, " texts"]:
    """Return each text's polarity as -1, 0 or 1."""
    if isinstance(reader, Peer):
        own = scores(reader, texts)
        return np.sign(own).astype(int) * (abs(own) >= reader.neutral)
    found = reader.predict(list(texts), input_format="text", phrases=False)
    return np.array([_SIGNS[prediction.polarity] for prediction in found])


def aspect_accuracy(reader: Reader, terms: Sequence[tuple[str, Span, int]]) -> float | None:
    """Return the percentage of (text, term, sign) that get that sign.

    A peer, or a model with no aspect classifier, gives each term the polarity of its whole text.
    """
    texts, spans, wanted = zip(*terms, strict=True)
    if isinstance(reader, Peer) or reader.params.terms is None:
        return percent(signs(reader, texts) == wanted)
    answers = reader.aspects(list(texts), [[span] for span in spans])
    return percent(np.equal([_SIGNS[phrase.polarity] for (phrase,) in answers], wanted))


def by_measure(heading: str, columns: Mapping[str, Metrics]) -> list[Record]:
    """Return a record for each measure, with a column for each reader."""
    measures = next(iter(columns.values()), {})
    return [{heading: m} | {name: own[m] for name, own in columns.items()} for m in measures]


def grid(heading: str, columns: Mapping[str, Metrics], digits: int = 1) -> list[list[str]]:
    """Return those records as the cells of a table, under its header."""
    records = (record.values() for record in by_measure(heading, columns))
    lines = ([name, *(number(x, digits) for x in figures)] for name, *figures in records)
    return [[heading, *columns], *lines]


def report(data: Mapping[str, Mapping[str, Metrics]], **captions: tuple[str, str]) -> Report:
    """Show some tables of figures by reader, each with the title and the note under its key."""
    sections = [Section(title, grid("", data[k]), note) for k, (title, note) in captions.items()]
    records = [record for table in data.values() for record in by_measure("measure", table)]
    return Report(data, sections, records)
