"""Finds a table's header and columns, by the rules in docs/tables.md, and says what it chose.

A column is taken if its name and its cells agree. If they conflict, the user is asked.
"""

import collections
import dataclasses
import itertools
import re
import statistics
from collections.abc import Collection, Iterable, Sequence

from jaxsent import scales
from jaxsent.applied.tables.table import (
    LABEL_NAME,
    SENTENCE,
    TEXT_NAME,
    Row,
    Sheet,
    Table,
    cells_of,
    count_words,
    is_scale,
    is_value,
    key,
    mostly,
    warn_skipped,
)
from jaxsent.applied.text.examples import Label
from jaxsent.applied.text.tokens import find_term
from jaxsent.errors import JaxsentError, log
from jaxsent.settings import TableSettings

_REPLY = re.compile(r"\brepl(y|ies)\b")
_RESPONSE = re.compile(r"\b(response|answer)s?\b")
_BUSINESS = re.compile(r"\b(owner|developer|business|company|seller|merchant|manage|agent|host)")
_TERM_NAME = re.compile(
    r"(aspect |target |opinion )?(aspect|term|span|target|entity)s?( text| word)?"
)
_START, _END = re.compile(r"\b(start|begin|from)\b"), re.compile(r"\b(end|stop|to)\b")

_ROWS_SAMPLED, _LONGEST_TITLE = 200, 20  # Rows.


def column_names(columns: str | int | Iterable[str | int] | None) -> list[str]:
    """Return the names or numbers of any number of columns, as a list of strings."""
    given = [columns] if columns is None or isinstance(columns, str | int) else columns
    return [str(column) for column in given if column not in ("", None)]


def open_table(
    sheet: Sheet,
    settings: TableSettings,
    text_columns: Sequence[str],
    label_column: str | None = None,
    hints: tuple[str, str] = ("", ""),
    labels: Sequence[Label] = (),
) -> Table:
    """Find the header and the columns from the first rows of a sheet, and log the choice.

    Args:
      sheet: the rows.
      settings: the user's choice of header, where there is one.
      text_columns: the user's choice of any number of columns. With none, one is found.
      label_column: the user's choice, or "" to find it, or None if no labels are needed.
      hints: names of a text and a label column, to be used if the table has them.
      labels: words that are known to be labels.
    """
    asked = [name for name in (*text_columns, label_column, *hints) if name]
    table, notes = _find_header(sheet, settings, asked, labels)
    if label_column is not None and not table.sample:
        raise JaxsentError(f"{sheet.name} has no rows under its header")
    text_hint, label_hint = (h if table.named(h) and not h.isdigit() else "" for h in hints)

    names = text_columns or column_names(text_hint)
    texts = list(dict.fromkeys(table.column(name, "text_column") for name in names))
    table = dataclasses.replace(table, text_columns=texts or [_text_column(table)])
    notes += [f"text from column {table.header[i][:60]!r}" for i in table.text_columns]
    if label_column is not None:
        name = label_column or label_hint
        terms = [] if getattr(settings, "unordered", False) else _term_columns(table)
        label = table.column(name, "label_column") if name else _label_column(table, terms)
        if label in table.text_columns:
            raise JaxsentError(f"{sheet.name}: one column cannot be both the text and the label")
        table = _with_aspects(dataclasses.replace(table, label_column=label), terms)
        notes.append(f"labels from column {table.header[label][:60]!r}")
        notes += (
            ["each label is of the aspect term from start to end"] if table.aspect_columns else []
        )
        if table.term_column is not None:
            term = table.header[table.term_column]
            notes.append(
                f"each label is of the aspect term in {term!r} (if not, rename that column)"
            )
    log.info("%s: %s", sheet.name, "; ".join(notes))
    return table


