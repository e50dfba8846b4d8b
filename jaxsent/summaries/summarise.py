"""`jaxsent.summarise`: what a set of texts likes and dislikes."""

import io
import logging
import re
from collections.abc import Iterator, Sequence
from typing import Any

from tqdm import tqdm

from jaxsent.config import READING, Config
from jaxsent.corpora.columns import listed
from jaxsent.errors import JaxsentError
from jaxsent.inference import predicting as readers
from jaxsent.inference import stream
from jaxsent.inference.model import Model, load
from jaxsent.inference.prediction import POLARITIES
from jaxsent.report import overview, page
from jaxsent.report.document import Report, Section
from jaxsent.report.formats import csv_writer
from jaxsent.report.outline import shortened
from jaxsent.summaries.figures import THEMES, summary
from jaxsent.summaries.tally import Tally

_MONTH = re.compile(r"(\d{4}-\d\d)-\d\d(?:[ T]\d.*)?")

_log = logging.getLogger(__name__)


def summarise(
    texts: Any,
    *,
    model: Model | None = None,
    themes: str | Sequence[str] = (),
    by: str = "",
    top: int = THEMES,
    input_format: str | None = None,
    **reading: Any,
) -> Report:
    """Finds what the texts talk about, and the side that they take towards each thing.

    Args:
      texts: a list or a column of texts, a DataFrame, or a `pathlib.Path` to a table or to lines.
      model: by default the bundled one. It must have learned the sides taken towards terms.
      themes: names them, in place of finding them.
      by: a table's column whose values are compared. Dates are grouped by month.
      top: how many themes to find.
      input_format: "text", "trees" or "table", if a file's name does not tell.
      **reading: text_column, header, skip_rows, sheet or encoding, as in `Config`.

    Returns:
      A report that renders as "text", "json", "markdown", "csv" or "html".
    """
    if unknown := reading.keys() - set(READING):
        raise JaxsentError(f"{unknown.pop()!r} is not one of {', '.join(READING)}")
    if top < 1:
        raise JaxsentError("--top must be at least 1")
    readers.check_terms(model := model or load())
    tally = Tally(model, themes.split(",") if isinstance(themes, str) and themes else themes)
    skipped, blank, has_dates = [], [], False
    with (
        stream.of(model, texts, input_format, Config(**reading)) as source,
        tqdm(desc="reading", unit=" texts", delay=2, leave=False, disable=None) as bar,
    ):
        if by and not source.table:
            raise JaxsentError("--by names a column, so the input must be a table")
        column = source.table.column(str(by), "by") if by and source.table else None
        for answers in stream.answered(model, stream.chunks(source.requests)):
            found = []
            for number, cells, result in answers:
                if isinstance(result, JaxsentError):
                    _log.error("%s", result)
                    skipped.append(number)
                elif not result.text.strip():
                    blank.append(number)
                else:
                    group = "" if column is None else cells[column].strip() or "(blank)"
                    has_dates |= bool(date := _MONTH.fullmatch(group))
                    found.append((number, date[1] if date else group, result))
            tally.add(found)
            bar.update(len(answers))
    if blank:
        _log.warning("left out %d with no text: %s", len(blank), listed(blank))
    if has_dates:
        _log.info("The dates in %s are grouped by month", by)
    if not tally.groups:
        raise JaxsentError("there is no text to summarise")
    data, sentences = summary(tally, top, source.header[column] if column is not None else "")
    data |= {"blank_rows": blank, "refused_rows": skipped}
    formats = {
        "csv": lambda: _csv(data),
        "html": lambda: page.opening() + overview.as_html(data, sentences) + page.CLOSING,
    }
    return Report(data, list(_sections(data)), formats)


def _sections(data: dict[str, Any]) -> Iterator[Section]:
    def cells(figures: dict[str, Any]) -> list[str]:
        return [overview.with_interval(figures, side) for side in POLARITIES]

    rows = [["all texts", f"{data['count']:,}", *cells(data)]]
    rows += [[theme["name"], f"{theme['mentions']:,}", *cells(theme)] for theme in data["themes"]]
    yield Section("", [["", "mentions", *POLARITIES], *rows], overview.NOTE)
    for side, title in ("negative", "What they dislike"), ("positive", "What they like"):
        rows = []
        for theme in overview.leading(data["themes"], side):
            quotes = [quote for quote in theme["quotes"] if quote["polarity"] == side][:2]
            name = f"{theme['name']} ({round(theme[side] * theme['mentions']):,})"
            rows += [
                [name * (i == 0), str(q["row"]), shortened(q["text"], 90)]
                for i, q in enumerate(quotes)
            ]
        if rows:
            yield Section(title, [["theme (texts)", "row", "quote"], *rows], prose=True)
    if "by" in data:
        rows = [[group["name"], f"{group['count']:,}", *cells(group)] for group in data["groups"]]
        yield Section(f"By {data['by']}", [[data["by"], "texts", *POLARITIES], *rows])
        found = overview.differences(data)
        yield Section(
            "Differences that are more than noise",
            [["finding"], *([line] for line in found)],
            overview.TESTED,
        )


def _csv(data: dict[str, Any]) -> str:
    """A row for all texts and for each theme; then the same for each group."""
    write = csv_writer(file := io.StringIO())
    bounds = [f"{side}_{end}" for side in POLARITIES for end in ("low", "high")]
    grouped = ["group", "p_value"] * ("by" in data)
    write(
        [
            "name",
            "mentions",
            *POLARITIES,
            *bounds,
            "score",
            "negative_quotes",
            "positive_quotes",
            *grouped,
        ]
    )
    tests = {
        (test["group"], test["theme"]): test["p_value"] for test in data.get("differences", ())
    }
    for group in [data, *data.get("groups", ())]:
        whole = {"mentions": group["count"], **group["polarity"], "intervals": group["intervals"]}
        for theme in [whole, *group["themes"]]:
            figures = [
                *map(theme.get, POLARITIES),
                *(x for s in POLARITIES for x in theme["intervals"][s]),
            ]
            figures += [theme.get("score"), tests.get((group.get("name"), theme.get("name")))]
            *numbers, p_value = ("" if x is None else f"{x:.4g}" for x in figures)
            quotes = [
                " | ".join(
                    f"{q['text']} (row {q['row']})"
                    for q in theme.get("quotes", ())
                    if q["polarity"] == side
                )
                for side in POLARITIES[::2]
            ]
            rest = [group.get("name", ""), p_value] if grouped else []
            write(
                [theme.get("name", "(all texts)"), str(theme["mentions"]), *numbers, *quotes, *rest]
            )
    return file.getvalue().removesuffix("\n")
