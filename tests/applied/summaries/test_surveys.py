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
    assert (data["count"], data["blank_rows"]) == (6, [3, 4])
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


def test_a_pasted_row_counts_once_and_people_who_agree_each_count():
    def summary(ids):
        frame = pd.DataFrame({"id": [*"abcdef", *ids], "text": REVIEWS + ["Far too slow"] * 15})
        data = jaxsent.summarise(frame).data
        return data["count"], data["repeated_rows"]

    assert summary(["g"] * 15) == (7, list(range(8, 22)))
    assert summary(map(str, range(15))) == (21, [])


def test_a_notice_is_no_finding():
    data = jaxsent.summarise(REVIEWS + [NOTICE] * 9).data
    assert data["repeated_rows"] == list(range(7, 16))
    assert max(row for own in data["complaints"] for row in own["rows"]) == 6
