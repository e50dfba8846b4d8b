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
from jaxsent.inference.prediction import Prediction, nodes_of
from jaxsent.inference.stream import Answer
from jaxsent.report import page, terminal
from jaxsent.report.outline import outline
from jaxsent.report.tables import printable
from jaxsent.text.examples import Label

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_VERDICT = ("text", "label", "score", "probabilities", "labels", "polarity", "known")
_PHRASES_AT_ONCE = 200  # The phrases of a deep tree hold its text many times over.


class Columns(NamedTuple):
    """The names of an answer's cells, and the model's labels."""

    header: Sequence[str]
    labels: Sequence[Label]


def _text(file: TextIO, answers: Iterable[Answer], columns: Columns) -> None:
    wanted = file.isatty() or bool(os.environ.get("FORCE_COLOR"))
    style: dict[str, Any] = {"colour": wanted and not os.environ.get("NO_COLOR")}
    style |= {"width": shutil.get_terminal_size().columns} if file.isatty() else {}
    for *_, result in answers:
        print(
            terminal.as_text(result, **style) if isinstance(result, Prediction) else "", file=file
        )


def _json(file: TextIO, answers: Iterable[Answer], columns: Columns) -> None:
    """Each prediction as `dataclasses.asdict` has it, written from its arrays."""
    names = {label: json.dumps(label) for label in columns.labels}
    quoted = json.encoder.encode_basestring_ascii

    def write(text: str, spans: Sequence[tuple[int, int]], rows: Sequence[tuple[Any, ...]]) -> None:
        for first in range(0, len(spans), _PHRASES_AT_ONCE):
            some = slice(first, first + _PHRASES_AT_ONCE)
            entries = [
                f'{{"text": {quoted(text[start:end])}, "start": {start}, "end": {end}, '
                f'"label": {names[label]}, "score": {score}, "probabilities": {list(chances)}, '
                f'"polarity": "{polarity}"}}'
                for (start, end), (label, score, chances, polarity) in zip(
                    spans[some], rows[some], strict=True
                )
            ]
            file.write(", " * bool(first) + ", ".join(entries))

    for *_, result in answers:
        if not isinstance(result, Prediction):
            print(json.dumps({"error": str(result)}), file=file)
            continue
        _, sentences, spans, rows = outline(result)
        file.write(json.dumps({name: getattr(result, name) for name in _VERDICT})[:-1])
        file.write(', "phrases": [')
        write(result.text, spans, rows)
        file.write('], "sentences": [')
        write(result.text, [spans[i] for i in sentences], [rows[i] for i in sentences])
        file.write("]}\n")


def _trees(file: TextIO, answers: Iterable[Answer], columns: Columns) -> None:
    def token(text: Label) -> str:  # A no-break space is part of a word, and no separator.
        return printable(str(text)).replace(" ", "\xa0")

    names = [token(label) for label in columns.labels]
    for *_, result in answers:
        line = ""
        if isinstance(result, Prediction) and (nodes := nodes_of(result)).offsets:
            words, levels = tuple(map(token, nodes.tree.words)), nodes.own_scores().levels.tolist()
            line = format_tree(dataclasses.replace(nodes.tree, words=words, labels=levels), names)
        print(line, file=file)


def _csv(file: TextIO, answers: Iterable[Answer], columns: Columns) -> None:
    added = ["predicted_label", "predicted_score", *(f"probability_{x}" for x in columns.labels)]
    while set(added) & set(columns.header):
        added = [f"new_{name}" for name in added]
    for name in "polarity", "known":
        while name in columns.header:
            name = f"new_{name}"
        added.append(name)
    width, write = len(columns.header), csv_writer(file)
    write([*columns.header, *added])
    for _, cells, result in answers:
        new = [""] * len(added)
        if isinstance(result, Prediction):
            new = [str(result.label), *(f"{x:.6f}" for x in (result.score, *result.probabilities))]
            new += [result.polarity, f"{result.known:.3f}"]
        write([*cells[:width], *new, *cells[width:]])


def csv_writer(file: TextIO) -> Callable[[Iterable[str]], None]:
    """Writes a row. All is quoted, so that no other separator finds a cell inside a cell."""
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
    return lambda cells: writer.writerow(map(_inert, cells))


def _inert(cell: str) -> str:
    """A cell that neither a spreadsheet nor a terminal will act on."""
    cell = _CONTROL.sub(lambda match: ascii(match[0])[1:-1], cell)
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _html(file: TextIO, answers: Iterable[Answer], columns: Columns) -> None:
    print(page.OPENING, file=file)
    for *_, result in answers:
        print(
            page.section(result) if isinstance(result, Prediction) else page.refusal(str(result)),
            file=file,
        )
    print(page.CLOSING, file=file)


FORMATS: dict[str, Callable[[TextIO, Iterable[Answer], Columns], None]] = {
    "text": _text,
    "json": _json,
    "trees": _trees,
    "csv": _csv,
    "html": _html,
}
