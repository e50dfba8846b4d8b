"""Groups, dates and trends."""

import csv
import io
import itertools
import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied import significance
from jaxsent.applied.summaries.groups import correct, in_polarity
from jaxsent.applied.summaries.trend import change_p_value

CRASH, SLOW, NICE = "It keeps crashing.", "The delivery was awfully slow.", "A lovely screen."


def names(report):
    return [group["name"] for group in report.data["groups"]]


def test_groups_are_compared_and_noise_is_not_a_finding():
    days = ["2026-01-03", "2026-01-20", "2026-02-01 10:30", "2026-02-09"] * 10
    texts = ["The battery is awful."] * 2 + ["The battery is great."] * 2
    frame = pd.DataFrame({"text": texts * 10, "day": days, "shop": ["=1+1", "b"] * 20})
    by_month, by_shop = (jaxsent.summarise(frame, by=column) for column in ("day", "shop"))
    assert "2026-02 is more positive than 2026-01 about battery" in str(by_month)
    assert [test["significant"] for test in by_shop.data["differences"]] == [False, False]
    rows = list(csv.DictReader(io.StringIO(by_shop.render("csv"))))
    assert [(r["group"], r["name"], r["mentions"]) for r in rows[1:6:2]] == [
        ("", "battery", "40"),
        ("'=1+1", "battery", "20"),
        ("b", "battery", "20"),
    ]


def test_a_group_leads_with_its_largest_complaint_and_marks_what_sets_it_apart():
    rows = [(SLOW, "a")] * 30 + [(SLOW, "b")] * 30 + [(CRASH, "b")] * 15 + [(NICE, "a")] * 15
    report = jaxsent.summarise(pd.DataFrame([*rows, (SLOW, "c")], columns=["text", "v"]), by="v")
    a, b, _ = report.data["groups"]
    listed = [(p["theme"], p["count"], p["significant"]) for p in b["complaints"]]
    assert listed == [("delivery", 30, False), ("crashing", 15, True)]
    assert [p["rows"] for p in a["complaints"]] == [list(range(1, 31))]
    assert b["complaints"][1]["quotes"][0]["row"] in b["rows"]
    assert b["complaints"][0].keys() >= report.data["complaints"][0].keys()
    assert b["themes"][0].keys() == report.data["themes"][0].keys()
    assert "Too few texts to test: c." in str(report)


def test_that_a_group_s_texts_name_it_is_no_finding():
    rows = [("The delivery was awful.", "Delivery")] * 20 + [(CRASH, "Apps")] * 20
    report = jaxsent.summarise(pd.DataFrame(rows, columns=["text", "team"]), by="team")
    apps, delivery = (group["complaints"][0] for group in report.data["groups"])
    assert (apps["significant"], delivery["significant"]) == (True, False)
    assert "commoner complaint in team Apps: 100% of texts, against 0% of the rest" in str(report)


def test_two_columns_are_crossed_in_natural_order(cli, tmp_path):
    rows = [(NICE, *values) for values in itertools.product(["v10", "V2", ""], [10, 9])]
    pd.DataFrame(rows, columns=["text", "a", "b"]).to_csv(tmp_path / "in.csv", index=False)
    result = cli("summarise", f"--input={tmp_path}/in.csv", "--by=a", "--by=b", "--format=json")
    groups = json.loads(result.out)["groups"]
    assert [g["name"] for g in groups][:5] == ["V2, 9", "V2, 10", "v10, 9", "v10, 10", "(blank), 9"]
    assert groups[0]["values"] == {"a": "V2", "b": "9"}


def test_another_letter_case_is_the_same_group():
    report = jaxsent.summarise(pd.DataFrame({"text": NICE, "v": ["ARIA", "Aria", "Aria"]}), by="v")
    assert (names(report), report.data["warnings"]) == (
        ["Aria"],
        ["in v, counting 'ARIA' as 'Aria'"],
    )


