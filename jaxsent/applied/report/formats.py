"""Writes a stream of answers in each of `predict`'s formats. A refused input keeps its place."""

import contextlib
import dataclasses
import functools
import json
import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TextIO

import numpy as np
import orjson

from jaxsent import files
from jaxsent.applied.report import exports, page, terminal
from jaxsent.applied.report.exports import Output
from jaxsent.applied.report.grids import markdown_lines, printable, write_csv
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
from jaxsent.corpora.trees import format_tree
from jaxsent.errors import JaxsentError

_PHRASES_AT_ONCE = 200  # The phrases of a deep tree hold its text many times over.
_WORDS_LISTED, _LONGEST_WORD = 10, 40
# What JSON and every table give after a text's label, score and probabilities. Each has a sample
# of its type here, and gets its value in `_fields`.
_FIELDS = {"polarity": "", "known": 0.0, "unscored": "", "mixed": False}


def _fields(result: ScoredText | Unscored) -> dict[str, Any]:
    """Return the fields of a text-level prediction."""
    if isinstance(result, ScoredText):
        own = {"known": result.known, "unscored": None, "mixed": result.mixed}
        return result.whole._asdict() | own
    blank = dict.fromkeys([*Sentiment._fields, *_FIELDS])
    return blank | {"known": result.known, "unscored": result.reason}


