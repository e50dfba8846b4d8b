"""Tables through the command: every row is answered or named, and every choice is said."""

import csv
import gzip
import io
import json
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import jaxsent

TEXTS = [
    "The strap feels solid and looks smart",
    "It stopped after two days",
    "Fine for the money",
    "The clasp snapped at once",
]
STARS = [5, 1, 3, 2]


def table(header, line):
    return header + "".join(
        line.format(text=t, stars=s, n=n) for n, (t, s) in enumerate(zip(TEXTS, STARS, strict=True))
    )


CLEAN = table("text,stars\n", "{text},{stars}\n")
SURVEY = table('Q1,Q2\nYour mark?,Why?\n"{""id"":1}","{""id"":2}"\n', "{stars},{text}\n")
FRAME = pd.DataFrame({"text": TEXTS, "stars": STARS})


@pytest.fixture
def predict(cli, phrase_run, tmp_path):
    def run(content, *flags, name="a.csv"):
        content = content.encode() if isinstance(content, str) else content
        where = (
            ("--input=-", "--input_format=table") if name == "-" else [f"--input={tmp_path / name}"]
        )
        (tmp_path / name).write_bytes(content)
        result = cli(
            "predict",
            f"--checkpoint={phrase_run}",
            "--format=json",
            "--nophrases",
            *where,
            *flags,
            stdin=content,
        )
        return [json.loads(line).get("text") for line in result.out.splitlines()], result.err

    return run


def workbook(change=lambda xml: xml):
    book, saved, changed = openpyxl.Workbook(), io.BytesIO(), io.BytesIO()
    book.active.append(["text"])
    book.active.append(["Kept out of sight_x000D_"])
    book.active.title, book.active.sheet_state = "Old", "hidden"
    sheet = book.create_sheet("New")
    for row in [("text", "stars"), *zip(TEXTS, STARS, strict=True)]:
        sheet.append(row)
    book.active = 1
    book.save(saved)
    with zipfile.ZipFile(saved) as old, zipfile.ZipFile(changed, "w", zipfile.ZIP_DEFLATED) as new:
        for name in old.namelist():
            new.writestr(name, change(old.read(name)))
    return changed.getvalue()


@pytest.mark.parametrize(
    ("content", "flags", "said"),
    [
        (
            "type,their words\n"
            + "".join(
                f"{k},{t}\n"
                for k, t in zip(["bug", "review", "comment", "bug"], TEXTS, strict=True)
            ),
            [],
            "column 'their words'",
        ),
        (table("2024,What was said\n", "B{n},{text}\n"), [], "row 1 is taken as the header"),
        (table("Review,More\n", "Day {n},{text}\n"), [], "column 'More'"),
        (table("", "{text}\n"), [], "row 1 is taken as data (--header overrules)"),
        (table("Say what you think of it\n", "{text}\n"), ["--header"], "read 4 rows"),
        (table("", "{n},{text}\n"), ["--noheader"], "column '2'"),
        (SURVEY, [], "rows 2, 3"),
        (SURVEY, ["--skip_rows=3", "--noheader"], "read 4 rows"),
        ("Export of May\n\n" + CLEAN, [], "(a title; --skip_rows overrules): row 1"),
        ("a,b\nc,d\n" + CLEAN, ["--skip_rows=2"], "row 3 is taken as the header"),
        (CLEAN.replace("\nFine", "\n,\nFine"), [], "(empty): row 4"),
        (CLEAN.encode("utf-16"), ["--encoding=utf-16"], "read 4 rows"),
    ],
)
def test_the_right_rows_of_the_right_column(predict, content, flags, said):
    texts, messages = predict(content, *flags)
    assert texts == TEXTS
    assert said in messages


@pytest.mark.parametrize("piped", [False, True])
@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.json", FRAME.to_json(orient="records", indent=1)),
        ("a.csv.gz", gzip.compress(CLEAN.encode())),
        ("a.parquet", FRAME.to_parquet()),
        ("a.xlsx", workbook()),
        ("b.xlsx", workbook(lambda xml: xml.replace(b"A1:B5", b"A1:B2"))),
    ],
    ids=lambda value: value if len(value) < 10 else "",
)
def test_other_usual_forms(predict, name, content, piped):
    assert predict(content, name="-" if piped else name)[0] == TEXTS


@pytest.mark.parametrize("row", ["new,#DIV/0!", "new,five", "kettle,about 5 stars"])
def test_a_slip_in_the_first_row_s_number_does_not_make_it_heading(predict, row):
    content = table(f"item,stars,text\n{row},Boils fast\n", "kettle,{stars},{text}\n")
    assert predict(content)[0] == ["Boils fast", *TEXTS]


