"""A cell is read as it was typed, whatever its file did to store it."""

import subprocess
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow
import pytest

import jaxsent
from jaxsent.applied.tables.sheets import open_sheet
from jaxsent.settings import TableSettings

TYPED = ["img_x1080_v2", "scan_x0001_a", "_x005F_", "a\rb"]
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"


def cells(data):
    return [row.cells for row in open_sheet(data, TableSettings()).rows()]


def test_shared_strings_as_excel_writes_them(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(TYPED[:1])
    book.save(plain := tmp_path / "plain.xlsx")
    assert cells(plain) == [tuple(TYPED[:1])]

    stored = (text.replace("_x", "_x005F_x").replace("\r", "_x000D_") for text in TYPED)
    strings = "".join(f"<si><t>{text}</t></si>" for text in stored)
    row = "".join(f'<c t="s"><v>{i}</v></c>' for i in range(len(TYPED)))
    parts = {
        "xl/sharedStrings.xml": f'<sst xmlns="{MAIN}">{strings}</sst>',
        "xl/worksheets/sheet1.xml": (
            f'<worksheet xmlns="{MAIN}"><sheetData><row>{row}</row></sheetData></worksheet>'
        ),
    }
    kind = "application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"
    listed = f'<Override PartName="/xl/sharedStrings.xml" ContentType="{kind}"/></Types>'
    with zipfile.ZipFile(plain) as old, zipfile.ZipFile(tmp_path / "excel.xlsx", "w") as new:
        for name, content in ({n: old.read(n).decode() for n in old.namelist()} | parts).items():
            new.writestr(name, content.replace("</Types>", listed))
    assert cells(tmp_path / "excel.xlsx") == [tuple(TYPED)]


def test_periods_in_parquet(tmp_path):
    periods = {f: pd.PeriodIndex(["2025-01-06", None], freq=f) for f in ("M", "Q", "D")}
    pd.DataFrame({"text": "Lovely.", **periods}).to_parquet(path := tmp_path / "in.parquet")
    assert cells(path)[1:] == [
        ("Lovely.", "2025-01", "2025Q1", "2025-01-06"),
        ("Lovely.", "", "", ""),
    ]
    # In a new process, pandas has not told Arrow of its types.
    code = (
        "import sys, pathlib; from jaxsent.applied.tables import arrow;"
        "print(*list(arrow.rows_of(arrow.parts_of_file(pathlib.Path(sys.argv[1]), '')))[1])"
    )
    output = subprocess.check_output([sys.executable, "-c", code, path], text=True)
    assert output.split() == ["Lovely.", "2025-01", "2025Q1", "2025-01-06"]


def test_a_column_of_tensors():
    tensors = pyarrow.FixedShapeTensorArray.from_numpy_ndarray(np.ones((1, 2), int))
    table = pyarrow.table({"text": ["Lovely."], "embedding": tensors})
    assert cells(table)[1] == ("Lovely.", "[1, 1]")


@pytest.mark.parametrize(
    ("content", "is_named"),
    [
        ('text\n"Nice box.\nAwful battery."\nFine.\n', False),
        ('id,text\n1,"Nice\n2,Size 5"\n', True),
    ],
)
def test_only_lines_that_could_be_rows_suggest_a_stray_quote(content, is_named, tmp_path, caplog):
    (path := tmp_path / "in.csv").write_text(content)
    jaxsent.summarise(path)
    assert ("stray" in caplog.text) == is_named
