"""A sheet whose header is known, and the messages that name its rows."""

import dataclasses
from collections.abc import Iterator, Sequence

from jaxsent.applied.tables.clues import key
from jaxsent.applied.tables.sheets import Row, Sheet
from jaxsent.errors import JaxsentError, log

_ROWS_NAMED, _COLUMNS_NAMED = 20, 30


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