def test_a_short_first_row_is_not_lost(predict):
    assert predict(table("Splendid\n", "{text}\n"))[0] == ["Splendid", *TEXTS]


@pytest.mark.parametrize("tail", ["", '"Never closed\t2\n'])
def test_a_stray_quotation_mark_joins_no_rows_whatever_follows(predict, tail):
    content = 'text\tlabel\n"Solid\t5\nWeak\t1\nIt is 9"\t3\n"Two\nlines"\t4\n' + tail
    assert predict(content, name="a.tsv")[0][:4] == ['"Solid', "Weak", 'It is 9"', "Two\nlines"]


def test_with_commas_rows_that_quotation_marks_may_have_joined_are_named(predict):
    assert "one cell in row 2" in predict('text,label\n"Solid,5\nWeak,1\nIt is 9",3\nOk,4\n')[1]


def test_a_sheet_by_name_and_a_damaged_workbook(predict):
    assert predict(workbook(), "--sheet=old", name="a.xlsx")[0] == ["Kept out of sight\r"]
    assert "one of 'Old', 'New'" in predict(workbook(), "--sheet=9", name="a.xlsx")[1]
    damaged = workbook()[:100] + bytes(1500) + workbook()[1600:]
    assert "not a readable xlsx" in predict(damaged, name="a.xlsx")[1]


@pytest.mark.parametrize("name", ["a.csv", "a.txt"])
def test_another_encoding_is_named_and_never_guessed(predict, name):
    content = "text\nIt isn’t good\n".encode("cp1252")
    assert re.search("line 2: not UTF-8.*--encoding", predict(content, name=name)[1])
    assert predict(content, "--encoding=cp1252", name=name)[0][-1] == "It isn’t good"
    assert "not an encoding" in predict(content, "--encoding=klingon", name=name)[1]


def test_train_and_evaluate_take_the_encoding(cli, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(CLEAN.encode("utf-16"))
    flags = f"--data={path}", "--encoding=utf-16"
    assert cli("train", *flags, "--model=naive_bayes", f"--workdir={tmp_path}").status == 0
    result = cli("evaluate", *flags, f"--checkpoint={tmp_path}", "--format=json")
    assert json.loads(result.out)["accuracy"] == 100


def test_a_file_s_name_as_the_text(cli, phrase_run):
    result = cli("predict", f"--checkpoint={phrase_run}", __file__)
    assert (result.status, f"pass --input={__file__}" in result.err) == (2, True)
    assert cli("predict", f"--checkpoint={phrase_run}", "--input_format=text", __file__).status == 0
    with pytest.raises(jaxsent.JaxsentError, match="is the name of a file"):
        jaxsent.summarise(__file__)


def test_missing_labels_sides_and_slips(caplog):
    rows = list(zip(TEXTS, STARS, strict=True))
    found = jaxsent.read_corpus([*rows, *(("Unused", x) for x in ("N/A", "NA", "null", "-", None))])
    assert len(found.splits["train"]) == 4
    assert "skipped 5 rows (no label): rows 5, 6, 7, 8, 9" in caplog.text
    sides = ["Very Positive", "negative", "NEUTRAL", "very_negative"]
    found = jaxsent.read_corpus(list(zip(TEXTS, sides, strict=True)))
    assert [example.labels[0] for example in found.splits["train"]] == [4, 1, 2, 0]
    for slip in 11, 6, 0:
        with pytest.raises(jaxsent.JaxsentError, match=f"row 26: the label {slip} stands apart"):
            jaxsent.read_corpus([*[*rows, ("Good", 4)] * 5, ("Oops", slip)])


words = st.sampled_from(
    ["good", "text", "review", "5", "2025", '"', ",", ";", "\t", "\n", "é", "a b c"]
)
cells = st.lists(words, max_size=6).map(" ".join)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.tuples(cells, st.sampled_from(["1", "5", "", "comment"])), min_size=1, max_size=7),
    st.sampled_from([[], [("text", "stars")], [("Export",), ("Why?", "Mark")]]),
    st.sampled_from(",;\t"),
)
def test_every_row_of_any_table_is_answered_or_named(predict, rows, heading, separator):
    rows = [*heading, *((f"w{i} {text}", label) for i, (text, label) in enumerate(rows))]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
    answers, messages = predict(file.getvalue())
    if "error: " in messages and not answers:
        return  # The whole file was refused, with a reason.
    lists = re.findall(r"\): rows? ([\d, ]+)|row (\d+) is taken as the header", messages)
    named = re.findall(r"\d+", str(lists))
    assert len(answers) + len(named) >= len(rows)
