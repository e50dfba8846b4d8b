"""Renders a summary as a `Report`."""

from collections.abc import Iterator, Mapping
from typing import Any

from jaxsent.report import page, wording
from jaxsent.report.document import Record, Report, Section
from jaxsent.report.outline import shortened
from jaxsent.text.scored import POLARITIES

_THEMES_QUOTED, _QUOTES_SHOWN = 8, 2


def as_report(summary: wording.Summary) -> Report:
    """Return the summary's tables, with a page of its own."""
    formats = {"html": lambda: "".join(page.whole_page(summary))}
    sections = list(_sections(summary.figures))
    return Report(summary.figures, sections, formats, _records(summary.figures))


def _sections(data: Mapping[str, Any]) -> Iterator[Section]:
    def row(name: str, count: int, figures: Mapping[str, Any]) -> list[str]:
        return [name, f"{count:,}", *(wording.with_interval(figures, p) for p in POLARITIES)]

    rows = [row(theme["name"], theme["mentions"], theme) for theme in data["themes"]]
    header = ["", "mentions", *POLARITIES]
    yield Section("", [header, row("all texts", data["count"], data), *rows], wording.NOTE)
    for polarity, title in ("negative", "What they dislike"), ("positive", "What they like"):
        if rows := list(_quotes(data, polarity)):
            yield Section(title, [["theme (texts)", "row", "quote"], *rows], prose=True)
    if "by" in data:
        rows = [row(group["name"], group["count"], group) for group in data["groups"]]
        yield Section(f"By {data['by']}", [[data["by"], "texts", *POLARITIES], *rows])
        rows = [[line] for line in wording.differences(data)]
        yield Section("Differences that are more than noise", [["finding"], *rows], wording.TESTED)


def _quotes(data: Mapping[str, Any], polarity: str) -> Iterator[list[str]]:
    """Yield rows of quotes for the themes towards which most texts have this polarity."""
    ranked = sorted(data["themes"], key=lambda theme: -theme[polarity] * theme["mentions"])
    for theme in ranked[:_THEMES_QUOTED]:
        name = f"{theme['name']} ({round(theme[polarity] * theme['mentions']):,})"
        quotes = [quote for quote in theme["quotes"] if quote["polarity"] == polarity]
        for i, quote in enumerate(quotes[:_QUOTES_SHOWN]):
            yield ["" if i else name, _place(quote), shortened(quote["text"], 90)]


def _place(quote: Mapping[str, Any]) -> str:
    return wording.place(quote["row"], quote.get("column", ""))


def _records(data: Mapping[str, Any]) -> list[Record]:
    """Return a row for all texts and for each theme, and then the same for each group."""
    p_values = {(t["group"], t["theme"]): t["p_value"] for t in data.get("differences", ())}
    records = []
    for group in [data, *data.get("groups", ())]:
        whole = {"mentions": group["count"], **group["polarity"], "intervals": group["intervals"]}
        for theme in [whole, *group["themes"]]:
            records.append(_record(theme))
            if "by" in data:
                p_value = p_values.get((group.get("name"), theme.get("name")))
                records[-1] |= {"group": group.get("name", ""), "p_value": p_value}
    return list(records)


def _record(theme: Mapping[str, Any]) -> dict[str, object]:
    """Return a theme's cells, by the name of their column."""
    record = {"name": theme.get("name", "(all texts)"), "mentions": theme["mentions"]}
    record |= {polarity: theme[polarity] for polarity in POLARITIES}
    for polarity, (low, high) in theme["intervals"].items():
        record |= {f"{polarity}_low": low, f"{polarity}_high": high}
    record["score"] = theme.get("score")
    for polarity in "negative", "positive":
        quotes = [quote for quote in theme.get("quotes", ()) if quote["polarity"] == polarity]
        record[f"{polarity}_quotes"] = " | ".join(f"{q['text']} (row {_place(q)})" for q in quotes)
    return record
