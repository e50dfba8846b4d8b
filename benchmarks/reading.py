"""Measures the models that ship on rare words, absences, long reviews and mixed sentences.

usage: python -m benchmarks.reading [dev|test] [CHECKPOINT ...]
"""

import collections
import functools
import re
import sys
import zlib

import numpy as np
from scipy.stats import spearmanr

import jaxsent
from jaxsent import files
from jaxsent.applied.inference.model import Model, as_model
from jaxsent.applied.report.grids import markdown_grid
from jaxsent.recipe import everyday
from jaxsent.scales import signs

_FRAMES = "It was {}.", "The service is {}.", "I found it {}.", "Such {}.", "They {} it."
_YELP = {"dev": slice(8000, 9000), "test": slice(9000, 10_000)}
_ABSENT_OR_ENDED = re.compile(
    r"\b(?:no|without|zero|free of|gone|went away|rid of|fix(?:e[sd])?|stop(?:s|ped)?"
    r"|(?:remov|eas|cur|reduc|reliev|eliminat)e[sd]?|prevent(?:s|ed)?)\b",
    re.IGNORECASE,
)
_REVIEWS = "medicines games products apps pros_cons restaurants dynasent_natural dynasent_hard"
_SHORT = 25  # Words.
_LEARNED_FROM = (
    "unlabelled/*",
    "domains/*/train.csv",
    "lexicons/*",
    "*/*-train.csv",
    "sst/train.txt",
)


@functools.cache
def rare_words(split: str) -> dict[str, float]:
    """Return the words that VADER's raters found polar, and that no training text has."""
    from vaderSentiment.vaderSentiment import SentimentIntensityAnalyzer

    paths = (path for pattern in _LEARNED_FROM for path in files.data_folder(None).glob(pattern))
    seen = {word for path in paths for word in re.findall("[a-z]+", files.read_text(path).lower())}
    return {
        word: rating
        for word, rating in SentimentIntensityAnalyzer().lexicon.items()
        if re.fullmatch("[a-z]{5,}", word) and word not in seen and abs(rating) >= 1
        if zlib.crc32(word.encode()) % 2 == (split == "test")
    }


def on_rare_words(model: Model, split: str) -> dict[str, float]:
    """Correlate people's ratings with the scores, each word in one of a few short frames."""
    words = rare_words(split)
    texts = [_FRAMES[i % len(_FRAMES)].format(word) for i, word in enumerate(words)]
    scores = [p.score for p in model.predict(texts, phrases=False)]
    return {f"{len(words)} rare words: Spearman": spearmanr(scores, list(words.values()))[0]}


def on_absences(model: Model, split: str) -> dict[str, float]:
    """Return how often the sign is right, on short reviews that speak of an absence or an end."""
    found: dict[int, list[str]] = {1: [], -1: []}
    for domain in _REVIEWS.split():
        scale = everyday.scale_of(domain)
        for text, label in everyday.rows(None, domain, split):
            sign = signs(len(scale))[scale.index(label)]
            if sign and len(text.split()) <= _SHORT and _ABSENT_OR_ENDED.search(text):
                found[sign].append(text)
    figures = {}
    for name, sign in ("positive", 1), ("negative", -1):
        scores = np.array([p.score or 0 for p in model.predict(found[sign], phrases=False)])
        figures[f"{len(scores)} {name} texts with an absence: the sign"] = np.mean(
            sign * scores > 0
        )
    return figures


def on_long_reviews(model: Model, split: str) -> dict[str, float]:
    """Return how often a score has the sign of a review's stars, if those are not three."""
    rows = [
        r for r in everyday.records(None, "yelp-reviews.csv")[_YELP[split]] if r["stars"] != "3"
    ]
    found = model.predict([row["text"] for row in rows])
    is_right = np.array([(p.score or 0) > 0 for p in found]) == [r["stars"] > "3" for r in rows]
    is_long = np.array([len(p.sentences) > 16 for p in found])
    return {
        f"{len(rows)} Yelp reviews: the sign": is_right.mean(),
        f"the {is_long.sum()} of over 16 sentences": is_right[is_long].mean(),
    }


def on_mixed_sentences(model: Model, split: str) -> dict[str, float]:
    """Measure `mixed` against the sentences in which people gave two terms opposite polarities."""
    figures = {}
    for name in "mams", "restaurants":
        labels = collections.defaultdict(set)
        for row in everyday.records(None, f"aspects/{name}-{split}.csv"):
            labels[row["text"]].add(row["label"])
        is_mixed = np.array([{"-1", "1"} <= own for own in labels.values()])
        found = np.array([bool(p.mixed) for p in model.predict(list(labels), phrases=False)])
        title = f"{name}, {is_mixed.sum()} mixed of {len(labels)}"
        figures[f"{title}: precision"] = is_mixed[found].mean()
        figures[f"{title}: recall"] = found[is_mixed].mean()
    return figures


def main(split: str = "test", *checkpoints: str) -> None:
    columns = {}
    for name in checkpoints or ("bundled", "large"):
        model = as_model(jaxsent.load(name, languages="any"))
        measures = on_rare_words, on_absences, on_long_reviews, on_mixed_sentences
        columns[name] = {k: x for measure in measures for k, x in measure(model, split).items()}
    lines = [[key, *(f"{own[key]:.3f}" for own in columns.values())] for key in columns[name]]
    print(markdown_grid([[split, *columns], *lines]))


if __name__ == "__main__":
    main(*sys.argv[1:])
