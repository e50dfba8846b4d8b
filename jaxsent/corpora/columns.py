"""Finds a table's header and columns, by the rules in docs/tables.md, and says what it chose."""

import collections
import dataclasses
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence

from jaxsent.corpora import scales
from jaxsent.corpora.sheets import Row, Sheet
from jaxsent.errors import JaxsentError, log
from jaxsent.settings import TableSettings
from jaxsent.text.examples import Label

_ROWS_SAMPLED, _ROWS_NAMED = 200, 20
_SENTENCE = 5  # Words.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d]\S*")  # In Chinese and Japanese, each character.
_TEXT_NAMES = re.compile(
    r"((review|full|customer|user) ?)?(text|body|review|sentence|phrase|comment|content|tweet"
    r"|message|feedback|remark|response|answer|description|post|verbatim)s?"
)
_LABEL_NAMES = re.compile(r"(star )?rating|label|stars?|sentiment|polarity|score|class|target")


@dataclasses.dataclass(frozen=True)
class Table:
    """A sheet whose layout is known. Without a header, its columns are named 1, 2 and so on."""

    sheet: Sheet
    header: tuple[str, ...]
    first_row: int
    text_column: int = 0
    label_column: int = 0
    aspect_columns: Sequence[int] = ()  # The start and end of the term that the label is about.

    def rows(self) -> Iterator[Row]:
        """Yield the rows of data, padded to the header, and then warn of the empty ones."""
        empty, joined, last = [], [], 0
        for row in self.sheet.rows():
            if row.number < self.first_row:
                continue
            if not (used := _used(row.cells)):
                empty.append(row.number)
                continue
            last = row.number
            joined += [last] if row.joined else []
            width = max(len(self.header), used)
            yield Row(row.number, row.cells[:width] + ("",) * (width - len(row.cells)))
        warn_skipped(self.sheet.name, "empty", [number for number in empty if number < last])
        if joined:
            note = "%s: quotation marks join several lines into one cell in %s; is one stray?"
            log.warning(note, self.sheet.name, listed(joined))

    def where(self, row: Row) -> str:
        return f"{self.sheet.name}, row {row.number}"

    def checked(self, row: Row) -> tuple[str, ...]:
        """Return the row's cells, or raise if there are so many that they may have shifted."""
        if len(row.cells) > len(self.header):
            raise JaxsentError(
                f"{self.where(row)}: found {len(row.cells)} cells, expected {len(self.header)}; "
                "text that holds the separator must be in quotation marks"
            )
        return row.cells

    def column(self, given: str, flag: str) -> int:
        """Return the index of the column that has this name, or else this number."""
        found = self.named(given) or [i for i in range(len(self.header)) if str(i + 1) == given]
        return self.only(found, f"no single column {given!r}", flag)

    def named(self, name: str) -> list[int]:
        """Return the index of every column that has this name, in any letter case."""
        return [i for i, own in enumerate(self.header) if name and _key(own) == _key(name)]

    def only(self, found: Sequence[int], problem: str, flag: str) -> int:
        """Return the one candidate, or raise an error that lists the choices for the flag."""
        if len(found) != 1:
            choices = (found or range(len(self.header)))[:30]
            names = ", ".join(repr(self.header[i][:40]) for i in choices)
            raise JaxsentError(f"{self.sheet.name} has {problem}; set --{flag} to one of {names}")
        return found[0]


def warn_skipped(name: str, reason: str, numbers: Sequence[int]) -> None:
    """Name the rows of a table that were skipped, if there are any."""
    if numbers:
        count = f"{len(numbers)} row{'s' * (len(numbers) > 1)}"
        log.warning("%s: skipped %s (%s): %s", name, count, reason, listed(numbers))


def listed(numbers: Sequence[int]) -> str:
    """Name rows by number, as in "rows 2, 3"."""
    more = f" and {len(numbers) - _ROWS_NAMED:,} more" if len(numbers) > _ROWS_NAMED else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_ROWS_NAMED]))}{more}"


