"""Rows of cells as aligned text or Markdown."""

import html
import re
from collections.abc import Sequence

_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[*"}  # Either would join the line end before it.
    | {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$", "†": r"\dag{}"}
    | {c: f"${c}$" for c in "<>|"}
)


def printable(text: str) -> str:
    """Spells out control characters, so that users' text cannot drive a terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def text_table(rows: Sequence[Sequence[str]], prose: bool = False) -> str:
    """Aligns columns: the first to the left, the others to the right unless they are `prose`."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.ljust if prose else str.rjust, row[1:], widths[1:])]
        ).rstrip()
        for row in cells
    )


def markdown_table(rows: Sequence[Sequence[str]], prose: bool = False) -> str:
    """The same table in Markdown. Markup in a cell stays text."""
    header, *body = ["| " + " | ".join(map(escape_markdown, row)) + " |" for row in rows]
    return "\n".join(
        [header, "|---" + ("|---" if prose else "|---:") * (len(rows[0]) - 1) + "|", *body]
    )


def escape_markdown(text: str) -> str:
    """Escapes what Markdown, or the HTML and mathematics inside it, would act on."""
    return re.sub(
        r"[\\`*\[\]|$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", html.escape(printable(text), False)
    )


def latex_table(rows: Sequence[Sequence[str]], prose: bool = False) -> str:
    """The same table as a tabular, which needs no package."""
    header, *body = [" & ".join(map(escape_latex, row)) + r" \\" for row in rows]
    opening = rf"\begin{{tabular}}{{l{'rl'[prose] * (len(rows[0]) - 1)}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def escape_latex(text: str) -> str:
    return printable(text).translate(_LATEX)
