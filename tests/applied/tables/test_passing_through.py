"""The input's columns come out as they went in."""

import csv
import datetime
import decimal
import gzip
import io
import lzma
import subprocess
import sys
from pathlib import Path

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from jaxsent.applied.report import exports
from jaxsent.applied.tables import arrow
from jaxsent.applied.tables.sheets import open_sheet
from jaxsent.settings import TableSettings

NUMBERS = st.from_regex(r"-?[01]{1,17}(\.[015]{1,3})?(e-0[57])?", fullmatch=True)
CELLS = NUMBERS | st.sampled_from(["", "1", "1.0", "1.1", "1.10", " 5", "a\r\nb", "_x0041_", "é😀"])
COLUMNS = st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=4)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def predict(cli, phrase_run):
    def run(*flags):
        result = cli("predict", f"--checkpoint={phrase_run}", *flags)
        assert result.status == 0, result.err

    return run


def read_back(path):
    """Return each row's cells as they are shown. A whole number in a column of floats is whole."""
    if path.endswith("parquet"):
        return [list(row.values()) for row in pq.read_table(path).to_pylist()]
    return [list(row.cells) for row in open_sheet(Path(path), TableSettings()).rows()][1:]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet"])
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(COLUMNS)
def test_any_table_s_columns_survive_each_format(predict, suffix, columns):
    rows = [["good", *cells] for cells in zip(*columns, strict=True)]
    with Path("in.csv").open("w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerows([["text", *(f"c{i}" for i in range(len(columns)))], *rows])
    predict("--input=in.csv", "--text_column=text", "--header", f"--output=out.{suffix}")
    written = zip(*read_back(f"out.{suffix}"), strict=True)
    for before, after in zip(zip(*rows, strict=True), written, strict=False):
        shown = ["" if value is None else str(value) for value in after]
        assert list(before) in (shown, [cell.removesuffix(".0") for cell in shown])


def test_spaces_in_a_cell_stay_unless_the_file_is_padded():
    def cells(content):
        Path("in.csv").write_text(content)
        return [row.cells for row in open_sheet(Path("in.csv"), TableSettings()).rows()][1:]

    assert cells('a,b\n1, x\n2,y\n3, "z, z"\n') == [("1", " x"), ("2", "y"), ("3", "z, z")]
    assert cells("a, b\n1, x\n") == [("1", "x")]


def test_parquet_columns_are_copied_bit_for_bit(predict, monkeypatch):
    monkeypatch.setattr(arrow, "_ROWS_AT_ONCE", 2)
    monkeypatch.setattr(exports, "_ROWS_AT_ONCE", 3)
    table = pa.table(
        {
            "id": pa.array([b"\xff", b"\xfe", None, b"a", b""]),
            "big": pa.array([2**63 + 5, 1, None, 2, 3], pa.uint64()),
            "at": pa.array([1, 2, None, 4, 5], pa.timestamp("ns", "Europe/Paris")),
            "paid": pa.array([decimal.Decimal("19.90"), *[None] * 4], pa.decimal128(4, 2)),
            "tags": pa.array([["a"], [], None, None, ["b", None]]),
            "user": pa.array([{"age": 3}, None, None, {"age": None}, {"age": 5}]),
            "shop": pa.array(["a", "b", None, "a", "b"]).dictionary_encode(),
            "title": ["good", "bad", None, "", "good"],
            "text": ["good", "bad", None, "good", "bad"],
        }
    )
    pq.write_table(table, "in.parquet")
    table = pq.read_table("in.parquet")
    predict("--input=in.parquet", "--text_column=title", "--text_column=text", "--output=o.parquet")
    written = pq.read_table("o.parquet").select(table.column_names)
    assert written.schema == table.schema
    assert written.to_pylist() == table.take([0, 0, 1, 1, 3, 3, 4, 4]).to_pylist()
    predict("--input=in.parquet", "--text_column=text", "--output=out.csv")
    assert [row[0] for row in read_back("out.csv")] == ["0xff", "0xfe", "a", ""]


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def test_a_workbook_s_cells_are_shown_as_they_were(predict):
    values = [
        "a good\r\none",
        0.25,
        2134,
        datetime.timedelta(hours=30),
        datetime.datetime(2026, 3, 2),
    ]
    formats = ["General", "0%", "00000", "[h]:mm", "d mmm yyyy"]
    book = workbook(one=[["text", *"abcd"], values])
    for cell, own in zip(book.active[2], formats, strict=True):
        cell.number_format = own
    book.save("in.xlsx")
    predict("--input=in.xlsx", "--output=out.xlsx")
    row = openpyxl.load_workbook("out.xlsx").active[2][:5]
    assert ([cell.value for cell in row], [cell.number_format for cell in row]) == (values, formats)
    for suffix in "csv", "parquet":
        predict("--input=in.xlsx", f"--output=out.{suffix}")
        assert read_back(f"out.{suffix}")[0][2] == "02134"


def test_the_sheet_with_texts_is_read_and_several_are_refused(cli):
    texts, totals = [["id", "text"], [1, "Lovely."]], [["month", "sum"], ["May", 3]]
    workbook(totals=totals, empty=[], May=texts).save("one.xlsx")
    assert "Lovely." in cli("predict", "--input=one.xlsx").out
    workbook(May=texts, totals=totals, June=texts).save("two.xlsx")
    assert "set --sheet to one of 'May', 'June'" in cli("predict", "--input=two.xlsx").err


def test_a_file_is_what_its_name_says(cli, predict):
    predict("good", "--output=out.tsv.gz")
    assert gzip.decompress(Path("out.tsv.gz").read_bytes()).startswith(b'"text"\t"predicted_label"')
    cli("summarise", "The tea is good.", "--output=out.tsv.xz")
    lines = io.StringIO(lzma.decompress(Path("out.tsv.xz").read_bytes()).decode())
    assert "kind" in next(csv.reader(lines, delimiter="\t"))
    for name in "out.csv.zip", "out.xls":
        assert cli("predict", "good", "--format=csv", f"--output={name}").status == 2


def test_standard_output_by_name_is_appended_to(phrase_run):
    Path("log.csv").write_text("earlier\n")
    flags = f"--checkpoint={phrase_run}", "--format=csv", "--output=/dev/stdout", "good"
    with Path("log.csv").open("a") as log:
        subprocess.run([sys.executable, "-m", "jaxsent", "predict", *flags], stdout=log, check=True)
    assert [line[:7] for line in Path("log.csv").read_text().splitlines()][:2] == [
        "earlier",
        '"text",',
    ]
