"""Measures a model on the treebank's sentences as typed text and on aspects, beside its peers."""

from collections.abc import Sequence

import numpy as np

from jaxsent.applied.report.document import Report
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.tokens import as_typed
from jaxsent.experiments.evaluation.metrics import Metrics, percent
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.measuring import peers

_ASPECTS = {"MAMS": "mams", "restaurants": "restaurants", "NewsMTSC": "news"}


def reproduce(
    rows: Sequence[str], checkpoints: Sequence[PathLike], data_dir: PathLike | None
) -> Report:
    """Measure `checkpoints`, or else the bundled model, and those peers that are installed."""
    trees, readers = everyday.treebank(data_dir, "test"), peers.readers(rows, checkpoints)
    of_aspects: dict[str, Metrics] = {name: {} for name in readers}
    for title, corpus in _ASPECTS.items():
        found = everyday.records(data_dir, f"aspects/{corpus}-test.csv")
        terms = [(r["text"], (int(r["start"]), int(r["end"])), int(r["label"])) for r in found]
        for name, reader in readers.items():
            of_aspects[name][title] = peers.aspect_accuracy(reader, terms)
    of_sentences = {name: _accuracies(reader, trees) for name, reader in readers.items()}
    return peers.report(
        {"treebank": of_sentences, "aspects": of_aspects},
        treebank=(
            "Accuracy on the treebank's sentences, from raw text",
            "On the test split. Binary leaves out the neutral sentences.",
        ),
        aspects=(
            "Accuracy on aspects, in three classes",
            "VADER and DistilBERT give each term the polarity of its whole sentence.",
        ),
    )


def _accuracies(reader: peers.Reader, trees: Sequence[Example]) -> Metrics:
    texts, levels = [as_typed(tree.words) for tree in trees], np.array([t.label for t in trees])
    if isinstance(reader, peers.Peer) or len(reader.labels) != 5:
        fine, scores = None, peers.scores(reader, texts)
    else:
        found = np.array([p.probabilities for p in reader.predict(texts, phrases=False)])
        fine, scores = percent(found.argmax(1) == levels), found @ np.array([-1, -1, 0, 1, 1])
    return {"five classes": fine, "binary": percent(((scores > 0) == (levels > 2))[levels != 2])}
