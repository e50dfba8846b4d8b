"""Tests how groups differ, and leaves a whole report one chance in twenty of a false claim."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Int

from jaxsent.applied import significance
from jaxsent.applied.text.scored import POLARITIES

FEWEST_TESTED = 5
_LEVEL = 0.05

Test = dict[str, Any]  # It has a "p_value", which `correct` changes.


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
