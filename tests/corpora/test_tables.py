import json
import sys

import openpyxl
import pytest

from jaxsent import Config, JaxsentError
from jaxsent.corpora import loading

CLEAN = 'stars,text\n1,"Dull, flat plot"\n5,A fine cast\n3,"It is ""fine"""\n2,Not much fun\n'
ROWS = [(1, "Dull, flat plot"), (5, "A fine cast"), (3, 'It is "fine"'), (2, "Not much fun")]


@pytest.fixture
def read(tmp_path):
    def run(content, name="table.csv", **settings):
        if content is not None:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return loading.load(tmp_path / name, Config(**settings), ["train"], None)

    return run


def joined(header, line):
    return header + "".join(line.format(*row) for row in ROWS)


SAVED = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "header case": CLEAN.replace("stars,text", " STARS , Text"),
    "exponents": CLEAN.replace("\n5,", "\n5.000000e+00,"),
    "decimals": CLEAN.replace("\n5,", "\n5.0,").replace("\n1,", "\n +1 ,"),
    "empty rows": "\n,\n" + CLEAN.replace("\n5", "\n\n , \n5") + ",\n\n",
    "title": "Reviews of March\n\n" + CLEAN,
    "title in cells": "Reviews,exported in March\n" + CLEAN,
    "title that is a column's name": "Feedback,\n" + CLEAN,
    "separator line": "sep=;\n" + joined("stars;text\n", "{};{}\n"),
    "semicolons": joined("stars;text\n", "{},0;{}\n"),
    "tabs": joined("stars\ttext\n", "{}\t{}\n"),
    "quoted line break": CLEAN.replace("Dull, flat", "Dull,\r\nflat"),
    "space after the comma": CLEAN.replace('1,"', '1, "'),
    "no header": CLEAN.partition("\n")[2],
    "other names": CLEAN.replace("stars,text", "verdict,what they said"),
    "more columns": joined("id|Review_Text|user|Rating|\n", "7|{1}|Some One|{0}|\n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_clean_result(read, way):
    clean = read(CLEAN)
    assert [example.labels[0] for example in clean.splits["train"]] == [0, 4, 2, 1]
    assert clean.labels == (1, 2, 3, 4, 5)
    assert read(SAVED[way]) == clean


def test_the_other_formats(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [["March"], [], ["Stars", "Text"], *ROWS]:
        book.active.append(row)
    book.save(tmp_path / "table.XLSX")
    lines = "\n\n".join(json.dumps({"text": text, "stars": float(n)}) for n, text in ROWS)
    tabs = joined("stars\ttext\n", "{}\t{}\n")
    assert read(None, "table.XLSX") == read(lines, "a.jsonl") == read(tabs, "a.tsv") == read(CLEAN)


def test_tabs_with_a_stray_quotation_mark_lose_no_row(read):
    assert (
        len(read('text\tlabel\n"Good film\t1\nBad film\t0\nA "so" film\t1\n').splits["train"]) == 3
    )


@pytest.mark.parametrize(
    ("content", "settings", "labels", "levels"),
    [
        ("dull plot,1\nfine cast,3\n", {}, (1, 3), [0, 1]),
        ("a b,0\nc d,1\ne f,0\n", {}, (0, 1), [0, 1, 0]),
        ("text,label\na,−2\nb,0\nc,2\n", {}, (-2, -1, 0, 1, 2), [0, 2, 4]),
        ("text,label\na,GOOD\nb, bad\n", {"labels": "bad, ok,good"}, ("bad", "ok", "good"), [2, 0]),
        ("a b,good\nc d,bad\n", {"labels": "bad,good"}, ("bad", "good"), [1, 0]),
        ("text,label\na,1\nb,2\n", {"labels": "3,2,1"}, (3, 2, 1), [2, 1]),
        ("a,b,c\nx y,1,5\nz w,2,4\n", {"label_column": "C"}, (4, 5), [1, 0]),
        ("x y,1,5\nz w,2,4\n", {"label_column": "2"}, (1, 2), [0, 1]),
    ],
)
def test_scales(read, content, settings, labels, levels):
    found = read(content, **settings)
    assert (found.labels, [e.labels[0] for e in found.splits["train"]]) == (labels, levels)


def test_skipped_rows_are_counted_and_named(read, caplog):
    found = read(CLEAN + "\n4, \n,No label here\n,Nor here\n1," + "a " * 100_001 + "\n")
    assert len(found.splits["train"]) == 4
    for note in "1 row (empty): row 6", "1 row (no text): row 7", "2 rows (no label): rows 8, 9":
        assert f"skipped {note}" in caplog.text
    assert "100,000 words): row 10" in caplog.text


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("", {}, "has no rows"),
        ("text,stars\n", {}, "no rows under its header"),
        ("text,stars\ngood,\n", {}, "no rows with both"),
        ("text,stars\na,5\nb,5.0\n", {}, "one class only, 5"),
        ("text,stars\na,good\nb,bad\n", {}, "'bad', 'good', whose order is not known.*--labels"),
        ("text,stars\na,good\nb,meh\n", {"labels": "bad,good"}, "row 3: unknown label 'meh'"),
        (CLEAN + "4.5,Half\n", {}, "row 6: the label '4.5' is not a whole number"),
        (CLEAN + "five,Spelt out\n", {}, "row 6: the label 'five'"),
        (CLEAN + "55,A slip\n", {}, "row 6: the label 55 stands apart"),
        (CLEAN + "4,Good, but long\n", {}, "row 6: found 3 cells, expected 2"),
        (CLEAN + '4,"Never closed\n5,Lost\n', {}, "row 6: a quoted cell is not closed"),
        ("text,stars,label\na b,1,0\nc d,2,1\n", {}, "--label_column to one of 'stars', 'label'"),
        ("title,blurb,stars\na b,c d,1\ne f,g h,2\n", {}, "--text_column to one of 'title', 'b"),
        (CLEAN, {"text_column": "words"}, "no single column 'words'.*'stars', 'text'"),
        (CLEAN, {"labels": "1,1"}, "two or more different labels"),
        (CLEAN.encode("utf-16"), {}, "line 1: not UTF-8.*--encoding"),
        ((CLEAN + "4,Café\n").encode("cp1252"), {}, "line 6: not UTF-8.*--encoding"),
        ('{"text": "a", "label": 1}\n{"text": \n', {"name": "a.jsonl"}, "line 2: expected one"),
        (CLEAN, {"name": "a.xlsx"}, "not a readable xlsx"),
        (CLEAN, {"name": "a.txt"}, "A table is known by its name"),
    ],
)
def test_a_fault_is_refused_with_its_reason(read, content, settings, message):
    with pytest.raises(JaxsentError, match=message):
        read(content, **settings)


def test_xlsx_without_its_extra(read, tmp_path, monkeypatch):
    openpyxl.Workbook().save(tmp_path / "a.xlsx")
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(JaxsentError, match=r"pip install.*xlsx"):
        read(None, "a.xlsx")
