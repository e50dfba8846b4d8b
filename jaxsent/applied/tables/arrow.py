"""Reads Parquet files and Arrow tables as rows, and gives rows back exactly as they were stored."""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from jaxsent import files
from jaxsent.errors import JaxsentError, needing_extra

Part = Any  # A `pyarrow.Table` with some of the rows.

_ROWS_AT_ONCE = 200


def parts_of(schema: Any, batches: Callable[[int], Iterable[Any]]) -> Iterator[Part]:
    """Yield a table a few rows at a time, after a part with none, which has its schema.

    The fields of its nested columns are further columns.
    """
    import pyarrow

    for some in itertools.chain([[]], ([batch] for batch in batches(_ROWS_AT_ONCE))):
        part = pyarrow.Table.from_batches(some, schema)
        flat, names = part.flatten(), set(part.column_names)
        for name, column in zip(flat.column_names, flat.columns, strict=True):
            part = part if name in names else part.append_column(name, column)
        yield part


def parts_of_file(path: Path, name: str) -> Iterator[Part]:
    """Do the same for a Parquet file. One named x.parquet.gz is usually compressed only inside."""
    with needing_extra(name, "parquet"):
        import pyarrow
        from pyarrow.parquet import ParquetFile
    try:
        with path.open("rb") as file:
            is_packed = file.read(4) != b"PAR1"
        with files.open_bytes(path) if is_packed else path.open("rb") as file:
            stored = ParquetFile(file)
            yield from parts_of(stored.schema_arrow, stored.iter_batches)
    except (pyarrow.ArrowException, *files.DAMAGED) as error:
        raise JaxsentError(f"{name} is not a readable Parquet file ({error})") from None


def rows_of(parts: Iterator[Part]) -> Iterator[Iterable[object]]:
    """Yield the names of the columns, and then each row's values."""
    yield next(parts).column_names
    for part in parts:
        yield from zip(*map(_values, part.schema, part.columns), strict=True)


def _values(field: Any, column: Any) -> list[object]:
    """Return a column's values. pandas stores a Period as a count of periods since 1970."""
    described = field.metadata or {}  # It names an extension type that nobody has registered.
    name = getattr(field.type, "extension_name", described.get(b"ARROW:extension:name"))
    if name in ("pandas.period", b"pandas.period"):
        import pandas

        stored = described.get(b"ARROW:extension:metadata") or field.type.__arrow_ext_serialize__()
        period = functools.partial(pandas.Period, freq=json.loads(stored)["freq"])
        return [None if n is None else period(ordinal=n) for n in column.to_pylist()]
    try:
        return column.to_pylist()
    except (OverflowError, ValueError):  # Python's dates end with the year 9999.
        return column.cast("string").to_pylist()


def order_of(parts: Callable[[], Iterator[Part]], column: int) -> list[object]:
    """Return a column's categories, if they have an order."""
    for part in itertools.islice(parts(), 1, 2):
        if getattr(part[column].type, "ordered", False):
            return part[column].chunk(0).dictionary.to_pylist()
    return []


class Picker:
    """Takes rows from a stream of parts by their numbers, which start at 1 and never fall."""

    def __init__(self, parts: Iterator[Part]) -> None:
        self._parts, self._part, self._first = parts, next(parts), 1

    def take(self, numbers: Sequence[int]) -> Part:
        """Return these rows. They are sliced out, since Arrow cannot gather every type."""
        import pyarrow

        slices = [self._part.slice(0, 0)]
        for _, run in itertools.groupby(enumerate(numbers), lambda pair: pair[1] - pair[0]):
            wanted = [number for _, number in run]
            while wanted:
                while wanted[0] >= self._first + len(self._part):
                    self._first, self._part = self._first + len(self._part), next(self._parts)
                slices.append(self._part.slice(wanted[0] - self._first, len(wanted)))
                del wanted[: len(slices[-1])]
        return pyarrow.concat_tables(slices)
