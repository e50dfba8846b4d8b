"""The sentences and figures that every format of a summary shares."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from jaxsent.text.scored import ScoredText

Figures = Mapping[str, Any]

TITLES = {"complaints": "Complaints", "praise": "Praise"}
TOO_FEW = "Too few texts say the same thing to be grouped."
NOTE = (
    "Shares of the texts that mention each theme, with 95% intervals. The polarities are a model's."
)
TESTED = (
    "Each group is tested against all the others. Points are of the positive share less the "
    "negative. If the groups do not really differ, at most one report in twenty says that they do."
)
_MOST_FINDINGS, _HEADLINES = 30, 2


class Summary(NamedTuple):
    """The JSON of `summarise`, and the scores of each sentence that it quotes."""

    figures: dict[str, Any]
    sentences: Mapping[str, ScoredText]


def percent(share: float) -> str:
    """Write a share, with a decimal place if it is small."""
    if 0 < share < 0.001:
        return "under 0.1%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:.0%}"


def texts(count: int) -> str:
    """Write a number of texts."""
    return f"{count:,} text{'s' * (count != 1)}"


def with_interval(figures: Figures, polarity: str) -> str:
    """Write a polarity's share of a theme or a group, as in "31% (27–35)"."""
    low, high = figures["intervals"][polarity]
    if figures.get("mentions") == 0:
        return "-"
    return f"{figures.get('polarity', figures)[polarity]:.0%} ({100 * low:.0f}–{100 * high:.0f})"


def place(row: int, column: str = "") -> str:
    """Write a text's row and, if several columns were read, its column."""
    return f"{row}, {column}" if column else str(row)


def best_quote(point: Figures) -> Figures | None:
    """Return the first of a point's quotes that says more than its name, or else the first."""
    words = set(point["name"].lower().split())
    fuller = (quote for quote in point["quotes"] if set(quote["text"].lower().split()) - words)
    return next(fuller, next(iter(point["quotes"]), None))


def theme_label(theme: Figures) -> str:
    """Name a theme and, if most of its texts do not use that name, what they mostly do name."""
    is_broad = theme["matched"]["by_meaning"] > theme["matched"]["by_word"] and theme["related"]
    return f"{theme['name']} ({', '.join(theme['related'][:2])})" if is_broad else theme["name"]


def matched(theme: Figures) -> str:
    """Say what a theme matched."""
    by_word, by_meaning = theme["matched"]["by_word"], theme["matched"]["by_meaning"]
    parts = [
        f"{count:,} by {how}" + (f" ({', '.join(words)})" if words else "")
        for count, how, words in [
            (by_word, "word", theme["words"]),
            (by_meaning, "meaning", theme["related"]),
        ]
        if count
    ]
    return "; ".join(parts) or "nothing"


def groups_are_periods(figures: Figures) -> bool:
    """Say whether the only column that is compared is the one of dates."""
    return "trend" in figures and figures["trend"]["column"] == figures["by"]


def when(name: str, period: str) -> str:
    """Write a period's name as it stands in a sentence."""
    return f"the week of {name}" if period == "week" else name


def differences(figures: Figures) -> list[str]:
    """Describe each significant difference between groups: in complaints, and then in polarity."""
    found = [*_set_apart(figures), *_in_polarity(figures)]
    if (more := len(found) - _MOST_FINDINGS) > 0:
        found[_MOST_FINDINGS:] = [f"and {more} more, which the JSON lists"]
    return found or ["None."]


def untested(figures: Figures) -> str:
    """Name the groups that had too few texts to be tested, if there are any."""
    names = figures["untested"]
    more = f"; and {len(names) - _MOST_FINDINGS} more" * (len(names) > _MOST_FINDINGS)
    return f"Too few texts to test: {'; '.join(names[:_MOST_FINDINGS])}{more}." if names else ""


def rises(figures: Figures) -> list[str]:
    """Describe each complaint that rose."""
    trend = figures.get("trend", {})
    return [
        f"“{rise['name']}” rose from {percent(rise['share_before'])} of texts to "
        f"{percent(rise['share_since'])}, since {when(rise['since'], trend['period'])}"
        for rise in trend.get("risen", ())
    ]


def headlines(figures: Figures) -> list[str]:
    """Return the few sentences that answer what to fix, for whom, and since when."""
    lines = []
    for kind, what in ("complaints", "complaint"), ("praise", "praise"):
        named = [f"“{point['name']}” ({percent(point['share'])})" for point in figures[kind][:3]]
        if named:
            then = f", then {' and '.join(named[1:])}" if named[1:] else ""
            lines.append(f"The commonest {what} is {named[0]}{then}")
    found = rises(figures)[:_HEADLINES]
    if "by" in figures and not (found and groups_are_periods(figures)):
        found += [*_set_apart(figures), *_in_polarity(figures)][:_HEADLINES]
    return [*lines[:1], *found, *lines[1:]]


def _set_apart(figures: Figures) -> list[str]:
    found = [
        (point["p_value"], group["name"], point)
        for group in figures["groups"]
        for point in group["complaints"]
        if point["significant"]
    ]
    return [
        f"“{point['name']}” is commoner in {name}: {percent(point['share'])} of texts, against "
        f"{percent(point['share_of_rest'])} of the rest"
        for _, name, point in sorted(found, key=lambda one: one[0])
    ]


def _in_polarity(figures: Figures) -> list[str]:
    names = [group["name"] for group in figures["groups"]]
    rest = names[0] if len(names) == 2 else "the rest"
    return [
        f"{test['group']} is more {'positive' if test['difference'] > 0 else 'negative'} than "
        f"{rest} {'overall' if test['theme'] is None else 'about ' + test['theme']}, by "
        f"{100 * abs(test['difference']):.0f} points "
        + ("(p < 0.001)" if test["p_value"] < 0.001 else f"(p = {test['p_value']:.2g})")
        for test in figures["differences"]
        if test["significant"]
    ]
