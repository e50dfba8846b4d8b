"""Writes a stream of answers in each of `predict`'s formats. A refused input keeps its place."""

import contextlib
import dataclasses
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple, TextIO

import numpy as np
import orjson

from jaxsent import files
from jaxsent.applied.report import exports, page, terminal
from jaxsent.applied.report.grids import csv_writer, markdown_lines, printable
from jaxsent.applied.report.wording import Summary, place
from jaxsent.applied.tables.arrow import Picker
from jaxsent.applied.tables.cell_types import Survey
from jaxsent.applied.tables.table import Table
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
from jaxsent.corpora.brackets import format_tree
from jaxsent.errors import JaxsentError

_PHRASES_AT_ONCE = 200  # The phrases of a deep tree hold its text many times over.

_WORDS_LISTED, _LONGEST_WORD = 10, 40


class Columns(NamedTuple):
    """The columns of a table of answers.

    Attributes:
      header: the names of an answer's cells.
      labels: the model's labels.
      names_columns: whether the answers are for several columns, so that each names its own.
      explains: whether the answers have their words' shares.
      terms: the aspect terms that were asked for.
    """

    header: Sequence[str]
    labels: Sequence[Label]
    names_columns: bool = False
    explains: bool = False
    terms: Sequence[str] = ()

    def added(self) -> dict[str, object]:
        """Return the name of each added column, which the input lacks, and a sample of its type."""
        label = self.labels[0] if len(set(map(type, self.labels))) == 1 else ""
        added: dict[str, object] = {"predicted_label": label, "predicted_score": 0.0}
        added |= {f"probability_{x}": 0.0 for x in self.labels}
        while added.keys() & set(self.header):
            added = {f"new_{name}": sample for name, sample in added.items()}
        further: dict[str, object] = {"polarity": "", "known": 0.0}
        further |= {"column": ""} if self.names_columns else {}
        further |= {"attributions": ""} if self.explains else {}
        further |= {"unscored": ""} | {f"aspect_{term}": "" for term in self.terms}
        for name, sample in further.items():
            while name in self.header:
                name = f"new_{name}"
            added[name] = sample
        return added

    def row(self, answer: Answer, cells: Sequence[object], as_text: bool = False) -> list[object]:
        """Return the input's `cells` and what is added. Cells past the header come last."""
        result = answer.result
        added: list[object] = [None] * (len(self.labels) + 4)
        if isinstance(result, ScoredText):
            label, score, probabilities, polarity = result.whole
            figures = [
                f"{x:.6f}" if as_text and x is not None else x for x in (score, *probabilities)
            ]
            added = [label, *figures, polarity, f"{result.known:.3f}" if as_text else result.known]
        added += [answer.column] if self.names_columns else []
        added += [_largest_shares(result)] if self.explains else []
        added += [result.reason if isinstance(result, Unscored) else None]
        added += polarities_towards(self.terms, result).values() if self.terms else []
        return [*cells[: len(self.header)], *added, *cells[len(self.header) :]]

    def as_text(self, answers: Iterable[Answer]) -> Iterator[list[str]]:
        """Yield the header and then each answer's row, with every cell a string."""
        yield [*self.header, *self.added()]
        for answer in answers:
            yield ["" if x is None else str(x) for x in self.row(answer, answer.cells, True)]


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


def _largest_shares(result: object) -> str | None:
    """List the words that moved the score most, as in "not (-0.52), good (+0.31)"."""
    if not isinstance(result, ScoredText):
        return None
    largest = sorted(result.explained(), key=lambda word: -abs(word[3]))[:_WORDS_LISTED]
    return ", ".join(f"{text[:_LONGEST_WORD]} ({weight:+.2f})" for text, _, _, weight in largest)


def export(
    file: IO[bytes],
    format: str,
    answers: Iterable[Answer],
    columns: Columns,
    surveyed: Callable[[], Survey],
    table: Table | None,
) -> None:
    """Write answers as xlsx or Parquet. Before it asks for any, it checks that they will fit."""
    added, width = columns.added(), len(columns.header)
    if format == "parquet" and table and table.sheet.parts:
        numbered = ([a.number, *columns.row(a, ())] for a in answers)
        source, header = Picker(table.sheet.parts()), [*columns.header, *added]
        exports.write_parquet(file, header, list(added.values()), numbered, source)
        return
    survey = surveyed()
    header = [*columns.header, *added, *[""] * (len(survey.samples) - width)]
    if format == "xlsx":
        exports.check_fits(survey.size + 1, len(header), *survey.longest)
        rows = (columns.row(a, survey.for_a_sheet(a.cells, a.values)) for a in answers)
        exports.write_workbook(file, header, rows)
        return

    def of_one_type(answer: Answer) -> list[object]:  # A mixed column keeps its cells as they are.
        values = survey.typed(answer.cells, answer.values)
        cells = zip(answer.cells, values, survey.samples, strict=False)
        return [c if v is not None and isinstance(s, str) else v for c, v, s in cells]

    samples = [*survey.samples[:width], *added.values(), *survey.samples[width:]]
    exports.write_parquet(file, header, samples, (columns.row(a, of_one_type(a)) for a in answers))
