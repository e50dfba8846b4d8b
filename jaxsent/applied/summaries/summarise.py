"""`jaxsent.summarise`, which counts complaints, praise and themes, overall and by group."""

import itertools
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxsent.applied.inference.inputs import Texts, open_stream
from jaxsent.applied.inference.model import Model, as_model, load, pipeline_of
from jaxsent.applied.inference.pipeline import log_refusals
from jaxsent.applied.report import exports
from jaxsent.applied.report.document import Report, Section
from jaxsent.applied.report.summary import as_report
from jaxsent.applied.report.wording import Summary
from jaxsent.applied.summaries import groups
from jaxsent.applied.summaries.clauses import NEGATIVE, POSITIVE, Clauses, Tally, forms_of
from jaxsent.applied.summaries.dates import PERIODS
from jaxsent.applied.summaries.groups import FEWEST_TESTED, Column, Groups, Test, compared_columns
from jaxsent.applied.summaries.mentions import Chosen, Figures, Mentions, quotes, ranked, shares_of
from jaxsent.applied.summaries.themes import Themes, as_flag, keywords_by_theme, themes_of
from jaxsent.applied.summaries.trend import trend_of
from jaxsent.applied.tables.columns import column_names
from jaxsent.applied.tables.table import Table
from jaxsent.applied.text import private
from jaxsent.applied.text.tokens import split_text
from jaxsent.errors import JaxsentError, keeping_warnings
from jaxsent.files import PathLike
from jaxsent.settings import TableSettings, flag_values, names_in

TOP = 20  # At least so many themes are found, so that a smaller `top` lists fewer of the same.
_KINDS = {"complaints": NEGATIVE, "praise": POSITIVE}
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
    if out := assignments and exports.to_file(assignments, "csv"):
        flag = f"--assignments={assignments}"
        if not out.is_named or out.format not in ("csv", "jsonl", "xlsx", "parquet"):
            raise JaxsentError(f"{flag} must end in .csv, .tsv, .jsonl, .xlsx or .parquet")
        out.check(flag, [texts] if isinstance(texts, os.PathLike) else [])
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
        out.write(Report({}, [header], findings.assignments()))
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
    inputs = [split_text(text, "a quote", model.vocabulary.respell) for text in sentences]
    scored = pipeline_of(model).score_texts(inputs)
    return Summary(figures, {own.text: own for own in scored})


class Findings:
    """The themes of some clauses, which can be counted among any of their rows.

    Args:
      named: the keywords that were given for each named theme. With none, themes are found.
      top: how many complaints, pieces of praise and found themes to list.
    """

    def __init__(self, clauses: Clauses, named: Mapping[str, Sequence[str]], top: int) -> None:
        self._clauses, self._are_named, self._top = clauses, bool(named), top
        keywords = themes_of(clauses, named, max(top, TOP))
        self._themes = [Mentions(clauses, name, own) for name, own in keywords.items()]
        self._themes.sort(key=lambda theme: -len(theme.rows))
        self._listed = self._themes if named else self._themes[:top]

    def assignments(self) -> list[dict[str, object]]:
        """Return a record for each theme of each text, in the order of the rows."""
        found = [own for theme in self._themes for own in theme.assignments()]
        return [record for _, record in sorted(found, key=lambda own: own[0])]

    def figures(self, columns: Sequence[Column] = ()) -> Figures:
        """Return the JSON of the summary, given the columns that are compared."""
        numbers = self._clauses.row_numbers
        found = self._among(np.ones(len(numbers), bool), {})
        found["themes_are_named"] = self._are_named
        found["themes_flag"] = as_flag({own.name: own.keywords for own in self._themes})
        if not columns:
            return found

        names = [column.name for column in columns if column.makes_groups]
        compared = groups.grouped(self._clauses, [own for own in columns if own.makes_groups])
        of_polarity, of_shares = self._polarity_tests(compared), self._share_tests(compared)
        tests = of_polarity, [test for own in of_shares for test in own.values()]
        if any(own.period for own in columns):
            complaints = {own.name: own.rows_with[NEGATIVE] for own in self._themes}
            found["trend"] = trend_of(self._clauses, columns, complaints, tests)
        else:
            groups.correct(*tests)
        return found | {
            "by": ", ".join(names),
            "groups": [
                {"name": name, **self._among(compared.of_rows == group, of_shares[group])}
                | {"values": dict(zip(names, compared.values[group], strict=False))}
                | {"rows": numbers[compared.of_rows == group].tolist()}
                for group, name in enumerate(compared.names)
            ],
            "differences": sorted(of_polarity, key=lambda test: test["p_value"]),
            "untested": [
                name
                for name, size in zip(compared.names, compared.sizes, strict=True)
                if min(size, len(numbers) - size) < FEWEST_TESTED
            ],
        }

    def _among(self, chosen: Chosen, tests: Mapping[tuple[Mentions, int], Test]) -> Figures:
        """Return the figures of some rows. The largest complaints and praise come first."""
        found: Figures = {}
        for kind, polarity in _KINDS.items():
            counts = {own: int(chosen[own.rows_with[polarity]].sum()) for own in self._themes}
            found[kind] = [
                own.figures_of(polarity, chosen) | tests.get((own, polarity), {})
                for own in sorted(filter(counts.get, counts), key=lambda t: -counts[t])[: self._top]
            ]
        clauses, complains = self._clauses, np.zeros(len(chosen), bool)
        complains[clauses.row_of[clauses.text_polarities == NEGATIVE]] = True
        for own in self._themes:
            complains[own.rows_with[NEGATIVE]] = True
        held = [row for own in found["complaints"] for row in own["rows"]]
        complains &= chosen
        is_other = complains & ~np.isin(clauses.row_numbers, held)
        [others] = is_other[clauses.row_of[clauses.owners]].nonzero()
        return found | {
            "coverage": float(1 - is_other.sum() / complains.sum()) if complains.any() else None,
            "other_complaints": {
                "count": int(is_other.sum()),
                "share": float(is_other.sum() / chosen.sum()),
                "rows": clauses.row_numbers[is_other].tolist(),
                "quotes": quotes(clauses, ranked(clauses, others, NEGATIVE), NEGATIVE),
            },
            **shares_of(clauses.row_polarities[chosen]),
            "themes": [own.figures(chosen) for own in self._listed],
        }

    def _polarity_tests(self, compared: Groups) -> list[Test]:
        tests, polarities = [], self._clauses.row_polarities
        by_theme = [(own.name, own.rows, own.polarities) for own in self._listed]
        for name, rows, own in [(None, np.arange(len(polarities)), polarities), *by_theme]:
            counts = np.column_stack([compared.counts(rows[own == p]) for p in range(3)])
            tests += groups.in_polarity(compared.names, name, counts)
        return tests

    def _share_tests(self, compared: Groups) -> list[dict[tuple[Mentions, int], Test]]:
        """Return, for each group, a test of each complaint and each piece of praise.

        That a group's texts name it is no finding, so a theme with its name is not tested.
        """
        tests: list[dict[tuple[Mentions, int], Test]] = [{} for _ in compared.names]
        in_names = [set(self._clauses.stems_of(forms_of(name))) for name in compared.names]
        for own in self._themes:
            stems = self._clauses.stems_of(forms_of(own.name))
            for polarity, rows in own.rows_with.items():
                by_group = groups.in_share(compared.counts(rows), compared.sizes)
                for group, test in enumerate(by_group):
                    is_its_name = not in_names[group].isdisjoint(stems)
                    tests[group][own, polarity] = test | ({"p_value": None} if is_its_name else {})
        return tests
