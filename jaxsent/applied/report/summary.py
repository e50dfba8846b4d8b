"""Renders a summary as a `Report`."""

from collections.abc import Iterator

from jaxsent.applied.report import wording
from jaxsent.applied.report.document import Record, Report, Section
from jaxsent.applied.report.grids import printable, shortened
from jaxsent.applied.report.wording import Figures, percent
from jaxsent.applied.text.scored import POLARITIES

_POINTS = _COMPLAINTS_OF_A_GROUP = 3
_MOST_GROUPS_IN_FULL = 41  # With more, only the complaints that set a group apart are listed.
_NAME_WIDTH, _QUOTE_WIDTH, _CHART_WIDTH = 60, 70, 30


def as_report(summary: wording.Summary) -> Report:
    """Return the summary's tables, with a page of its own."""
    data = summary.figures
    return Report(data, list(_sections(data)), _records(data), summary)


def _sections(data: Figures) -> Iterator[Section]:
    for kind, title in wording.TITLES.items():
        rows = [row for own in data[kind] for row in _with_points(own)]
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


def _with_points(complaint: Figures) -> Iterator[list[str]]:
    yield _row(wording.label(complaint), complaint)
    for point in complaint["points"][:_POINTS]:
        yield _row(f"· {point['name']}", point)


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


def _records(data: Figures) -> list[Record]:
    """Return rows for all texts and each theme, then those of each group, then all the rest."""
    p_values = {(t["group"], t["theme"]): t["p_value"] for t in data.get("differences", ())}
    themes: list[Record] = []
    points: list[Record] = []
    for group in [data, *data.get("groups", ())]:
        name = group.get("name")

        def compared(p_value: float | None, name: str | None = name) -> Record:
            return {"group": name or "", "p_value": p_value} if "by" in data else {}

        whole = {"mentions": group["count"], **group["polarity"], "intervals": group["intervals"]}
        for theme in [whole, *group["themes"]]:
            kind = "theme" if "name" in theme else "texts"
            themes.append(
                {**_theme_record(theme), **compared(p_values.get((name, theme.get("name"))))}
                | {"kind": kind, "share": theme["mentions"] / group["count"]}
                | {"keywords": "+".join(theme.get("keywords", ()))}
            )
        for key, kind in ("complaints", "complaint"), ("praise", "praise"):
            points += [
                {"name": point["name"], "mentions": point["count"], **_quote_record(point)}
                | {**compared(point.get("p_value")), "kind": kind, "share": point["share"]}
                | {"theme": point["theme"], "related": ", ".join(point["related"])}
                for point in group[key]
            ]
    return [*themes, *points, *_further_records(data)]


def _further_records(data: Figures) -> Iterator[Record]:
    """Yield the points, the complaints that are not listed, the periods, and what changed."""
    for kind, key in ("complaint point", "complaints"), ("praise point", "praise"):
        for own in data[key]:
            for point in own["points"]:
                record = {"name": point["name"], "mentions": point["count"], **_quote_record(point)}
                yield record | {"kind": kind, "share": point["share"], "theme": own["theme"]}
    if (others := data["other_complaints"])["count"]:
        record = {"name": "(all others)", "mentions": others["count"], **_quote_record(others)}
        yield record | {"kind": "other complaints", "share": others["share"]}
    trend = data.get("trend", {})
    for own in trend.get("periods", ()):
        shares = {"name": own["name"], "mentions": own["count"], **own["polarity"]}
        yield (_theme_record(own | shares) if own["count"] else shares) | {"kind": "period"}
    keys = (
        "theme",
        "since",
        "share_before",
        "share_since",
        "p_value",
        "until",
        "share_after",
        "group",
    )
    for change in wording.every_change(data):
        kind, name = ("rise", change["name"]) if change["name"] else ("change", "(negative texts)")
        yield {"name": name, "kind": kind} | {key: change[key] for key in keys}


def _theme_record(theme: Figures) -> dict[str, object]:
    record = {"name": theme.get("name", "(all texts)"), "mentions": theme["mentions"]}
    record |= {polarity: theme[polarity] for polarity in POLARITIES}
    for polarity, (low, high) in theme["intervals"].items():
        record |= {f"{polarity}_low": low, f"{polarity}_high": high}
    return record | {"score": theme.get("score")} | _quote_record(theme)


def _quote_record(quoted: Figures) -> dict[str, object]:
    return {
        f"{polarity}_quotes": " | ".join(
            f"{quote['text']} (row {_place(quote)})"
            for quote in quoted.get("quotes", ())
            if quote["polarity"] == polarity
        )
        for polarity in ("negative", "positive")
    }
