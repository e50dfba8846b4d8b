"""The sentences and figures that every format of a summary shares."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from jaxsent.text.scored import ScoredText

NOTE = (
    "Shares of the texts that mention each theme, with 95% intervals. The polarities are a model's."
)
TESTED = (
    "Each group is tested against all the others, on its share of positive less negative texts, "
    "with Holm's correction for the number of tests."
)
_MOST_FINDINGS = 30


class Summary(NamedTuple):
    """The JSON of `summarise`, and the scores of each sentence that it quotes."""

    figures: dict[str, Any]
    sentences: Mapping[str, ScoredText]


def with_interval(figures: Mapping[str, Any], polarity: str) -> str:
    """Write a polarity's share of a theme or a group, as in "31% (27–35)"."""
    low, high = figures["intervals"][polarity]
    if figures.get("mentions") == 0:
        return "-"
    return f"{figures.get('polarity', figures)[polarity]:.0%} ({100 * low:.0f}–{100 * high:.0f})"


def place(row: int, column: str = "") -> str:
    """Write a text's row and, if several columns were read, its column."""
    return f"{row}, {column}" if column else str(row)


def differences(figures: Mapping[str, Any]) -> list[str]:
    """Describe each significant difference between groups."""
    names = [group["name"] for group in figures["groups"]]
    rest = names[0] if len(names) == 2 else "the rest"
    found = [
        f"{test['group']} is more {'positive' if test['difference'] > 0 else 'negative'} than "
        f"{rest} {'overall' if test['theme'] is None else 'about ' + test['theme']}, by "
        f"{100 * abs(test['difference']):.0f} points (p = {test['p_value']:.1g})"
        for test in figures["differences"]
        if test["significant"]
    ]
    if (more := len(found) - _MOST_FINDINGS) > 0:
        found[_MOST_FINDINGS:] = [f"and {more} more, which the JSON lists"]
    return found or ["None."]
