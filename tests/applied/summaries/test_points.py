"""Complaints, praise and their points."""

import itertools
import json
import os
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.summaries.cutting import clause_spans

KINDS = {
    "crash": [
        "It crashes all the time",
        "It keeps crashing",
        "Constant crashes",
        "It crashed again",
    ],
    "late": ["My delivery was late", "The delivery was very late", "Late delivery again, awful"],
    "rude": ["The driver was rude", "Such a rude driver"],
}
BARE = ["", "It is terrible.", "The worst ever!", "So disappointing.", "I hate it."]
ROWS = [
    (k, f"{said}. {bare}")
    for k, own in KINDS.items()
    for said, bare in itertools.product(own, BARE)
]
ROWS += [("easy", "It is easy to set up, but I hate it."), ("easy", "Very easy to set up.")]
ROWS += [("lone", "The font is horrible."), ("bare", "Terrible, never again.")]
TEXTS = [text for _, text in ROWS]


@pytest.fixture(scope="module")
def report():
    return jaxsent.summarise(TEXTS)


def test_complaints_are_whole_themes_and_bare_opinion_is_counted_apart(report):
    complaints = report.data["complaints"]
    found = {
        ROWS[own["rows"][0] - 1][0]: [ROWS[r - 1][0] for r in own["rows"]] for own in complaints
    }
    assert list(found.values())[:3] == [["crash"] * 20, ["late"] * 15, ["rude"] * 10]
    assert [own["share"] for own in complaints[:3]] == [n / len(ROWS) for n in (20, 15, 10)]
    assert len(ROWS) in report.data["other_complaints"]["rows"]


def test_a_word_of_degree_is_no_subject():
    assert jaxsent.summarise(["A big disappointment."] * 5).data["themes"] == []


def test_the_coverage_is_of_the_listed_complaints():
    texts = ["It keeps crashing."] * 5 + ["The driver was rude."] * 3 + ["Terrible.", "Awful!"]
    report = jaxsent.summarise([*texts, "A lovely screen."], top=1)
    assert (report.data["coverage"], report.data["other_complaints"]["count"]) == (0.5, 5)
    for format in "text", "markdown", "html":
        assert "hold 50% of the texts that complain" in report.render(format)


def test_all_the_tables_count_the_records_that_assignments_writes(tmp_path):
    data = jaxsent.summarise(TEXTS, assignments=tmp_path / "rows.csv").data
    records = pd.read_csv(tmp_path / "rows.csv", keep_default_na=False)
    assert list(records) == ["row", "theme", "point", "polarity"]
    for theme in data["themes"]:
        own = records[records.theme == theme["name"]]
        assert list(own.row) == theme["rows"]
        assert (own.polarity == "negative").mean() == theme["negative"]
    for kind, polarity in ("complaints", "negative"), ("praise", "positive"):
        for found in data[kind]:
            own = records[(records.theme == found["theme"]) & (records.polarity == polarity)]
            assert list(own.row) == found["rows"]
            for point in found["points"]:
                assert list(own[own.point == point["name"]].row) == point["rows"]


@pytest.mark.parametrize(
    "text", ["This update is awful.", "The fan is terrible.", "It won't send.", "The app is bad."]
)
def test_anything_can_be_complained_of(text):
    complaints = jaxsent.summarise([text] * 8 + ["The driver was rude."] * 3).data["complaints"]
    assert [own["count"] for own in complaints] == [8, 3]


def test_praise_is_a_clause_of_a_text_that_may_be_negative(report):
    [praise] = report.data["praise"]
    assert (praise["count"], praise["rows"]) == (2, [46, 47])
    assert all("hate" not in quote["text"] for quote in praise["quotes"])


