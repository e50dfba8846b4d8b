"""Tests how groups differ and which complaints rose, with one chance in twenty of a false claim."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxsent.applied import significance
from jaxsent.applied.text.scored import POLARITIES

FEWEST_TESTED = 5
_LEVEL = 0.05

Test = dict[str, Any]  # It has a "p_value", which `correct` changes.
ByPeriod = Int[np.ndarray, "strata periods"]


def in_polarity(
    names: Sequence[str], theme: str | None, counts: Int[np.ndarray, "groups 3"]
) -> list[Test]:
    """Test each group against the rest, on its share of positive less negative texts."""
    tests = []
    for name, own in list(zip(names, counts, strict=True))[len(names) == 2 :]:  # Two need one test.
        rest = counts.sum(axis=0) - own
        if min(own.sum(), rest.sum()) >= FEWEST_TESTED:
            gap, p_value = significance.against_the_rest(own, rest)
            shares = {
                key: dict(zip(POLARITIES, (side / side.sum()).tolist(), strict=True))
                for key, side in (("polarity", own), ("polarity_of_rest", rest))
            }
            test = {"group": name, "theme": theme, "difference": gap, **shares}
            tests.append(test | {"p_value": p_value})
    return tests


def in_share(counts: Int[np.ndarray, " groups"], sizes: Int[np.ndarray, " groups"]) -> list[Test]:
    """Test, for each group, whether a complaint is commoner there than in the rest.

    The p-value is None where there are too few texts to test.
    """
    total, texts, tests = int(counts.sum()), int(sizes.sum()), []
    for count, size in zip(counts.tolist(), sizes.tolist(), strict=True):
        p_value = None
        if min(total, size, texts - size) >= FEWEST_TESTED:
            p_value = significance.fisher_greater(count, size, total, texts) if count else 1.0
        of_rest = (total - count) / max(texts - size, 1)
        tests.append({"share_of_rest": of_rest, "p_value": p_value})
    return tests


def rise(periods: Sequence[str], counts: ByPeriod, sizes: ByPeriod) -> Test | None:
    """Test whether something is commoner since some period than before it, within each stratum.

    The likeliest period is tested, and its p-value is multiplied by the number that were tried.
    The two shares are means over the strata that have texts on both sides, by Mantel and Haenszel's
    weights.
    """
    totals, texts = (own.sum(axis=1, keepdims=True) for own in (counts, sizes))
    later, later_texts = (np.cumsum(own[:, ::-1], axis=1)[:, ::-1] for own in (counts, sizes))
    earlier_texts, everything = texts - later_texts, np.maximum(texts, 1)
    can_tell = np.minimum(later_texts, earlier_texts).sum(axis=0) >= FEWEST_TESTED
    cuts = np.flatnonzero(can_tell & sizes.any(axis=0))
    if totals.sum() < FEWEST_TESTED or not len(cuts):
        return None
    weights, shares = later_texts * earlier_texts / everything, totals / everything
    spreads = np.sqrt((weights * shares * (1 - shares)).sum(axis=0)) + 1e-9
    cut = cuts[np.argmax(((later - shares * later_texts).sum(axis=0) / spreads)[cuts])]
    before, since = (
        float(np.average((own / np.maximum(size, 1))[:, cut], weights=weights[:, cut]))
        for own, size in ((totals - later, earlier_texts), (later, later_texts))
    )
    tables = np.column_stack([later[:, cut], later_texts[:, cut], totals, texts])
    p_value = min(1.0, len(cuts) * significance.stratified_greater(tables))
    return {"since": periods[cut], "share_before": before, "share_since": since, "p_value": p_value}


def change(periods: Sequence[str], counts: ByPeriod, sizes: ByPeriod) -> Test | None:
    """Test whether a share has risen or fallen. A fall is a rise in the share of the rest."""
    tests = [rise(periods, counts, sizes), fall := rise(periods, sizes - counts, sizes)]
    if fall:
        fall |= {key: 1 - fall[key] for key in ("share_before", "share_since")}
    best = min(filter(None, tests), key=lambda test: test["p_value"], default=None)
    return best and best | {"p_value": min(1.0, 2 * best["p_value"])}


def correct(*families: Sequence[Test]) -> None:
    """Correct the p-values in place, and mark the tests that are `significant`.

    The families share the 5% equally, and within each the correction is Holm's.
    """
    made = [[test for test in family if test["p_value"] is not None] for family in families]
    for tests in made:
        for test, p_value in zip(
            tests, significance.holm([t["p_value"] for t in tests]), strict=True
        ):
            test["p_value"] = min(1.0, p_value * sum(map(bool, made)))
    for family in families:
        for test in family:
            test["significant"] = test["p_value"] is not None and test["p_value"] < _LEVEL
