"""`jaxsent.summarise`, which says what a set of texts likes and dislikes."""

import os
import re
from collections.abc import Sequence
from typing import Any

from tqdm import tqdm

from jaxsent.corpora.tables import listed
from jaxsent.errors import JaxsentError, log
from jaxsent.inference.inputs import Texts
from jaxsent.inference.model import Model, load, pipeline_of
from jaxsent.inference.stream import open_stream
from jaxsent.inference.trained import scorer_of
from jaxsent.report.document import Report
from jaxsent.report.summary import as_report
from jaxsent.settings import TableSettings, flag_values, names_in
from jaxsent.summaries.figures import THEMES, summary
from jaxsent.summaries.tally import Tally
from jaxsent.text.scored import Answer

_MONTH = r"\d{4}-\d\d"
_DATE = re.compile(rf"(?P<month>{_MONTH})-\d\d(?:[ T]\d.*)?")


def summarise(
    texts: Texts | os.PathLike[str],
    *,
    model: Model | None = None,
    themes: str | Sequence[str] = (),
    by: str = "",
    top: int = THEMES,
    input_format: str | None = None,
    text_column: str | int | Sequence[str | int] = "",
    **reading: Any,
) -> Report:
    """Find the themes that texts talk about, and the texts' polarity towards each.

    Args:
      texts: a list or a column of texts, a DataFrame, or a `pathlib.Path` to a table or to lines.
      model: by default the bundled one. It must have an aspect classifier.
      themes: names them, in place of finding them.
      by: a table's column whose values are compared. Dates are grouped by month.
      top: how many themes to find.
      input_format: "text", "trees" or "table", if a file's name does not tell.
      text_column: a table's column of text, or a list of several, each of whose cells is a text.
      **reading: header, skip_rows, sheet or encoding, as in `Config`.

    Returns:
      A report that renders as "text", "json", "markdown", "csv" or "html".
    """
    settings = TableSettings(**flag_values(reading, names_in(TableSettings)))
    columns = [text_column] if isinstance(text_column, str | int) else text_column
    if top < 1:
        raise JaxsentError("--top must be at least 1")
    model = model or load()
    scorer_of(model, aspects=True)  # It raises if the model has no aspect classifier.
    tally = Tally(model, themes.split(",") if isinstance(themes, str) and themes else themes)
    refused, blank = [], []
    with (
        open_stream(
            model, texts, input_format, settings, [str(c) for c in columns if c != ""]
        ) as stream,
        tqdm(desc="reading", unit=" texts", delay=2, leave=False, disable=None) as bar,
    ):
        if by and not stream.table:
            raise JaxsentError("--by names a column, so the input must be a table")
        column = stream.table.column(str(by), "by") if by and stream.table else None

        def group_of(answer: Answer) -> str:
            value = "" if column is None else answer.cells[column].strip() or "(blank)"
            return date["month"] if (date := _DATE.fullmatch(value)) else value

        for answers in pipeline_of(model).answer(stream.requests):
            for number, _, result, _, _ in answers:
                if isinstance(result, JaxsentError):
                    log.error("%s", result)
                    refused.append(number)
                elif not result.offsets:
                    blank.append(number)
            tally.add(answers, group_of)
            bar.update(len(answers))
    if blank:
        log.warning("left out %d with no text: %s", len(blank), listed(sorted(set(blank))))
    if any(re.fullmatch(_MONTH, group) for group in tally.groups):
        log.info("The dates in %s are grouped by month", by)
    if not tally.groups:
        raise JaxsentError("there is no text to summarise")
    counted = summary(tally, top, "" if column is None else stream.header[column])
    counted.figures.update(blank_rows=sorted(set(blank)), refused_rows=sorted(set(refused)))
    return as_report(counted)
