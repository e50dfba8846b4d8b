"""Themes, found and named, and what cannot be summarised."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxsent
from jaxsent import JaxsentError

TEXTS = [
    *["Great screen, but the battery is awful."] * 12,
    *["The batteries are terrible. I hate that battery."] * 4,
    *["I love the battery."] * 4,
    *["The customer service was rude."] * 5,
    *["The price is excellent."] * 4,
    *["The cost is excellent.", ""],
]
TRAVEL = [
    *("You cancelled my flight.", "They keep cancelling.", "Another cancellation, awful."),
    *("You lost my bags.", "My suitcase is broken.", "The luggage never came.", "Nice crew."),
]


@pytest.fixture(scope="module")
def report():
    return jaxsent.summarise(TEXTS)


def by_name(texts, **options):
    return {theme["name"]: theme for theme in jaxsent.summarise(texts, **options).data["themes"]}


def test_the_side_taken_towards_each_term():
    text = "Great screen, awful battery"
    [[screen, battery], none] = jaxsent.load().aspects([text, "x"], [[(6, 12), (20, 27)], []])
    assert (screen.text, screen.polarity, battery.text, battery.label) == (
        "screen",
        "positive",
        "battery",
        -1,
    )
    assert none == []
    with pytest.raises(JaxsentError, match="holds no word"):
        jaxsent.load().aspects(text, [[(20, 99)]])


def test_themes_are_things_and_a_text_counts_once(report):
    themes = {theme["name"]: theme for theme in report.data["themes"]}
    counts = [(name, theme["mentions"]) for name, theme in themes.items()]
    assert counts == [("battery", 20), ("screen", 12), ("customer service", 5), ("price", 5)]
    assert [themes["battery"][side] for side in ("negative", "neutral", "positive")] == [
        0.8,
        0,
        0.2,
    ]
    assert themes["battery"]["score"] < 0 < themes["screen"]["score"]
    assert themes["price"]["rows"] == [26, 27, 28, 29, 30]
    assert (report.data["count"], report.data["blank_rows"]) == (30, [31])
    interval = stats.binomtest(16, 20).proportion_ci(method="wilson")
    assert themes["battery"]["intervals"]["negative"] == pytest.approx(list(interval))


def test_a_quote_is_a_phrase_of_its_row(report):
    quotes = [quote for theme in report.data["themes"] for quote in theme["quotes"]]
    assert len(quotes) > 4
    assert all(quote["text"] in TEXTS[quote["row"] - 1] for quote in quotes)
    assert report.data["themes"][1]["quotes"][0]["text"] == "Great screen"


def test_a_piece_of_a_word_is_no_theme():
    texts = ["It won't start.", "I shan't return.", "This ain't the soup.", "Cold soup.<br>"]
    assert set(by_name(texts * 4)) - {"start", "return"} == {"soup"}


def test_named_themes(cli):
    found = cli("summarise", "--themes=Batteries,price,moon", "--format=json", *TEXTS).out
    counts = [(theme["name"], theme["mentions"]) for theme in json.loads(found)["themes"]]
    assert counts == [("Batteries", 20), ("price", 5), ("moon", 0)]


def test_a_name_matches_by_inflection_and_by_meaning_and_says_which():
    report = jaxsent.summarise(TRAVEL, themes=["cancel", "baggage"])
    cancel, baggage = sorted(report.data["themes"], key=lambda theme: theme["rows"])
    assert (cancel["rows"], baggage["rows"]) == ([1, 2, 3], [4, 5, 6])
    assert cancel["words"] == ["cancelled", "cancelling", "cancellation"]
    assert baggage["matched"] == {"by_word": 0, "by_meaning": 3}
    assert sorted(baggage["related"][:3]) == ["bags", "luggage", "suitcase"]
    assert f"3 by meaning ({', '.join(baggage['related'])})" in str(report)


def test_keywords_take_the_place_of_meaning(cli):
    assert by_name(TRAVEL, themes={"baggage": ["bag", "luggage"]})["baggage"]["rows"] == [4, 6]
    assert by_name(TRAVEL, themes={"gone": "never come"})["gone"]["words"] == ["never came"]
    found = cli("summarise", "--themes=baggage:bag+luggage", "--format=json", *TRAVEL).out
    assert json.loads(found)["themes"][0]["rows"] == [4, 6]


@pytest.mark.parametrize("holder", [np.array, pd.Series, set, iter, dict.fromkeys])
def test_themes_come_in_any_collection(holder):
    assert by_name(TRAVEL, themes=holder(["crew"]))["crew"]["rows"] == [7]


def test_themes_that_name_nothing():
    assert by_name(TRAVEL, themes=None) == by_name(TRAVEL)
    for themes, message in [([" "], "name some words"), ([3], "strings"), ({"a": [1]}, "strings")]:
        with pytest.raises(JaxsentError, match=message):
            jaxsent.summarise(TRAVEL, themes=themes)


def test_a_tuned_model_still_summarises_and_finds_aspects(tmp_path):
    rows = [("The soup was awful.", "bad"), ("A lovely soup.", "good")] * 6
    jaxsent.train(data=rows, labels=["bad", "good"], init="bundled", epochs=2, workdir=tmp_path)
    model = jaxsent.load(tmp_path)
    [terms] = model.aspects("Great screen, awful battery", [[(6, 12), (20, 27)]])
    assert [term.polarity for term in terms] == ["positive", "negative"]
    data = jaxsent.summarise(TEXTS, model=model).data
    assert "batter" in data["complaints"][0]["name"]
    assert data["themes"][0]["negative"] == 0.8


def test_a_model_with_no_aspect_classifier_goes_by_its_clauses(tree_run):
    texts = ["the plot is bad", "the plot is good"]
    model = jaxsent.load(tree_run)
    scores = [by_name(text, model=model)["plot"]["score"] for text in texts]
    assert scores == pytest.approx(
        [np.dot(p.probabilities, [-1, -1, 0, 1, 1]) for p in model.predict(texts)], abs=1e-5
    )


def test_what_cannot_be_summarised(cli):
    assert "must be a table" in cli("summarise", "--by=x", "good").err
    assert "no text" in cli("summarise").err
    assert "None was found" in cli("summarise", "Awful.").out
    assert cli("summarise", "--themes=food", "--format=html", "5!!!").status == 0
    result = cli("summarise", "--format=json", stdin=b"(3 (2 broken\nGood \x1b[2J food.\n")
    data = json.loads(result.out)
    assert (result.status, data["refused_rows"]) == (1, [1])
    assert "line 1" in data["warnings"][0]
