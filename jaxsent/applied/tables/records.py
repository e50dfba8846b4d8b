"""Reads the objects of a JSON file, which are the rows of a table."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxsent import files
from jaxsent.applied.tables.table import SENTENCE, TEXT_NAME, count_words, key
from jaxsent.errors import JaxsentError, log
from jaxsent.settings import TableSettings

_DEEPEST = 4  # Levels of nesting that are given dotted names.
_MOST_FIELDS = 200  # An object may have ids for keys. What is left out stays in its parent's cell.
_NOT_SPACE = re.compile(r"\S")


class Records:
    """The rows of a file that has an object on each line, an array of them, or a wrapped array.

    Attributes:
      keys: every key of its rows, and then the dotted names of the fields of nested objects.
    """

    def __init__(self, path: Path, name: str, settings: TableSettings) -> None:
        self._path, self._name, self._encoding = path, name, settings.encoding
        self._list = settings.sheet or self._wrapped_list()
        keys: dict[str, None] = {}
        fields: dict[str, None] = {}
        for record in self._records():
            keys.update(dict.fromkeys(record))
            fields.update((key, None) for key, _ in _fields(record) if len(fields) < _MOST_FIELDS)
        self.keys = tuple(keys | fields)

    def __iter__(self) -> Iterator[Iterable[object]]:
        """Yield the keys, and then each row's values."""
        yield self.keys
        for record in self._records():
            yield map((dict(_fields(record)) | record).get, self.keys)

    def _records(self) -> Iterator[dict[str, Any]]:
        values = (v for top in self._values() for v in self._unwrapped(top))
        for number, value in enumerate(values, start=1):
            record = {"text": value} if isinstance(value, str) else value
            if not isinstance(record, dict):
                raise JaxsentError(
                    f"{self._name}, row {number}: expected an object with one row's cells"
                )
            yield record

    def _unwrapped(self, value: object) -> list[object]:
        values = value if isinstance(value, list) else [value]
        if not self._list or value == {}:
            return values
        found = [_lists(page).get(self._list) for page in values]
        if None in found:
            names = ", ".join(map(repr, _lists(values[0]))) or "none"
            raise JaxsentError(f"{self._name} has no list {self._list!r}; its lists are {names}")
        return [row for rows in found for row in rows or ()]

    def _wrapped_list(self) -> str:
        """Return the name of the list of rows, if the file is one object that wraps them."""
        if next(filter(str.strip, self._lines()), "").lstrip().startswith("["):
            return ""  # A large array need not be parsed to see that it is no wrapper.
        values = (value for value in self._values() if value != {})
        lone = next(values, None)
        if not isinstance(lone, dict) or next(values, None) is not None:
            return ""
        is_row = re.search(r"\.(jsonl|ndjson)\b", self._path.name.lower())
        has_cells = not all(isinstance(value, list | dict) for value in lone.values())
        lists = [name for name, rows in _lists(lone).items() if rows and isinstance(rows[0], dict)]
        if has_cells and (is_row or not lists):
            return ""
        if not lists:
            raise JaxsentError(f"{self._name}, row 1: expected an object with one row's cells")
        if len(lists) > 1 or any(_is_text(*item) for item in lone.items()):
            raise JaxsentError(
                f"{self._name} is one object; set --sheet to the list that holds the rows, one of "
                f"{', '.join(map(repr, lists))}. If it is itself a row, name the file .jsonl"
            )
        log.info("%s: the rows are the list %r", self._name, lists[0])
        return lists[0]

    def _lines(self) -> Iterator[str]:
        return files.read_lines(files.open_bytes(self._path), self._name, self._encoding)

    def _values(self) -> Iterator[object]:
        """Yield the value on each line. From one that spans lines on, the file is read whole."""
        lines = self._lines()
        for number, line in enumerate(lines, start=1):
            try:
                yield json.loads(line.strip() or "{}")
            except (ValueError, RecursionError):
                yield from self._spanning(line + "".join(lines), number)

    def _spanning(self, text: str, first_line: int) -> Iterator[object]:
        end = 0
        while start := _NOT_SPACE.search(text, end):
            try:
                value, end = json.JSONDecoder().raw_decode(text, at := start.start())
            except (ValueError, RecursionError) as error:
                fault = min(getattr(error, "pos", at), len(text.rstrip()))
                opening, line = (first_line + text.count("\n", 0, place) for place in (at, fault))
                where = f"line {line}" if line == opening else f"lines {opening} to {line}"
                raise JaxsentError(
                    f"{self._name}, {where}: expected one whole JSON object"
                ) from None
            yield value


def _is_text(name: str, value: object) -> bool:
    """Say whether a field looks like a row's text. A wrapper's "message" is usually its status."""
    is_named = name != "message" and TEXT_NAME.fullmatch(key(name))
    return isinstance(value, str) and bool(is_named or count_words(value) >= SENTENCE)


def _fields(record: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    """Yield the dotted name and the value of each field of a record's nested objects."""
    for name, value in record.items():
        if prefix:
            yield prefix + name, value
        if isinstance(value, dict) and prefix.count(".") < _DEEPEST:
            yield from _fields(value, f"{prefix}{name}.")


def _lists(value: object) -> dict[str, list[object]]:
    """Return the lists in an object, by their dotted names."""
    named = {**value, **dict(_fields(value))} if isinstance(value, dict) else {}
    return {name: inner for name, inner in named.items() if isinstance(inner, list)}