def open_table(
    sheet: Sheet,
    settings: TableSettings,
    label_column: str | None = None,
    hints: tuple[str, str] = ("", ""),
    labels: Sequence[Label] = (),
) -> Table:
    """Find the header and the columns from the first rows of a sheet, and log the choice.

    Args:
      sheet: the rows.
      settings: the user's choice of header and text column, where there is one.
      label_column: the user's choice, or "" to find it, or None if no labels are needed.
      hints: names of a text and a label column, to be used if the table has them.
      labels: words that are known to be labels.
    """
    skip = settings.skip_rows or 0
    filled = (row for row in sheet.rows() if _used(row.cells) and not 0 < row.number <= skip)
    if not (sample := list(itertools.islice(filled, _ROWS_SAMPLED))):
        raise JaxsentError(f"{sheet.name} has no rows")
    asked = {_key(name) for name in (settings.text_column, label_column, *hints) if name}
    table, notes = _with_header(sheet, sample, settings, asked, labels)
    body = [row for row in sample if row.number >= table.first_row]
    if label_column is not None and not body:
        raise JaxsentError(f"{sheet.name} has no rows under its header")
    columns = [_column(body, i) for i in range(len(table.header))]
    text_hint, label_hint = (h if table.named(h) and not h.isdigit() else "" for h in hints)

    name = settings.text_column or text_hint
    text = table.column(name, "text_column") if name else _text_column(table, columns)
    table = dataclasses.replace(table, text_column=text)
    notes.append(f"text from column {table.header[text][:60]!r}")
    if label_column is not None:
        name = label_column or label_hint
        label = table.column(name, "label_column") if name else _label_column(table, columns)
        if label == text:
            raise JaxsentError(f"{sheet.name}: one column cannot be both the text and the label")
        aspect = _aspect_columns(table, body)
        table = dataclasses.replace(table, label_column=label, aspect_columns=aspect)
        notes.append(f"labels from column {table.header[label][:60]!r}")
        notes += ["each label is of the aspect term from start to end"] if aspect else []
    log.info("%s: %s", sheet.name, "; ".join(notes))
    return table


def _label_column(table: Table, columns: Sequence[Sequence[str]]) -> int:
    """Return the column that is named like labels, or else the one with a few short values."""
    fitting = [i for i, cells in enumerate(columns) if i != table.text_column and _is_scale(cells)]
    named = [i for i, name in enumerate(table.header) if _LABEL_NAMES.fullmatch(_key(name))]
    found = [i for i in named if i in fitting] or named or fitting
    return table.only(found, "no obvious label column", "label_column")


def _aspect_columns(table: Table, body: Sequence[Row]) -> list[int]:
    """Return the columns named start and end if they hold offsets into the text, and not dates."""
    columns = table.named("start") + table.named("end")

    def fits(row: Row) -> bool:
        cells = collections.defaultdict(str, enumerate(row.cells))
        start, end = (scales.as_label(cells[column]) for column in columns)
        length = len(cells[table.text_column])
        return isinstance(start, int) and isinstance(end, int) and start < end <= length

    return columns if len(columns) == 2 and _mostly(list(map(fits, body))) else []


