"""Renders a summary as a `Report`."""

from collections.abc import Iterator, Sequence

from jaxsent.report import page, wording
from jaxsent.report.document import Record, Report, Section
from jaxsent.report.outline import shortened
from jaxsent.report.wording import Figures, percent
from jaxsent.text.scored import POLARITIES

_THEMES_QUOTED, _COMPLAINTS_OF_A_GROUP = 8, 3
_MOST_GROUPS_IN_FULL = 41  # With more, only the complaints that set a group apart are listed.
_NAME_WIDTH, _QUOTE_WIDTH, _CHART_WIDTH = 48, 70, 30


def as_report(summary: wording.Summary) -> Report:
    """Return the summary's tables, with a page of its own."""
    formats = {"html": lambda: "".join(page.whole_page(summary))}
    sections = list(_sections(summary.figures))
    return Report(summary.figures, sections, formats, _records(summary.figures))


def _sections(data: Figures) -> Iterator[Section]:
    for kind, title in wording.TITLES.items():
        rows = [_point_row(point) for point in data[kind]]
        table = [["in a writer's words", "texts", "share", "row", "quote"], *rows]
        yield Section(title, table if rows else [], "" if rows else wording.TOO_FEW, prose=True)
    if "trend" in data:
        yield from _trend(data)
    if "by" in data:
        yield from _groups(data)
    yield from _themes(data)


def _point_row(point: Figures) -> list[str]:
    name, quote = shortened(point["name"], _NAME_WIDTH), wording.best_quote(point)
    return [name, f"{point['count']:,}", percent(point["share"]), *_quote_cells(quote)]


def _quote_cells(quote: Figures | None) -> list[str]:
    return [_place(quote), shortened(quote["text"], _QUOTE_WIDTH)] if quote else ["", ""]


def _shares_row(name: str, count: int, figures: Figures) -> list[str]:
    return [name, f"{count:,}", *(wording.with_interval(figures, p) for p in POLARITIES)]


def _trend(data: Figures) -> Iterator[Section]:
    trend = data["trend"]
    rows = [[*_shares_row(own["name"], own["count"], own), _chart(own)] for own in trend["periods"]]
    header = [trend["period"], "texts", *POLARITIES, "negative, from 0 to 100%"]
    note = "In the chart, ● is the share and the line is its 95% interval."
    yield Section(f"By {trend['period']}", [header, *rows], note, prose=True)
    rows = [[line] for line in wording.rises(data) or ["None rose by more than noise."]]
    yield Section("Complaints that rose", [["finding"], *rows])


def _chart(period: Figures) -> str:
    """Draw a period's negative share and its interval on one line."""
    shares = *period["intervals"]["negative"], period["polarity"]["negative"]
    low, high, at = (round(share * _CHART_WIDTH) for share in shares)
    return ("·" * low + "─" * (at - low) + "●" + "─" * (high - at)).ljust(_CHART_WIDTH + 1, "·")


def _groups(data: Figures) -> Iterator[Section]:
    by, groups = data["by"], data["groups"]
    if not wording.groups_are_periods(data):
        rows = [_shares_row(group["name"], group["count"], group) for group in groups]
        yield Section(f"By {by}", [[by, "texts", *POLARITIES], *rows])
    rows = [
        ["" if number else group["name"], *_point_row(point)]
        for group in groups
        for number, point in enumerate(group["complaints"][:_COMPLAINTS_OF_A_GROUP])
        if point["significant"] or len(groups) <= _MOST_GROUPS_IN_FULL
    ]
    if rows:
        header = [by, "in a writer's words", "texts", "share", "row", "quote"]
        note = "Any that set a group apart come first, and then its commonest."
        yield Section(f"Complaints by {by}", [header, *rows], note, prose=True)
    rows = [[line] for line in wording.differences(data)]
    note = f"{wording.TESTED} {wording.untested(data)}".strip()
    yield Section("Differences that are more than noise", [["finding"], *rows], note)


def _themes(data: Figures) -> Iterator[Section]:
    themes = data["themes"]
    rows = [_shares_row(wording.theme_label(theme), theme["mentions"], theme) for theme in themes]
    header = ["", "mentions", *POLARITIES]
    everything = _shares_row("all texts", data["count"], data)
    yield Section("Themes", [header, everything, *rows], wording.NOTE)
    if data["themes_are_named"]:
        rows = [[theme["name"], wording.matched(theme)] for theme in themes]
        yield Section("What the themes matched", [["theme", "texts"], *rows], prose=True)
    for polarity, title in ("negative", "What they dislike"), ("positive", "What they like"):
        if rows := list(_theme_quotes(themes, polarity)):
            yield Section(title, [["theme (texts)", "row", "quote"], *rows], prose=True)


def _theme_quotes(themes: Sequence[Figures], polarity: str) -> Iterator[list[str]]:
    """Yield a row with a quote for the themes towards which most texts have this polarity."""
    ranked = sorted(themes, key=lambda theme: -theme[polarity] * theme["mentions"])
    for theme in ranked[:_THEMES_QUOTED]:
        name = f"{theme['name']} ({round(theme[polarity] * theme['mentions']):,})"
        if quotes := [quote for quote in theme["quotes"] if quote["polarity"] == polarity]:
            yield [name, *_quote_cells(quotes[0])]


def _place(quote: Figures) -> str:
    return wording.place(quote["row"], quote.get("column", ""))


def _records(data: Figures) -> list[Record]:
    """Return rows for all texts and each theme, then those of each group, then all the points.

    The points come last so that programs which go by position find the other rows where they were.
    """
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
            )
        for key, kind in ("complaints", "complaint"), ("praise", "praise"):
            points += [
                {"name": point["name"], "mentions": point["count"], **_quote_record(point)}
                | {**compared(point.get("p_value")), "kind": kind, "share": point["share"]}
                for point in group[key]
            ]
    return themes + points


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
