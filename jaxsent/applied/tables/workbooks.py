"""Reads the cells of one sheet of an xlsx workbook. A formula gives the value saved with it."""

import contextlib
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from jaxsent import files
from jaxsent.applied.tables.table import TEXT_NAME, count_words, key, mostly
from jaxsent.errors import JaxsentError, log, needing_extra

Worksheet = Any  # One of openpyxl, which is imported on demand.

_LARGEST = 1_000_000_000  # Bytes, unpacked.
_ROWS_SAMPLED = 50
# Only what XML cannot hold is ever escaped. Some programs write img_x1080_v2 as it stands.
_ESCAPE = re.compile(r"_x((?i:00[01][0-9a-f]|005f|d[89a-f][0-9a-f]{2}|fff[ef]))_")


class Formatted(NamedTuple):
    """A number, a date or a time, with the format in which a sheet shows it."""

    value: object
    number_format: str

    def padded(self) -> str | None:
        """Return a whole number with the zeros that are shown before it, if there are any."""
        if type(self.value) is int and self.value >= 0 and set(self.number_format) <= set("0- "):
            digits = str(self.value).zfill(self.number_format.count("0"))
            return digits if digits != str(self.value) else None
        return None


def chosen_sheet(path: Path, name: str, wanted: str) -> tuple[str, bool]:
    """Return the title of the sheet to read, and whether there are others.

    Unless `wanted` gives its title or number, it is the one visible sheet with a table of texts.
    """
    with _opened(path, name) as book:
        sheets = book.worksheets
        found = [sheet for sheet in sheets if sheet.sheet_state == "visible"]
        if wanted:
            found = [sheet for sheet in sheets if sheet.title.casefold() == wanted.casefold()]
            found += [sheet for number, sheet in enumerate(sheets, 1) if str(number) == wanted]
        elif len(found) > 1:
            filled = [sheet for sheet in found if _opening(sheet)]
            found = [own for own in filled if _has_texts(_opening(own))] or filled or found[:1]
            if len(found) > 1:
                titles = ", ".join(repr(sheet.title) for sheet in found)
                raise JaxsentError(f"{name} has several tables; set --sheet to one of {titles}")
            log.info("%s: reading sheet %r, since no other has texts", name, found[0].title)
        if not found:
            titles = ", ".join(repr(sheet.title) for sheet in sheets)
            raise JaxsentError(f"{name} has no such sheet of cells; set --sheet to one of {titles}")
        return found[0].title, len(book.sheetnames) > 1


def rows_of(path: Path, name: str, title: str) -> Iterator[list[object]]:
    """Yield the values of each row of a sheet."""
    with _opened(path, name) as book:
        yield from _rows(book[title])


@contextlib.contextmanager
def _opened(path: Path, name: str) -> Iterator[Any]:
    with needing_extra(name, "xlsx"):
        import openpyxl.reader.excel as excel
        from openpyxl.cell.text import Text
    try:
        with files.open_bytes(path) as file:
            packed = io.BytesIO(file.read(_LARGEST))
        if sum(member.file_size for member in zipfile.ZipFile(packed).infolist()) > _LARGEST:
            raise JaxsentError(f"{name} unpacks to over a gigabyte; save it as CSV")
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # About styles.
            reader = excel.ExcelReader(packed, read_only=True, data_only=True)
            reader.read()
        # openpyxl undoes the escape of "_" in shared strings and no other, so they are read again.
        part = reader.package.find(excel.SHARED_STRINGS)
        if part and b"x005F_" in (xml := reader.archive.read(part.PartName[1:])):
            reader.shared_strings[:] = [
                Text.from_tree(own).content for own in excel.fromstring(xml)
            ]
        yield reader.wb
    except JaxsentError:
        raise
    except Exception as error:  # openpyxl raises whatever its parsers happen to meet.
        raise JaxsentError(f"{name} is not a readable xlsx workbook ({error})") from None


def _rows(sheet: Worksheet) -> Iterator[list[object]]:
    def value_of(cell: Any) -> object:
        if isinstance(value := cell.value, str):  # An emoji is spelt as its halves, _xD83D__xDE00_.
            value = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
            return value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        is_plain = value is None or cell.number_format in (None, "General")
        return value if is_plain else Formatted(value, cell.number_format)

    sheet.reset_dimensions()  # Some programs state the wrong ones.
    return (list(map(value_of, cells)) for cells in sheet.iter_rows())


def _opening(sheet: Worksheet) -> list[list[object]]:
    """Return those of a sheet's first rows that are not empty."""
    rows = itertools.islice(_rows(sheet), _ROWS_SAMPLED)
    return [row for row in rows if any(value is not None for value in row)]


def _has_texts(rows: list[list[object]]) -> bool:
    """Say whether some column is named like text, or has sentences in most rows."""
    for column in itertools.zip_longest(*rows):
        texts = [value for value in column if isinstance(value, str)]
        is_named = any(TEXT_NAME.fullmatch(key(text)) for text in texts[:-1][:3])
        if is_named or (len(texts) > 1 and mostly([count_words(t) > 2 for t in texts[1:]])):
            return True
    return False
