"""The sentences and figures that every format of a summary shares.

In a sentence, each of the user's names stands between Unicode's marks of isolation. The page turns
them into elements, so that a right-to-left name stays in its place, and other formats drop them.
"""

import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from jaxsent.applied.report.grids import printable
from jaxsent.applied.text.scored import ScoredText

Figures = Mapping[str, Any]

KINDS = {"complaints": "complaint", "praise": "praise"}
TITLES = {"complaints": "Complaints", "praise": "Praise"}
NONE = "None was found."
KEEP = "Give this flag to count the same themes again, or edit it first."
NOTE = (
    "Shares of the texts that use each theme's words, with 95% intervals. A row is one text, even "
    "if several of its columns were read. The polarities are a model's."
)
TESTED = (
    "Each group is tested against all the others. If the groups do not really differ, at most one "
    "report in twenty says that they do."
)
_MOST_FINDINGS, _HEADLINES, _MAIN_WORDS = 30, 2, 3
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


def main_words(counted: Figures) -> str:
    """List the commonest other keywords of a theme, a complaint or a piece of praise."""
    words = counted["related"]
    return ", ".join(words[:_MAIN_WORDS]) + "…" * (len(words) > _MAIN_WORDS)


def label(counted: Figures) -> str:
    """Name one of those, with its main words."""
    return counted["name"] + f" ({main_words(counted)})" * bool(counted["related"])


def themes_flag(figures: Figures) -> str:
    """Write the flag that gives the same themes again, as a shell takes it."""
    return f"--themes={shlex.quote(figures['themes_flag'])}"


def group_label(name: str, figures: Figures) -> str:
    """Name a group with its column, since a value such as 1 says nothing alone."""
    values = next(group["values"] for group in figures["groups"] if group["name"] == name)
    dates = figures.get("trend", {}).get("column")
    if ", ".join(values.values()) != name or name == "(others)":
        return name
    return ", ".join(
        value if key == dates else f"{key} {value}".strip() for key, value in values.items()
    )


def coverage(figures: Figures, shown: int) -> str:
    """Say how many of the complaining texts the listed complaints hold, if `shown` are in view."""
    if not (count := len(figures["complaints"])):
        return NONE if figures["coverage"] is None else "No complaint names a theme."
    which = "These" if shown >= count else f"These and {count - shown} smaller complaints"
    return (
        f"{which} hold {figures['coverage']:.0%} of the texts that complain. The others name a "
        "rarer theme or none."
    )


def groups_are_periods(figures: Figures) -> bool:
    """Say whether the only column that is compared is the one of dates."""
    return "trend" in figures and figures["trend"]["column"] == figures["by"]


def differences(figures: Figures) -> list[str]:
    """Describe each significant difference between groups: in complaints, and then in polarity."""
    found = [*_set_apart(figures), *_in_polarity(figures)]
    if (more := len(found) - _MOST_FINDINGS) > 0:
        found[_MOST_FINDINGS:] = [f"and {more} more, which the JSON lists"]
    return found or ["None."]


def untested(figures: Figures) -> str:
    """Name the groups that had too few texts to be tested, if there are any."""
    if not (names := figures["untested"]):
        return ""
    more = f"; and {len(names) - _MOST_FINDINGS} more" * (len(names) > _MOST_FINDINGS)
    return f"Too few texts to test: {'; '.join(map(named, names[:_MOST_FINDINGS]))}{more}."


def every_change(figures: Figures) -> list[Figures]:
    """Return the changes over time: those that still hold first, and then the latest."""
    trend = figures.get("trend", {})
    found = [trend.get("negative_change"), *trend.get("risen", ()), *trend.get("within_groups", ())]
    return sorted(filter(None, found), key=lambda c: (not c["until"], c["since"]), reverse=True)


def changes(figures: Figures) -> list[tuple[Figures, str]]:
    """Describe each change. One that all the texts show is not repeated for several groups."""
    found = every_change(figures)
    overall = [own["theme"] for own in found if own["group"] is None]
    shared = {theme for theme in overall if sum(own["theme"] == theme for own in found) > 2}
    kept = [own for own in found if own["group"] is None or own["theme"] not in shared]
    return [(own, _change(own, figures["trend"]["period"])) for own in kept[:_MOST_FINDINGS]]


def _change(change: Figures, period: str) -> str:
    what = "The negative share" if change["theme"] is None else f"“{named(change['name'])}”"
    where = "" if change["group"] is None else f" in the group {named(change['group'])}"
    before, since = change["share_before"], change["share_since"]
    week = "the week of " if period == "week" else ""
    verb, start = "rose" if since > before else "fell", week + change["since"]
    moved = f"{what}{where} {verb} from {percent(before)} of texts to {percent(since)}"
    if not change["until"]:
        return f"{moved}, since {start}"
    end = week + change["until"]
    during = f"in {start}" if start == end else f"from {start} until {end}"
    return f"{moved} {during}. That has ended, and it is now {percent(change['share_after'])}"


def steady(figures: Figures) -> str:
    """Say what was tested, where no change was found."""
    within = "" if groups_are_periods(figures) else ", overall or within any one group"
    return f"Beyond noise, the negative share did not change and no complaint rose{within}."


def headlines(figures: Figures) -> list[str]:
    """Return the few sentences that answer what to fix, for whom, and since when."""
    lines = {}
    for kind, what in KINDS.items():
        if names := [
            f"“{named(own['name'])}”"
            + f" ({named(main_words(own))})" * bool(own["related"])
            + f" at {percent(own['share'])}"
            for own in figures[kind][:3]
            if own["share"] >= _LEAST_SHARE
        ]:
            then = f", then {' and '.join(names[1:])}" if names[1:] else ""
            lines[kind] = [f"The commonest {what} is about {names[0]}{then}"]
    found = [sentence for _, sentence in changes(figures)[: _HEADLINES + 1]]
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
        how, less = ("positive", "negative")[:: 1 if test["difference"] > 0 else -1]
        is_more = own[how] - other[how] >= (other[less] - own[less]) / 2
        shown = how if is_more else less
        about = "overall" if test["theme"] is None else f"about {named(test['theme'])}"
        degree = "more" if is_more else "less"
        lines.append(
            f"{names[test['group']]} is {degree} {shown} than {rest} {about}: "
            f"{own[shown]:.0%} {shown}, against {other[shown]:.0%} "
            + ("(p < 0.001)" if test["p_value"] < 0.001 else f"(p = {test['p_value']:.2g})")
        )
    return lines
