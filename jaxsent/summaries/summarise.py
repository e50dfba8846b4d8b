"""`jaxsent.summarise`, which says what people complain about and praise."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxsent.errors import JaxsentError, keeping_warnings
from jaxsent.inference.inputs import Texts, read_text
from jaxsent.inference.model import Model, as_model, load, pipeline_of
from jaxsent.inference.pipeline import log_refusals
from jaxsent.inference.stream import Stream, open_stream
from jaxsent.report.document import Report
from jaxsent.report.summary import as_report
from jaxsent.report.wording import Summary
from jaxsent.settings import TableSettings, flag_values, names_in
from jaxsent.summaries.dates import PERIODS
from jaxsent.summaries.findings import TOP, Findings, Question
from jaxsent.summaries.groups import compared_columns
from jaxsent.summaries.named import Themes, keywords_by_theme
from jaxsent.summaries.tally import Tally
from jaxsent.tables.columns import column_names
from jaxsent.text import private
from jaxsent.text.scored import UNSCORED, Unscored

_MOST_WARNINGS = 20


def summarise(
    texts: Texts | os.PathLike[str],
    *,
    model: Model | None = None,
    themes: Themes = (),
    by: str | int | Sequence[str | int] | None = "",
    period: str | None = None,
    date_format: str = "",
    top: int = TOP,
    input_format: str | None = None,
    text_column: str | int | Sequence[str | int] = "",
    **reading: Any,
) -> Report:
    """Find the commonest complaints and praise, the themes, and the polarity towards each.

    Args:
      texts: a list or a column of texts, a DataFrame, or a `pathlib.Path` to a table or to lines.
      model: by default the bundled one.
      themes: names them, in place of finding them. A dict gives each name its keywords.
      by: a table's column whose values are compared, or a list of columns, which are crossed.
      period: "day", "week" or "month", by which a table's dates are grouped. The default is month.
      date_format: how those dates are written, as in "%d/%m/%Y", if that is not plain.
      top: how many complaints, pieces of praise and found themes to give.
      input_format: "text", "tokens", "trees" or "table", if a file's name does not tell.
      text_column: a table's column of text, or a list of several, each of whose cells is a text.
      **reading: header, skip_rows, sheet or encoding, as in `Config`.

    Returns:
      A report that renders as "text", "json", "markdown", "csv" or "html".
    """
    settings = TableSettings(**flag_values(reading, names_in(TableSettings)))
    if top < 1:
        raise JaxsentError("--top must be at least 1")
    if period and period not in PERIODS:
        raise JaxsentError(f"--period must be one of {', '.join(PERIODS)}, not {period!r}")
    keywords, model, names = keywords_by_theme(themes), as_model(model or load()), column_names(by)
    compares, text_columns = bool(names or period or date_format), column_names(text_column)
    with (
        keeping_warnings() as warnings,
        open_stream(model, texts, input_format, settings, text_columns, compares) as stream,
    ):
        if compares and not stream.table:
            raise JaxsentError("--by and --period name columns, so the input must be a table")
        columns = (
            compared_columns(stream.table, names, period or "", date_format) if stream.table else []
        )
        tally = Tally(model, [column.index_in_row for column in columns])
        left_out = _read(stream, tally)
        if not tally.texts:
            where = " in a language that the model learned" if left_out["unread_rows"] else ""
            raise JaxsentError(f"there is no text to summarise{where}")
        found = summary_of(
            tally, texts, warnings, Question(top, keywords, columns, period or "month")
        )
    found.figures.update(left_out)
    return as_report(found)


def summary_of(
    tally: Tally, source: object, warnings: Sequence[str], question: Question | None = None
) -> Summary:
    """Return the figures of some texts, with the trees of the sentences that they quote.

    Args:
      tally: at least one text.
      source: what the texts were read from. A file's name is reported.
      warnings: a list from `keeping_warnings`.
      question: what to find.
    """
    figures = Findings(tally.clauses(), question or Question()).figures()
    path = Path(source) if isinstance(source, os.PathLike) else Path("-")
    figures["source"] = "" if path.name == "-" else path.name
    # The report may be sent on, so it names the file without its folder.
    said = [own.replace(str(path.expanduser()), path.name) for own in warnings[:_MOST_WARNINGS]]
    if len(warnings) > _MOST_WARNINGS:
        said.append("there were more warnings than these")
    figures["warnings"] = list(dict.fromkeys(map(private.masked, said)))

    quoted = (own for kind in ("complaints", "praise", "themes") for own in figures[kind])
    sentences = dict.fromkeys(quote["sentence"] for own in quoted for quote in own["quotes"])
    inputs = [read_text(text, "a quote", tally.model.vocabulary.respell) for text in sentences]
    scored = pipeline_of(tally.model).score_texts(inputs)
    return Summary(figures, {own.text: own for own in scored})


def _read(stream: Stream, tally: Tally) -> dict[str, list[int]]:
    """Score and tally every text, and return the rows that were left out."""
    refused: set[int] = set()
    unscored: dict[str, set[int]] = {reason: set() for reason in UNSCORED}
    for answers in pipeline_of(tally.model).answer(stream.requests):
        refused.update(log_refusals(answers))
        for number, _, result, _, _ in answers:
            if isinstance(result, Unscored):
                unscored[result.reason].add(number)
        tally.add(answers)
    return {
        "blank_rows": sorted(unscored["blank"]),
        "unread_rows": sorted(unscored["language"]),
        "refused_rows": sorted(refused),
    }