def test_every_format_leads_with_them(report):
    name = report.data["complaints"][0]["name"]
    assert list(report.data)[:2] == ["complaints", "praise"]
    for format in "text", "markdown", "latex", "html":
        rendered = report.render(format)
        assert rendered.index(name) < rendered.index("Themes")
    frame = report.to_frame()
    assert frame[frame.kind == "complaint"].mentions.tolist()[:3] == [20, 15, 10]


def test_quotes_are_distinct():
    twins = ["The delivery was awful."] * 3 + ["the delivery was awful", "The delivery was awful!"]
    others = ["The delivery was terrible and careless.", "I hated the delivery."]
    data = jaxsent.summarise(twins + others).data
    for own in data["complaints"][0], data["themes"][0]:
        assert sorted(quote["row"] for quote in own["quotes"])[1:] == [6, 7]


def test_quotes_are_from_different_rows_and_an_unhappy_text_leads():
    texts = [
        "Superb sound, I love it! Wonderful! The delivery was awful.",
        "The delivery was late, the delivery was careless, the delivery was dreadful.",
    ]
    [complaint] = jaxsent.summarise(texts, themes="delivery").data["complaints"]
    assert [quote["row"] for quote in complaint["quotes"]] == [2, 1]


def test_a_point_is_a_phrase_that_says_something():
    texts = ["Then when I tried it the awful app kept freezing."] * 3
    texts += ["The app does not sync.", "The awful app won't sync.", "The app is awful."]
    [complaint] = jaxsent.summarise(texts, themes={"app": "app"}).data["complaints"]
    points = {point["name"]: point["rows"] for point in complaint["points"]}
    assert (points.pop("app kept freezing"), *points.values()) == ([1, 2, 3], [4, 5])
    assert list(points) in (["app does not sync"], ["app won't sync"])


def test_two_spellings_of_a_negation_make_one_quote():
    [complaint] = jaxsent.summarise(["It does not sync.", "it doesnt sync"] * 2).data["complaints"]
    assert len(complaint["quotes"]) == 1


def test_opposites_are_two_points_whose_names_are_true():
    texts = ["The fit is far too big.", "The fit is too small.", "Sadly the fit is too small."] * 4
    [complaint] = jaxsent.summarise(texts).data["complaints"]
    small, big = complaint["points"][:2]
    assert (complaint["count"], small["count"], big["count"]) == (12, 8, 4)
    assert ("too small" in small["name"], "too big" in big["name"]) == (True, True)
    assert all(p["name"] in texts[p["rows"][0] - 1] for p in complaint["points"])


def test_opposites_with_no_noun_do_not_share_a_name():
    texts = ["It is far too fast.", "It is far too slow."] * 10
    for complaint in jaxsent.summarise(texts).data["complaints"]:
        for own in complaint, *complaint["points"]:
            assert all(own["name"] in texts[row - 1] for row in own["rows"])


def test_what_is_only_supposed_is_no_praise():
    texts = ["If you want fresh sushi, stay away from this awful dump."] * 5
    assert jaxsent.summarise(texts).data["praise"] == []


def test_another_process_with_no_pytorch_gives_the_same(report):
    code = (
        "import json, sys; sys.modules['torch'] = None; import jaxsent;"
        "print(jaxsent.summarise(json.load(sys.stdin)).render('json'))"
    )
    run = subprocess.run(
        [sys.executable, "-c", code],
        input=json.dumps(TEXTS),
        env=os.environ | {"PYTHONHASHSEED": "7"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert run.stdout.strip() == report.render("json")


@given(st.lists(st.sampled_from(["it", "bad", "and", "but", "if", ",", ".", "!", "@user", "3"])))
def test_clauses_are_in_order_and_lose_no_word_that_matters(forms):
    spans = [span for _, span in clause_spans(forms, 0, len(forms))]
    edges = list(itertools.chain(*spans))
    assert edges == sorted(edges)
    kept = [form for start, end in spans for form in forms[start:end]]
    assert [kept.count(word) for word in ("it", "bad")] == [forms.count(w) for w in ("it", "bad")]
