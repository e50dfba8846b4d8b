"""Writes rows of cells as aligned text, Markdown, LaTeX or CSV. Users' text stays text."""

import csv
import html
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
# Python calls these unprintable, but Persian, Hebrew and emoji are written with them: joiners,
# marks of direction, the tags in flags, and emoji that are newer than its tables.
_IN_WRITING = re.compile(r"[\u061c\u200c-\u200f\u2060\U000e0020-\U000e007f\U0001f000-\U0001faff]")
# Programs wrap right-to-left text in these. One that is left open would reorder what follows it.
_EMBEDDING = re.compile(r"[\u202a-\u202c\u2066-\u2069]")
_LATEX = str.maketrans(
    {c: f"\\{c}" for c in "&%$#_{}"}
    | {c: f"{{{c}}}" for c in "[*"}  # Either would join the line end before it.
    | {"\\": r"\textbackslash{}", "~": r"\~{}", "^": r"\^{}", "±": r"$\pm$", "†": r"\dag{}"}
    | {c: f"${c}$" for c in "<>|"}
)


def printable(text: str) -> str:
    """Spell out control characters, so that users' text cannot drive a terminal."""
    if text.isprintable():
        return text
    text = _EMBEDDING.sub("", text)
    return "".join(c if _is_shown(c) else " " if c.isspace() else ascii(c)[1:-1] for c in text)


def legible(text: str) -> str:
    """Return the text with each control character replaced by one other, so offsets still hold."""
    if text.isprintable():
        return text
    text = _EMBEDDING.sub("\u2060", text)
    return "".join(c if _is_shown(c) else " " if c.isspace() else "\ufffd" for c in text)


def shortened(text: str, width: int) -> str:
    """Return the text on one line, with its middle left out if it is longer than `width`."""
    if len(text) > width:
        text = f"{text[: (width - 3) // 2]} … {text[-((width - 2) // 2) :]}"
    return " ".join(text.split())


def _is_shown(character: str) -> bool:
    return character.isprintable() or bool(_IN_WRITING.match(character))


def text_grid(rows: Sequence[Sequence[str]], prose: bool = False) -> str:
    """Align the columns: the first to the left, and the others to the right unless `prose`."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join(
            [row[0].ljust(widths[0]), *map(str.ljust if prose else str.rjust, row[1:], widths[1:])]
        ).rstrip()
        for row in cells
    )


def markdown_grid(rows: Sequence[Sequence[str]], prose: bool = False) -> str:
    """Write a table in Markdown. Markup in a cell stays text."""
    return "\n".join(markdown_lines(rows, prose))


def markdown_lines(rows: Iterable[Sequence[str]], prose: bool) -> Iterator[str]:
    """Yield the lines of `markdown_grid`."""
    for number, row in enumerate(rows):
        yield "| " + " | ".join(map(escape_markdown, row)) + " |"
        if number == 0:
            yield "|---" + ("|---" if prose else "|---:") * (len(row) - 1) + "|"


def escape_markdown(text: str) -> str:
    """Escape what Markdown, or the HTML and mathematics inside it, would act on."""
    return re.sub(
        r"[\\`*\[\]|$~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", html.escape(printable(text), False)
    )


def latex_grid(rows: Sequence[Sequence[str]], prose: bool = False) -> str:
    """Write a table as a tabular, which needs no package."""
    header, *body = [" & ".join(map(escape_latex, row)) + r" \\" for row in rows]
    opening = rf"\begin{{tabular}}{{l{('l' if prose else 'r') * (len(rows[0]) - 1)}}}"
    return "\n".join([opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"])


def escape_latex(text: str) -> str:
    return printable(text).translate(_LATEX)


def write_csv(file: TextIO, rows: Iterable[Iterable[str]], separator: str = ",") -> None:
    """Write rows as they come. Every cell is quoted, so no reader splits one."""
    writer = csv.writer(file, delimiter=separator, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerows(map(_inert, row) for row in rows)


def _inert(cell: str) -> str:
    """Escape a cell, so that neither a spreadsheet nor a terminal will act on it."""
    if not cell.isprintable():
        cell = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], cell)
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell
