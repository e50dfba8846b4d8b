"""Opens a file, standard input, a DataFrame or a list as a stream of requests."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxsent import files
from jaxsent.errors import JaxsentError, log
from jaxsent.inference.inputs import Request, Texts, as_texts, line_requests, read_text
from jaxsent.inference.trained import Trained
from jaxsent.settings import TableSettings
from jaxsent.tables import cell_types, sheets
from jaxsent.tables.cell_types import Survey
from jaxsent.tables.columns import open_table
from jaxsent.tables.header import is_header_line
from jaxsent.tables.table import Table
from jaxsent.text.tokens import MAX_CHARACTERS


class Stream(NamedTuple):
    """Requests that are read on demand, and the table that holds them if they are not lines.

    `survey` reads the input ahead for its size and its types, if it can be read twice.
    """

    requests: Iterator[Request]
    table: Table | None = None
    survey: Callable[[], Survey] = lambda: Survey(0)

    @property
    def header(self) -> Sequence[str]:
        """The names of a request's cells."""
        return self.table.header if self.table else ["text"]


def open_stream(
    model: Trained,
    texts: Texts | os.PathLike[str],
    input_format: str | None,
    settings: TableSettings,
    text_columns: Sequence[str],
) -> contextlib.AbstractContextManager[Stream]:
    """Open texts for a model to read. A file is given as a `Path`, and standard input as "-"."""
    if isinstance(texts, os.PathLike):
        path = None if os.fspath(texts) == "-" else Path(texts).expanduser()
        return _open_file(model, path, input_format, settings, text_columns)
    if isinstance(texts, sheets.Frame):
        return contextlib.nullcontext(
            _from_sheet(model, sheets.open_sheet(texts, settings), settings, text_columns)
        )
    if isinstance(texts, str) and os.path.isfile(texts):  # noqa: PTH113
        log.warning("taking %r as a text; to read that file, pass Path(%r)", texts, texts)
    requests = line_requests(as_texts(texts), input_format, "input", model.vocabulary.respell)
    return contextlib.nullcontext(Stream(requests))


@contextlib.contextmanager
def _open_file(
    model: Trained,
    path: Path | None,
    input_format: str | None,
    settings: TableSettings,
    text_columns: Sequence[str],
) -> Iterator[Stream]:
    name = str(path or "standard input")
    if input_format == "table" or (not input_format and path and sheets.is_sheet(path)):
        with tempfile.TemporaryDirectory() as scratch:
            path = _copy_of_pipe(path, scratch) if path is None or path.is_fifo() else path
            yield _from_sheet(
                model, sheets.open_sheet(path, settings, name), settings, text_columns
            )
    else:
        with files.open_bytes(path) if path else sys.stdin.buffer as file:
            lines = files.read_lines(file, name, settings.encoding, longest=MAX_CHARACTERS + 1)
            texts = (line.removesuffix("\n") for line in lines)
            checked = texts if input_format else _warning_of_tables(texts, name, text_columns)
            requests = line_requests(checked, input_format, name, model.vocabulary.respell)
            yield Stream(requests, survey=lambda: _survey_of_lines(path, settings.encoding))


def _survey_of_lines(path: Path | None, encoding: str) -> Survey:
    count, longest = 0, (0, 0)
    if path and path.is_file():
        lines = files.read_lines(
            files.open_bytes(path), str(path), encoding, longest=MAX_CHARACTERS
        )
        for count, line in enumerate(lines, start=1):
            longest = max(longest, (cell_types.utf16_length(line.removesuffix("\n")), count))
    return Survey(count, longest=longest)


def _warning_of_tables(lines: Iterable[str], name: str, columns: Sequence[str]) -> Iterator[str]:
    """Yield the lines, and warn if they seem to be a table or a column was asked for."""
    for number, line in enumerate(lines, start=1):
        if number == 1 and (columns or is_header_line(line)):
            log.warning(
                "each line of %s is taken as a text; --input_format=table reads a table", name
            )
        yield line


def _copy_of_pipe(path: Path | None, folder: str) -> Path:
    """Copy a piped table to a file, since it is read twice: for its layout, and for its rows."""
    with path.open("rb") if path else sys.stdin.buffer as pipe:
        opening = pipe.read(1024)
        copy = Path(folder, "input" + sheets.suffix_for(opening))
        with copy.open("wb") as file:
            file.write(opening)
            shutil.copyfileobj(pipe, file)
    return copy


def _from_sheet(
    model: Trained, sheet: sheets.Sheet, settings: TableSettings, text_columns: Sequence[str]
) -> Stream:
    """Return a request for each text column of each row that is not empty."""
    hints = model.config.text_column, ""
    table = open_table(sheet, settings, text_columns, None, hints, model.labels)

    def request(row: sheets.Row, column: int) -> Request:
        name = table.header[column] or str(column + 1) if len(table.text_columns) > 1 else ""
        try:
            given = read_text(
                table.checked(row)[column], table.where(row), model.vocabulary.respell
            )
        except JaxsentError as error:
            return Request(row.number, row.cells, error, name, row.values)
        return Request(row.number, row.cells, given, name, row.values)

    def requests() -> Iterator[Request]:
        count = 0
        for row in table.rows():
            count += 1
            yield from (request(row, column) for column in table.text_columns)
        log.info("%s: read %d row%s", sheet.name, count, "s" * (count != 1))

    def survey() -> Survey:
        found = cell_types.survey(table)
        return found._replace(size=found.size * len(table.text_columns))

    return Stream(requests(), table, survey)
