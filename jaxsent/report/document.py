"""`Report`, which holds results as data and as titled tables."""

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
    """A titled grid of cells whose first row is its header, with a note under it."""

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
        """Write the report as "text", "json", "markdown" or "latex"; a summary also as "csv" or
        "html".
        """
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
