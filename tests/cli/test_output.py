import datetime
import json
import os
import sys
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow.parquet
import pytest

import jaxsent
from jaxsent.applied.inference.pipeline import Pipeline
from jaxsent.applied.report import exports
from jaxsent.applied.tables.sheets import open_sheet
from jaxsent.settings import TableSettings

TEXTS = ["@ann it is great 😀", "=1+1 is so awful", "#N/A", "42", "-1 for the rude staff"]
FRAME = pd.DataFrame(
    {
        "text": TEXTS,
        "stars": [5, 1, 3, 3, 1],
        "price": [1.5, 2, None, -0.25, 1e-7],
        "zip": ["02134", "94110", "10001", "60601", "73301"],
        "id": [str(10**17 + i) for i in range(5)],
    }
)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("in.csv", index=False)


@pytest.fixture
def no_work(monkeypatch):
    monkeypatch.setattr(Pipeline, "_start_texts", lambda *_: pytest.fail("the work was begun"))


def cells(path):
    return [[(c.value, c.data_type) for c in row] for row in openpyxl.load_workbook(path).active]


def test_a_workbook_has_texts_as_strings_and_numbers_as_numbers(cli):
    assert cli("predict", "--input=in.csv", "--output=out.XLSX")[:2] == (0, "")
    header, *rows = cells("out.XLSX")
    assert [name for name, _ in header[:7]] == [*FRAME, "predicted_label", "predicted_score"]
    assert [row[0] for row in rows] == [(text, "s") for text in TEXTS]
    assert rows[0][1:5] == [(5, "n"), (1.5, "n"), ("02134", "s"), (FRAME.id[0], "s")]
    assert [row[2][0] for row in rows] == [1.5, 2, None, -0.25, 1e-7]
    assert {row[3][1] for row in rows} == {"s"}
    scores = [p.score for p in jaxsent.load().predict(TEXTS)]
    assert [row[6][0] for row in rows] == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet"])
@pytest.mark.parametrize("source", ["xlsx", "parquet"])
def test_a_typed_file_keeps_its_types(cli, source, suffix):
    day = datetime.datetime(2026, 3, 1, 12, 30)
    frame = pd.DataFrame({"text": ["It is good", "It is bad"], "code": ["12", "7"], "n": [1, 2]})
    frame = frame.assign(when=[day, None], paid=[True, False])
    (frame.to_excel if source == "xlsx" else frame.to_parquet)(f"in.{source}", index=False)
    assert cli("predict", f"--input=in.{source}", f"--output=out.{suffix}").status == 0
    if suffix == "xlsx":
        rows = [[value for value, _ in row] for row in cells("out.xlsx")[1:]]
    else:
        rows = [list(r.values()) for r in pyarrow.parquet.read_table("out.parquet").to_pylist()]
    expected = [["It is good", "12", 1, day, True], ["It is bad", "7", 2, None, False]]
    assert repr([row[:5] for row in rows]) == repr(expected)


def test_what_a_sheet_would_alter_is_written_as_text(cli):
    texts = ["bell \x07 and \ud83d half", "as typed: _x0041_", " spaced "]
    lines = (json.dumps({"text": text, "id": 10**17 + 1}) for text in texts)
    Path("in.jsonl").write_text("\n".join(lines))
    assert cli("predict", "--input=in.jsonl", "--output=out.xlsx").status == 0
    _, *rows = open_sheet("out.xlsx", TableSettings()).rows()
    assert [row.cells[:2] for row in rows] == [
        (text.replace("\ud83d", "\ufffd"), str(10**17 + 1)) for text in texts
    ]
    assert cli("predict", "--input=in.jsonl", "--output=out.parquet").status == 0
    assert list(pd.read_parquet("out.parquet").id) == [10**17 + 1] * 3


def test_parquet_takes_a_type_from_the_whole_column(cli, monkeypatch):
    monkeypatch.setattr(exports, "_ROWS_AT_ONCE", 2)
    rows = [
        "text,a,b,a",
        "It is good,1,1.10,",
        "It is bad,2,2,",
        "It is fine,2.5,n/a,",
        "x,y,1,2,3",
    ]
    Path("late.csv").write_text("\n".join(rows[:4]))
    assert cli("predict", "--input=late.csv", "--output=out.parquet").status == 0
    frame = pd.read_parquet("out.parquet")
    assert (list(frame.a), list(frame.b)) == ([1.0, 2.0, 2.5], ["1.10", "2", "n/a"])
    assert (frame.columns[3], frame.predicted_label.dtype) == ("a_4", "int64")
    Path("late.csv").write_text("\n".join([*rows[:4], *rows[1:]]))
    assert cli("predict", "--input=late.csv", "--output=out.parquet").status == 1
    assert pd.read_parquet("out.parquet").iloc[-1].dropna().tolist() == ["x", "y", "1", 2, "3"]


