"""Questions that ask for a polarity, non-answers and repeated rows."""

import json

import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError

ANSWERS = pd.DataFrame(
    {
        "best": ["The staff", "Staff", "Nothing", "The location"],
        "worst": ["Parking", "No comment", "The parking", "The price"],
    }
)
NOTICE = "Your awful post was removed because it breaks a rule, and this action was automatic."
REVIEWS = [f"The {thing} is broken." for thing in ("lid", "strap", "cable", "hinge", "zip", "pump")]


def counts(data, kind):
    return {own["theme"]: own["count"] for own in data[kind]}


def test_an_answer_has_the_polarity_that_its_question_asks_for(cli, tmp_path):
    ANSWERS.to_csv(path := tmp_path / "survey.csv", index=False)
    flags = "--likes_column=best", "--dislikes_column=worst", f"--assignments={tmp_path}/rows.csv"
    data = json.loads(cli("summarise", f"--input={path}", *flags, "--format=json").out)
    assert counts(data, "complaints") == {"parking": 2, "price": 1}
    assert counts(data, "praise") == {"staff": 2, "location": 1}
    assert (data["count"], data["blank_rows"]) == (4, [])
    assert data["complaints"][0]["share"] == 0.5
    first = pd.read_csv(tmp_path / "rows.csv").query("row == 2")
    assert set(zip(first.theme, first.polarity, first.column, strict=True)) == {
        ("staff", "positive", "best"),
        ("parking", "negative", "worst"),
    }


def test_what_cannot_be_asked(tmp_path):
    with pytest.raises(JaxsentError, match="both dislikes and likes"):
        jaxsent.summarise(ANSWERS, likes_column="best", dislikes_column="best")
    with pytest.raises(JaxsentError, match="must be a table"):
        jaxsent.summarise(["Parking"], dislikes_column="worst")
    ANSWERS.to_csv(path := tmp_path / "survey.csv", index=False)
    before = path.read_bytes()
    with pytest.raises(JaxsentError, match="assignments"):
        jaxsent.summarise(path, dislikes_column="worst", assignments=path)
    assert path.read_bytes() == before


def test_non_answers_count_in_no_share_and_bare_opinion_does():
    data = jaxsent.summarise(["Nothing to add", "did not answer", "Awful", "Rude staff"]).data
    assert (data["count"], data["blank_rows"], data["polarity"]["negative"]) == (2, [1, 2], 1)


def test_a_text_that_has_a_polarity_always_counts():
    texts = ["Hard to use", "Too hard to use", "Difficult to use", "Nothing", "No!", "Everything"]
    report = jaxsent.summarise(texts)
    assert (report.data["count"], report.data["blank_rows"]) == (4, [4, 5])
    assert report.data["other_complaints"]["rows"] == [1, 2, 3]
    quote = report.data["other_complaints"]["quotes"][0]["text"]
    assert all(quote in report.render(format) for format in ("text", "csv", "html"))


def test_an_answer_that_has_a_plain_polarity_keeps_it():
    liked = ["Nothing, the room was filthy", "The pool", "Kind staff"]
    disliked = ["Nothing, the staff were lovely", "No cons to report", "Great food. Awful bed."]
    frame = pd.DataFrame({"liked": liked, "disliked": disliked})
    data = jaxsent.summarise(frame, likes_column="liked", dislikes_column="disliked").data
    assert counts(data, "complaints") == {"room": 1, "bed": 1}
    assert counts(data, "praise") == {"staff": 2, "pool": 1, "food": 1}


def test_shares_are_of_rows_and_a_row_may_both_complain_and_praise():
    frame = pd.DataFrame({"liked": ["The room", "The view"] * 5, "disliked": "The room", "at": "a"})
    data = jaxsent.summarise(frame, likes_column="liked", dislikes_column="disliked", by="at").data
    for own in data, data["groups"][0]:
        assert (own["count"], own["complaints"][0]["share"], own["coverage"]) == (10, 1, 1)
        assert {praise["theme"]: praise["share"] for praise in own["praise"]} == {
            "room": 0.5,
            "view": 0.5,
        }


@pytest.mark.parametrize("ids", [["g"] * 15, list(map(str, range(15)))])
def test_people_who_write_the_same_few_words_each_count(ids):
    frame = pd.DataFrame({"id": [*"abcdef", *ids], "text": REVIEWS + ["App is down"] * 15})
    data = jaxsent.summarise(frame).data
    assert (data["count"], data["repeated_rows"]) == (21, [])


def test_a_long_text_counts_once_and_never_less():
    data = jaxsent.summarise(REVIEWS + [NOTICE] * 9).data
    assert (data["count"], data["repeated_rows"]) == (7, list(range(8, 16)))
    assert jaxsent.summarise([NOTICE] * 2).data["warnings"] == ["left out 1 repeat: row 2"]
