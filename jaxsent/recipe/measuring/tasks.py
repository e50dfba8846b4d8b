"""Measures a model on the treebank's sentences as typed text and on aspects, beside its peers."""

from collections.abc import Sequence

import numpy as np

from jaxsent.applied.inference.model import Model
from jaxsent.applied.report.document import Report, by_measure
from jaxsent.applied.text.tokens import as_typed
from jaxsent.experiments.evaluation.metrics import Metrics
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.measuring import peers

_ASPECTS = {"MAMS": "mams", "restaurants": "restaurants", "NewsMTSC": "news"}


def reproduce(
    rows: Sequence[str],
    checkpoints: Sequence[PathLike],
    data_dir: PathLike | None,
    split: str = "test",
) -> Report:
    """Measure `checkpoints`, or else the bundled model, and those peers that are installed."""
    trees = everyday.treebank(data_dir, split)
    texts, levels = [as_typed(tree.words) for tree in trees], np.array([t.label for t in trees])
    aspects = {
        title: [
            (row["text"], (int(row["start"]), int(row["end"])), int(row["label"]))
            for row in everyday.records(data_dir, f"aspects/{name}-{split}.csv")
        ]
        for title, name in _ASPECTS.items()
    }
    models = peers.models(rows, checkpoints)
    readers = peers.readers(models, rows)
    of_sentences = {n: _accuracies(r, models.get(n), texts, levels) for n, r in readers.items()}
    of_aspects: dict[str, Metrics] = {
        name: {t: peers.aspect_accuracy(read, models.get(name), own) for t, own in aspects.items()}
        for name, read in readers.items()
    }
    sections = [
        peers.section(
            "Accuracy on the treebank's sentences, from raw text",
            of_sentences,
            f"On the {split} split. Binary leaves out the neutral sentences.",
        ),
        peers.section(
            "Accuracy on aspects, in three classes",
            of_aspects,
            "VADER and DistilBERT give each term the polarity of its whole sentence.",
        ),
    ]
    data = {"treebank": of_sentences, "aspects": of_aspects}
    records = [record for table in data.values() for record in by_measure("measure", table)]
    return Report(data, sections, _records=records)


def _accuracies(
    read: peers.Reader, model: Model | None, texts: list[str], levels: np.ndarray
) -> Metrics:
    figures: Metrics = {"five classes": None}
    if model and len(model.labels) == 5:
        found = np.array([p.probabilities for p in model.predict(texts, phrases=False)])
        figures["five classes"] = 100 * float(np.mean(found.argmax(1) == levels))
        scores = found @ np.array([-1, -1, 0, 1, 1])
    else:
        scores = read(texts).scores
    return figures | {"binary": 100 * float(np.mean(((scores > 0) == (levels > 2))[levels != 2]))}
