"""Renders a summary as a `Report`."""

import itertools
from collections.abc import Iterator
from typing import Any

from jaxsent.applied.report import wording
from jaxsent.applied.report.document import Record, Report, Section
from jaxsent.applied.report.grids import printable, shortened
from jaxsent.applied.report.wording import Figures, percent
from jaxsent.applied.text.scored import POLARITIES

_POINTS = _COMPLAINTS_OF_A_GROUP = 3
_MOST_GROUPS_IN_FULL = 41  # With more, only the complaints that set a group apart are listed.
_NAME_WIDTH, _QUOTE_WIDTH, _CHART_WIDTH = 60, 70, 30
_OF_A_CHANGE = (
    *("theme", "since", "share_before", "share_since"),
    *("p_value", "until", "share_after", "group"),
)


def as_report(summary: wording.Summary) -> Report:
    """Return the summary's tables, with a page of its own."""
    data = summary.figures
    return Report(data, list(_sections(data)), list(_records(data)), summary)


def _sections(data: Figures) -> Iterator[Section]:
    for kind, title in wording.TITLES.items():
        rows = []
        for own in data[kind]:
            rows.append(_row(wording.label(own), own))
            rows += [_row(f"· {point['name']}", point) for point in own["points"][:_POINTS]]
        note = "" if rows else wording.NONE
        if kind == "complaints":
            note = wording.coverage(data, len(data[kind]))
            if (others := data["other_complaints"])["count"]:
                rows.append(_row("(all others)", others))
        table = [["theme and points", "texts", "share", "row", "quote"], *rows]
        yield Section(title, table if rows else [], note, prose=True)
    if "trend" in data:
        yield from _trend(data)
    if "by" in data:
        yield from _groups(data)
    yield from _themes(data)


def _row(name: str, counted: Figures) -> list[str]:
    cells = [shortened(name, _NAME_WIDTH), f"{counted['count']:,}", percent(counted["share"])]
    if not (quotes := counted["quotes"]):
        return [*cells, "", ""]
    return [*cells, _place(quotes[0]), shortened(quotes[0]["text"], _QUOTE_WIDTH)]


def _shares_row(name: str, count: int, figures: Figures) -> list[str]:
    return [name, f"{count:,}", *(wording.with_interval(figures, p) for p in POLARITIES)]


def _trend(data: Figures) -> Iterator[Section]:
    trend = data["trend"]
    rows = [[*_shares_row(own["name"], own["count"], own), _chart(own)] for own in trend["periods"]]
    header = [trend["period"], "texts", *POLARITIES, "negative, from 0 to 100%"]
    note = "In the chart, ● is the share and the line is its 95% interval."
    yield Section(f"By {trend['period']}", [header, *rows], note, prose=True)
    rows = [[line] for _, line in wording.changes(data)] or [[wording.steady(data)]]
    yield Section("What changed", [["finding"], *rows])


def _chart(period: Figures) -> str:
    """Draw a period's negative share and its interval on one line."""
    if not period["count"]:
        return ""
    shares = *period["intervals"]["negative"], period["polarity"]["negative"]
    low, high, at = (round(share * _CHART_WIDTH) for share in shares)
    return ("·" * low + "─" * (at - low) + "●" + "─" * (high - at)).ljust(_CHART_WIDTH + 1, "·")


def _groups(data: Figures) -> Iterator[Section]:
    by, groups = data["by"], data["groups"]
    if not wording.groups_are_periods(data):
        rows = [_shares_row(group["name"], group["count"], group) for group in groups]
        yield Section(f"By {by}", [[by, "texts", *POLARITIES], *rows])
    rows = [
        ["" if number else group["name"], *_row(wording.label(point), point)]
        for group in groups
        for number, point in enumerate(group["complaints"][:_COMPLAINTS_OF_A_GROUP])
        if point["significant"] or len(groups) <= _MOST_GROUPS_IN_FULL
    ]
    if rows:
        header = [by, "complaint", "texts", "share", "row", "quote"]
        yield Section(f"Complaints by {by}", [header, *rows], prose=True)
    rows = [[line] for line in wording.differences(data)]
    note = f"{wording.TESTED} {wording.untested(data)}".strip()
    yield Section("Differences that are more than noise", [["finding"], *rows], note)


def _themes(data: Figures) -> Iterator[Section]:
    themes = data["themes"]
    rows = [_shares_row(wording.label(theme), theme["mentions"], theme) for theme in themes]
    header = ["", "mentions", *POLARITIES]
    everything = _shares_row("all texts", data["count"], data)
    yield Section("Themes", [header, everything, *rows], wording.NOTE)
    if themes:
        yield Section(wording.KEEP, [], wording.themes_flag(data))


def _place(quote: Figures) -> str:
    return printable(wording.place(quote["row"], quote.get("column", "")))


def _records(data: Figures) -> Iterator[Record]:
    """Yield rows for all texts and each theme, then those of each group, then all the rest."""
    p_values = {(t["group"], t["theme"]): t["p_value"] for t in data.get("differences", ())}
    groups = [data, *data.get("groups", ())]

    def compared(group: Figures, p_value: float | None) -> dict[str, object]:
        return {"group": group.get("name", ""), "p_value": p_value} if "by" in data else {}

    for group in groups:
        for theme in [None, *group["themes"]]:
            p_value = p_values.get((group.get("name"), theme and theme["name"]))
            record = _record(theme or {**group, "name": "(all texts)"}) | compared(group, p_value)
            record["kind"] = "theme" if theme else "texts"
            record["share"] = record["mentions"] / group["count"]
            yield record | {"keywords": "+".join(theme["keywords"] if theme else ())}
    for group, (key, kind) in itertools.product(groups, wording.KINDS.items()):
        for own in group[key]:
            record = _record(own) | compared(group, own.get("p_value")) | {"kind": kind}
            yield record | {"theme": own["theme"], "related": ", ".join(own["related"])}
    for key, kind in wording.KINDS.items():
        for own in data[key]:
            of_theme = {"kind": f"{kind} point", "theme": own["theme"]}
            yield from (_record(point) | of_theme for point in own["points"])
    if (others := data["other_complaints"])["count"]:
        yield _record({**others, "name": "(all others)"}) | {"kind": "other complaints"}
    for own in data.get("trend", {}).get("periods", ()):
        empty = {"name": own["name"], "mentions": 0, **own["polarity"]}
        yield (_record(own) if own["count"] else empty) | {"kind": "period"}
    for change in wording.every_change(data):
        kind, name = ("rise", change["name"]) if change["name"] else ("change", "(negative texts)")
        yield {"name": name, "kind": kind} | {key: change[key] for key in _OF_A_CHANGE}


def _record(own: Figures) -> dict[str, Any]:
    """Return the count and the quotes of some texts, and their share or that of each polarity."""
    record = {"name": own["name"], "mentions": own.get("mentions", own.get("count"))}
    if "share" in own:
        record["share"] = own["share"]
    else:
        record |= {polarity: own.get("polarity", own)[polarity] for polarity in POLARITIES}
        for polarity, (low, high) in own["intervals"].items():
            record |= {f"{polarity}_low": low, f"{polarity}_high": high}
        record["score"] = own.get("score")
    for polarity in "negative", "positive":
        quotes = (quote for quote in own.get("quotes", ()) if quote["polarity"] == polarity)
        record[f"{polarity}_quotes"] = " | ".join(f"{q['text']} (row {_place(q)})" for q in quotes)
    return record
