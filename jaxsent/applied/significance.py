"""Confidence intervals and significance tests."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy  # It imports each submodule, which is slow, only on first use.
from jaxtyping import Float, Int

_Z = 1.959964  # For 95%.
_REACH = 10  # Standard deviations.


def paired(
    a: Float[np.ndarray, "runs units"], b: Float[np.ndarray, "others units"]
) -> dict[str, Any]:
    """Run a two-sided t-test of b − a, paired by unit: a sentence or a fold.

    Each side is averaged over its runs. Where runs differ by more than their units explain, that
    variance is added, so a lucky seed does not pass for a better model.
    """
    gaps = b.mean(axis=0) - a.mean(axis=0)
    difference = float(gaps.mean())
    if len(gaps) < 2:
        return {"difference": difference, "interval": None, "p_value": None}
    parts = [(gaps.var(ddof=1) / len(gaps), len(gaps) - 1), *map(_between_runs, (a, b))]
    if (variance := sum(part for part, _ in parts)) < 1e-24:
        margin, p_value = 0.0, 1.0 if abs(difference) < 1e-12 else None
    else:  # The degrees of freedom are Satterthwaite's.
        freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
        margin = float(scipy.special.stdtrit(freedom, 0.975) * variance**0.5)
        p_value = float(2 * scipy.special.stdtr(freedom, -abs(difference) / variance**0.5))
    interval = [difference - margin, difference + margin]
    return {"difference": difference, "interval": interval, "p_value": p_value}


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
    own: Int[np.ndarray, " 3"], rest: Int[np.ndarray, " 3"]
) -> tuple[float, float]:
    """Given counts by polarity, return the gap in positive less negative, and its p-value.

    The test is exact and two-sided: it sums over every way to divide the texts into the two groups.
    """
    signs, totals = np.array([-1, 0, 1]), own + rest
    nets, chances = _hypergeometric_pmf(totals, int(own.sum()))
    expected = own.sum() * (totals @ signs) / totals.sum()
    is_as_far = abs(nets - expected) >= abs(own @ signs - expected) - 1e-9
    gap = own @ signs / own.sum() - rest @ signs / rest.sum()
    return float(gap), min(1.0, float(chances[is_as_far].sum()))


def fisher_greater(tables: Int[np.ndarray, "strata 4"]) -> float:
    """Return the p-value of Fisher's exact test that something is commoner in a part than outside.

    A stratum's row has how many of the part's texts have it, the part's size, and the same two for
    all its texts. The sum of the strata's counts has the convolution of their distributions.
    """
    chances, least = np.ones(1), 0
    for _, size, total_count, total_size in tables[tables[:, 3] > 0].tolist():
        counts = np.arange(min(size, total_count) + 1)
        own = np.exp(scipy.stats.hypergeom.logpmf(counts, total_size, total_count, size))
        least += int(np.argmax(own > 0))
        chances = np.convolve(chances, np.trim_zeros(own))
    return min(1.0, float(chances[max(0, tables[:, 0].sum() - least) :].sum()))


def _hypergeometric_pmf(
    totals: Int[np.ndarray, " 3"], size: int
) -> tuple[Int[np.ndarray, "negative positive"], Float[np.ndarray, "negative positive"]]:
    """Return positive less negative for each sample of `size` texts, and its probability.

    Samples that are very many standard deviations from the mean are left out.
    """

    def log_ways(total: int, chosen: np.ndarray | int) -> np.ndarray:  # −∞ where there are none.
        gammaln = scipy.special.gammaln
        return gammaln(total + 1) - gammaln(chosen + 1) - gammaln(total - chosen + 1)

    def likely(total: int) -> np.ndarray:
        mean = size * total / totals.sum()
        reach = _REACH * (1 + (mean * (1 - total / totals.sum())) ** 0.5)
        return np.arange(max(0, int(mean - reach)), min(total, size, int(mean + reach)) + 1)

    negative, positive = likely(totals[0])[:, None], likely(totals[2])
    # By the number of texts that have a polarity, so that each is worked out once.
    of_neutral = log_ways(totals[1], size - np.arange(2 * size + 1))[negative + positive]
    ways = log_ways(totals[0], negative) + log_ways(totals[2], positive) + of_neutral
    return positive - negative, np.exp(ways - log_ways(totals.sum(), size))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Apply Holm's correction for having made many tests. One that was not made stays None."""
    made = sorted((p_value, at) for at, p_value in enumerate(p_values) if p_value is not None)
    corrected, largest = list(p_values), 0.0
    for rank, (p_value, at) in enumerate(made):
        corrected[at] = largest = min(1.0, max(largest, p_value * (len(made) - rank)))
    return corrected
