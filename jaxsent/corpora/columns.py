"""Finds a table's header and columns, by the rules in docs/tables.md, and says what it chose."""

import collections
import dataclasses
import itertools
import logging
import re
import statistics
from collections.abc import Iterator, Sequence

from jaxsent.config import Config
from jaxsent.corpora import scales
from jaxsent.corpora.sheets import Row, Sheet
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Label

_ROWS_SAMPLED, _ROWS_NAMED = 200, 20
_SENTENCE = 5  # Words.
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d]\S*")  # In Chinese and Japanese, each character.
_TEXT_NAMES = re.compile(
    r"((review|full|customer|user) ?)?(text|body|review|sentence|phrase|comment|content|tweet"
    r"|message|feedback|remark|response|answer|description|post|verbatim)s?"
)
_LABEL_NAMES = re.compile(r"(star )?rating|label|stars?|sentiment|polarity|score|class|target")

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Table:
    """A sheet whose layout is known. Without a header, its columns are named 1, 2 and so on."""

    sheet: Sheet
    header: tuple[str, ...]
    first_row: int
    text_column: int = 0
    label_column: int | None = None
    has_terms: bool = False

    @property
    def term_columns(self) -> list[int]:
        """Those named start and end, if it has both: the label is then of that part of the text."""
        return self.named("start") + self.named("end") if self.has_terms else []

    def rows(self) -> Iterator[Row]:
        """The rows of data, at least as wide as the header. Empty ones are named at the end."""
        empty, joined, last = [], [], 0
        for row in self.sheet.rows():
            if row.number < self.first_row:
                continue
            if not (used := _used(row.cells)):
                empty.append(row.number)
                continue
            joined += [last := row.number] * row.joined
            width = max(len(self.header), used)
            yield Row(row.number, row.cells[:width] + ("",) * (width - len(row.cells)))
        self.skipped("empty", [number for number in empty if number < last])
        if joined:
            note = "%s: quotation marks join several lines into one cell in %s; is one stray?"
            _log.warning(note, self.sheet.name, listed(joined))

    def skipped(self, reason: str, numbers: Sequence[int]) -> None:
        if numbers:
            count = f"{len(numbers)} row{'s' * (len(numbers) > 1)}"
            _log.warning("%s: skipped %s (%s): %s", self.sheet.name, count, reason, listed(numbers))

    def where(self, row: Row) -> str:
        return f"{self.sheet.name}, row {row.number}"

    def checked(self, row: Row) -> tuple[str, ...]:
        """The row's cells, unless there are so many that they may have shifted."""
        if len(row.cells) > len(self.header):
            raise JaxsentError(
                f"{self.where(row)}: found {len(row.cells)} cells, expected {len(self.header)}; "
                "text that holds the separator must be in quotation marks"
            )
        return row.cells

    def column(self, given: str, flag: str) -> int:
        """The column with this name, or else this number."""
        found = self.named(given) or [i for i in range(len(self.header)) if str(i + 1) == given]
        return self.only(found, f"no single column {given!r}", flag)

    def named(self, name: str) -> list[int]:
        return [i for i, own in enumerate(self.header) if name and _key(own) == _key(name)]

    def only(self, found: Sequence[int], problem: str, flag: str) -> int:
        if len(found) != 1:
            choices = (found or range(len(self.header)))[:30]
            names = ", ".join(repr(self.header[i][:40]) for i in choices)
            raise JaxsentError(f"{self.sheet.name} has {problem}; set --{flag} to one of {names}")
        return found[0]


def listed(numbers: Sequence[int]) -> str:
    """Rows by number, as in "rows 2, 3"."""
    more = f" and {len(numbers) - _ROWS_NAMED:,} more" if len(numbers) > _ROWS_NAMED else ""
    return f"row{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:_ROWS_NAMED]))}{more}"


def open_table(
    sheet: Sheet,
    config: Config,
    *,
    labelled: bool,
    hints: Sequence[str] = ("", ""),
    labels: Sequence[Label] = (),
) -> Table:
    """Looks at the first rows of a sheet.

    Args:
      sheet: the rows.
      config: the user's choice of header and columns, where there is one.
      labelled: whether labels are needed.
      hints: names of a text and a label column, to be used if the table has them.
      labels: words that are known to be labels.
    """
    skip = config.skip_rows or 0
    filled = (row for row in sheet.rows() if _used(row.cells) and not 0 < row.number <= skip)
    if not (sample := list(itertools.islice(filled, _ROWS_SAMPLED))):
        raise JaxsentError(f"{sheet.name} has no rows")
    asked = {_key(name) for name in (config.text_column, config.label_column, *hints)}
    table, notes = _with_header(sheet, sample, config, asked - {""}, labels)
    body = [row for row in sample if row.number >= table.first_row]
    if labelled and not body:
        raise JaxsentError(f"{sheet.name} has no rows under its header")
    columns = [_column(body, i) for i in range(len(table.header))]

    def given(flag: str, hint: str) -> int | None:
        name = getattr(config, flag) or (hint if not hint.isdigit() and table.named(hint) else "")
        return table.column(name, flag) if name else None

    if (text := given("text_column", hints[0])) is None:
        text = _text_column(table, columns)
    notes.append(f"text from column {table.header[text][:60]!r}")
    label = given("label_column", hints[1]) if labelled else None
    if labelled and label is None:
        fitting = [i for i, cells in enumerate(columns) if i != text and _is_scale(cells)]
        named = [i for i, name in enumerate(table.header) if _LABEL_NAMES.fullmatch(_key(name))]
        found = [i for i in named if i in fitting] or named or fitting
        label = table.only(found, "no obvious label column", "label_column")
    if label == text:
        raise JaxsentError(f"{sheet.name}: one column cannot be both the text and the label")
    notes += [] if label is None else [f"labels from column {table.header[label][:60]!r}"]
    ends = table.named("start"), table.named("end")
    has_terms = labelled and _holds_offsets(ends, body, text)
    notes += ["each label is of the term from start to end"] * has_terms
    _log.info("%s: %s", sheet.name, "; ".join(notes))
    return dataclasses.replace(table, text_column=text, label_column=label, has_terms=has_terms)


