"""Files as other programs export them: the right column and rows, or a message that asks."""

import bz2
import csv
import io
import json
import lzma
import zipfile

import openpyxl
import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.tables.columns import column_names, open_table
from jaxsent.applied.tables.sheets import open_sheet
from jaxsent.settings import TableSettings

SHORT = ["good", "bad", "nice app", "poor"]
LONG = [
    "The strap feels solid and looks smart",
    "It stopped working after only two days",
    "It is fine for the money that I paid",
    "The clasp snapped the first time out",
]
REPLIES = [f"Thank you so much for writing to us, we are delighted to help {n}" for n in "abcd"]
STARS = [5, 1, 4, 2]


def as_csv(*heading, **columns):
    rows = [*(heading or [columns]), *zip(*columns.values(), strict=True)]
    csv.writer(file := io.StringIO()).writerows(rows)
    return file.getvalue()


@pytest.fixture
def texts(tmp_path):
    def read(content, name="a.csv", **given):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        columns = column_names(given.pop("text_column", ""))
        settings = TableSettings(**given)
        table = open_table(open_sheet(tmp_path / name, settings), settings, columns)
        return [table.checked(row)[table.text_columns[0]] for row in table.rows()]

    return read


@pytest.mark.parametrize(
    "reply", ["replyContent", "Developer Reply Text", "owner_answer", "response", "company.reply"]
)
@pytest.mark.parametrize("name", ["content", "Review Text"])
def test_a_reply_is_never_taken_unasked(texts, name, reply):
    content = as_csv(id=["r-1", "r-2", "r-3", "r-4"], **{name: SHORT, reply: REPLIES})
    assert texts(content) == SHORT
    assert texts(content, text_column=reply) == REPLIES


@pytest.mark.parametrize(
    ("columns", "wanted"),
    [
        ({"id": [f"A{n}" for n in range(12)], "text": SHORT * 3}, SHORT * 3),
        ({"product": ["Aria", "Breeze"] * 2, "stars": STARS, "text": [""] * 4}, [""] * 4),
        ({"item": ["The big blue kettle with a lid"] * 4, "text": SHORT}, SHORT),
        ({"link": [f"https://a.example/{w}" for w in "abcd"], "said": SHORT}, SHORT),
        ({"comments": [3, 0, 2, 1], "said": LONG}, LONG),
        ({"feedback": ["positive", "negative"] * 2, "details": LONG}, LONG),
        ({"description": REPLIES, "review": LONG}, LONG),
        ({"id": [1, 2, 3, 4], "response": LONG}, LONG),
        ({"reviews.title": SHORT, "reviews.text": LONG}, LONG),
    ],
)
def test_a_column_is_taken_when_the_signs_agree(texts, columns, wanted):
    assert texts(as_csv(**columns)) == wanted


@pytest.mark.parametrize(
    "columns",
    [
        {"content": SHORT, "what we said": REPLIES},
        {"Liked": LONG, "Disliked": LONG[::-1]},
        {"comment": LONG, "review": REPLIES},
        {"id": [7, 8, 9, 10], "reply": REPLIES},
        {"product": ["Aria", "Breeze"] * 6, "stars": STARS * 3},
    ],
)
def test_a_conflict_shows_the_candidates_a_sample_of_each_and_the_flag(texts, columns):
    with pytest.raises(JaxsentError, match="--text_column") as error:
        texts(as_csv(**columns))
    for name, cells in columns.items():
        assert f"{name!r} has '{str(cells[0])[:20]}" in str(error.value)


@pytest.mark.parametrize("ids", [["Respondent ID"], ["Respondent ID", "Collector ID"]])
@pytest.mark.parametrize("asked", ["", "Why?"])
def test_a_second_header_row_is_no_answer(texts, ids, asked, caplog):
    heading = [*ids, "How was it?", "Why?"], [*[""] * len(ids), "Response", "Open-Ended Response"]
    columns = {name: [101, 102, 103, 104] for name in ids} | {"a": ["Fine", "Poor"] * 2, "b": LONG}
    assert texts(as_csv(*heading, **columns), text_column=asked) == LONG
    assert "more heading; --header or --skip_rows overrules): row 2" in caplog.text


RECORDS = [
    {"review_text": text, "rating": {"value": stars, "most": 5}, "responses": [{"text": reply}]}
    for text, stars, reply in zip(SHORT, STARS, REPLIES, strict=True)
]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("a.json", "\n".join(json.dumps(record, indent=1) for record in RECORDS)),
        ("a.json", json.dumps({"ratings": RECORDS, "next": None, "errors": []})),
        ("a.json", json.dumps({"message": "OK", "result": {"reviews": RECORDS}}, indent=2)),
    ],
    ids=["lines", "indented objects", "wrapped", "wrapped twice"],
)
def test_nested_and_wrapped_json(texts, tmp_path, name, content):
    assert texts(content, name) == SHORT
    clean = jaxsent.read_corpus(list(zip(SHORT, STARS, strict=True)))
    assert jaxsent.read_corpus(tmp_path / name) == clean
    assert jaxsent.read_corpus(tmp_path / name, label_column="rating.value") == clean


