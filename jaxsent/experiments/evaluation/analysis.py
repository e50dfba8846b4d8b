"""Analyses labels and accuracy by phrase length, confusions, errors and the extreme phrases."""

from collections.abc import Sequence

import numpy as np

from jaxsent.applied.text.examples import UNLABELLED, Example, Label, Origin, all_labels, is_whole
from jaxsent.applied.text.tokens import as_typed
from jaxsent.experiments.evaluation.metrics import percent
from jaxsent.models.parts import HeadOutput

_LENGTHS = {"1": 1, "2": 2, "3": 3, "4-5": 4, "6-10": 6, "11-20": 11, "21+": 21}  # From.
_NGRAM_LENGTHS = (1, 2, 3, 5, 8)
_NGRAMS_SHOWN = 5


def labels_by_length(examples: Sequence[Example], levels: int) -> dict[str, list[float | None]]:
    """For each range of lengths, return the percentage of phrases that have each label."""
    gold = all_labels(examples)
    return {
        name: [percent(gold[chosen] == level) for level in range(levels)]
        for name, chosen in _by_length(examples).items()
    }


def accuracy_by_length(examples: Sequence[Example], output: HeadOutput) -> dict[str, float | None]:
    """For each range of lengths, return the percentage of phrases that are labelled correctly."""
    right = output.label == all_labels(examples)
    return {name: percent(right[chosen]) for name, chosen in _by_length(examples).items()}


def confusion(examples: Sequence[Example], output: HeadOutput) -> dict[str, list[list[int]]]:
    """Count all nodes, and whole examples, by gold label (rows) and predicted label (columns)."""
    gold, levels = all_labels(examples), output.log_probabilities.shape[1]
    cells, is_labelled = gold * levels + np.asarray(output.label), gold != UNLABELLED
    return {
        name: np.bincount(cells[chosen], minlength=levels**2).reshape(levels, levels).tolist()
        for name, chosen in (("all", is_labelled), ("root", is_labelled & is_whole(examples)))
    }


def worst_errors(
    examples: Sequence[Example], output: HeadOutput, labels: Sequence[Label], most: int
) -> list[dict[str, object]]:
    """Return the whole texts or aspects that are labelled wrongly, the least likely label first.

    An example that came from no table is numbered by its place in the data, from 1.
    """
    nodes = np.flatnonzero(is_whole(examples))
    origins = [
        origin
        for number, example in enumerate(examples, start=1)
        for origin in example.origins or [Origin("", number, as_typed(example.words))]
    ]
    gold, predicted = all_labels(examples)[nodes], np.asarray(output.label)[nodes]
    log_p = np.asarray(output.log_probabilities)[nodes, gold]
    wrong = np.flatnonzero((gold != predicted) & (gold != UNLABELLED))
    is_mixed = len({origin.source for origin in origins}) > 1
    return [
        {
            **({"source": origins[i].source} if is_mixed else {}),
            "row": origins[i].row,
            "text": origins[i].text,
            **({"term": origins[i].term} if origins[i].term else {}),
            "label": labels[gold[i]],
            "predicted": labels[predicted[i]],
            "probability": float(np.exp(log_p[i])),
        }
        for i in wrong[np.argsort(log_p[wrong], kind="stable")[:most]].tolist()
    ]


def extreme_phrases(
    examples: Sequence[Example], output: HeadOutput
) -> dict[str, dict[str, list[str]]]:
    """For several lengths, return the distinct phrases that score highest and lowest."""
    phrases = [phrase.words for example in examples for phrase in example.phrases()]
    scored, found = sorted(zip(output.score.tolist(), phrases, strict=True)), {}
    for n in _NGRAM_LENGTHS:
        texts = list(dict.fromkeys(" ".join(own).lower() for _, own in scored if len(own) == n))
        found[str(n)] = {"positive": texts[::-1][:_NGRAMS_SHOWN], "negative": texts[:_NGRAMS_SHOWN]}
    return found


def _by_length(examples: Sequence[Example]) -> dict[str, np.ndarray]:
    lengths = [end - start for example in examples for start, end in example.spans()]
    group = np.digitize(lengths, list(_LENGTHS.values())) - 1
    labelled = all_labels(examples) != UNLABELLED
    return {name: labelled & (group == i) for i, name in enumerate(_LENGTHS)}