@dataclasses.dataclass(frozen=True)
class Writer:
    """Writes answers to `out`. In a table, each input's cells come before what the model adds.

    Attributes:
      labels: the model's labels.
      header: the names of an answer's cells.
      table: the input, if it is a table.
      survey: reads the input ahead for its size and its types.
      explains: whether the answers have their words' shares.
      terms: the aspect terms that were asked for.
      summary: returns a summary of the answers, once they have all been read.
    """

    out: Output
    labels: Sequence[Label]
    header: Sequence[str]
    table: Table | None
    survey: Callable[[], Survey]
    explains: bool
    terms: Sequence[str]
    summary: Callable[[], Summary | None] | None

    def write(self, answers: Iterable[Answer]) -> None:
        """Write the answers as they come, in the output's format."""
        formats = {"text": self._text, "trees": self._trees, "html": self._html}
        formats |= dict.fromkeys(("json", "jsonl"), self._json)
        formats |= dict.fromkeys(("csv", "markdown"), self._plain_table)
        formats |= dict.fromkeys(exports.TYPED, self._typed_table)
        with self.out.opened() as file:
            formats[self.out.format](file, answers)

    def _text(self, file: TextIO, answers: Iterable[Answer]) -> None:
        colour = (file.isatty() or bool(os.getenv("FORCE_COLOR"))) and not os.getenv("NO_COLOR")
        width = shutil.get_terminal_size().columns if file.isatty() else terminal.WIDTH
        for number, _, result, column, _ in answers:
            if column:
                print(f"row {printable(place(number, column))}", file=file)
            if not isinstance(result, JaxsentError):
                file.write(terminal.as_text(result, colour=colour, width=width))
            file.write("\n")

    def _trees(self, file: TextIO, answers: Iterable[Answer]) -> None:
        def token(text: Label) -> str:  # A no-break space is part of a word, and no separator.
            return printable(str(text)).replace(" ", "\xa0")

        names = [token(label) for label in self.labels]
        for _, _, result, _, _ in answers:
            if isinstance(result, ScoredText):
                words, levels = tuple(map(token, result.tree.words)), result.nodes.levels.tolist()
                tree = dataclasses.replace(result.tree, words=words, labels=levels)
                file.write(format_tree(tree, names))
            file.write("\n")

    def _html(self, file: TextIO, answers: Iterable[Answer]) -> None:
        """Write one page. Its summary comes first and is known last, so lines wait in a file."""
        with contextlib.ExitStack() as stack:
            with files.in_temporary_folder():
                lines = tempfile.TemporaryFile("w+", encoding="utf-8", errors="backslashreplace")  # noqa: SIM115
                stack.callback(files.discard, lines)
                lines.writelines(page.input_line(answer) + "\n" for answer in answers)
                lines.seek(0)
            summary = self.summary() if self.summary else None  # Classes with no order have none.
            file.writelines(page.whole_page(summary, lines, self.labels if summary else ()))
        file.write("\n")

    def _json(self, file: TextIO, answers: Iterable[Answer]) -> None:
        """Write each prediction on a line. In a .json file, those are the entries of one array."""
        in_array = self.out.suffix == ".json"
        file.write("[" if in_array else "")
        for count, (number, _, result, column, _) in enumerate(answers):
            file.write("," if in_array and count else "")
            source: dict[str, object] = {"row": number} if self.table else {}
            source |= {"column": _in_ascii(column)} if column else {}
            if isinstance(result, JaxsentError):
                file.write(orjson.dumps(source | {"error": _in_ascii(str(result))}).decode())
            else:
                file.writelines(self._json_parts(source, result))
            file.write("\n")
        file.write("]\n" if in_array else "")

    def _json_parts(self, source: dict[str, Any], result: ScoredText | Unscored) -> Iterator[str]:
        """Yield a prediction's JSON, as `dataclasses.asdict` has it, straight from its arrays."""
        record = {**source, "text": _in_ascii(result.text), **_fields(result)}
        record |= {"label": _in_ascii(record["label"]), "labels": self._labels, "sentences": []}
        if self.terms:
            record["aspects"] = _in_ascii(polarities_towards(self.terms, result))
        if self.explains:
            record |= _attributions(result)
        if isinstance(result, Unscored) or not (spans := result.spans()):
            yield orjson.dumps(record | {"phrases": []}).decode()
            return
        tops = np.array(result.sentences(), int)
        record["sentences"] = self._phrases(result, [spans[i] for i in tops], result.nodes.at(tops))
        # The last list is left open, and filled a part at a time.
        yield orjson.dumps(record | {"phrases": []}).decode().removesuffix("]}")
        for first in range(0, len(spans), _PHRASES_AT_ONCE):
            part = slice(first, first + _PHRASES_AT_ONCE)
            listed = orjson.dumps(self._phrases(result, spans[part], result.nodes.at(part)))
            yield ("," if first else "") + listed.decode()[1:-1]
        yield "]}"

    @functools.cached_property
    def _labels(self) -> list[orjson.Fragment]:
        return [_in_ascii(label) for label in self.labels]

    def _phrases(self, result: ScoredText, spans: Sequence[Span], scores: Scores) -> list[object]:
        text, labels, columns = result.text, self._labels, [array.tolist() for array in scores]
        is_ascii = text.isascii()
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

    def _plain_table(self, file: TextIO, answers: Iterable[Answer]) -> None:
        """Write answers as CSV or Markdown."""

        def rows() -> Iterator[list[str]]:
            yield [*self.header, *self._added()]
            for answer in answers:
                yield ["" if x is None else str(x) for x in self._row(answer, answer.cells, True)]

        if self.out.format == "csv":
            write_csv(file, rows(), self.out.separator)
        else:
            file.writelines(line + "\n" for line in markdown_lines(rows(), prose=True))

    def _typed_table(self, file: TextIO, answers: Iterable[Answer]) -> None:
        """Write answers as xlsx or Parquet. Before it asks for any, it checks that they fit."""
        added, width = self._added(), len(self.header)
        header = [*self.header, *added]
        if self.out.format == "parquet" and self.table and self.table.sheet.parts:
            numbered = ([a.number, *self._row(a, ())] for a in answers)
            source = Picker(self.table.sheet.parts())
            exports.write_parquet(file.buffer, header, list(added.values()), numbered, source)
            return
        survey = self.survey()
        header += [""] * (len(survey.samples) - width)
        if self.out.format == "xlsx":
            exports.check_fits(survey.size + 1, len(header), *survey.longest)
            rows = (self._row(a, survey.for_a_sheet(a.cells, a.values)) for a in answers)
            exports.write_workbook(file.buffer, header, rows)
            return

        def typed_row(answer: Answer) -> list[object]:  # A mixed column keeps its cells as text.
            values = survey.typed(answer.cells, answer.values)
            cells = zip(answer.cells, values, survey.samples, strict=False)
            typed = [c if v is not None and isinstance(s, str) else v for c, v, s in cells]
            return self._row(answer, typed)

        samples = [*survey.samples[:width], *added.values(), *survey.samples[width:]]
        exports.write_parquet(file.buffer, header, samples, map(typed_row, answers))

    @functools.cached_property
    def _further(self) -> list[str]:
        """The columns that follow the probabilities."""
        names, is_several = list(_FIELDS), bool(self.table and len(self.table.text_columns) > 1)
        at = names.index("unscored")
        names[at:at] = ["column"] * is_several + ["attributions"] * self.explains
        return names + [f"aspect_{term}" for term in dict.fromkeys(self.terms)]

    def _added(self) -> dict[str, object]:
        """Return the name of each added column, which the input lacks, and a sample of its type."""
        label = self.labels[0] if len(set(map(type, self.labels))) == 1 else ""
        added: dict[str, object] = {"predicted_label": label, "predicted_score": 0.0}
        added |= {f"probability_{x}": 0.0 for x in self.labels}
        while added.keys() & set(self.header):
            added = {f"new_{name}": sample for name, sample in added.items()}
        for name in self._further:
            sample = _FIELDS.get(name, "")
            while name in self.header:
                name = f"new_{name}"
            added[name] = sample
        return added

    def _row(self, answer: Answer, cells: Sequence[object], as_text: bool = False) -> list[object]:
        """Return the input's `cells` and what is added. Cells past the header come last."""
        if isinstance(result := answer.result, ScoredText):
            own = _fields(result)
            own |= {f"aspect_{term}": polarity for term, polarity in result.aspects.items()}
            own["attributions"] = _largest_shares(result) if self.explains else None
            figures = [own["score"], *own["probabilities"]]
            if as_text:
                figures = [None if x is None else f"{x:.6f}" for x in figures]
                own["known"] = f"{result.known:.3f}"
        else:
            own = {"unscored": result.reason if isinstance(result, Unscored) else None}
            figures = [None] * (1 + len(self.labels))
        own["column"] = answer.column
        added = [own.get("label"), *figures, *map(own.get, self._further)]
        return [*cells[: len(self.header)], *added, *cells[len(self.header) :]]


def _in_ascii(value: object) -> orjson.Fragment:
    """Return JSON with escapes, where orjson would write a terminal's control characters as is."""
    return orjson.Fragment(json.dumps(value))


def _attributions(result: ScoredText | Unscored) -> dict[str, object]:
    if isinstance(result, Unscored) or not result.shares:
        return {"attributions": [], "baseline": None}
    words = [
        {"text": _in_ascii(text), "start": start, "end": end, "weight": weight}
        for text, start, end, weight in result.explained()
    ]
    return {"attributions": words, "baseline": result.shares.baseline}


def _largest_shares(result: ScoredText) -> str:
    """List the words that moved the score most, as in "not (-0.52), good (+0.31)"."""
    largest = sorted(result.explained(), key=lambda word: -abs(word[3]))[:_WORDS_LISTED]
    return ", ".join(f"{text[:_LONGEST_WORD]} ({weight:+.2f})" for text, _, _, weight in largest)
