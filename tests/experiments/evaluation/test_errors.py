import json

import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError

TABLE = """Our survey

text,stars
"Superb, I love it!",5
Awful and broken.,1

A wonderful, ,
"Wonderful, <b>perfect</b> and a joy.",1
It is nice.,2
"""


def test_the_worst_errors_come_first_with_the_rows_of_the_file(cli, tmp_path):
    (path := tmp_path / "rows.csv").write_text(TABLE)
    arguments = "evaluate", f"--data={path}", "--labels=1,2,3,4,5"
    errors = json.loads(cli(*arguments, "--errors=2", "--format=json").out)["errors"]
    assert [(e["row"], e["text"], e["label"]) for e in errors] == [
        (8, "Wonderful, <b>perfect</b> and a joy.", 1),
        (9, "It is nice.", 2),
    ]
    assert errors[0]["predicted"] == 5
    [prediction] = jaxsent.load().predict([errors[0]["text"]])
    assert errors[0]["probability"] == pytest.approx(prediction.probabilities[0], rel=1e-3)
    assert "It is nice." in cli(*arguments, "--errors=2").out
    assert "errors" not in json.loads(cli(*arguments, "--format=json").out)
    cli(*arguments, "--errors=1", f"--output={tmp_path / 'errors.xlsx'}")
    assert pd.read_excel(tmp_path / "errors.xlsx").iloc[:, :4].to_numpy().tolist() == [
        [8, errors[0]["text"], 1, 5]
    ]


@pytest.mark.parametrize("from_text", [False, True])
def test_they_are_the_cells_off_the_diagonal(phrase_run, trees_dir, from_text):
    figures = jaxsent.evaluate(jaxsent.load(phrase_run), trees_dir, errors=99, from_text=from_text)
    right = sum(row[k] for k, row in enumerate(figures["confusion"]))
    assert len(figures["errors"]) == figures["count"] - right > 0
    chances = [error["probability"] for error in figures["errors"]]
    assert chances == sorted(chances)
    lines = (trees_dir / "test.txt").read_text().splitlines()
    assert all(lines[e["row"] - 1].startswith(f"({e['label']} ") for e in figures["errors"])


def test_labels_are_the_users_own():
    rows = [("I love it", "positive"), ("I love it so much", "negative"), ("Awful", "negative")]
    [error] = jaxsent.evaluate(jaxsent.load(), rows, errors=5)["errors"]
    assert (error["row"], error["label"], error["predicted"]) == (2, "negative", "positive")
    assert jaxsent.evaluate(jaxsent.load(), rows[::2], errors=5)["errors"] == []


def test_an_aspect_keeps_its_own_row():
    text = "The soup was delicious but the waiter was rude."
    rows = [[text, 4, 8, 1], ["An awful room.", 9, 13, -1], [text, 31, 37, 1]]
    frame = pd.DataFrame(rows, columns=["text", "start", "end", "label"])
    [error] = jaxsent.evaluate(jaxsent.load(), frame, errors=5)["errors"]
    assert (error["row"], error["term"], error["predicted"]) == (3, "waiter", -1)


def test_what_has_no_errors_to_list_says_so(trees_dir):
    with pytest.raises(JaxsentError, match="a parser predicts none"):
        jaxsent.evaluate(jaxsent.load().parser, trees_dir, errors=1)
    with pytest.raises(JaxsentError, match="at least 0"):
        jaxsent.evaluate(jaxsent.load(), trees_dir, errors=-1)
