"""A study's results, as data and as titled tables."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from jaxsent.errors import JaxsentError
from jaxsent.report.tables import (
    escape_latex,
    escape_markdown,
    latex_table,
    markdown_table,
    printable,
    text_table,
)


class Section(NamedTuple):
    """A table whose first row is its header, and a remark under it."""

    title: str
    rows: Sequence[Sequence[str]]
    note: str = ""
    prose: bool = False  # Whether its cells are words, which stand to the left.


@dataclasses.dataclass(frozen=True)
class Report:
    """What `reproduce`, `compare` and `summarise` return. A notebook shows its tables.

    Attributes:
      data: every figure, as `--format=json` prints them.
    """

    data: Mapping[str, Any]
    _sections: Sequence[Section] = dataclasses.field(repr=False)
    _formats: Mapping[str, Callable[[], str]] = dataclasses.field(default_factory=dict, repr=False)

    def render(self, format: str = "text") -> str:
        """The report as "text", "json", "markdown" or "latex"; a summary as "csv" or "html"."""
        if format in self._formats:
            return self._formats[format]()
        if format == "json":
            return json.dumps(self.data)
        styles = {
            "text": ("", text_table, printable),
            "markdown": ("### ", markdown_table, escape_markdown),
            "latex": ("", latex_table, escape_latex),
        }
        if format not in styles:
            raise JaxsentError(
                f"the format must be one of {', '.join(['json', *styles | dict(self._formats)])}"
            )
        heading, table, line = styles[format]
        return "\n\n".join(
            part
            for title, rows, note, prose in self._sections
            for part in (title and heading + line(title), table(rows, prose), line(note))
            if part
        )

    def __str__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        return self.render("markdown")


def number(value: float | None, digits: int = 1) -> str:
    """A figure, or a dash where there is none."""
    return "-" if value is None else f"{value:.{digits}f}"


def marked(name: str, row: Mapping[str, Any]) -> str:
    """A row's name, with a dagger if its model uses pretrained vectors."""
    return f"{name} †" if row.get("vectors") else name


def marks(rows: Mapping[str, Mapping[str, Any]]) -> str:
    """The footnote to `marked`, if any row needs it."""
    sources = dict.fromkeys(row["vectors"] for row in rows.values() if row.get("vectors"))
    return f" † Uses pretrained vectors: {', '.join(sources)}." if sources else ""


def figure(row: Mapping[str, Any], metric: str, digits: int = 1) -> str:
    """A row's mean, then its spread and the published figure if it has them."""
    spread, paper = row["spread"].get(metric), row.get("paper", {}).get(metric)
    return (
        number(row[metric], digits)
        + ("" if spread is None else f" ± {number(spread, digits)}")
        + ("" if paper is None else f" ({number(paper, digits)})")
    )
