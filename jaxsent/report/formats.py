"""A stream of answers in each of `predict`'s formats. A refused input keeps its place."""

import csv
import dataclasses
import json
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TextIO

import numpy as np
import orjson
from jaxtyping import Float

from jaxsent.corpora.brackets import format_tree
from jaxsent.inference.model import Model
from jaxsent.inference.prediction import POLARITIES, Prediction, Scores, nodes_of
from jaxsent.inference.stream import Answer, chunks
from jaxsent.report import overview, page, terminal
from jaxsent.report.tables import printable
from jaxsent.summaries.figures import summary
from jaxsent.summaries.tally import Tally
from jaxsent.text.examples import Label

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?\d+(?:[.,]\d+)?(?:e[+-]?\d+)?", re.ASCII | re.IGNORECASE)
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")
_VERDICT = ("text", "label", "score", "probabilities", "labels", "polarity", "known")
_PHRASES_AT_ONCE = 200  # The phrases of a deep tree hold its text many times over.


class Columns(NamedTuple):
    """The names of an answer's cells, and the model that gave it."""

    header: Sequence[str]
    model: Model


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
    names = [json.dumps(label) for label in columns.model.labels]
    quoted = json.encoder.encode_basestring_ascii

    def write(text: str, spans: Sequence[tuple[int, int]], scores: Scores) -> None:
        for first in range(0, len(spans), _PHRASES_AT_ONCE):
            some = slice(first, first + _PHRASES_AT_ONCE)
            levels, values, chances, sides = (array[some] for array in scores)
            entries = [
                f'{{"text": {quoted(text[start:end])}, "start": {start}, "end": {end}, '
                f'"label": {names[level]}, "score": {score}, "probabilities": [{row}], '
                f'"polarity": "{POLARITIES[side]}"}}'
                for (start, end), level, score, row, side in zip(
                    spans[some],
                    levels.tolist(),
                    _numbers(values[:, None]),
                    _numbers(chances),
                    sides.tolist(),
                    strict=True,
                )
            ]
            file.write(", " * bool(first) + ", ".join(entries))

    for *_, result in answers:
        if not isinstance(result, Prediction):
            print(json.dumps({"error": str(result)}), file=file)
            continue
        nodes = nodes_of(result)
        spans, scores, sentences = nodes.spans(), nodes.own_scores(), nodes.sentences()
        file.write(json.dumps({name: getattr(result, name) for name in _VERDICT})[:-1])
        file.write(', "phrases": [')
        write(result.text, spans, scores)
        file.write('], "sentences": [')
        write(result.text, [spans[i] for i in sentences], Scores(*(a[sentences] for a in scores)))
        file.write("]}\n")


def _numbers(rows: Float[np.ndarray, "rows size"]) -> list[str]:
    """Each row's numbers between commas. Python's own repr would take most of the time."""
    text = orjson.dumps(np.ascontiguousarray(rows, np.float64), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].decode().split("],[")


def _trees(file: TextIO, answers: Iterable[Answer], columns: Columns) -> None:
    def token(text: Label) -> str:  # A no-break space is part of a word, and no separator.
        return printable(str(text)).replace(" ", "\xa0")

    names = [token(label) for label in columns.model.labels]
    for *_, result in answers:
        line = ""
        if isinstance(result, Prediction) and (nodes := nodes_of(result)).offsets:
            words, levels = tuple(map(token, nodes.tree.words)), nodes.own_scores().levels.tolist()
            line = format_tree(dataclasses.replace(nodes.tree, words=words, labels=levels), names)
        print(line, file=file)


def _csv(file: TextIO, answers: Iterable[Answer], columns: Columns) -> None:
    added = [
        "predicted_label",
        "predicted_score",
        *(f"probability_{x}" for x in columns.model.labels),
    ]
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
    """The overview comes first and is known last, so the inputs' lines wait in a file."""
    tally = Tally(columns.model)
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as lines:
        for some in chunks(answers):
            found = [(row, "", p) for row, _, p in some if isinstance(p, Prediction)]
            tally.add([entry for entry in found if entry[2].text.strip()])
            for row, _, result in some:
                scored = isinstance(result, Prediction)
                print(
                    page.verdict(result, row) if scored else page.refusal(str(result)), file=lines
                )
        file.write(page.opening() + (overview.as_html(*summary(tally)) if tally.groups else ""))
        print('<section class="jaxsent inputs"><h2>Each text</h2>', file=file)
        lines.seek(0)
        shutil.copyfileobj(lines, file)
    print(f"</section>\n{page.CLOSING}", file=file)


FORMATS: dict[str, Callable[[TextIO, Iterable[Answer], Columns], None]] = {
    "text": _text,
    "json": _json,
    "trees": _trees,
    "csv": _csv,
    "html": _html,
}