def test_json_that_leaves_doubt(texts):
    two = json.dumps({"users": [{"name": "A"}], "reviews": RECORDS})
    with pytest.raises(JaxsentError, match=r"--sheet.*'users', 'reviews'"):
        texts(two, "a.json")
    assert texts(two, "a.json", sheet="reviews") == SHORT
    assert texts(json.dumps(RECORDS[0]), "a.jsonl") == SHORT[:1]
    with pytest.raises(JaxsentError, match="If it is itself a row"):
        texts(json.dumps(RECORDS[0]), "a.json")
    pages = "\n".join([json.dumps({"page": 1, "reviews": RECORDS})] * 2)
    with pytest.raises(JaxsentError, match="no obvious text column"):
        texts(pages, "a.jsonl")
    assert texts(pages, "a.jsonl", sheet="reviews") == SHORT * 2


def test_probabilities_in_json_are_still_one_label(tmp_path):
    rows = [{"text": text, "label": {"1": 0.25, "2": 0.75}} for text in LONG]
    (tmp_path / "a.json").write_text(json.dumps(rows))
    assert jaxsent.read_corpus(tmp_path / "a.json").targets.shares[-1].tolist() == [0.25, 0.75]


def zipped(*names):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, as_csv(text=LONG))
    return file.getvalue()


def test_packed_files(texts):
    content = as_csv(text=LONG).encode()
    assert texts(bz2.compress(content), "a.csv.bz2") == LONG
    assert texts(lzma.compress(content), "a.CSV.xz") == LONG
    assert texts(zipped("a.csv", "__MACOSX/._a.csv"), "a.csv.zip") == LONG
    for name, packed, message in [
        ("a.csv.zip", zipped("a.csv", "b.csv"), "holds 2 files"),
        *((f"a.csv.{suffix}", content, "cannot read") for suffix in ("zip", "bz2", "xz", "zst")),
    ]:
        with pytest.raises(JaxsentError, match=message):
            texts(packed, name)


def test_a_workbook_with_a_side_note_an_emoji_and_an_empty_sheet(texts):
    book = openpyxl.Workbook()
    book.create_sheet("More")
    for row in [["id", "text"], [1, "Good _xD83D__xDE00_"], [2, "Bad"], [3, "Poor", None, "note"]]:
        book.active.append(row)
    book.save(file := io.BytesIO())
    assert texts(file.getvalue(), "a.xlsx") == ["Good 😀", "Bad", "Poor"]


def test_arrow_s_types(texts, phrase_run):
    table = pyarrow.table(
        {
            "text": pyarrow.array(["café".encode(), b"tea"]),
            "until": pyarrow.array([2**62, 0], pyarrow.timestamp("us")),
            "user": [{"name": "A"}, None],
        }
    )
    pyarrow.parquet.write_table(table, file := io.BytesIO(), compression="gzip")
    for name in "a.parquet", "a.parquet.gz":
        assert texts(file.getvalue(), name) == ["café", "tea"]
    assert texts(file.getvalue(), "a.parquet", text_column="user.name") == ["A", ""]
    assert [p.text for p in jaxsent.load(phrase_run).predict(table)] == ["café", "tea"]


def test_each_cell_of_several_columns_is_a_text_and_names_its_column(cli, tmp_path):
    liked, disliked = ["The bed was lovely.", "The view is great."], ["The bed was awful.", ""]
    (tmp_path / "a.csv").write_text(as_csv(Liked=liked, Disliked=disliked))
    flags = f"--input={tmp_path / 'a.csv'}", "--text_column=liked", "--text_column=2"
    records = map(json.loads, cli("predict", *flags, "--format=json").out.splitlines())
    assert [(r["row"], r["column"], r["text"]) for r in records] == [
        (2, "Liked", liked[0]),
        (2, "Disliked", disliked[0]),
        (3, "Liked", liked[1]),
        (3, "Disliked", ""),
    ]
    scored = pd.read_csv(io.StringIO(cli("predict", *flags, "--format=csv").out))
    assert list(scored.column) == ["Liked", "Disliked"] * 2
    assert list(scored.polarity[:2]) == ["positive", "negative"]
    for form, name in ("text", "Disliked"), ("html", "<bdi>Disliked</bdi>"):
        assert f"row 2, {name}" in cli("predict", *flags, f"--format={form}").out
    summary = json.loads(cli("summarise", *flags, "--format=json", "--themes=bed").out)
    assert (summary["count"], summary["blank_rows"]) == (2, [])
    assert [q["column"] for q in summary["themes"][0]["quotes"]] == ["Disliked", "Liked"]
    assert "2, Disliked" in cli("summarise", *flags, "--themes=bed").out
