"""A stream of answers in each of `predict`'s formats. A refused input keeps its place."""

import csv
import dataclasses
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TextIO

from jaxsent.corpora.brackets import format_tree
from jaxsent.errors import JaxsentError
from jaxsent.inference.prediction import Phrase, ScoredText, as_tree
from jaxsent.report import page, terminal
from jaxsent.report.tables import printable
from jaxsent.text.examples import Label

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


class Answer(NamedTuple):
    """A prediction or the reason why there is none, and the cells of the row that it is for."""

    cells: Sequence[str]
    result: ScoredText | JaxsentError


class Sheet(NamedTuple):
    """The names of an answer's cells, and the model's labels."""

    header: Sequence[str]
    labels: Sequence[Label]


def _text(file: TextIO, answers: Iterable[Answer], sheet: Sheet) -> None:
    wanted = file.isatty() or bool(os.environ.get("FORCE_COLOR"))
    style: dict[str, Any] = {"colour": wanted and not os.environ.get("NO_COLOR")}
    style |= {"width": shutil.get_terminal_size().columns} if file.isatty() else {}
    for _, result in answers:
        print(
            terminal.as_text(result, **style) if isinstance(result, ScoredText) else "", file=file
        )


def _json(file: TextIO, answers: Iterable[Answer], sheet: Sheet) -> None:
    names = [field.name for field in dataclasses.fields(Phrase)]
    for _, result in answers:
        record = vars(result) if isinstance(result, ScoredText) else {"error": str(result)}
        print(json.dumps(record, default=lambda p: {n: getattr(p, n) for n in names}), file=file)


def _trees(file: TextIO, answers: Iterable[Answer], sheet: Sheet) -> None:
    def token(text: Label) -> str:  # A no-break space is part of a word, and no separator.
        return printable(str(text)).replace(" ", "\xa0")

    names = [token(label) for label in sheet.labels]
    for _, result in answers:
        line = ""
        if isinstance(result, ScoredText):
            tree = as_tree(result)
            line = format_tree(
                dataclasses.replace(tree, words=tuple(map(token, tree.words))), names
            )
        print(line, file=file)


def _csv(file: TextIO, answers: Iterable[Answer], sheet: Sheet) -> None:
    added = ["predicted_label", "predicted_score", *(f"probability_{x}" for x in sheet.labels)]
    while set(added) & set(sheet.header):
        added = [f"new_{name}" for name in added]
    width = len(sheet.header)
    # Quoted throughout, so a spreadsheet that expects another separator finds no cell inside one.
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    writer.writerow(map(_inert, [*sheet.header, *added]))
    for cells, result in answers:
        new = [""] * len(added)
        if isinstance(result, ScoredText):
            new = [str(result.label), *(f"{x:.6f}" for x in (result.score, *result.probabilities))]
        writer.writerow(map(_inert, [*cells[:width], *new, *cells[width:]]))


def _inert(cell: str) -> str:
    """A cell that neither a spreadsheet nor a terminal will act on."""
    cell = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], cell)
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _html(file: TextIO, answers: Iterable[Answer], sheet: Sheet) -> None:
    print(page.OPENING, file=file)
    for _, result in answers:
        if isinstance(result, ScoredText):
            print(page.section(result), file=file)
        else:
            print(page.refusal(str(result)), file=file)
    print(page.CLOSING, file=file)


FORMATS: dict[str, Callable[[TextIO, Iterable[Answer], Sheet], None]] = {
    "text": _text,
    "json": _json,
    "trees": _trees,
    "csv": _csv,
    "html": _html,
}
