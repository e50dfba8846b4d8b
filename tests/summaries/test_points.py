"""Complaints and praise."""

import itertools
import json
import os
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.summaries.cutting import clause_spans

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
BARE = ["", "It is terrible.", "Worst app ever!", "A big disappointment.", "I hate it."]
ROWS = [
    (k, f"{said}. {bare}")
    for k, own in KINDS.items()
    for said, bare in itertools.product(own, BARE)
]
ROWS += [("easy", "It is easy to set up, but I hate it."), ("easy", "Very easy to set up.")]
ROWS += [("lone", "The font is horrible.")]
TEXTS = [text for _, text in ROWS]


@pytest.fixture(scope="module")
def report():
    return jaxsent.summarise(TEXTS)


def test_complaints_are_grouped_by_what_they_say_and_bare_opinion_is_left_out(report):
    complaints = report.data["complaints"]
    found = [[ROWS[row - 1][0] for row in point["rows"]] for point in complaints]
    assert found == [["crash"] * 20, ["late"] * 15, ["rude"] * 10]
    assert [point["share"] for point in complaints] == [n / len(ROWS) for n in (20, 15, 10)]
    assert all(p["name"] in own for p, own in zip(complaints, KINDS.values(), strict=True))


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
    assert frame[frame.kind == "complaint"].mentions.tolist() == [20, 15, 10]


def test_quotes_are_distinct():
    twins = ["The delivery was awful."] * 3 + ["the delivery was awful", "The delivery was awful!"]
    others = ["The delivery was terrible and careless.", "I hated the delivery."]
    data = jaxsent.summarise(twins + others).data
    for own in data["complaints"][0], data["themes"][0]:
        assert sorted(quote["row"] for quote in own["quotes"])[1:] == [6, 7]


def test_two_spellings_of_a_negation_make_one_quote():
    [complaint] = jaxsent.summarise(["It does not sync.", "it doesnt sync"] * 2).data["complaints"]
    assert len(complaint["quotes"]) == 1


def test_a_remedy_is_a_complaint_only_if_it_fails():
    texts = ["I am deleting this awful app."] * 3 + ["I can't delete this awful app."] * 2
    assert [point["rows"] for point in jaxsent.summarise(texts).data["complaints"]] == [[4, 5]]


def test_opposites_are_two_complaints():
    texts = ["It is far too big.", "Way too large.", "It is far too small.", "Way too tight."] * 3
    rows = [point["rows"] for point in jaxsent.summarise(texts).data["complaints"]]
    assert rows
    assert all(len({(row - 1) % 4 // 2 for row in own}) == 1 for own in rows)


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