def _text_column(table: Table) -> int:
    """Return the index of the text column. Raise if names and contents point to different ones."""
    cells = [cells_of(table.sample, i) for i in range(len(table.header))]
    possible = [i for i, own in enumerate(cells) if not mostly(list(map(_is_data, own)))]
    matches = {i: m for i in possible if (m := TEXT_NAME.fullmatch(_last_name(table, i)))}
    has_plain_name = any(not match["vague"] for match in matches.values())
    sizes = {  # The mean number of words, of each column that may be taken unasked.
        i: statistics.fmean(list(map(count_words, cells[i])) or [0])
        for i in possible
        if not _is_reply(table.header[i], has_plain_name)
        and (i in matches or not _is_field(table, i))
    }
    # A plain name comes before a vague one, and a column before a field of one.
    ranks = {i: (_is_field(table, i), bool(m["vague"])) for i, m in matches.items() if i in sizes}
    named = [i for i, rank in ranks.items() if rank == min(ranks.values())]
    varied = [i for i in sizes if len(cells[i]) < 10 or not is_scale(cells[i])]
    longest = [i for i in varied if 2 * sizes[i] > max(sizes[j] for j in varied)]

    if not named:
        found = longest or table.named("text") or (list(sizes) if len(cells) == 1 else [])
    elif not (found := [i for i in named if sizes[i] >= SENTENCE or i in longest]):
        # The named ones are short, so longer ones are rivals. Cells like "Day 1" give way to them.
        least = SENTENCE if has_plain_name else 1
        rivals = [i for i in longest if sizes[i] >= least and not _repeats(cells[i])]
        short = [i for i in named if not (rivals and mostly(list(map(_is_id, cells[i]))))]
        found = ([i for i in short if cells[i]] or short) + rivals
    return table.only(found, "no obvious text column", "text_column")


def _label_column(table: Table, terms: Sequence[int]) -> int:
    """Return the column that is named like labels, or else the one with a few short values."""
    others = [i for i in range(len(table.header)) if i not in (*table.text_columns, *terms)]
    fitting = [i for i in others if is_scale(cells_of(table.sample, i))]
    named = [i for i in others if LABEL_NAME.fullmatch(_last_name(table, i))]
    parents = [table.header[i].partition(".")[0] for i in named if _is_field(table, i)]
    named = [i for i in named if table.header[i] not in parents]  # rating.value, and not rating.
    found = [i for i in named if i in fitting] or named
    plain = [i for i in found or fitting if not _is_field(table, i)]
    return table.only(plain or found, "no obvious label column", "label_column")


def _term_columns(table: Table) -> list[int]:
    """Return the columns that are named like aspect terms, and often found in their row's text."""

    def is_in_text(row: Row, column: int) -> bool:
        cell, text = row.cell(column), row.cell(table.text_columns[0])
        return not is_value(cell) and cell != text and bool(find_term(cell, text))

    named = [i for i in range(len(table.header)) if _TERM_NAME.fullmatch(_last_name(table, i))]
    return [
        i for i in named if 4 * sum(is_in_text(row, i) for row in table.sample) > len(table.sample)
    ]


def _with_aspects(table: Table, terms: Sequence[int]) -> Table:
    """Choose the columns of a term's offsets, or else that of the term. Dates are no offsets."""
    text, names = table.text_columns[0], [_last_name(table, i) for i in range(len(table.header))]

    def fits(row: Row, columns: Sequence[int]) -> bool:
        start, end = (scales.as_label(row.cell(column)) for column in columns)
        length = len(row.cells[text]) if text < len(row.cells) else 0  # With its spaces.
        return isinstance(start, int) and isinstance(end, int) and start < end <= length

    starts, ends = ([i for i, n in enumerate(names) if own.search(n)] for own in (_START, _END))
    for columns in itertools.product(starts, ends):
        if mostly([fits(row, columns) for row in table.sample]):
            return dataclasses.replace(table, aspect_columns=columns)
    if terms := [i for i in terms if i != table.label_column]:
        return dataclasses.replace(table, term_column=terms[0])
    labelled = {(row.cell(text), row.cell(table.label_column)) for row in table.sample}
    others = [name for i, name in enumerate(names) if "aspect" in name and i != table.label_column]
    if others and len(dict(labelled)) < len(labelled):
        raise JaxsentError(
            f"{table.sheet.name} gives a text a label for each {others[0]!r}, but those are not "
            "words of the texts. Give each one's term as it stands there, or its start and end"
        )
    return table


