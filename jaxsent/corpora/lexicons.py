"""A sentiment lexicon as phrases of one word, which a model learns from beside its data."""

from pathlib import Path

import numpy as np

from jaxsent.config import Config
from jaxsent.corpora import scales, sheets, targets
from jaxsent.corpora.corpus import Corpus, checksum_of
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example, Label
from jaxsent.text.tokens import tokenise


def read_lexicon(name: str, labels: tuple[Label, ...]) -> Corpus:
    """A word in the first column, and a score in `predicted_score` or else in the second.

    Zero is the middle of the scale, and the score farthest from zero is an end of it.
    """
    sheet = sheets.open_sheet(Path(name).expanduser(), Config())
    scores: dict[tuple[str, ...], float] = {}
    column = 1
    for number, cells, _ in sheet.rows():
        if not scores and "predicted_score" in cells:
            column = cells.index("predicted_score")
        elif len(cells) > column and (score := scales.as_number(cells[column])):
            scores[tokenise(cells[0])] = score[0]
        elif number > 1 and any(map(str.strip, cells)):
            raise JaxsentError(f"{sheet.name}, row {number}: expected a word, and then its score")
    if not any(scores.values()):
        raise JaxsentError(f"{sheet.name} has no word with a score other than zero")
    values = np.array(list(scores.values()))
    places = (values / np.abs(values).max() + 1) * (len(labels) - 1) / 2
    shares = np.maximum(0, 1 - np.abs(places[:, None] - np.arange(len(labels))))
    table, numbers = targets.indexed([targets.soft(shares)])
    examples = [Example(words, (k,)) for words, k in zip(scores, numbers.tolist(), strict=True)]
    return Corpus({"train": examples}, labels, checksum_of(examples), targets=table)
