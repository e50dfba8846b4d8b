import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxsent
from jaxsent import JaxsentError
from jaxsent.evaluation import significance

TEXTS = [
    *["Great screen, but the battery is awful."] * 12,
    *["The batteries are terrible. I hate that battery."] * 4,
    *["I love the battery."] * 4,
    *["The customer service was rude."] * 5,
    *["The price is excellent."] * 4,
    *["The cost is excellent.", ""],
]


@pytest.fixture(scope="module")
def report():
    return jaxsent.summarise(TEXTS)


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
    assert (report.data["count"], report.data["blank_rows"]) == (30, [31])
    interval = stats.binomtest(16, 20).proportion_ci(method="wilson")
    assert themes["battery"]["intervals"]["negative"] == pytest.approx(list(interval))


def test_a_quote_is_a_phrase_of_its_row(report):
    quotes = [quote for theme in report.data["themes"] for quote in theme["quotes"]]
    assert len(quotes) > 4
    assert all(quote["text"] in TEXTS[quote["row"] - 1] for quote in quotes)
    assert report.data["themes"][1]["quotes"][0]["text"] == "Great screen"


def test_named_themes(cli):
    found = cli("summarise", "--themes=Batteries,price,moon", "--format=json", *TEXTS).out
    counts = [(theme["name"], theme["mentions"]) for theme in json.loads(found)["themes"]]
    assert counts == [("Batteries", 20), ("price", 5), ("moon", 0)]


def test_groups_are_compared_and_noise_is_not_a_finding():
    days = ["2026-01-03", "2026-01-20", "2026-02-01 10:30", "2026-02-09"] * 10
    texts = ["The battery is awful."] * 2 + ["The battery is great."] * 2
    frame = pd.DataFrame({"text": texts * 10, "day": days, "shop": ["=1+1", "b"] * 20})
    by_month, by_shop = (jaxsent.summarise(frame, by=column) for column in ("day", "shop"))
    assert "2026-02 is more positive than 2026-01 about battery" in str(by_month)
    assert [test["significant"] for test in by_shop.data["differences"]] == [False, False]
    rows = list(csv.DictReader(io.StringIO(by_shop.render("csv"))))
    assert [(r["group"], r["name"], r["mentions"]) for r in rows[1::2]] == [
        ("", "battery", "40"),
        ("'=1+1", "battery", "20"),
        ("b", "battery", "20"),
    ]


def test_what_cannot_be_summarised(cli, tree_run):
    assert "must be a table" in cli("summarise", "--by=x", "good").err
    assert "no text" in cli("summarise").err
    assert "has not learned" in cli("summarise", f"--checkpoint={tree_run}", "good").err
    result = cli("summarise", "--format=json", stdin=b"(3 (2 broken\nGood \x1b[2J food.\n")
    assert (result.status, json.loads(result.out)["refused_rows"]) == (1, [1])


def test_holm_s_correction():
    assert significance.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_equal_groups_differ_one_time_in_twenty():
    draws = np.random.default_rng(0).multinomial(60, [0.2, 0.3, 0.5], (2000, 2))
    p_values = np.array([significance.against_the_rest(*pair)[1] for pair in draws])
    assert 0.035 < np.mean(p_values < 0.05) < 0.065
