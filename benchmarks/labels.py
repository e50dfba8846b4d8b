"""Measures what tuning gains from a few labelled rows, of domains whose labels it never saw.

usage: python -m benchmarks.labels [dev|test] [bundled|large] [bfloat16]
"""

import functools
import sys
from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression

import jaxsent
from benchmarks.themes import with_one_theme
from jaxsent.applied.inference.model import as_model
from jaxsent.applied.report.grids import text_grid
from jaxsent.applied.text.informal import is_blank
from jaxsent.recipe import everyday

Rows = Sequence[tuple[str, int]]

_YELP_SIZES, _FEW, _DRAWS = (50, 200, 1000, 8000), 200, 3


def yelp(split: str) -> tuple[Rows, Rows]:
    """Return the first 8,000 reviews, and the next 1,000 for dev or the last for test."""
    rows = [(r["text"], int(r["stars"])) for r in everyday.records(None, "yelp-reviews.csv")]
    return rows[:8000], rows[8000:9000] if split == "dev" else rows[9000:]


def other_domains(split: str) -> dict[str, tuple[Rows, Rows]]:
    """Return some dev rows to learn from, and the other dev rows or the test rows."""
    found: dict[str, tuple[Rows, Rows]] = {}
    for name in "dynasent_natural", "dynasent_hard", "restaurants":
        dev, test = (_rows(name, own) for own in ("dev", "test"))
        dev = everyday.sample(dev, len(dev))
        found[name] = dev[: _FEW * _DRAWS], dev[_FEW * _DRAWS :] if split == "dev" else test
    return found


def _rows(name: str, split: str) -> Rows:
    if name != "restaurants":
        return [row for row in everyday.rows(None, name, split) if not is_blank(row[0])]
    frame = with_one_theme(f"restaurants-{split}").dropna()  # SemEval, and not that domain.
    return list(zip(frame.text, frame.label.astype(int), strict=True))


@functools.cache
def _log_probabilities(init: str, texts: tuple[str, ...]) -> np.ndarray:
    found = as_model(jaxsent.load(init)).replace(languages=()).predict(texts, phrases=False)
    return np.log(np.array([own.probabilities for own in found]))


def figures(init: str, bfloat16: bool, train: Rows, test: Rows) -> list[float]:
    """Return the accuracy and the ranking loss of the default, and then of a logistic regression.

    That regression reads the untuned model's five log-probabilities.
    """
    model = as_model(jaxsent.train(data=train, init=init, bfloat16=bfloat16))
    tuned = jaxsent.evaluate(model.replace(languages=()), test)
    (texts, labels), (test_texts, gold) = zip(*train, strict=True), zip(*test, strict=True)
    regression = LogisticRegression(max_iter=1000).fit(_log_probabilities(init, texts), labels)
    errors = abs(regression.predict(_log_probabilities(init, test_texts)) - gold)
    return [tuned["accuracy"], tuned["ranking_loss"], 100 * np.mean(errors == 0), errors.mean()]


def main(split: str = "test", init: str = "bundled", precision: str = "") -> None:
    """Print a row for each domain and size. Up to 200 rows, it is the mean of three draws.

    Any model but the bundled one is taken to be slow. It gets one draw, and up to 1,000 rows.
    """
    sizes, draws = (_YELP_SIZES, _DRAWS) if init == "bundled" else (_YELP_SIZES[:-1], 1)
    cases = [(name, _FEW, *rows) for name, rows in other_domains(split).items()]
    cases += [("yelp", size, *yelp(split)) for size in sizes]
    table = [["", "rows", "accuracy", "ranking loss", "regression: accuracy", "ranking loss"]]
    for name, size, train, test in cases:
        firsts = range(0, size * (draws if size <= _FEW else 1), size)
        found = [figures(init, bool(precision), train[at : at + size], test) for at in firsts]
        cells = zip(np.mean(found, axis=0), np.std(found, axis=0), (1, 3, 1, 3), strict=True)
        table.append([name, str(size), *(f"{m:.{d}f} ± {s:.{d}f}" for m, s, d in cells)])
        print(*table[-1], file=sys.stderr, flush=True)
    print(text_grid(table))


if __name__ == "__main__":
    main(*sys.argv[1:])
