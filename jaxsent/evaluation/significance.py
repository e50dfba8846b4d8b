"""Confidence intervals and significance tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float

_Z = 1.959964  # For 95%.


def paired(
    a: Float[np.ndarray, "runs units"], b: Float[np.ndarray, "others units"]
) -> dict[str, Any]:
    """Run a two-sided t-test of b − a, paired by unit: a sentence or a fold.

    Each side is averaged over its runs. Where runs differ by more than their units explain, that
    variance is added, so a lucky seed does not pass for a better model.
    """
    from scipy import special

    gaps = b.mean(axis=0) - a.mean(axis=0)
    difference = float(gaps.mean())
    if len(gaps) < 2:
        return {"difference": difference, "interval": None, "p_value": None}
    parts = [(gaps.var(ddof=1) / len(gaps), len(gaps) - 1), *map(_between_runs, (a, b))]
    if (variance := sum(part for part, _ in parts)) < 1e-24:
        same = abs(difference) < 1e-12
        return {
            "difference": difference,
            "interval": [difference] * 2,
            "p_value": 1.0 if same else None,
        }
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)  # Satterthwaite's.
    margin = float(special.stdtrit(freedom, 0.975) * variance**0.5)
    return {
        "difference": difference,
        "interval": [difference - margin, difference + margin],
        "p_value": float(2 * special.stdtr(freedom, -abs(difference) / variance**0.5)),
    }


def _between_runs(values: Float[np.ndarray, "runs units"]) -> tuple[float, int]:
    """Return the variance of the mean that is owed to runs, and its degrees of freedom."""
    runs, units = values.shape
    if runs == 1:
        return 0.0, 1
    means = values.mean(axis=1)
    rest = values - means[:, None] - values.mean(axis=0) + means.mean()
    explained = (rest**2).sum() / ((runs - 1) * (units - 1)) / units
    return max(0.0, means.var(ddof=1) - explained) / runs, runs - 1


def share_interval(count: int, total: int) -> list[float]:
    """Return Wilson's 95% interval for a proportion."""
    if not total:
        return [0, 1]
    middle, half = count + _Z**2 / 2, _Z * (count * (total - count) / total + _Z**2 / 4) ** 0.5
    return [max(0, (middle - half) / (total + _Z**2)), min(1, (middle + half) / (total + _Z**2))]


def against_the_rest(
    own: Float[np.ndarray, " 3"], rest: Float[np.ndarray, " 3"]
) -> tuple[float, float]:
    """Given counts by polarity, return the gap in positive less negative, and its p-value."""
    from scipy import special

    signs, both = np.array([-1, 0, 1]), (own + rest) / (own + rest).sum()
    gap = float(own @ signs / own.sum() - rest @ signs / rest.sum())
    variance = (both @ signs**2 - (both @ signs) ** 2) * (1 / own.sum() + 1 / rest.sum())
    return gap, float(2 * special.ndtr(-abs(gap) / variance**0.5)) if variance > 1e-12 else 1.0


def holm(p_values: Sequence[float]) -> list[float]:
    """Apply Holm's correction for having made many tests."""
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()
