"""Chooses a table's columns, by the rules in docs/tables.md, and says what it chose.

A column is taken if its name and its cells agree. If they conflict, the user is asked.
"""

import dataclasses
import itertools
import re
import statistics
from collections.abc import Iterable, Sequence

from jaxsent import scales
from jaxsent.applied.tables import clues
from jaxsent.applied.tables.clues import key
from jaxsent.applied.tables.header import find_header
from jaxsent.applied.tables.sheets import Row, Sheet
from jaxsent.applied.tables.table import Table, cells_of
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
    table, notes = find_header(sheet, settings, asked, labels)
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
    possible = [i for i, own in enumerate(cells) if not clues.mostly(list(map(_is_data, own)))]
    matches = {i: m for i in possible if (m := clues.TEXT_NAME.fullmatch(_last_name(table, i)))}
    has_plain_name = any(not match["vague"] for match in matches.values())
    sizes = {  # The mean number of words, of each column that may be taken unasked.
        i: statistics.fmean(list(map(clues.words, cells[i])) or [0])
        for i in possible
        if not _is_reply(table.header[i], has_plain_name)
        and (i in matches or not _is_field(table, i))
    }
    # A plain name comes before a vague one, and a column before a field of one.
    ranks = {i: (_is_field(table, i), bool(m["vague"])) for i, m in matches.items() if i in sizes}
    named = [i for i, rank in ranks.items() if rank == min(ranks.values())]
    varied = [i for i in sizes if len(cells[i]) < 10 or not clues.is_scale(cells[i])]
    longest = [i for i in varied if 2 * sizes[i] > max(sizes[j] for j in varied)]

    if not named:
        found = longest or table.named("text") or (list(sizes) if len(cells) == 1 else [])
    elif not (found := [i for i in named if sizes[i] >= clues.SENTENCE or i in longest]):
        # The named ones are short, so longer ones are rivals. Cells like "Day 1" give way to them.
        least = clues.SENTENCE if has_plain_name else 1
        rivals = [i for i in longest if sizes[i] >= least and not _repeats(cells[i])]
        short = [i for i in named if not (rivals and clues.mostly(list(map(_is_id, cells[i]))))]
        found = ([i for i in short if cells[i]] or short) + rivals
    return table.only(found, "no obvious text column", "text_column")


def _label_column(table: Table, terms: Sequence[int]) -> int:
    """Return the column that is named like labels, or else the one with a few short values."""
    others = [i for i in range(len(table.header)) if i not in (*table.text_columns, *terms)]
    fitting = [i for i in others if clues.is_scale(cells_of(table.sample, i))]
    named = [i for i in others if clues.LABEL_NAME.fullmatch(_last_name(table, i))]
    parents = [table.header[i].partition(".")[0] for i in named if _is_field(table, i)]
    named = [i for i in named if table.header[i] not in parents]  # rating.value, and not rating.
    found = [i for i in named if i in fitting] or named
    plain = [i for i in found or fitting if not _is_field(table, i)]
    return table.only(plain or found, "no obvious label column", "label_column")


def _term_columns(table: Table) -> list[int]:
    """Return the columns that are named like aspect terms, and often found in their row's text."""

    def is_in_text(row: Row, column: int) -> bool:
        cell, text = row.cell(column), row.cell(table.text_columns[0])
        return not clues.is_value(cell) and cell != text and bool(find_term(cell, text))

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
        if clues.mostly([fits(row, columns) for row in table.sample]):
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
    return clues.words(cell) <= 1 and any(map(str.isdigit, cell))


def _is_data(cell: str) -> bool:
    """Say whether a cell holds a number, a label or a nested value."""
    return clues.is_value(cell) or bool(re.fullmatch(r'(?s)(\{"|\[[\[{"]).*[\]}]|\[\]|\{\}', cell))


def _is_reply(name: str, is_beside_text: bool) -> bool:
    """Say whether a short name is that of a business's reply. Alone, a response is a survey's."""
    words = key(re.sub(r"(?<=[a-z])(?=[A-Z])|\W", " ", name))
    is_response = _RESPONSE.search(words) and (is_beside_text or _BUSINESS.search(words))
    return len(words.split()) <= 5 and "?" not in name and bool(_REPLY.search(words) or is_response)


def _repeats(cells: Sequence[str]) -> bool:
    """Say whether most cells repeat others, as the names of products do."""
    return 2 * len(set(cells)) <= len(cells)
