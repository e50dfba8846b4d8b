"""The table of everyday English: a model on ten domains, beside VADER and DistilBERT."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from jaxsent.errors import JaxsentError
from jaxsent.evaluation.evaluate import evaluate
from jaxsent.evaluation.metrics import spearman
from jaxsent.files import PathLike
from jaxsent.inference.model import BUNDLED, load
from jaxsent.papers import everyday
from jaxsent.report.document import Report, Section, number
from jaxsent.training.teacher import Teacher

ROWS = (BUNDLED, "vader", "distilbert")
DISTILBERT = "distilbert/distilbert-base-uncased-finetuned-sst-2-english"
_MOST_ROWS = 1500
_FIGURES = ("accuracy", "macro_f1", "calibration_error")

_log = logging.getLogger(__name__)


def reproduce(
    rows: Sequence[str],
    checkpoints: Sequence[PathLike],
    data_dir: PathLike | None,
    split: str = "test",
) -> Report:
    """Measures `checkpoints`, or else the bundled model, and those peers that are installed."""
    sets = {name: everyday.rows(data_dir, name, split)[:_MOST_ROWS] for name in everyday.DOMAINS}
    models = {os.fspath(name): load(name) for name in checkpoints or {BUNDLED} & set(rows)}
    data: dict[str, Any] = {
        "counts": {name: len(pairs) for name, pairs in sets.items()},
        "rows": {},
    }
    for name, model in models.items():
        figures = {
            domain: evaluate(model, pairs, labels=sorted({y for _, y in pairs}))
            for domain, pairs in sets.items()
        }
        data["rows"][name] = {
            metric: _with_mean({domain: own[metric] for domain, own in figures.items()})
            for metric in ("spearman", *_FIGURES)
        }
    for name, score in _peers(rows):
        _log.info("Measuring %s", name)
        found = {
            domain: spearman(
                np.array(score([text for text, _ in pairs])), np.array([y for _, y in pairs])
            )
            for domain, pairs in sets.items()
        }
        data["rows"][name] = {"spearman": _with_mean(found)}

    def table(columns: dict[str, Any], digits: int) -> list[list[str]]:
        lines = (
            [d, *(number(own[d], digits) for own in columns.values())] for d in [*sets, "mean"]
        )
        return [["domain", *columns], *lines]

    correlations = table({name: row["spearman"] for name, row in data["rows"].items()}, 3)
    note = f"On the first {_MOST_ROWS:,} {split} rows of each."
    sections = [Section("Spearman's correlation of score and label", correlations, note)]
    for name in models:
        own = table({metric: data["rows"][name][metric] for metric in _FIGURES}, 1)
        sections.append(Section(f"{name}, on each domain's own scale", own))
    return Report(data, sections)


def _with_mean(figures: dict[str, Any]) -> dict[str, Any]:
    return figures | {"mean": float(np.mean([figure or 0 for figure in figures.values()]))}


def _peers(rows: Sequence[str]) -> Iterator[tuple[str, Callable[[list[str]], list[float]]]]:
    for name, make in ("vader", _vader), ("distilbert", _distilbert):
        try:
            yield from [(name, make())] if name in rows else []
        except (ImportError, JaxsentError) as error:
            _log.warning("leaving out %s, which needs the benchmarks extra: %s", name, error)


def _vader() -> Callable[[list[str]], list[float]]:
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    score = SentimentIntensityAnalyzer().polarity_scores
    return lambda texts: [score(text)["compound"] for text in texts]


def _distilbert() -> Callable[[list[str]], list[float]]:
    """It reads a text's first 128 tokens, and its answers are kept in the cache folder."""
    classifier = Teacher(DISTILBERT)

    def score(texts: list[str]) -> list[float]:
        opinions = classifier.opinions(texts)
        return [float(opinions[text].logits @ [-1, 1]) for text in texts]

    return score