def test_a_text_format_is_what_would_be_printed(cli):
    formats = {"csv": "csv", "jsonl": "json", "html": "html", "md": "markdown", "txt": "text"}
    for suffix, format in formats.items():
        cli("predict", "--input=in.csv", f"--output=out.{suffix}")
        printed = cli("predict", "--input=in.csv", f"--format={format}").out
        assert Path(f"out.{suffix}").read_text("utf-8") == printed != ""
    cli("predict", "--input=in.csv", "--output=out.json")
    lines = Path("out.jsonl").read_text().splitlines()
    assert json.loads(Path("out.json").read_text()) == list(map(json.loads, lines))
    assert cli("predict", "good", "--format=trees", "--output=out.trees").status == 0
    assert Path("out.trees").read_text().endswith(" good)\n")


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "json", "jsonl", "html", "md"])
def test_a_report_is_written_in_every_format(cli, suffix):
    readers = {"csv": pd.read_csv, "xlsx": pd.read_excel, "parquet": pd.read_parquet}
    readers["jsonl"] = lambda path: pd.read_json(path, lines=True)
    for command, column, expected in [
        (["summarise", "--input=in.csv"], "mentions", 4),
        (["evaluate", "--data=in.csv", "--labels=1,2,3,4,5"], "count", 4),
        (["train", "--model=naive_bayes"], "epoch", 1),
    ]:
        assert cli(*command, f"--output=out.{suffix}")[:2] == (0, "")
        if suffix in readers:
            assert readers[suffix](f"out.{suffix}")[column][0] == expected
        else:
            opening = {"json": "{", "html": "<!doctype html>", "md": ("| ", "### ")}[suffix]
            assert Path(f"out.{suffix}").read_text("utf-8").startswith(opening)


def test_a_reports_frame_has_numbers():
    report = jaxsent.summarise(["The battery is awful.", "A lovely battery.", "Fine."])
    frame = report.to_frame().query("kind == 'theme'").set_index("name")
    [theme] = report.data["themes"]
    assert frame.loc["battery", ["mentions", "score"]].tolist() == [2, theme["score"]]


def test_the_input_is_never_written_over(cli, monkeypatch, no_work):
    before = Path("in.csv").read_bytes()
    Path("link.csv").symlink_to("in.csv")
    os.link("in.csv", "hard.csv")
    for name in "in.csv", "link.csv", "hard.csv", "../" + Path.cwd().name + "/in.csv":
        for command in ["predict", "--input=in.csv"], ["evaluate", "--data=in.csv"]:
            assert "is this command's input" in cli(*command, f"--output={name}").err
    with Path("in.csv").open() as piped:
        monkeypatch.setattr(sys, "stdin", piped)
        assert jaxsent.cli.main.main(["predict", "--output=in.csv"]) == 1
    assert Path("in.csv").read_bytes() == before


def test_nor_is_the_checkpoint(cli, phrase_run):
    result = cli("predict", f"--checkpoint={phrase_run}", f"--output={phrase_run}/checkpoint.json")
    assert "is this command's input" in result.err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--output=out.xls"], "must end in one of .csv, .xlsx"),
        (["--output=out.csv", "--format=json"], "leave out --format=json"),
        (["--output=nowhere/out.csv"], "its folder is missing"),
    ],
)
def test_a_bad_output_is_refused_before_the_work(cli, no_work, flags, message):
    assert message in cli("predict", "--input=in.csv", *flags).err


def test_what_a_sheet_cannot_hold_is_refused_before_the_work(cli, monkeypatch, no_work):
    Path("long.txt").write_text("fine\n" + "😀" * 20_000)
    assert "one in row 2 has 40,000" in cli("predict", "--input=long.txt", "--output=o.xlsx").err
    monkeypatch.setattr(exports, "SHEET_ROWS", 5)
    assert "a sheet holds 5 rows" in cli("predict", "--input=in.csv", "--output=o.xlsx").err
    assert not Path("o.xlsx").exists()


@pytest.mark.parametrize("suffix", ["xlsx", "csv", "parquet"])
def test_a_failure_leaves_the_old_file(cli, monkeypatch, suffix):
    (old := Path(f"out.{suffix}")).write_text("old")
    old.chmod(0o600)
    result = cli("predict", f"--output={old}", stdin=b"good\n" * 3 + b"\xff\n")
    assert (result.status, old.read_text()) == (1, "old")
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", old.name]
    assert cli("predict", "good", f"--output={old}").status == 0
    assert (old.read_bytes() != b"old", old.stat().st_mode & 0o777) == (True, 0o600)


def test_a_pipe_that_outgrows_a_sheet_is_refused_when_it_does(cli, monkeypatch):
    monkeypatch.setattr(exports, "SHEET_ROWS", 3)
    assert "holds 3 rows" in cli("predict", "--output=o.xlsx", stdin=b"good\n" * 3).err
    assert not Path("o.xlsx").exists()
