"""Themes, found and named, and what cannot be summarised."""

import json
import re
import shlex
from pathlib import Path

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
    texts = ["It won't start.", "I shan't return.", "This ain't the soup.", "Cold soup.<br>br"]
    assert set(by_name(texts * 4)) - {"start", "return"} == {"soup"}


def test_named_themes(cli):
    found = cli("summarise", "--themes=Batteries,price,moon", "--format=json", *TEXTS).out
    counts = [(theme["name"], theme["mentions"]) for theme in json.loads(found)["themes"]]
    assert counts == [("Batteries", 20), ("price", 5), ("moon", 0)]


def test_a_name_grows_a_set_of_words_and_shows_them():
    report = jaxsent.summarise(TRAVEL, themes=["cancel", "baggage"])
    cancel, baggage = sorted(report.data["themes"], key=lambda theme: theme["rows"])
    assert (cancel["rows"], baggage["rows"]) == ([1, 2, 3], [4, 5, 6])
    assert cancel["words"] == ["cancelled", "cancelling", "cancellation"]
    assert baggage["matched"] == {"by_word": 3, "by_meaning": 0}
    assert sorted(baggage["keywords"]) == ["baggage", "bags", "luggage", "suitcase"]
    assert sorted(baggage["related"]) == ["bags", "luggage", "suitcase"]
    for format in "text", "markdown", "csv", "html":
        assert ", ".join(baggage["related"]) in report.render(format)


def test_a_name_does_not_take_what_only_stands_beside_it():
    texts = ["The app crashes."] * 9 + ["Good app.", "I love the update.", "Lovely card."] * 3
    found = by_name(texts, themes="crash,fees")
    assert (found["crash"]["rows"], found["fees"]["rows"]) == (list(range(1, 10)), [])


@pytest.fixture(scope="module")
def reviews():
    return pd.read_csv(Path(jaxsent.__file__).parents[1] / "notebooks/reviews.csv").text


@pytest.mark.parametrize("themes", [None, "price,comfort,sound"])
def test_a_theme_is_exactly_the_rows_that_use_its_words(reviews, themes):
    data = jaxsent.summarise(reviews, themes=themes).data
    assert len(data["themes"]) >= 3
    uses = {t["name"]: re.compile(rf"(?i)\b({'|'.join(t['words'])})\b") for t in data["themes"]}
    for theme in data["themes"]:
        rows = [row for row, text in enumerate(reviews, 1) if uses[theme["name"]].search(text)]
        assert theme["rows"] == rows
    for own in *data["themes"], *data["complaints"], *data["praise"]:
        assert all(uses[own["name"]].search(quote["text"]) for quote in own["quotes"])


def test_a_clause_is_in_every_theme_whose_words_it_uses(reviews):
    row = list(reviews).index("The app never connects and customer service ignored my emails.") + 1
    assert {"app", "customer service"} <= {
        n for n, t in by_name(reviews).items() if row in t["rows"]
    }


def test_the_report_ends_with_the_flag_that_gives_its_themes_again(reviews, cli):
    report = jaxsent.summarise(reviews)
    [flag] = shlex.split(str(report).splitlines()[-1])
    again = json.loads(cli("summarise", flag, "--format=json", *reviews).out)
    keywords = {theme["name"]: theme["keywords"] for theme in report.data["themes"]}
    for data in again, jaxsent.summarise(reviews, themes=keywords).data:
        assert all(data[key] == report.data[key] for key in ("themes", "complaints", "praise"))


def test_a_separator_in_a_keyword_survives_the_flag():
    themes = {"fees, charges": ["c++", "10:30"], "crew": ["crew"]}
    data = jaxsent.summarise(TRAVEL, themes=themes).data
    assert jaxsent.summarise(TRAVEL, themes=data["themes_flag"]).data == data


@pytest.mark.parametrize(
    "rest",
    ["Cheers, Pat", "Regards, Zorblat Quux", "Why?", "Then they told me for hours, all week."],
)
def test_greetings_and_general_words_are_no_theme(rest):
    texts = [f"The battery is awful. {rest}"] * 5 + [f"What a disgrace. {rest}"] * 9
    assert list(by_name([*texts, "The screen is lovely."])) == ["battery", "screen"]


def test_a_thing_is_the_theme_and_not_what_is_said_of_it():
    assert set(by_name(["The driver was rude.", "The manager was rude."])) == {"driver", "manager"}


def test_a_sample_chooses_the_themes_and_every_row_is_counted(monkeypatch):
    monkeypatch.setattr("jaxsent.applied.summaries.themes._SAMPLED", 100)
    assert by_name(TEXTS)["battery"]["mentions"] == 20


def test_keywords_that_are_given_gain_no_others(cli):
    assert by_name(TRAVEL, themes={"baggage": ["bag", "luggage"]})["baggage"]["rows"] == [4, 6]
    assert by_name(TRAVEL, themes={"gone": "never come"})["gone"]["words"] == ["never came"]
    assert by_name(["I can't log in."], themes={"access": "can't log"})["access"]["rows"] == [1]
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
    assert "No complaint names a theme" in cli("summarise", "Awful.").out
    assert "None was found" in cli("summarise", "Awful.").out.partition("Praise")[2]
    assert cli("summarise", "--themes=food", "--format=html", "5!!!").status == 0
    result = cli("summarise", "--format=json", stdin=b"(3 (2 broken\nGood \x1b[2J food.\n")
    data = json.loads(result.out)
    assert (result.status, data["refused_rows"]) == (1, [1])
    assert "line 1" in data["warnings"][0]


@pytest.mark.parametrize("themes", [None, "soup"])
@pytest.mark.parametrize(
    "texts", [[":("], ["Soup"], ["Awful soup.", ":("], [f"Awful zq{i}x." for i in range(60)]]
)
def test_every_row_counts_however_little_there_is_to_find(texts, themes):
    report = jaxsent.summarise(texts, themes=themes)
    data = json.loads(report.render("json"))
    complaining = {
        row for own in (*data["complaints"], data["other_complaints"]) for row in own["rows"]
    }
    assert (data["count"], len(complaining)) == (
        len(texts),
        len(texts) * data["polarity"]["negative"],
    )
    assert all(report.render(format) for format in ("text", "csv", "html"))