def test_a_complaint_that_rose_is_dated():
    days = pd.date_range("2026-01-05", periods=42).repeat(4)
    texts = [CRASH if i >= 112 and i % 2 else [SLOW, NICE][i % 4 // 2] for i in range(len(days))]
    frame = pd.DataFrame({"when": days.strftime("%m/%d/%Y"), "text": texts, "shop": "a"})
    report = jaxsent.summarise(frame, period="week")
    trend = report.data["trend"]
    assert names(report)[:2] == ["2026-01-05", "2026-01-12"]
    assert [period["count"] for period in trend["periods"]] == [28] * 6
    [rise] = trend["risen"]
    assert (rise["theme"], rise["since"], rise["share_since"]) == ("crashing", "2026-02-02", 0.5)
    by_shop = jaxsent.summarise(frame, by="shop", period="week")
    assert (names(by_shop), by_shop.data["trend"]["periods"]) == (["a"], trend["periods"])


def test_a_group_that_enters_late_makes_no_rise():
    rows = [(t, "a", f"2026-0{month}-01") for month in (1, 2, 3, 4) for t in [SLOW, NICE] * 10]
    rows += [(t, "b", f"2026-0{month}-01") for month in (3, 4) for t in [CRASH] * 18 + [NICE] * 2]
    frame = pd.DataFrame(rows, columns=["text", "shop", "day"])
    within, across = (jaxsent.summarise(frame, by=by, period="month").data for by in ("shop", ""))
    assert (within["trend"]["risen"], within["trend"]["negative_change"]) == ([], None)
    assert [rise["theme"] for rise in across["trend"]["risen"]] == ["crashing"]


def test_every_format_has_the_empty_periods_and_a_change_in_the_negative_share():
    rows = [(t, "2026-01-09") for t in ["Terrible."] * 8 + [NICE] * 42]
    rows += [(t, "2026-03-09") for t in ["Terrible."] * 30 + [NICE] * 20]
    report = jaxsent.summarise(pd.DataFrame(rows, columns=["text", "day"]), period="month")
    periods = report.data["trend"]["periods"]
    assert [(own["count"], own["polarity"]["negative"]) for own in periods] == [
        *((50, 0.16), (0, None), (50, 0.6))
    ]
    for format in "text", "markdown", "html":
        assert "The negative share rose from 16% of texts to 60%" in report.render(format)
        assert "2026-02" in report.render(format)
    frame = report.to_frame()
    assert frame[frame.kind == "period"].mentions.tolist() == [50, 0, 50]
    assert frame[frame.kind == "change"].share_since.tolist() == [0.6]


def test_dates_that_could_be_either_way_round():
    frame = pd.DataFrame({"text": NICE, "day": ["1/2/2026", "1/3/2026", "soon"]})
    for asked in {"period": "month"}, {"by": "day"}:
        with pytest.raises(JaxsentError, match="%m/%d/%Y or --date_format=%d/%m/%Y"):
            jaxsent.summarise(frame, **asked)
    report = jaxsent.summarise(frame, by="day", date_format="%d/%m/%Y")
    assert names(report) == ["2026-02", "2026-03", "(no date)"]
    assert report.data["warnings"] == ["day has no date that can be read in row 3"]
    with pytest.raises(JaxsentError, match="no single column of dates in the format %Y"):
        jaxsent.summarise(frame, by="day", date_format="%Y")


def test_holm_s_correction():
    assert significance.holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


def test_the_tests_are_exact():
    signs = np.repeat([-1, 0, 1], [3, 2, 7])
    nets = np.array([sum(hand) for hand in itertools.combinations(signs, 5)])
    expected = np.mean(abs(nets - nets.mean()) >= abs(-2 - nets.mean()))
    _, p_value = significance.against_the_rest(np.array([3, 1, 1]), np.array([0, 1, 6]))
    assert p_value == pytest.approx(expected)
    fisher = stats.fisher_exact([[700, 9300], [5400, 84600]], "greater").pvalue
    table = np.array([[700, 10_000, 6100, 100_000]])
    assert significance.fisher_greater(table) == pytest.approx(fisher)


def test_equal_groups_differ_at_most_one_time_in_twenty():
    draws = np.random.default_rng(0).multinomial(60, [0.2, 0.3, 0.5], (2000, 2))
    p_values = np.array([significance.against_the_rest(*pair)[1] for pair in draws])
    assert 0.03 < np.mean(p_values < 0.05) <= 0.05  # Counts are whole, so it is a little under.


@pytest.mark.parametrize("positive", [0.75, 0.92])
def test_few_reports_on_skewed_data_claim_a_false_difference(positive):
    """There are 12 groups of 100 texts, and 10 themes that each have a tenth of them."""
    random, claims = np.random.default_rng(0), []
    chances = np.array([0.7 * (1 - positive), 0.3 * (1 - positive), positive]) / 10
    for _ in range(120):
        counts = random.multinomial(100, np.tile(chances, 10), 12).reshape(12, 10, 3)
        by_theme = [counts.sum(axis=1), *counts.swapaxes(0, 1)]
        tests = [t for own in by_theme for t in in_polarity("abcdefghijkl", "", own)]
        correct(tests)
        claims.append(any(test["significant"] for test in tests))
    assert np.mean(claims) <= 0.07


def test_few_steady_complaints_are_said_to_rise():
    sizes = np.full((1, 12), 100)
    counts = np.random.default_rng(0).binomial(sizes, 0.03, (1000, 1, 12))
    p_values = [change_p_value(own, sizes) for own in counts]
    assert 0.005 < np.mean(np.array(p_values) < 0.05) <= 0.05


def test_few_simulated_reports_with_a_late_group_claim_a_change():
    """The second group has texts only from the ninth period, and complains five times as often."""
    sizes = np.array([[100] * 12, [0] * 8 + [150] * 4])
    draws = np.random.default_rng(0).binomial(sizes, [[0.04], [0.2]], (400, 2, 12))

    assert np.mean([change_p_value(own, sizes) < 0.05 for own in draws]) <= 0.05
    pooled = sizes.sum(axis=0)[None]
    assert all(change_p_value(own.sum(axis=0)[None], pooled) < 0.05 for own in draws[:20])
    draws[:, 0, 8:] *= 3
    assert np.mean([change_p_value(own, sizes) < 0.05 for own in draws[:50]]) > 0.8


def by_month(shares, shop="a", size=60):
    """Rows of which each month has a share of one complaint."""
    return [
        (CRASH if i < share * size else NICE, shop, f"2026-{month:02}-09")
        for month, share in enumerate(shares, 1)
        for i in range(size)
    ]


def trend_report(rows, **options):
    frame = pd.DataFrame(rows, columns=["text", "shop", "day"])
    return jaxsent.summarise(frame, **{"period": "month"} | options)


@pytest.mark.parametrize(
    ("shares", "since", "until", "sentence"),
    [
        ([0.7] * 3 + [0.2] * 5 + [0.75], "09", None, "rose from 20% of texts to 75%, since"),
        ([0.2] * 4 + [0.8] + [0.2] * 4, "05", "2026-05", "80% in 2026-05. That has ended"),
        ([0.1] * 3 + [0.6] * 3 + [0.2] * 3, "04", "2026-06", "has ended, and it is now 20%"),
        ([0.1] * 3 + [0.4] * 3 + [0.8] * 3, "07", None, "rose from 40% of texts to 80%"),
        ([0.6] * 4 + [0.2] * 5, "05", None, "fell from 60% of texts to 20%"),
    ],
)
def test_the_latest_change_leads_and_one_that_has_ended_says_when(shares, since, until, sentence):
    report = trend_report(by_month(shares))
    trend = report.data["trend"]
    assert len(trend["risen"]) == ("fell" not in sentence)
    for change in trend["negative_change"], *trend["risen"]:
        assert (change["since"], change["until"]) == (f"2026-{since}", until)
    assert sentence in str(report)
    assert sentence in re.sub("<[^>]*>", "", report.render("html")).partition("What changed")[0]


def test_a_change_within_one_group_is_found():
    steady = by_month([0.4] * 8, "a", 100) + by_month([0.4] * 8, "b", 100)
    report = trend_report(steady + by_month([0.1] * 4 + [0.23] * 4, "c", 100), by="shop")
    trend = report.data["trend"]
    assert trend["negative_change"] is None
    assert {(own["group"], own["since"]) for own in trend["within_groups"]} == {("c", "2026-05")}
    assert "The negative share in the group c rose from 10% of texts to 23%" in str(report)
    assert "overall or within any one group" in str(trend_report(steady, by="shop"))


@pytest.mark.parametrize(("period", "latest"), [("quarter", "2026-Q3"), ("year", "2026")])
def test_a_chart_of_quarters_or_years_labels_the_latest(period, latest):
    page = trend_report(by_month([0.5] * 9, size=4), period=period).render("html")
    assert f'%">{latest}</span>' in page


def test_few_whole_reports_on_steady_rows_claim_a_change():
    """Three groups, eight months, and a negative share and four complaints that never change."""
    random, sizes, claims = np.random.default_rng(0), np.full((3, 8), 50), []
    for _ in range(100):
        counts = [random.binomial(sizes, share) for share in (0.4, 0.2, 0.1, 0.05, 0.02)]
        overall = [{"p_value": change_p_value(own, sizes)} for own in counts]
        within = [
            {"p_value": change_p_value(own[[i]], sizes[:1])} for own in counts for i in range(3)
        ]
        correct(overall[:1], overall[1:], within[:3], within[3:])
        claims.append(any(test["significant"] for test in overall + within))
    assert np.mean(claims) <= 0.05


def test_a_difference_is_worded_by_the_figure_that_is_given():
    rows = [(t, "a") for t in [SLOW] * 2 + ["It came on Monday."] * 48]
    rows += [(t, "b") for t in [SLOW] * 30 + ["It came on Monday."] * 20]
    for order, words in (
        ("ab", "more negative than v a overall: 60% negative"),
        ("ba", "less negative than v a overall: 4% negative"),
    ):
        frame = pd.DataFrame(rows, columns=["text", "v"])
        frame["v"] = frame.v.map(dict(zip("ab", order, strict=True)))
        assert words in str(jaxsent.summarise(frame, by="v"))
