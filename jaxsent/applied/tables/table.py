"""Rows, sheets and tables, the messages that name them, and the clues to what a column holds."""

import dataclasses
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from jaxsent import scales
from jaxsent.errors import JaxsentError, log

_ROWS_NAMED, _COLUMNS_NAMED = 20, 30

SENTENCE = 5  # Words.
TEXT_NAME = re.compile(
    r"((review|full|customer|user) ?)?(text|body|review|sentence|phrase|comment|content|tweet"
    r"|message|feedback|remark|verbatim|(?P<vague>description|post|response|answer))s?"
)
LABEL_NAME = re.compile(r"(star )?rating|label|stars?|sentiment|polarity|score|class|target")
# In Chinese and Japanese each character is a word. An id, a date or an address has none.
_WORD = re.compile(r"[\u3040-\u9fff]|(?<!\S)(?!\S*(?:\d|://|@|[\u3040-\u9fff]))\S*[^\W_]")


class Row(NamedTuple):
    """A row of cells, numbered from 1 as a spreadsheet shows it. A JSON file's keys are row 0.

    `joined` marks a quoted cell over lines that could each be a row. `values` are the cells before
    they became text, in a format that has types.
    """

    number: int
    cells: tuple[str, ...]
    joined: bool = False
    values: Sequence[object] = ()

    @property
    def width(self) -> int:
        """The number of cells up to the last one that is not blank."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)

    def cell(self, column: int) -> str:
        """Return a cell without the space around it. One past the end of the row is blank."""
        return self.cells[column].strip() if column < len(self.cells) else ""


class Sheet(NamedTuple):
    """A table's name in messages, and a function that yields all its rows from the top."""

    name: str
    rows: Callable[[], Iterator[Row]]
    has_separators: bool = False  # If so, a stray one shifts the cells after it.
    parts: Callable[[], Iterator[Any]] | None = None  # Its rows as Arrow stores them.
    order_of: Callable[[int], Sequence[object]] = lambda column: ()  # Its ordered categories.


@dataclasses.dataclass(frozen=True)
class Table:
    """A sheet whose layout is known. Without a header, its columns are named 1, 2 and so on."""

    sheet: Sheet
    header: tuple[str, ...]
    first_row: int
    sample: Sequence[Row]  # The first rows of data.
    text_columns: Sequence[int] = ()
    label_column: int = 0
    aspect_columns: Sequence[int] = ()  # The start and end of the term that the label is about.
    term_column: int | None = None  # Or else that term itself.

    def rows(self) -> Iterator[Row]:
        """Yield the rows of data, padded to the header, and then warn of the empty ones."""
        empty, joined, last = [], [], 0
        for row in self.sheet.rows():
            if row.number < self.first_row:
                continue
            if not row.width:
                empty.append(row.number)
                continue
            last = row.number
            joined += [last] if row.joined else []
            width = max(len(self.header), row.width)
            yield row._replace(cells=row.cells[:width] + ("",) * (width - len(row.cells)))
        warn_skipped(self.sheet.name, "empty", [number for number in empty if number < last])
        if joined:
            note = "%s: quotation marks join several lines into one cell in %s; is one stray?"
            log.warning(note, self.sheet.name, listed(joined))

    def where(self, row: Row) -> str:
        return f"{self.sheet.name}, row {row.number}"

    def checked(self, row: Row) -> tuple[str, ...]:
        """Return the row's cells, or raise if there are so many that they may have shifted."""
        if self.sheet.has_separators and len(row.cells) > len(self.header):
            raise JaxsentError(
                f"{self.where(row)}: found {len(row.cells)} cells, expected {len(self.header)}; "
                "text that holds the separator must be in quotation marks"
            )
        return row.cells

    def text_name(self, column: int) -> str:
        """Return what tells a text column's answers from another's, or nothing if it is alone."""
        return self.header[column] or str(column + 1) if len(self.text_columns) > 1 else ""

    def column(self, given: str, flag: str) -> int:
        """Return the index of the column that has this name, or else this number."""
        found = self.named(given) or [i for i in range(len(self.header)) if str(i + 1) == given]
        return self.only(found, f"no single column {given!r}", flag)

    def named(self, name: str) -> list[int]:
        """Return the index of every column that has this name, in any letter case."""
        return [i for i, own in enumerate(self.header) if name and key(own) == key(name)]

    def only(self, found: Sequence[int], problem: str, flag: str) -> int:
        """Return the one candidate, or raise an error that shows a sample of each choice."""
        if len(found) == 1:
            return found[0]
        choices = (found or range(len(self.header)))[:_COLUMNS_NAMED]
        names = ", ".join(repr(self.header[i][:80]) for i in choices)
        samples = "; ".join(
            f"{self.header[i][:40]!r} has {next(iter(cells_of(self.sample, i)), '')[:50]!r}"
            for i in choices
        )
        raise JaxsentError(
            f"{self.sheet.name} has {problem}; set --{flag} to one of {names}. {samples}"
        )


def cells_of(rows: Sequence[Row], column: int) -> list[str]:
    """Return those of a column's cells that are not blank."""
    return [cell for row in rows if (cell := row.cell(column))]


def warn_skipped(name: str, reason: str, numbers: Sequence[int]) -> None:
    """Name the rows of a table that were skipped, if there are any."""
    if numbers:
        count = f"{len(numbers)} row{'s' * (len(numbers) > 1)}"
        log.warning("%s: skipped %s (%s): %s", name, count, reason, listed(numbers))


def listed(numbers: Sequence[int]) -> str:
    """Name rows by number, as in "rows 2, 3"."""
    more = f" and {len(numbers) - _ROWS_NAMED:,} more" if len(numbers) > _ROWS_NAMED else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_ROWS_NAMED]))}{more}"


def key(name: str) -> str:
    """Return what all the spellings of a column's name share."""
    return " ".join(name.replace("_", " ").casefold().split())


def count_words(cell: str) -> int:
    """Count the words in a cell."""
    return len(_WORD.findall(cell[:2000]))


def mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def is_value(cell: str) -> bool:
    """Say whether a cell holds a number or a label's usual word."""
    usual = (*scales.POLARITY_WORDS, "true", "false")
    return scales.as_number(cell) is not None or key(cell) in usual


def is_scale(cells: Sequence[str]) -> bool:
    """Say whether cells hold a few short values, which recur if there are enough rows."""
    distinct = {key(cell) for cell in cells if not scales.is_absent(cell)}
    few = len(distinct) <= min(21, max(5, len(cells) // 2))
    return bool(distinct) and few and all(len(value.split()) <= 4 for value in distinct)