def _last_name(table: Table, column: int) -> str:
    """Return the part of a dotted name that says what it is: "rating" of user.rating.value."""
    return key(table.header[column]).removesuffix(".value").rpartition(".")[2]


def _is_field(table: Table, column: int) -> bool:
    """Say whether a column is a field of another, which holds nested values."""
    parent, dot, _ = table.header[column].partition(".")
    return bool(dot) and parent in table.header


def _is_id(cell: str) -> bool:
    return count_words(cell) <= 1 and any(map(str.isdigit, cell))


def _is_data(cell: str) -> bool:
    """Say whether a cell holds a number, a label or a nested value."""
    return is_value(cell) or bool(re.fullmatch(r'(?s)(\{"|\[[\[{"]).*[\]}]|\[\]|\{\}', cell))


def _is_reply(name: str, is_beside_text: bool) -> bool:
    """Say whether a short name is that of a business's reply. Alone, a response is a survey's."""
    words = key(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", " ", name))
    is_response = _RESPONSE.search(words) and (is_beside_text or _BUSINESS.search(words))
    return len(words.split()) <= 5 and "?" not in name and bool(_REPLY.search(words) or is_response)


def _repeats(cells: Sequence[str]) -> bool:
    """Say whether most cells repeat others, as the names of products do."""
    return 2 * len(set(cells)) <= len(cells)


def _find_header(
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

    def is_datum(cell: str) -> bool:
        return is_value(cell) or scales.key(scales.as_label(cell)) in known

    def names(at: int) -> int:
        return _known_names(sample, at, width, set(map(key, asked)))

    # Data starts at the first row with a number or a label in a column of them.
    lower = sample[len(sample) // 2 :]
    typed = [i for i in range(width) if mostly(list(map(is_datum, cells_of(lower, i))))]
    with_values = (at for at, r in enumerate(sample) if any(is_datum(r.cell(i)) for i in typed))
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
        is_prose = any(count_words(c) >= SENTENCE and c[-1] != "?" for c in first.cells)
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
    return bool(TEXT_NAME.fullmatch(name) or LABEL_NAME.fullmatch(name))


def _known_names(sample: Sequence[Row], at: int, width: int, asked: Collection[str]) -> int:
    """Count the cells of a row that are known names of columns, and fit what is under them."""
    count = 0
    for i, name in enumerate(map(key, sample[at].cells)):
        under = cells_of(sample[at + 1 :], i)
        if name.isdigit() or name in map(key, under):
            continue
        # Over single words, "review" is one more of them, unless it stands at the very top.
        is_over_text = any(len(cell.split()) > 1 or count_words(cell) > 1 for cell in under)
        fits = width == 1 or is_over_text or (at == 0 and len(set(under)) == len(under))
        is_text = TEXT_NAME.fullmatch(name) and fits
        count += bool(name in asked or is_text or LABEL_NAME.fullmatch(name))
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
    has_phrase = any(count_words(cell) > 1 or cell.startswith("{") for cell in cells)
    return (has_phrase and not any(map(scales.is_absent, cells))) or _is_subheading(row, header)


def _recurs(row: Row, below: Sequence[Row]) -> bool:
    """Say whether any of a row's cells stands again in its column, further down."""
    return any(cell in cells_of(below, i) for i, cell in enumerate(row.cells))


def _names(heading: Sequence[Row]) -> tuple[str, ...]:
    """Return each column's name: the first of its cells in the heading that is not blank."""
    columns = itertools.zip_longest(*(row.cells for row in heading), fillvalue="")
    return tuple(next(filter(str.strip, cells), "") for cells in columns)
