"""`jaxsent.summarise`, which says what people complain about and praise."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxsent.applied.inference.inputs import Texts, open_stream, read_text
from jaxsent.applied.inference.model import Model, as_model, load, pipeline_of
from jaxsent.applied.inference.pipeline import log_refusals
from jaxsent.applied.report import output
from jaxsent.applied.report.document import Report, Section
from jaxsent.applied.report.summary import as_report
from jaxsent.applied.report.wording import Summary
from jaxsent.applied.summaries.clauses import NEGATIVE, POSITIVE
from jaxsent.applied.summaries.dates import PERIODS
from jaxsent.applied.summaries.findings import TOP, Findings
from jaxsent.applied.summaries.groups import compared_columns
from jaxsent.applied.summaries.keywords import Themes, keywords_by_theme
from jaxsent.applied.summaries.tally import Tally
from jaxsent.applied.tables.columns import column_names
from jaxsent.applied.tables.table import Table
from jaxsent.applied.text import private
from jaxsent.errors import JaxsentError, keeping_warnings
from jaxsent.files import PathLike
from jaxsent.settings import TableSettings, flag_values, names_in

_MOST_WARNINGS = 20

Names = str | int | Sequence[str | int]  # Of one column or several.


def summarise(
    texts: Texts | os.PathLike[str],
    *,
    model: Model | None = None,
    themes: Themes = (),
    by: Names | None = "",
    period: str | None = None,
    date_format: str = "",
    top: int = TOP,
    input_format: str | None = None,
    text_column: Names = "",
    dislikes_column: Names = "",
    likes_column: Names = "",
    assignments: PathLike | None = None,
    **reading: Any,
) -> Report:
    """Find the commonest complaints and praise, the themes, and the polarity towards each.

    Args:
      texts: a list or a column of texts, a DataFrame, or a `pathlib.Path` to a table or to lines.
      model: by default the bundled one.
      themes: names them, in place of finding them. A dict gives each name its keywords.
      by: a table's column whose values are compared, or a list of columns, which are crossed.
      period: "day", "week", "month" (the default), "quarter" or "year", by which dates are grouped.
      date_format: how those dates are written, as in "%d/%m/%Y", if that is not plain.
      top: how many complaints, pieces of praise and found themes to give.
      input_format: "text", "tokens", "trees" or "table", if a file's name does not tell.
      text_column: a table's column of text, or a list of several. Shares are of rows.
      dislikes_column: likewise, for answers to a question that asks for complaints.
      likes_column: likewise, for one that asks for praise.
      assignments: a file in which to write the `row`, `theme`, `point` and `polarity` of each theme
        of each text.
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
    asks = {NEGATIVE: column_names(dislikes_column), POSITIVE: column_names(likes_column)}
    text_columns = list(dict.fromkeys(itertools.chain(column_names(text_column), *asks.values())))
    compares = bool(names or period or date_format)
    out = assignments and output.for_table(assignments, "assignments", texts)
    with (
        keeping_warnings() as warnings,
        open_stream(model, texts, input_format, settings, text_columns, compares) as stream,
    ):
        if (compares or any(asks.values())) and not stream.table:
            raise JaxsentError("columns were named, so the input must be a table")
        table = stream.table
        columns = compared_columns(table, names, period or "", date_format) if table else []
        asked = _asked(table, asks) if table else {}
        tally = Tally(model, [column.index_in_row for column in columns], asked)
        for answers in pipeline_of(model).answer(stream.requests):
            log_refusals(answers)
            tally.add(answers)
        clauses, left_out = tally.clauses(), tally.left_out()
        if not clauses.texts:
            where = " in a language that the model learned" * bool(left_out["unread_rows"])
            raise JaxsentError(f"there is no text to summarise{where}")
        findings = Findings(clauses, keywords, top)
        found = _summary(findings.figures(columns) | left_out, model, texts, warnings)
    if out:
        header = Section("", [["row", "theme", "point", "polarity"]])  # For when there is none.
        out.write(Report({}, [header], _records=findings.assignments()))
    return as_report(found)


def _asked(table: Table, asks: Mapping[int, Sequence[str]]) -> dict[str, int]:
    """Return the polarity that each text column asks for, by the name that its answers have."""
    asked: dict[str, int] = {}
    for polarity, names in asks.items():
        for name in names:
            column = table.text_name(table.column(name, "text_column"))
            if asked.setdefault(column, polarity) != polarity:
                raise JaxsentError(f"{name} cannot be a column of both dislikes and likes")
    return asked


def summary_of(tally: Tally, source: object, warnings: Sequence[str]) -> Summary | None:
    """Return the default summary of the texts that were tallied, if any of them says anything."""
    if not (clauses := tally.clauses()).texts:
        return None
    return _summary(Findings(clauses, {}, TOP).figures(), tally.model, source, warnings)


def _summary(
    figures: dict[str, Any], model: Model, source: object, warnings: Sequence[str]
) -> Summary:
    """Return the figures, with the trees of the sentences that they quote.

    A `source` that is a file is named, and `warnings` is a list from `keeping_warnings`.
    """
    path = Path(source) if isinstance(source, os.PathLike) else Path("-")
    figures["source"] = "" if path.name == "-" else path.name
    # The report may be sent on, so it names the file without its folder.
    said = [own.replace(str(path.expanduser()), path.name) for own in warnings[:_MOST_WARNINGS]]
    if len(warnings) > _MOST_WARNINGS:
        said.append("there were more warnings than these")
    figures["warnings"] = list(dict.fromkeys(map(private.masked, said)))

    quoted = (own for kind in ("complaints", "praise", "themes") for own in figures[kind])
    sentences = dict.fromkeys(quote["sentence"] for own in quoted for quote in own["quotes"])
    inputs = [read_text(text, "a quote", model.vocabulary.respell) for text in sentences]
    scored = pipeline_of(model).score_texts(inputs)
    return Summary(figures, {own.text: own for own in scored})
