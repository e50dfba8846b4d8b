"""Lays answers out as a table: each input's own cells, and then the columns that the model adds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, NamedTuple

from jaxsent.applied.report import exports
from jaxsent.applied.tables.arrow import Picker
from jaxsent.applied.tables.cell_types import Survey
from jaxsent.applied.tables.table import Table
from jaxsent.applied.text.examples import Label
from jaxsent.applied.text.scored import Answer, ScoredText, Unscored, polarities_towards

_WORDS_LISTED, _LONGEST_WORD = 10, 40


class Columns(NamedTuple):
    """The columns of a table of answers.

    Attributes:
      header: the names of an answer's cells.
      labels: the model's labels.
      names_columns: whether the answers are for several columns, so that each names its own.
      explains: whether the answers have their words' shares.
      terms: the aspect terms that were asked for.
    """

    header: Sequence[str]
    labels: Sequence[Label]
    names_columns: bool = False
    explains: bool = False
    terms: Sequence[str] = ()

    def added(self) -> dict[str, object]:
        """Return the name of each added column, which the input lacks, and a sample of its type."""
        label = self.labels[0] if len(set(map(type, self.labels))) == 1 else ""
        added: dict[str, object] = {"predicted_label": label, "predicted_score": 0.0}
        added |= {f"probability_{x}": 0.0 for x in self.labels}
        while added.keys() & set(self.header):
            added = {f"new_{name}": sample for name, sample in added.items()}
        further: dict[str, object] = {"polarity": "", "known": 0.0}
        further |= {"column": ""} if self.names_columns else {}
        further |= {"attributions": ""} if self.explains else {}
        further |= {"unscored": ""} | {f"aspect_{term}": "" for term in self.terms}
        for name, sample in further.items():
            while name in self.header:
                name = f"new_{name}"
            added[name] = sample
        return added

    def row(self, answer: Answer, cells: Sequence[object], as_text: bool = False) -> list[object]:
        """Return the input's `cells` and what is added. Cells past the header come last."""
        result = answer.result
        added: list[object] = [None] * (len(self.labels) + 4)
        if isinstance(result, ScoredText):
            label, score, probabilities, polarity = result.whole
            figures = [
                f"{x:.6f}" if as_text and x is not None else x for x in (score, *probabilities)
            ]
            added = [label, *figures, polarity, f"{result.known:.3f}" if as_text else result.known]
        added += [answer.column] if self.names_columns else []
        added += [_largest_shares(result)] if self.explains else []
        added += [result.reason if isinstance(result, Unscored) else None]
        added += polarities_towards(self.terms, result).values() if self.terms else []
        return [*cells[: len(self.header)], *added, *cells[len(self.header) :]]

    def as_text(self, answers: Iterable[Answer]) -> Iterator[list[str]]:
        """Yield the header and then each answer's row, with every cell a string."""
        yield [*self.header, *self.added()]
        for answer in answers:
            yield ["" if x is None else str(x) for x in self.row(answer, answer.cells, True)]


def _largest_shares(result: object) -> str | None:
    """List the words that moved the score most, as in "not (-0.52), good (+0.31)"."""
    if not isinstance(result, ScoredText):
        return None
    largest = sorted(result.explained(), key=lambda word: -abs(word[3]))[:_WORDS_LISTED]
    return ", ".join(f"{text[:_LONGEST_WORD]} ({weight:+.2f})" for text, _, _, weight in largest)


def export(
    file: IO[bytes],
    format: str,
    answers: Iterable[Answer],
    columns: Columns,
    surveyed: Callable[[], Survey],
    table: Table | None,
) -> None:
    """Write answers as xlsx or Parquet. Before it asks for any, it checks that they will fit."""
    added, width = columns.added(), len(columns.header)
    if format == "parquet" and table and table.sheet.parts:
        numbered = ([a.number, *columns.row(a, ())] for a in answers)
        source, header = Picker(table.sheet.parts()), [*columns.header, *added]
        exports.write_parquet(file, header, list(added.values()), numbered, source)
        return
    survey = surveyed()
    header = [*columns.header, *added, *[""] * (len(survey.samples) - width)]
    if format == "xlsx":
        exports.check_fits(survey.size + 1, len(header), *survey.longest)
        rows = (columns.row(a, survey.for_a_sheet(a.cells, a.values)) for a in answers)
        exports.write_workbook(file, header, rows)
        return

    def of_one_type(answer: Answer) -> list[object]:  # A mixed column keeps its cells as they are.
        values = survey.typed(answer.cells, answer.values)
        cells = zip(answer.cells, values, survey.samples, strict=False)
        return [c if v is not None and isinstance(s, str) else v for c, v, s in cells]

    samples = [*survey.samples[:width], *added.values(), *survey.samples[width:]]
    exports.write_parquet(file, header, samples, (columns.row(a, of_one_type(a)) for a in answers))
