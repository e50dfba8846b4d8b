"""Measures a model on the domains of everyday English, beside VADER and DistilBERT."""

from collections.abc import Sequence

import numpy as np
import scipy

from jaxsent.applied.report.document import Report, Section
from jaxsent.experiments.evaluation.evaluate import evaluate
from jaxsent.experiments.evaluation.metrics import Metrics
from jaxsent.files import PathLike
from jaxsent.recipe import everyday
from jaxsent.recipe.everyday import MORE, SCALES, TEN
from jaxsent.recipe.measuring import peers

_MOST_ROWS = 1500
_FIGURES = ("accuracy", "macro_f1", "calibration_error")


def reproduce(
    rows: Sequence[str], checkpoints: Sequence[PathLike], data_dir: PathLike | None
) -> Report:
    """Measure `checkpoints`, or else the bundled model, and those peers that are installed."""
    sets = {name: everyday.rows(data_dir, name, "test")[:_MOST_ROWS] for name in TEN + MORE}
    results: dict[str, dict[str, Metrics]] = {}  # By reader, metric and domain.
    sections = []
    for name, reader in peers.readers(rows, checkpoints).items():
        found = {domain: _figures(reader, domain, pairs) for domain, pairs in sets.items()}
        results[name] = {m: _with_mean({d: found[d][m] for d in sets}) for m in found[TEN[0]]}
        if own := {m: results[name][m] for m in _FIGURES if m in results[name]}:
            title = f"{name}, on each domain's own scale"
            sections.append(Section(title, peers.grid("domain", own)))
    spearman = {name: own["spearman"] for name, own in results.items()}
    note = f"On the first {_MOST_ROWS:,} test rows of each. The mean is of the ten above it."
    title = "Spearman's correlation of score and label"
    sections.insert(0, Section(title, peers.grid("domain", spearman, 3), note))
    data = {"counts": {domain: len(pairs) for domain, pairs in sets.items()}, "rows": results}
    return Report(data, sections, peers.by_measure("domain", spearman))


def _figures(reader: peers.Reader, domain: str, pairs: list[tuple[str, int]]) -> Metrics:
    """Return a reader's figures on a domain. A peer has no labels, so only its correlation."""
    if isinstance(reader, peers.Peer):
        texts, labels = zip(*pairs, strict=True)
        return {"spearman": float(scipy.stats.spearmanr(peers.scores(reader, texts), labels)[0])}
    figures = evaluate(reader, pairs, labels=SCALES.get(domain, (-1, 0, 1)))
    return {metric: figures[metric] for metric in ("spearman", *_FIGURES)}


def _with_mean(figures: Metrics) -> Metrics:
    ten: Metrics = {name: figures[name] for name in TEN}
    return ten | {"mean": float(np.mean([x or 0 for x in ten.values()]))} | figures