def _holds_offsets(columns: Sequence[Sequence[int]], body: Sequence[Row], text: int) -> bool:
    """Whether start and end lie within the text, as dates or times with those names do not."""

    def fits(row: Row) -> bool:
        cells = collections.defaultdict(str, enumerate(row.cells))
        start, end = (scales.as_label(cells[found[0]]) for found in columns)
        return isinstance(start, int) and isinstance(end, int) and start < end <= len(cells[text])

    return all(len(found) == 1 for found in columns) and _mostly(list(map(fits, body)))


def _with_header(
    sheet: Sheet, sample: list[Row], config: Config, asked: set[str], labels: Sequence[Label]
) -> tuple[Table, list[str]]:
    """The table as far as its header and first row of data, and what to tell the user."""
    if sample[0].number == 0:
        return Table(sheet, sample[0].cells, (config.skip_rows or 0) + 1), []
    [(width, _)] = collections.Counter(_used(row.cells) for row in sample[::-1]).most_common(1)
    known = set(map(scales.identity, labels)) | set(scales.SIDES)

    def is_value(cell: str) -> bool:
        return bool(scales.as_number(cell)) or scales.identity(scales.as_label(cell)) in known

    def is_name(row: Row, i: int) -> bool:
        """Whether the cell is a column's name that we know, and fits what is under it."""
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
    if config.skip_rows is None:
        reach = 3 if data is None else min(max(data, 1), _ROWS_NAMED)
        full = [at for at, row in enumerate(sample[:reach]) if _used(row.cells) >= min(width, 2)]
        wide = next((at for at, row in enumerate(sample) if _used(row.cells) >= width), 0)
        best = max(full, key=lambda at: names(sample[at]), default=0)
        top = best if names(sample[best]) else wide if wide <= min(reach, _ROWS_NAMED) else 0
    first = sample[top]

    header, sure = config.header, True
    if header is None and (names(first) or data is not None):
        header = bool(names(first)) or top < (data or 0)
    elif header is None:
        recurs = any(c in _column(sample[top + 1 :], i) for i, c in enumerate(first.cells) if c)
        prose = any(_words(c) >= _SENTENCE and not c.endswith("?") for c in first.cells)
        header, sure = width > 1 and not recurs and not prose, False

    # A survey has further rows of heading: words over all its columns of numbers.
    more = sample[top + 1 : data] if header and config.header is None and data else []
    over = [c for r in more for i in typed for c in _column([r], i) or [""]]
    repeats = any(c in _column(sample[data:], i) for r in more for i, c in enumerate(r.cells))
    if repeats or any(map(scales.is_absent, over)) or all(_words(c) <= 1 for c in over):
        more = []  # They are data, with a slip in place of a number.
    cells = first.cells if header else map(str, range(1, max(width, len(first.cells)) + 1))
    table = Table(sheet, tuple(cells), [first, *more][-1].number + bool(header))
    table.skipped("a title; --skip_rows overrules", [row.number for row in sample[:top]])
    table.skipped("more heading; --header or --skip_rows overrules", [row.number for row in more])
    role, flag = ("the header", "--noheader") if header else ("data", "--header")
    note = f"row {first.number} is taken as {role} ({flag} overrules)"
    if not sure:
        _log.warning("%s: %s. It opens %r", sheet.name, note, first.cells[0][:60])
    return table, [note] if sure and config.header is None else []


def _text_column(table: Table, columns: Sequence[Sequence[str]]) -> int:
    """The one named like text, if it holds sentences or none is twice as long; else that one."""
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
        _log.warning("%s: column %r %s; --text_column chooses", table.sheet.name, other, reason)
    return text


def _column(rows: Sequence[Row], i: int) -> list[str]:
    """The cells that hold anything."""
    return [row.cells[i].strip() for row in rows if i < len(row.cells) and row.cells[i].strip()]


def _mostly(flags: Sequence[bool]) -> bool:
    return 2 * sum(flags) > len(flags)


def _words(cell: str) -> int:
    return len(_WORD.findall(cell[:2000]))


def _is_category(cells: Sequence[str]) -> bool:
    return len(set(cells)) < len(cells) and all(_words(cell) <= 1 for cell in cells)


def _is_scale(cells: Sequence[str]) -> bool:
    """Few short values, which recur if there are enough rows for that to show."""
    distinct = {_key(cell) for cell in cells if not scales.is_absent(cell)}
    few = len(distinct) <= min(21, max(5, len(cells) // 2))
    return bool(distinct) and few and all(len(value.split()) <= 4 for value in distinct)


def _key(name: str) -> str:
    return " ".join(name.replace("_", " ").casefold().split())


def _used(cells: Sequence[str]) -> int:
    """The number of cells up to the last that holds anything."""
    return next((n for n in range(len(cells), 0, -1) if cells[n - 1].strip()), 0)
