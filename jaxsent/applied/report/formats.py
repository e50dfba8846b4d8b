"""Writes a stream of answers in each of `predict`'s formats. A refused input keeps its place."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TextIO

import numpy as np
import orjson

from jaxsent import files
from jaxsent.applied.report import page, terminal
from jaxsent.applied.report.grids import csv_writer, markdown_lines, printable
from jaxsent.applied.report.rows import Columns
from jaxsent.applied.report.wording import Summary, place
from jaxsent.applied.text.examples import Label, Span
from jaxsent.applied.text.scored import (
    POLARITY_NAMES,
    Answer,
    ScoredText,
    Scores,
    Sentiment,
    Unscored,
    polarities_towards,
)
from jaxsent.corpora.trees import format_tree
from jaxsent.errors import JaxsentError

_PHRASES_AT_ONCE = 200  # The phrases of a deep tree hold its text many times over.


class Context(NamedTuple):
    """What a format needs to know beside the answers.

    Attributes:
      columns: those of a table of the answers.
      summary: returns a summary of the answers, once they have all been read.
      in_array: whether the lines of JSON are the entries of one array.
      is_table: whether the input is a table.
      separator: what stands between the cells of "csv".
    """

    columns: Columns
    summary: Callable[[], Summary | None]
    in_array: bool = False
    is_table: bool = False
    separator: str = ","


def _text(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    colour = (file.isatty() or bool(os.getenv("FORCE_COLOR"))) and not os.getenv("NO_COLOR")
    width = shutil.get_terminal_size().columns if file.isatty() else terminal.WIDTH
    for number, _, result, column, _ in answers:
        if column:
            print(f"row {printable(place(number, column))}", file=file)
        if not isinstance(result, JaxsentError):
            file.write(terminal.as_text(result, colour=colour, width=width))
        file.write("\n")


def _json(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    """Write each prediction on a line, as `dataclasses.asdict` has it, straight from its arrays."""
    labels = [_in_ascii(label) for label in context.columns.labels]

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
                "polarity": POLARITY_NAMES[polarity],
            }
            for (start, end), level, score, probabilities, polarity in zip(
                spans, *columns, strict=True
            )
        ]

    file.write("[" if context.in_array else "")
    for count, (number, _, result, column, _) in enumerate(answers):
        file.write("," if context.in_array and count else "")
        source: dict[str, object] = {"row": number} if context.is_table else {}
        source |= {"column": _in_ascii(column)} if column else {}
        if isinstance(result, JaxsentError):
            print(orjson.dumps({**source, "error": _in_ascii(str(result))}).decode(), file=file)
            continue
        if terms := context.columns.terms:
            source["aspects"] = orjson.Fragment(json.dumps(polarities_towards(terms, result)))
        if isinstance(result, Unscored):
            source |= {"text": _in_ascii(result.text), **dict.fromkeys(Sentiment._fields)}
            source |= {"labels": labels, "known": result.known, "unscored": result.reason}
            source |= {"attributions": [], "baseline": None} if context.columns.explains else {}
            print(orjson.dumps({**source, "sentences": [], "phrases": []}).decode(), file=file)
            continue
        spans, sentences = result.spans(), np.array(result.sentences(), int)
        record = {
            **source,
            "text": _in_ascii(result.text),
            **result.whole._asdict(),
            "label": _in_ascii(result.whole.label),
            "labels": labels,
            "known": result.known,
            "unscored": None,
            "sentences": phrases(
                result.text, [spans[i] for i in sentences], result.nodes.at(sentences)
            ),
            **_attributions(result),
            "phrases": [],
        }
        # The last list is left open, and filled a part at a time.
        file.write(orjson.dumps(record).decode().removesuffix("]}"))
        for first in range(0, len(spans), _PHRASES_AT_ONCE):
            part = slice(first, first + _PHRASES_AT_ONCE)
            listed = orjson.dumps(phrases(result.text, spans[part], result.nodes.at(part))).decode()
            file.write(("," if first else "") + listed[1:-1])
        file.write("]}\n")
    file.write("]\n" if context.in_array else "")


def _attributions(scored: ScoredText) -> dict[str, object]:
    words = [
        {"text": _in_ascii(text), "start": start, "end": end, "weight": weight}
        for text, start, end, weight in scored.explained()
    ]
    return {"attributions": words, "baseline": scored.shares.baseline} if scored.shares else {}


def _in_ascii(value: Label) -> orjson.Fragment:
    """Return JSON with escapes, where orjson would write a terminal's control characters as is."""
    return orjson.Fragment(json.dumps(value))


def _trees(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    def token(text: Label) -> str:  # A no-break space is part of a word, and no separator.
        return printable(str(text)).replace(" ", "\xa0")

    names = [token(label) for label in context.columns.labels]
    for _, _, result, _, _ in answers:
        if isinstance(result, ScoredText):
            words, levels = tuple(map(token, result.tree.words)), result.nodes.levels.tolist()
            file.write(
                format_tree(dataclasses.replace(result.tree, words=words, labels=levels), names)
            )
        file.write("\n")


def _csv(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    write = csv_writer(file, context.separator)
    for row in context.columns.as_text(answers):
        write(row)


def _markdown(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    file.writelines(line + "\n" for line in markdown_lines(context.columns.as_text(answers), True))


def _html(file: TextIO, answers: Iterable[Answer], context: Context) -> None:
    """Write one page. Its summary comes first and is known last, so the lines wait in a file."""
    with contextlib.ExitStack() as stack:
        with files.in_temporary_folder():
            lines = tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
            stack.callback(files.discard, lines)
            lines.writelines(page.input_line(answer) + "\n" for answer in answers)
            lines.seek(0)
        summary = context.summary()  # Classes with no order have none.
        file.writelines(page.whole_page(summary, lines, context.columns.labels if summary else ()))
    file.write("\n")


FORMATS: dict[str, Callable[[TextIO, Iterable[Answer], Context], None]] = {
    "text": _text,
    "json": _json,
    "trees": _trees,
    "csv": _csv,
    "html": _html,
    "markdown": _markdown,
}
