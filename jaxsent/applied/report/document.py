"""`Report`, which holds results as data and as titled tables."""

import dataclasses
import io
import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from jaxsent.applied.report import grids, page
from jaxsent.applied.report.wording import Summary
from jaxsent.errors import JaxsentError, needing_extra

if TYPE_CHECKING:
    import pandas

Record = Mapping[str, Any]  # A row of a table, by the names of its columns.


class Section(NamedTuple):
    """A titled grid of cells whose first row is its header, with a note under it."""

    title: str
    rows: Sequence[Sequence[str]]
    note: str = ""
    prose: bool = False  # Whether its cells are words, which stand to the left.


@dataclasses.dataclass(frozen=True, repr=False)
class Report:
    """What `reproduce`, `compare` and `summarise` return. A notebook shows its tables.

    Attributes:
      data: every figure, as `--format=json` prints them.
    """

    data: Mapping[str, Any]
    _sections: Sequence[Section]
    _records: Sequence[Record] = ()  # The main table, with numbers as numbers.
    _summary: Summary | None = None  # A summary has a page of its own.

    def render(self, format: str = "text") -> str:
        """Write the report as "text", "json", "markdown", "latex" or "html".

        As "csv" or "jsonl" it is the main table alone.
        """
        formats = {
            "json": lambda: json.dumps(self.data),
            "jsonl": lambda: "\n".join(map(json.dumps, self._records)),
            "csv": self._csv,
            "html": lambda: "".join(page.whole_page(self._summary, sections=self._sections)),
        }
        if format in formats:
            return formats[format]()
        styles = {
            "text": ("", grids.text_grid, grids.printable),
            "markdown": ("### ", grids.markdown_grid, grids.escape_markdown),
            "latex": ("", grids.latex_grid, grids.escape_latex),
        }
        if format not in styles:
            raise JaxsentError(f"the format must be one of {', '.join([*styles, *formats])}")
        heading, table, line = styles[format]
        parts = []
        for title, rows, note, prose in self._sections:
            grid = table(rows, prose) if rows else ""
            parts += [title and heading + line(title), grid, line(note)]
        return "\n\n".join(filter(None, parts))

    def to_frame(self) -> "pandas.DataFrame":
        """Return the main table as a pandas DataFrame, with its numbers unrounded."""
        with needing_extra("to_frame", "sklearn"):
            import pandas
        header, rows = self._table()
        return pandas.DataFrame(rows, columns=header)

    def _table(self) -> tuple[list[str], list[list[object]]]:
        """Return the header and the rows of the main table. With no records, it is the first."""
        if not self._records:
            first, *others = self._sections[0].rows
            return list(first), [list(row) for row in others]
        header = list(dict.fromkeys(name for record in self._records for name in record))
        return header, [[record.get(name) for name in header] for record in self._records]

    def _csv(self, separator: str = ",") -> str:
        file, (header, rows) = io.StringIO(), self._table()
        grids.write_csv(file, [header, *(map(_cell, row) for row in rows)], separator)
        return file.getvalue().removesuffix("\n")

    def __repr__(self) -> str:
        """Return the tables, since `data` may list every row of a large file."""
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)


def by_model(rows: Mapping[str, Mapping[str, Any]]) -> list[Record]:
    """Return a record for each model's figures over its runs: each mean, and then its spread."""
    return [
        {"model": name}
        | {metric: row[metric] for metric in row["runs"]}
        | {f"{metric}_spread": spread for metric, spread in row["spread"].items()}
        for name, row in rows.items()
    ]


def number(value: float | None, digits: int = 1) -> str:
    """Write a figure, or a dash where there is none."""
    return "-" if value is None else f"{value:.{digits}f}"


def marked(name: str, row: Mapping[str, object]) -> str:
    """Return a row's name, with a dagger if its model uses pretrained vectors."""
    return f"{name} †" if row.get("vectors") else name


def marks(rows: Mapping[str, Mapping[str, object]]) -> str:
    """Return the footnote to `marked`, if any row needs it."""
    names = dict.fromkeys(str(row["vectors"]) for row in rows.values() if row.get("vectors"))
    return f" † Uses pretrained vectors: {', '.join(names)}." if names else ""


def with_spread(mean: float | None, spread: float | None, digits: int = 1) -> str:
    """Write a mean and, if there is one, its standard deviation."""
    return number(mean, digits) + ("" if spread is None else f" ± {number(spread, digits)}")


def figure(row: Mapping[str, Any], metric: str, digits: int = 1) -> str:
    """Write a row's mean and spread, and in brackets any published figure."""
    text = with_spread(row[metric], row["spread"].get(metric), digits)
    paper = row.get("paper", {}).get(metric)
    return text if paper is None else f"{text} ({number(paper, digits)})"
