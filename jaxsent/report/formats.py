"""Writes a stream of answers in each of `predict`'s formats. A refused input keeps its place."""

import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TextIO

import numpy as np
import orjson

from jaxsent.corpora.brackets import format_tree
from jaxsent.report import page, terminal
from jaxsent.report.tables import csv_writer, printable
from jaxsent.report.wording import Summary, place
from jaxsent.text.examples import Label, Span
from jaxsent.text.scored import POLARITIES, Answer, ScoredText, Scores

_PHRASES_AT_ONCE = 200  # The phrases of a deep tree hold its text many times over.


class Context(NamedTuple):
    """What a format needs to know beside the answers.

    Attributes:
      header: the names of an answer's cells.
      labels: the model's labels.
      summary: returns a summary of the answers, once they have all been read.
      names_columns: whether the answers are for several columns, so that each names its own.
    """

    header: Sequence[str]
    labels: Sequence[Label]
    summary: Callable[[], Summary | None]
    names_columns: bool = False


def _text(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    colour = (file.isatty() or bool(os.getenv("FORCE_COLOR"))) and not os.getenv("NO_COLOR")
    width = shutil.get_terminal_size().columns if file.isatty() else terminal.WIDTH
    for number, _, result, column in answers:
        if column:
            print(f"row {printable(place(number, column))}", file=file)
        if isinstance(result, ScoredText):
            file.write(terminal.as_text(result, colour=colour, width=width))
        file.write("\n")


def _json(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    """Write each prediction on a line, as `dataclasses.asdict` has it, straight from its arrays."""
    labels = [_in_ascii(label) for label in context.labels]

    def phrases(text: str, spans: Sequence[Span], scores: Scores) -> list[dict[str, object]]:
        is_ascii, columns = text.isascii(), [array.tolist() for array in scores]
        return [
            {
                "text": text[start:end] if is_ascii else _in_ascii(text[start:end]),
                "start": start,
                "end": end,
                "label": labels[level],
                "score": score,
                "probabilities": probabilities,
                "polarity": POLARITIES[polarity],
            }
            for (start, end), level, score, probabilities, polarity in zip(
                spans, *columns, strict=True
            )
        ]

    for number, _, result, column in answers:
        source = {"row": number, "column": _in_ascii(column)} if column else {}
        if not isinstance(result, ScoredText):
            print(orjson.dumps({**source, "error": _in_ascii(str(result))}).decode(), file=file)
            continue
        spans, sentences = result.spans(), np.array(result.sentences(), int)
        record = {
            **source,
            "text": _in_ascii(result.text),
            **result.whole._asdict(),
            "label": _in_ascii(result.whole.label),
            "labels": labels,
            "known": result.known,
            "sentences": phrases(
                result.text, [spans[i] for i in sentences], result.nodes.at(sentences)
            ),
            "phrases": [],
        }
        # The last list is left open, and filled a part at a time.
        file.write(orjson.dumps(record).decode().removesuffix("]}"))
        for first in range(0, len(spans), _PHRASES_AT_ONCE):
            part = slice(first, first + _PHRASES_AT_ONCE)
            listed = orjson.dumps(phrases(result.text, spans[part], result.nodes.at(part))).decode()
            file.write(("," if first else "") + listed[1:-1])
        file.write("]}\n")


def _in_ascii(value: Label) -> orjson.Fragment:
    """Return JSON with escapes, where orjson would write a terminal's control characters as is."""
    return orjson.Fragment(json.dumps(value))


def _trees(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    def token(text: Label) -> str:  # A no-break space is part of a word, and no separator.
        return printable(str(text)).replace(" ", "\xa0")

    names = [token(label) for label in context.labels]
    for _, _, result, _ in answers:
        if isinstance(result, ScoredText) and result.offsets:
            words, levels = tuple(map(token, result.tree.words)), result.nodes.levels.tolist()
            file.write(
                format_tree(dataclasses.replace(result.tree, words=words, labels=levels), names)
            )
        file.write("\n")


def _csv(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    added = ["predicted_label", "predicted_score", *(f"probability_{x}" for x in context.labels)]
    while set(added) & set(context.header):
        added = [f"new_{name}" for name in added]
    for name in "polarity", "known", *(["column"] if context.names_columns else []):
        while name in context.header:
            name = f"new_{name}"
        added.append(name)
    width, write = len(context.header), csv_writer(file)
    write([*context.header, *added])
    for _, cells, result, column in answers:
        new = [""] * len(added)
        if isinstance(result, ScoredText):
            label, score, probabilities, polarity = result.whole
            figures = (f"{figure:.6f}" for figure in (score, *probabilities))
            new = [str(label), *figures, polarity, f"{result.known:.3f}"]
        if context.names_columns:
            new[len(context.labels) + 4 :] = [column]
        write([*cells[:width], *new, *cells[width:]])


def _html(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    """Write one page. Its summary comes first and is known last, so the lines wait in a file."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace") as lines:
        lines.writelines(page.input_line(answer) + "\n" for answer in answers)
        lines.seek(0)
        file.writelines(page.whole_page(context.summary(), lines))
    file.write("\n")


FORMATS: dict[str, Callable[[TextIO, Iterable[Answer], Context], None]] = {
    "text": _text,
    "json": _json,
    "trees": _trees,
    "csv": _csv,
    "html": _html,
}
