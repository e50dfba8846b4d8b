"""Renders the figures of `jaxsent.compare` as a `Report`."""

from collections.abc import Mapping
from typing import Any

from jaxsent.applied.report.document import Report, Section, with_spread


def as_report(data: Mapping[str, Any]) -> Report:
    """Return a table with a row for each group of runs."""
    digits = 4 if data["metric"].endswith("loss") else 2
    rows = [
        [
            group["name"],
            str(len(group["runs"])),
            with_spread(group["mean"], group["spread"], digits),
        ]
        for group in data["groups"]
    ]
    rows[0] += ["", "", ""]
    for row, test in zip(rows[1:], data["comparisons"], strict=True):
        row += [
            f"{test['difference']:+.{digits}f}",
            " to ".join(f"{end:+.{digits}f}" for end in test["interval"] or ()),
            "-" if test["p_value"] is None else f"{test['p_value']:.2g}",
        ]
    header = ["runs", "n", data["metric"], "difference", "95% interval", "p"]
    note = (
        "Mean ± standard deviation over the runs. Each difference is from the first row, by a "
        f"t-test paired over {data['count']:,} {data['paired_over']}."
    )
    records = []
    tests: list[Mapping[str, Any]] = [{}, *data["comparisons"]]  # The first group has none.
    for group, test in zip(data["groups"], tests, strict=True):
        low, high = test.get("interval") or (None, None)
        records.append(
            {"name": group["name"], "runs": len(group["runs"])}
            | {"mean": group["mean"], "spread": group["spread"]}
            | {"difference": test.get("difference"), "low": low, "high": high}
            | {"p_value": test.get("p_value")}
        )
    return Report(data, [Section("", [header, *rows], note)], _records=records)