def _with_header(
    sheet: Sheet,
    sample: list[Row],
    settings: TableSettings,
    asked: set[str],
    labels: Sequence[Label],
) -> tuple[Table, list[str]]:
    """Find the header and the first row of data. Return the table, and notes for the user."""
    if sample[0].number == 0:
        return Table(sheet, sample[0].cells, (settings.skip_rows or 0) + 1), []
    [(width, _)] = collections.Counter(_used(row.cells) for row in sample[::-1]).most_common(1)
    known = set(map(scales.key, labels)) | set(scales.POLARITY_WORDS)

    def is_value(cell: str) -> bool:
        return scales.as_number(cell) is not None or scales.key(scales.as_label(cell)) in known

    def is_name(row: Row, i: int) -> bool:
        """Say whether a cell is a known name for a column, and fits what is under it."""
        key, under = _key(row.cells[i]), _column(sample[sample.index(row) + 1 :], i)
        if key.isdigit() or key in map(_key, under):
            return False
        # Over single words, "review" is one more of them, unless it stands at the very top.
        fits = not _is_category(under) if row is sample[0] else any(_words(c) > 1 for c in under)
        is_text = _TEXT_NAMES.fullmatch(key) and (width == 1 or fits)
        return bool(key in asked or is_text or _LABEL_NAMES.fullmatch(key))

    def names(row: Row) -> int:
        return sum(is_name(row, i) for i in range(len(row.cells)))

    # Data starts at the first row with a number or a label in a column of them.
    lower = sample[len(sample) // 2 :]
    typed = [i for i in range(width) if _mostly([is_value(c) for c in _column(lower, i)])]
    has_value = (any(map(is_value, (c for i in typed for c in _column([r], i)))) for r in sample)
    data = next((at for at, found in enumerate(has_value) if found), None)

    top = 0  # The header, or else the first row of data. Any rows before it are a title.
    if settings.skip_rows is None:
        reach = 3 if data is None else min(max(data, 1), _ROWS_NAMED)
        full = [at for at, row in enumerate(sample[:reach]) if _used(row.cells) >= min(width, 2)]
        wide = next((at for at, row in enumerate(sample) if _used(row.cells) >= width), 0)
        best = max(full, key=lambda at: names(sample[at]), default=0)
        top = best if names(sample[best]) else wide if wide <= min(reach, _ROWS_NAMED) else 0
    first = sample[top]

    header, sure = settings.header, True
    if header is None and (names(first) or data is not None):
        header = bool(names(first)) or top < (data or 0)
    elif header is None:
        recurs = any(c in _column(sample[top + 1 :], i) for i, c in enumerate(first.cells) if c)
        prose = any(_words(c) >= _SENTENCE and not c.endswith("?") for c in first.cells)
        header, sure = width > 1 and not recurs and not prose, False

    # A survey has further rows of heading: words over all its columns of numbers.
    more = sample[top + 1 : data] if header and settings.header is None and data else []
    over = [c for r in more for i in typed for c in _column([r], i) or [""]]
    repeats = any(c in _column(sample[data:], i) for r in more for i, c in enumerate(r.cells))
    if repeats or any(map(scales.is_absent, over)) or all(_words(c) <= 1 for c in over):
        more = []  # They are data, with a slip in place of a number.
    cells = first.cells if header else map(str, range(1, max(width, len(first.cells)) + 1))
    table = Table(sheet, tuple(cells), [first, *more][-1].number + bool(header))
    warn_skipped(sheet.name, "a title; --skip_rows overrules", [row.number for row in sample[:top]])
    warn_skipped(
        sheet.name, "more heading; --header or --skip_rows overrules", [row.number for row in more]
    )
    role, flag = ("the header", "--noheader") if header else ("data", "--header")
    note = f"row {first.number} is taken as {role} ({flag} overrules)"
    if not sure:
        log.warning("%s: %s. It opens %r", sheet.name, note, first.cells[0][:60])
    return table, [note] if sure and settings.header is None else []


def _text_column(table: Table, columns: Sequence[Sequence[str]]) -> int:
    """Return the index of the text column.

    That is the column named like text, unless it holds only a few words and another is twice as
    long. Then it is the longer one, with a warning.
    """
    sizes = [statistics.fmean(map(_words, cells)) if cells else 0 for cells in columns]
    named = [i for i, name in enumerate(table.header) if _TEXT_NAMES.fullmatch(_key(name))]
    free = [i for i, cells in enumerate(columns) if len(cells) < 10 or not _is_scale(cells)]
    longest = max((sizes[i] for i in free), default=0)
    long = [i for i in free if 2 * sizes[i] > longest]
    found = [i for i in named if i in long] or [i for i in named if sizes[i] >= _SENTENCE] or long
    problem = "no obvious text column"
    text = table.only(found or named or range(len(columns)), problem, "text_column")
    if others := [i for i in (*named, *long) if (i in long) != (text in long)]:
        reason = "has the longer texts" if text in named else "is named like text, but is shorter"
        other = table.header[others[0]][:60]
        log.warning("%s: column %r %s; --text_column chooses", table.sheet.name, other, reason)
    return text


def _column(rows: Sequence[Row], i: int) -> list[str]:
    """Return those of a column's cells that are not blank."""
    return [row.cells[i].strip() for row in rows if i < len(row.cells) and row.cells[i].strip()]


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _words(cell: str) -> int:
    return len(_WORD.findall(cell[:2000]))


def _is_category(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells) and all(_words(cell) <= 1 for cell in cells)


def _is_scale(cells: Sequence[str]) -> bool:
    """Say whether cells hold a few short values, which recur if there are enough rows."""
    distinct = {_key(cell) for cell in cells if not scales.is_absent(cell)}
    few = len(distinct) <= min(21, max(5, len(cells) // 2))
    return bool(distinct) and few and all(len(value.split()) <= 4 for value in distinct)


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _used(cells: Sequence[str]) -> int:
    """Return the number of cells up to the last one that is not blank."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)
