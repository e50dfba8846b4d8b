"""Reads a sentiment lexicon as phrases of one word, to be learned from beside the data."""

import numpy as np

from jaxsent import scales
from jaxsent.applied.tables import sheets
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.tokens import tokenise
from jaxsent.corpora.corpus import Corpus, with_targets
from jaxsent.corpora.targets import soft
from jaxsent.errors import JaxsentError
from jaxsent.settings import TableSettings


def read_lexicon(name: str, labels: scales.Scale) -> Corpus:
    """Read words from the first column, and scores from `predicted_score` or else the second.

    Zero is the middle of the scale, and the score farthest from zero is an end of it.
    """
    sheet = sheets.open_sheet(name, TableSettings())
    scores: dict[tuple[str, ...], float] = {}
    column = 1
    for number, cells, *_ in sheet.rows():
        if not scores and "predicted_score" in cells:
            column = cells.index("predicted_score")
        elif len(cells) > column and (score := scales.as_number(cells[column])) is not None:
            scores[tokenise(cells[0])] = score
        elif number > 1 and any(map(str.strip, cells)):
            raise JaxsentError(f"{sheet.name}, row {number}: expected a word, and then its score")
    if not any(scores.values()):
        raise JaxsentError(f"{sheet.name} has no word with a score other than zero")
    values = np.array(list(scores.values()))
    places = (values / np.abs(values).max() + 1) * (len(labels) - 1) / 2
    shares = np.maximum(0, 1 - np.abs(places[:, None] - np.arange(len(labels))))
    examples = [Example(words, (row,)) for row, words in enumerate(scores)]
    return with_targets(examples, soft(shares), labels)
