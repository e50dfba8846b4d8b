"""Rows of cells as aligned text or Markdown."""

import html
import re
from collections.abc import Sequence


def printable(text: str) -> str:
    """Spells out control characters, so that users' text cannot drive a terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def text_table(rows: Sequence[Sequence[str]]) -> str:
    """Aligns columns: the first to the left, the others to the right."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in cells
    )


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """The same table in Markdown. Markup in a cell stays text."""
    header, *body = ["| " + " | ".join(map(escape_markdown, row)) + " |" for row in rows]
    return "\n".join([header, "|---" + "|---:" * (len(rows[0]) - 1) + "|", *body])


def escape_markdown(text: str) -> str:
    """Escapes what Markdown, or the HTML and mathematics inside it, would act on."""
    return re.sub(
        r"[\\`*\[\]|$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", html.escape(printable(text), False)
    )
