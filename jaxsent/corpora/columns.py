"""Finds a table's header, and its columns of text and of labels."""

import collections
import dataclasses
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from jaxsent.corpora.scales import as_number
from jaxsent.corpora.sheets import Row, read_rows
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Label

_ROWS_SAMPLED = 200
_ROWS_ABOVE_A_HEADER = 20
_TEXT_NAMES = re.compile(
    r"(review |full )?(text|body)|review|sentence|phrase|comment|content|tweet|message|feedback"
)
_LABEL_NAMES = re.compile(r"(star )?rating|label|stars?|sentiment|polarity|score|class|target")


@dataclasses.dataclass(frozen=True)
class Table:
    """A file whose layout is known. Without a header, its columns are named 1, 2 and so on."""

    path: Path
    name: str
    header: tuple[str, ...]
    first_row: int
    text_column: int
    label_column: int | None

    def rows(self, empty: list[int] | None = None) -> Iterator[Row]:
        """The rows of data, at least as wide as the header. Empty ones are listed in `empty`."""
        pending: list[int] = []  # Those at the end of the file are no rows at all.
        for number, cells in read_rows(self.path, self.name):
            if number < self.first_row:
                continue
            if not (used := _used(cells)):
                pending += [number] if empty is not None else []
                continue
            if empty is not None:
                empty += pending
                pending = []
            width = max(len(self.header), used)
            yield Row(number, cells[:width] + ("",) * (width - len(cells)))

    def where(self, row: Row) -> str:
        return f"{self.name}, row {row.number}"

    def checked(self, row: Row) -> tuple[str, ...]:
        """The row's cells, unless there are so many that they may have shifted."""
        if len(row.cells) > len(self.header):
            raise JaxsentError(
                f"{self.where(row)}: found {len(row.cells)} cells, expected {len(self.header)}; "
                "text that holds the separator must be in quotation marks"
            )
        return row.cells


def open_table(
    path: Path,
    text_column: str = "",
    label_column: str = "",
    *,
    labelled: bool,
    name: str = "",
    hints: Sequence[str] = ("", ""),
    labels: Sequence[Label] = (),
) -> Table:
    """Looks at the first rows of a file.

    Args:
      path: the file.
      text_column: its name or number; by default the obvious one.
      label_column: likewise.
      labelled: whether labels are needed.
      name: what to call the file, if not by its path.
      hints: names of a text and a label column, to be used if the file has them.
      labels: words that are known to be labels, and so are no header.
    """
    name = name or str(path)
    filled = (row for row in read_rows(path, name) if _used(row.cells))
    if not (sample := list(itertools.islice(filled, _ROWS_SAMPLED))):
        raise JaxsentError(f"{name} has no rows")
    asked = {_key(column) for column in (text_column, label_column, *hints) if column}
    header, first = _find_header(sample, asked, {_key(str(label)) for label in labels})
    body = [row.cells for row in sample if row.number >= first]
    if labelled and not body:
        raise JaxsentError(f"{name} has no rows under its header")
    columns = [
        [cells[i].strip() for cells in body if i < len(cells) and cells[i].strip()]
        for i in range(len(header))
    ]

    def choose(
        role: str, given: str, hint: str, names: re.Pattern[str], fits: Callable[[int], bool]
    ) -> int:
        keys = list(map(_key, header))
        given = given or (hint if hint and not hint.isdigit() and _key(hint) in keys else "")
        if given:
            found = [i for i, key in enumerate(keys) if key == _key(given)]
            found = found or [i for i in range(len(keys)) if str(i + 1) == given]
        else:
            fitting = list(filter(fits, range(len(keys))))
            named = [i for i, key in enumerate(keys) if names.fullmatch(key)]
            found = [i for i in named if i in fitting] or named or fitting
        if len(found) == 1:
            return found[0]
        listed = ", ".join(repr(header[i][:40]) for i in (found or range(len(header)))[:30])
        problem = f"no single column {given!r}" if given else f"no obvious {role} column"
        raise JaxsentError(f"{name} has {problem}; set --{role}_column to one of {listed}")

    def is_text(i: int) -> bool:
        return len(header) == 1 or _is_prose(columns[i])

    text = choose("text", text_column, hints[0], _TEXT_NAMES, is_text)

    def is_label(i: int) -> bool:
        return i != text and _is_scale(columns[i])

    label = choose("label", label_column, hints[1], _LABEL_NAMES, is_label) if labelled else None
    if label == text:
        raise JaxsentError(f"{name}: column {header[text]!r} cannot be both the text and the label")
    return Table(path, name, header, first, text, label)


def _find_header(
    sample: Sequence[Row], asked: set[str], labels: set[str]
) -> tuple[tuple[str, ...], int]:
    """The columns' names, and the number of the first row that can hold data."""

    def names_in(row: Row) -> int:
        keys = (key for key in map(_key, row.cells) if not key.isdigit())
        return sum(
            bool(key in asked or _TEXT_NAMES.fullmatch(key) or _LABEL_NAMES.fullmatch(key))
            for key in keys
        )

    [(usual, _)] = collections.Counter(_used(row.cells) for row in sample).most_common(1)
    full = [row for row in sample[:_ROWS_ABOVE_A_HEADER] if _used(row.cells) >= min(usual, 2)]
    named = [row for row in full if names_in(row) and not any(map(as_number, row.cells))]
    if sample[0].number == 0 or (
        names_in(sample[0]) and not named and not _is_data(sample, labels)
    ):
        first = sample[0]
    elif named:
        first = max(named, key=names_in)
    else:
        first = next((row for row in sample if _used(row.cells) >= usual), sample[0])
        if _is_data([row for row in sample if row.number >= first.number], labels):
            width = max(usual, len(first.cells))
            return tuple(str(i + 1) for i in range(width)), first.number
    return first.cells, first.number + 1


def _is_data(rows: Sequence[Row], labels: set[str]) -> bool:
    """Whether the first row has a number, a label, a cell that recurs, or a sentence."""
    first, *rest = (tuple(map(_key, row.cells)) for row in rows)
    return any(
        as_number(raw) is not None
        or (cell and any(cells[i : i + 1] == (cell,) for cells in rest))
        or cell in labels
        or (len(cell.split()) > (1 if len(first) == 1 else 4) and not cell.endswith("?"))
        for i, (raw, cell) in enumerate(zip(rows[0].cells, first, strict=True))
    )


def _is_prose(cells: Sequence[str]) -> bool:
    wordy = [cell for cell in cells if re.search(r"[^\W\d]\S*\s+\S", cell)]
    return 2 * len(wordy) >= len(cells) > 0 and not (len(cells) > 9 and _is_scale(cells))


def _is_scale(cells: Sequence[str]) -> bool:
    """Few short values, which recur if there are enough rows for that to show."""
    distinct = set(map(_key, cells))
    few = len(distinct) <= min(21, max(5, len(cells) // 2))
    return bool(cells) and few and all(len(value.split()) <= 4 for value in distinct)


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _used(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)
