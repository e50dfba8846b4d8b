"""The sentences and figures that every format of a summary shares.

In a sentence, each of the user's names stands between Unicode's marks of isolation. The page turns
them into elements, so that a right-to-left name stays in its place, and other formats drop them.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

from jaxsent.applied.report.grids import printable
from jaxsent.applied.text.scored import ScoredText

Figures = Mapping[str, Any]

TITLES = {"complaints": "Complaints", "praise": "Praise"}
NONE = "None was found."
STEADY = "Nothing changed by more than noise."
NOTE = (
    "Shares of the texts that mention each theme, with 95% intervals. The polarities are a model's."
)
TESTED = (
    "Each group is tested against all the others. If the groups do not really differ, at most one "
    "report in twenty says that they do."
)
_MOST_FINDINGS, _HEADLINES = 30, 2
_LEAST_SHARE = 0.01  # Of a complaint or of praise in a headline.


class Summary(NamedTuple):
    """The JSON of `summarise`, and the scores of each sentence that it quotes."""

    figures: dict[str, Any]
    sentences: Mapping[str, ScoredText]


def named(name: str) -> str:
    """Return a name as it stands in a sentence."""
    return f"\u2068{printable(name)}\u2069"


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
    if figures.get("mentions", figures.get("count")) == 0:
        return "-"
    return f"{figures.get('polarity', figures)[polarity]:.0%} ({100 * low:.0f}–{100 * high:.0f})"


def place(row: int, column: str = "") -> str:
    """Write a text's row and, if several columns were read, its column."""
    return f"{row}, {named(column)}" if column else str(row)


def best_quote(point: Figures) -> Figures | None:
    """Return the first of a point's quotes that says more than its name, or else the first."""
    words = set(point["name"].lower().split())
    fuller = (quote for quote in point["quotes"] if set(quote["text"].lower().split()) - words)
    return next(fuller, next(iter(point["quotes"]), None))


def theme_label(theme: Figures) -> str:
    """Name a theme and, if most of its texts do not use that name, what they mostly do name."""
    is_broad = theme["matched"]["by_meaning"] > theme["matched"]["by_word"] and theme["related"]
    return f"{theme['name']} ({', '.join(theme['related'][:2])})" if is_broad else theme["name"]


def label(complaint: Figures, figures: Figures) -> str:
    """Name a complaint or a piece of praise, as `theme_label` does if it has its theme's name."""
    themes = (theme for theme in figures["themes"] if theme["name"] == complaint["name"])
    return next(map(theme_label, themes), complaint["name"])


def group_label(name: str, figures: Figures) -> str:
    """Name a group with its column, since a value such as 1 says nothing alone."""
    values = next(group["values"] for group in figures["groups"] if group["name"] == name)
    dates = figures.get("trend", {}).get("column")
    if ", ".join(values.values()) != name or name == "(others)":
        return name
    return ", ".join(
        value if key == dates else f"{key} {value}".strip() for key, value in values.items()
    )


def coverage(figures: Figures) -> str:
    """Say how many of the complaining texts the listed complaints hold."""
    if figures["coverage"] is None:
        return ""
    return (
        f"These hold {figures['coverage']:.0%} of the texts that complain. The others name a rarer "
        "theme or none."
    )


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
    return (
        f"Too few texts to test: {'; '.join(map(named, names[:_MOST_FINDINGS]))}{more}."
        if names
        else ""
    )


def rises(figures: Figures) -> list[str]:
    """Describe each complaint that rose."""
    trend = figures.get("trend", {})
    return [
        f"“{named(rise['name'])}” rose {_from_and_to(rise, trend)}"
        for rise in trend.get("risen", ())
    ]


def changes(figures: Figures) -> list[str]:
    """Describe any change in the negative share, and then each complaint that rose."""
    if not (change := figures.get("trend", {}).get("negative_change")):
        return rises(figures)
    verb = "rose" if change["share_since"] > change["share_before"] else "fell"
    return [f"The negative share {verb} {_from_and_to(change, figures['trend'])}", *rises(figures)]


def _from_and_to(test: Figures, trend: Figures) -> str:
    shares = f"from {percent(test['share_before'])} of texts to {percent(test['share_since'])}"
    return f"{shares}, since {when(test['since'], trend['period'])}"


def headlines(figures: Figures) -> list[str]:
    """Return the few sentences that answer what to fix, for whom, and since when."""
    lines = {}
    for kind, what in ("complaints", "complaint"), ("praise", "praise"):
        if names := [
            "about " * (own["name"] == own["theme"])
            + f"“{named(own['name'])}” ({percent(own['share'])})"
            for own in figures[kind][:3]
            if own["share"] >= _LEAST_SHARE
        ]:
            then = f", then {' and '.join(names[1:])}" if names[1:] else ""
            lines[kind] = [f"The commonest {what} is {names[0]}{then}"]
    found = changes(figures)[: _HEADLINES + 1]
    if "by" in figures and not (found and groups_are_periods(figures)):
        found += [*_set_apart(figures), *_in_polarity(figures)][:_HEADLINES]
    return [*lines.get("complaints", ()), *found, *lines.get("praise", ())]


def _set_apart(figures: Figures) -> list[str]:
    found = [
        (own["p_value"], group["name"], own)
        for group in figures["groups"]
        for own in group["complaints"]
        if own["significant"]
    ]
    return [
        f"“{named(own['name'])}” is a commoner complaint in {named(group_label(name, figures))}: "
        f"{percent(own['share'])} of texts, against {percent(own['share_of_rest'])} of the rest"
        for _, name, own in sorted(found, key=lambda one: one[0])
    ]


def _in_polarity(figures: Figures) -> list[str]:
    names = {g["name"]: named(group_label(g["name"], figures)) for g in figures["groups"]}
    rest, lines = next(iter(names.values())) if len(names) == 2 else "the rest", []
    for test in (test for test in figures["differences"] if test["significant"]):
        own, other = test["polarity"], test["polarity_of_rest"]
        shown = max("negative", "positive", key=lambda p: abs(own[p] - other[p]))
        how = "positive" if test["difference"] > 0 else "negative"
        about = "overall" if test["theme"] is None else f"about {named(test['theme'])}"
        lines.append(
            f"{names[test['group']]} is more {how} than {rest} {about}: "
            f"{own[shown]:.0%} {shown}, against {other[shown]:.0%} "
            + ("(p < 0.001)" if test["p_value"] < 0.001 else f"(p = {test['p_value']:.2g})")
        )
    return lines
