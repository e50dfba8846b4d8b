"""A table of texts and labels as examples."""

import dataclasses
import logging
from collections.abc import Sequence
from typing import NamedTuple

from tqdm import tqdm

from jaxsent.corpora import scales
from jaxsent.corpora.columns import Table
from jaxsent.errors import JaxsentError
from jaxsent.text.examples import Example, Label
from jaxsent.text.tokens import split_text

_ROWS_NAMED = 20

_log = logging.getLogger(__name__)


class Labelled(NamedTuple):
    """Texts, each one's label as it was written, and where each label first occurs."""

    texts: list[Example]
    labels: list[Label]
    places: dict[Label, str]

    def on(self, scale: Sequence[Label], hint: str = "") -> list[Example]:
        """The texts, each labelled with its place on `scale`."""
        levels = {scales.identity(label): level for level, label in enumerate(scale)}
        for label, where in self.places.items():
            if scales.identity(label) not in levels:
                known = ", ".join(map(str, scale))
                raise JaxsentError(
                    f"{where}: unknown label {str(label)[:40]!r}; the labels are {known}{hint}"
                )
        return [
            dataclasses.replace(text, labels=(levels[scales.identity(label)],))
            for text, label in zip(self.texts, self.labels, strict=True)
        ]


def read_labelled(table: Table) -> Labelled:
    """The rows that have a text and a label. The others are counted and named in a warning."""
    assert table.label_column is not None
    found = Labelled([], [], {})
    skipped: dict[str, list[int]] = {"empty": []}
    rows = table.rows(skipped["empty"])
    for row in tqdm(rows, table.path.name, unit=" rows", delay=2, leave=False, disable=None):
        cells = table.checked(row)
        text, label = cells[table.text_column], scales.as_label(cells[table.label_column])
        try:
            example = split_text(text, "too long")[1]
            reason = "no text" if not example.words else "no label" if label == "" else ""
        except JaxsentError as error:
            reason = str(error)
        if reason:
            skipped.setdefault(reason, []).append(row.number)
            continue
        found.texts.append(example)
        found.labels.append(label)
        found.places.setdefault(label, table.where(row))

    for reason, numbers in skipped.items():
        if count := len(numbers):
            named = ", ".join(map(str, numbers[:_ROWS_NAMED]))
            more = f" and {count - _ROWS_NAMED:,} more" if count > _ROWS_NAMED else ""
            noun = "row" if count == 1 else "rows"
            _log.warning(
                "%s: skipped %d %s (%s): %s %s", table.name, count, noun, reason, noun, named + more
            )
    if not found.texts:
        raise JaxsentError(f"{table.name} has no rows with both a text and a label")
    return found
