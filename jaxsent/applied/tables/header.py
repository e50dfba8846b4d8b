"""Finds a table's header and its first row of data, by the rules in docs/tables.md."""

import collections
import itertools
import re
from collections.abc import Collection, Sequence

from jaxsent import scales
from jaxsent.applied.tables import clues
from jaxsent.applied.tables.clues import key
from jaxsent.applied.tables.sheets import Row, Sheet
from jaxsent.applied.tables.table import Table, cells_of, warn_skipped
from jaxsent.applied.text.examples import Label
from jaxsent.errors import JaxsentError, log
from jaxsent.settings import TableSettings

_ROWS_SAMPLED, _LONGEST_TITLE = 200, 20  # Rows.


def find_header(
    sheet: Sheet, settings: TableSettings, asked: Collection[str], labels: Sequence[Label]
) -> tuple[Table, list[str]]:
    """Return the sheet as a table, and notes for the user.

    `asked` are names that its columns may have, and `labels` are words that are labels.
    """
    skip = settings.skip_rows or 0
    filled = (row for row in sheet.rows() if row.width and not 0 < row.number <= skip)
    if not (sample := list(itertools.islice(filled, _ROWS_SAMPLED))):
        raise JaxsentError(f"{sheet.name} has no rows")
    if sample[0].number == 0:
        return Table(sheet, sample[0].cells, skip + 1, sample[1:]), []
    [(width, _)] = collections.Counter(row.width for row in sample[::-1]).most_common(1)
    known = set(map(scales.key, labels))

    def is_value(cell: str) -> bool:
        return clues.is_value(cell) or scales.key(scales.as_label(cell)) in known

    def names(at: int) -> int:
        return _known_names(sample, at, width, set(map(key, asked)))

    # Data starts at the first row with a number or a label in a column of them.
    lower = sample[len(sample) // 2 :]
    typed = [i for i in range(width) if clues.mostly(list(map(is_value, cells_of(lower, i))))]
    with_values = (at for at, r in enumerate(sample) if any(is_value(r.cell(i)) for i in typed))
    data = next(with_values, None)

    top = 0  # The header, or else the first row of data. Any rows before it are a title.
    if settings.skip_rows is None:
        reach = 3 if data is None else min(max(data, 1), _LONGEST_TITLE)
        full = [at for at, row in enumerate(sample[:reach]) if row.width >= min(width, 2)]
        wide = next((at for at, row in enumerate(sample) if row.width >= width), 0)
        best = max(full, key=names, default=0)
        top = best if names(best) else wide if wide <= reach else 0
        top -= top > 0 and _is_subheading(sample[top], sample[top - 1])
    first = sample[top]

    has_header, is_sure = settings.header, True
    if has_header is None and (names(top) or data is not None):
        has_header = bool(names(top)) or top < (data or 0)
    elif has_header is None:
        is_prose = any(clues.words(c) >= clues.SENTENCE and c[-1] != "?" for c in first.cells)
        recurs = _recurs(first, sample[top + 1 :])
        has_header, is_sure = width > 1 and not is_prose and not recurs, False

    end = top  # Of the heading, which in a survey's export has further rows.
    header = tuple(map(str, range(1, max(width, len(first.cells)) + 1)))
    if has_header:
        end += 1
        while settings.header is None and end < (len(sample) if data is None else data):
            below = sample[data or end + 1 :]
            if not _is_heading(sample[end], first, typed) or _recurs(sample[end], below):
                break
            end += 1
        header = _names(sample[top:end])

    numbers = [row.number for row in sample]
    warn_skipped(sheet.name, "a title; --skip_rows overrules", numbers[:top])
    warn_skipped(
        sheet.name, "more heading; --header or --skip_rows overrules", numbers[top + 1 : end]
    )
    role, flag = ("the header", "--noheader") if has_header else ("data", "--header")
    note = f"row {first.number} is taken as {role} ({flag} overrules)"
    if not is_sure:
        log.warning("%s: %s. It opens %r", sheet.name, note, first.cells[0][:60])
    first_row = numbers[end - 1] + 1 if has_header else first.number
    table = Table(sheet, header, first_row, sample[end:])
    return table, [note] if is_sure and settings.header is None else []


def is_header_line(line: str) -> bool:
    """Say whether a line of text looks like the first of a CSV or JSON file."""
    cells = re.split(r"[,;\t|](?! )", line[:2000].replace('"', ""))
    is_named = any(_is_usual_name(key(cell)) for cell in cells)
    is_short = all(len(cell.split()) <= 4 for cell in cells)
    is_json = bool(re.match(r'\s*(\[\s*)?\{\s*"|[\[{]\s*$', line))
    return is_json or (len(cells) > 1 and is_named) or (len(cells) > 2 and is_short)


def _is_usual_name(name: str) -> bool:
    return bool(clues.TEXT_NAME.fullmatch(name) or clues.LABEL_NAME.fullmatch(name))


def _known_names(sample: Sequence[Row], at: int, width: int, asked: Collection[str]) -> int:
    """Count the cells of a row that are known names of columns, and fit what is under them."""
    count = 0
    for i, name in enumerate(map(key, sample[at].cells)):
        under = cells_of(sample[at + 1 :], i)
        if name.isdigit() or name in map(key, under):
            continue
        # Over single words, "review" is one more of them, unless it stands at the very top.
        is_over_text = any(len(cell.split()) > 1 or clues.words(cell) > 1 for cell in under)
        fits = width == 1 or is_over_text or (at == 0 and len(set(under)) == len(under))
        is_text = clues.TEXT_NAME.fullmatch(name) and fits
        count += bool(name in asked or is_text or clues.LABEL_NAME.fullmatch(name))
    return count


def _is_subheading(row: Row, above: Row) -> bool:
    """Say whether a row leaves the first columns to the row above, and names only later ones."""
    blanks = next(i for i, cell in enumerate(row.cells) if cell.strip())
    has_name = any(_is_usual_name(key(cell).split()[-1]) for cell in row.cells if key(cell))
    is_under = all(map(above.cell, range(blanks + 1)))
    return is_under and (blanks > 1 or (blanks == 1 and has_name and above.width >= row.width))


def _is_heading(row: Row, header: Row, typed: Sequence[int]) -> bool:
    """Say whether a row has phrases over the `typed` columns, or is a subheading."""
    cells = [row.cell(i) for i in typed]
    has_phrase = any(clues.words(cell) > 1 or cell.startswith("{") for cell in cells)
    return (has_phrase and not any(map(scales.is_absent, cells))) or _is_subheading(row, header)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Say whether any of a row's cells stands again in its column, further down."""
    return any(cell in cells_of(below, i) for i, cell in enumerate(row.cells))


def _names(heading: Sequence[Row]) -> tuple[str, ...]:
    """Return each column's name: the first of its cells in the heading that is not blank."""
    columns = itertools.zip_longest(*(row.cells for row in heading), fillvalue="")
    return tuple(next(filter(str.strip, cells), "") for cells in columns)
