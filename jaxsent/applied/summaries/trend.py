"""Counts rows by period, tests whether a share has changed, and describes its latest change.

Rows are counted by stratum and period, and compared only within their strata. So a group that
enters late, or grows, does not pass for a rise in what it always complained of.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
import scipy
from jaxtyping import Float, Int

from jaxsent.applied.significance import fisher_greater
from jaxsent.applied.summaries import groups
from jaxsent.applied.summaries.clauses import NEGATIVE, Clauses, Indices
from jaxsent.applied.summaries.groups import FEWEST_TESTED, Test
from jaxsent.applied.summaries.mentions import Figures, shares_of
from jaxsent.applied.text.scored import POLARITIES

ByPeriod = Int[np.ndarray, "strata periods"]


def trend_of(
    clauses: Clauses,
    columns: Sequence[groups.Column],
    complaints: Mapping[str, Indices],
    other_tests: Sequence[Sequence[Test]],
) -> Figures:
    """Return the JSON of the trend over the first column of dates, given each complaint's rows.

    The report's `other_tests`, in their families, are corrected together with those of a change.
    """
    column, polarities = next(own for own in columns if own.period), clauses.row_polarities
    periods = groups.by_period(clauses, column)
    strata = groups.grouped(clauses, [own for own in columns if not own.period], shown=False)

    def counted(rows: Indices) -> ByPeriod:
        counts = np.zeros((len(strata.names), len(periods.names) + 1), int)
        np.add.at(counts, (strata.of_rows[rows], periods.of_rows[rows]), 1)
        return counts[:, :-1]  # The last column has the rows with no date.

    sizes = counted(np.arange(len(polarities)))
    measures = [(None, np.flatnonzero(polarities == NEGATIVE)), *complaints.items()]
    counts = {theme: counted(rows) for theme, rows in measures}
    parts: list[tuple[str | None, slice]] = [(None, slice(None))]
    if len(strata.names) > 1:
        parts += [(name, slice(i, i + 1)) for i, name in enumerate(strata.names)]
    # The tests of the negative share and of the complaints, overall and then by group.
    families: list[list[Test]] = [[], [], [], []]
    for (group, part), theme in itertools.product(parts, counts):
        p_value = change_p_value(counts[theme][part], sizes[part])
        test = {"name": theme, "group": group, "theme": theme, "part": part, "p_value": p_value}
        families[2 * (group is not None) + (theme is not None)].append(test)
    groups.correct(*other_tests, *families)

    found = [test for family in families for test in family if test["significant"]]
    for test in found:
        part = test.pop("part")
        test |= _latest(periods.names, counts[test["theme"]][part], sizes[part])
    # A complaint that fell is no finding. What still holds comes first, and then the latest.
    found = [c for c in found if c["theme"] is None or c["share_since"] > c["share_before"]]
    found.sort(key=lambda c: (not c["until"], c["since"], -c["p_value"]), reverse=True)
    overall = [own for own in found if own["group"] is None]
    by_period = []
    for place, name in enumerate(periods.names):
        shares = shares_of(polarities[periods.of_rows == place])
        empty = {} if shares["count"] else {"polarity": dict.fromkeys(POLARITIES)}
        by_period.append({"name": name, **shares, **empty})
    return {
        "column": column.name,
        "period": column.period,
        "periods": by_period,
        "risen": [own for own in overall if own["theme"] is not None],
        "negative_change": next((own for own in overall if own["theme"] is None), None),
        "within_groups": [own for own in found if own["group"] is not None],
    }


def change_p_value(counts: ByPeriod, sizes: ByPeriod) -> float | None:
    """Test whether a stretch of periods differs from the rest. Return None if rows are too few.

    The stretches are those that run to the end, and the others of 1, 2, 4, ... periods. The
    likeliest gets an exact two-sided test. Bonferroni's correction gives each kind half the risk.
    """
    counts, sizes = counts[:, sizes.any(axis=0)], sizes[:, sizes.any(axis=0)]
    last = sizes.shape[1]
    lengths = [2**power for power in range(last.bit_length())]
    spans = [(a, last) for a in range(1, last)]
    spans += [(a, a + length) for length in lengths for a in range(1, last - length)]
    starts, ends = np.array(spans, int).reshape(-1, 2).T
    rows, by_end = sizes.sum(axis=1), np.cumulative_sum(sizes, axis=1, include_initial=True)
    inside = by_end[:, ends] - by_end[:, starts]
    can_tell = np.minimum(inside, rows[:, None] - inside).sum(axis=0) >= FEWEST_TESTED
    if counts.sum() < FEWEST_TESTED or not can_tell.any():
        return None
    starts, ends = starts[can_tell], ends[can_tell]
    kinds = np.bincount(ends == last)
    tried = kinds[(ends == last).astype(int)] * np.count_nonzero(kinds)
    sums = _sums(counts, sizes)
    within = sums[:, ends] - sums[:, starts]
    best = np.argmax(_deviance(within) + _deviance(sums[:, -1:] - within) - 2 * np.log(tried))
    if within[0, best] < within[1, best]:  # A fall is a rise in the share of the rest.
        counts = sizes - counts
    own = slice(starts[best], ends[best])
    tables = [counts[:, own].sum(axis=1), sizes[:, own].sum(axis=1), counts.sum(axis=1), rows]
    return min(1.0, 2 * int(tried[best]) * fisher_greater(np.transpose(tables)))


def _latest(periods: Sequence[str], counts: ByPeriod, sizes: ByPeriod) -> dict[str, object]:
    """Describe the latest step of a share that has changed. A rise and its fall are one.

    Each cut between periods must gain a deviance that noise seldom does, unless none then can.
    """
    by_period = {"counts": counts.sum(axis=0).tolist(), "sizes": sizes.sum(axis=0).tolist()}
    used = np.flatnonzero(sizes.any(axis=0))
    sums, penalty = _sums(counts[:, used], sizes[:, used]), 2 * np.log(len(used)) + 6
    while len(cuts := _steady_stretches(sums, penalty)) == 1:
        penalty *= 0.8
    starts = used[cuts[-3:]]
    counts, sizes = (np.add.reduceat(own, starts, axis=1) for own in (counts, sizes))
    shares = _mean_shares(counts, sizes)
    if has_ended := len(shares) == 3 and shares[0] < shares[1] > shares[2]:
        before, since, after = shares
    else:
        (before, since), after = _mean_shares(counts[:, -2:], sizes[:, -2:]), None
    return {
        "since": periods[starts[-1 - has_ended]],
        "until": periods[used[cuts[-1] - 1]] if has_ended else None,
        "share_before": before,
        "share_since": since,
        "share_after": after,
    } | by_period


def _sums(counts: ByPeriod, sizes: ByPeriod) -> Float[np.ndarray, "3 ends"]:
    """Return running totals of the count, of what a steady share would give, and of the rows."""
    expected = counts.sum(axis=1) / np.maximum(sizes.sum(axis=1), 1) @ sizes
    by_period = np.array([counts.sum(axis=0), expected, sizes.sum(axis=0)])
    return np.cumulative_sum(by_period, axis=1, include_initial=True)


def _deviance(totals: Float[np.ndarray, "3 stretches"]) -> Float[np.ndarray, " stretches"]:
    """Return the binomial deviance of each stretch's count from what was expected of it."""
    count, expected, rows = totals
    expected = expected.clip(1e-9, rows - 1e-9)
    return 2 * scipy.special.rel_entr([count, rows - count], [expected, rows - expected]).sum(0)


def _steady_stretches(sums: Float[np.ndarray, "3 ends"], penalty: float) -> list[int]:
    """Return where each stretch starts in the likeliest partition, given a penalty for each."""
    gains, partitions = [0.0], [list[int]()]
    for end in range(1, sums.shape[1]):
        options = gains + _deviance(sums[:, end, None] - sums[:, :end]) - penalty
        gains.append(options[start := int(options.argmax())])
        partitions.append([*partitions[start], start])
    return partitions[-1]


def _mean_shares(counts: ByPeriod, sizes: ByPeriod) -> list[float]:
    """Return each stretch's share in one mix of the strata, by Mantel and Haenszel's weights."""
    if not (is_in_all := sizes.all(axis=1)).any():
        return (counts.sum(axis=0) / sizes.sum(axis=0)).tolist()
    counts, sizes = counts[is_in_all], sizes[is_in_all]
    return np.average(counts / sizes, axis=0, weights=1 / (1 / sizes).sum(axis=1)).tolist()
