"""The pages, in a browser."""

import contextlib
import html
import itertools
import os
import re
import shutil

import pandas as pd
import pytest

import jaxsent
from tests.samples import MARKUP

LONG = " ".join(["a strangely moving but finally rather overlong tale of love"] * 5)


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the dev extra")
    if not (chromium := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        pytest.skip("needs chromium on PATH, or its name in CHROMIUM")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@contextlib.contextmanager
def opened(browser, path, page, scheme, width):
    """Fails if the page fetches anything, opens a dialog, has an error or scrolls sideways."""
    path.write_text(page, encoding="utf-8")
    tab = browser.new_page(
        offline=True, color_scheme=scheme, viewport={"width": width, "height": 800}
    )
    events = []
    for name in "request", "dialog", "pageerror", "console":
        tab.on(name, lambda event, name=name: events.append(name))
    tab.goto(path.as_uri())
    yield tab
    assert events == ["request"]
    assert (tab.locator("script").count(), tab.locator("img").count()) == (1, 0)
    assert tab.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize(("scheme", "ink"), [("light", "0, 0, 0"), ("dark", "255, 255, 255")])
def test_the_page_draws_a_tree_when_it_is_opened(cli, browser, tmp_path, scheme, ink):
    texts = ["😍 " + LONG, f"<p>{html.escape(MARKUP)}", ""]  # A page shows the text that was read.
    page, [expected] = cli("predict", "--format=html", *texts).out, jaxsent.load().predict(texts[0])
    with opened(browser, tmp_path / "page.html", page, scheme, 1100) as tab:
        inputs = tab.locator(".inputs li > details")
        assert tab.locator("h1").inner_text() == "2 texts"
        assert MARKUP in inputs.nth(1).inner_text()
        assert tab.locator(".node").count() == 0
        for line in inputs.all():
            line.locator("summary").click()
        words = inputs.first.locator(".word")
        words.first.wait_for()
        assert words.all_text_contents() == texts[0].split()
        assert words.first.evaluate("e => getComputedStyle(e).color") == f"rgb({ink})"
        boxes = words.evaluate_all("all => all.map(e => e.getBoundingClientRect().toJSON())")
        assert all(a["bottom"] <= b["top"] for a, b in itertools.pairwise(boxes))

        shape = expected._scored
        phrases = [expected.phrases[node] for node, _, _ in shape.walk(shape.sentences()[0])]
        marks = inputs.first.locator(".node > b")
        assert marks.all_text_contents() == [str(phrase.label) for phrase in phrases]
        shown = [int(n) / 100 for n in re.findall(r"(\d+)%", marks.last.get_attribute("title"))]
        assert shown == pytest.approx(phrases[-1].probabilities, abs=0.011)


def test_the_page_colours_the_words_that_moved_the_score(cli, browser, tmp_path):
    page = cli("predict", "--explain", "--format=html", "A superb cast, an awful plot.", MARKUP).out
    with opened(browser, tmp_path / "page.html", page, "light", 360) as tab:
        words = tab.locator(".why").first.locator("span")
        fills = words.evaluate_all("all => all.map(e => getComputedStyle(e).backgroundColor)")
        superb, awful = (list(map(int, re.findall(r"\d+", fills[i]))) for i in (1, 5))
        assert (superb[2] > superb[0], awful[0] > awful[2]) == (True, True)
        assert words.nth(5).inner_text().startswith("awful -")
        score = jaxsent.load().predict("A superb cast, an awful plot.")[0].score
        assert f"add up to the score of {score:+.2f}" in tab.locator(".why").first.inner_text()


def test_a_report_is_a_page_of_tables_whose_cells_stay_text(cli, browser, tmp_path):
    rows = pd.DataFrame({"text": [f"Superb {MARKUP}", "Awful."], "label": ["negative", "positive"]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    cli("evaluate", f"--data={tmp_path}/rows.csv", "--errors=2", f"--output={tmp_path}/made.html")
    page = (tmp_path / "made.html").read_text("utf-8")
    with opened(browser, tmp_path / "page.html", page, "dark", 360) as tab:
        assert "Awful." in tab.locator("table").last.locator("td").all_text_contents()


def test_the_list_sorts_filters_and_searches_by_keyboard(cli, browser, tmp_path):
    texts = ["A fine film.", "(3 (2 broken", LONG + " zebra " + LONG, "An awful film.", "Superb!"]
    page = cli("predict", "--format=html", *texts).out
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:

        def shown():
            return [
                int(re.findall(r"(?:row|line) (\d)", text)[-1]) for text in lines.all_inner_texts()
            ]

        lines = tab.locator(".inputs ol > li:visible")
        assert tab.evaluate("window.find('zebra')")
        tab.get_by_label("Search").focus()
        tab.keyboard.type("FILM")
        assert (shown(), tab.locator("output").inner_text()) == ([1, 4], "2 of 5 shown")
        tab.keyboard.press("Tab")
        tab.keyboard.type("neg")
        assert shown() == [4]
        tab.get_by_label("Search").fill("")
        tab.get_by_label("Polarity").select_option("")
        tab.get_by_label("Sort by").select_option("negative")
        assert (shown()[0], shown()[-2:]) == (4, [5, 2])


def test_the_search_finds_words_and_phrases_and_outlives_back_and_print(cli, browser, tmp_path):
    texts = ["I ordered it.", "The red one doesn’t fit.", "One is red, and awful."]
    page = cli("predict", "--format=html", *texts).out
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:
        said = tab.locator(".inputs li:visible .said")
        assert "from 0 for the most negative to 4" in tab.locator(".inputs .key").inner_text()
        for query, rows, marks in [
            ("red", texts[1:], ["red", "red"]),
            ("doesn't", texts[1:2], ["doesn’t"]),
            ('"red one"', texts[1:2], ["red one"]),
        ]:
            tab.get_by_label("Search").fill(query)
            assert said.all_text_contents() == rows
            assert said.locator("mark").all_text_contents() == marks
        tab.emulate_media(media="print")
        printed = tab.locator("output").evaluate("e => getComputedStyle(e, '::after').content")
        assert "red one" in printed
    tab.emulate_media(media="screen")
    tab.goto("about:blank")
    tab.go_back()
    tab.wait_for_function("document.querySelector('output').value.startsWith('1 of 3')")
    assert tab.get_by_label("Search").input_value() == '"red one"'


def test_the_search_ignores_accents_and_apostrophes_and_finds_a_row(cli, browser, tmp_path):
    texts = ["😍 The Café doesn’t open.", "Nice cafe\u0301 food.", "It is 'fine'."]
    page = cli("predict", "--format=html", *texts).out
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:
        said = tab.locator(".inputs li:visible .said")
        for query, rows, marks in [
            ("doesnt", texts[:1], ["doesn’t"]),
            ("cafe", texts[:2], ["Café", "cafe\u0301"]),
            ("CAFÉ open", texts[:1], ["Café", "open"]),
            ("'", texts, []),
            ("'fine", texts[2:], ["fine'"]),
            ("2", texts[1:2], []),
        ]:
            tab.get_by_label("Search").fill(query)
            assert said.all_text_contents() == rows
            assert said.locator("mark").all_text_contents() == marks


def test_the_probabilities_never_hide_the_node_that_has_the_focus(cli, browser, tmp_path):
    page = cli("predict", "--format=html", LONG).out
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:
        tab.locator(".inputs summary").click()
        tab.locator(".word").first.wait_for()
        for _ in range(45):
            tab.keyboard.press("Tab")
            node, readout = (tab.locator(own).bounding_box() for own in ("b:focus", ".readout"))
            assert 0 <= node["y"] <= readout["y"] - node["height"]


def test_print_has_the_summary_and_all_of_a_wide_tree(cli, browser, tmp_path):
    page = cli("predict", "--format=html", LONG, *["The battery is awful."] * 20).out
    with opened(browser, tmp_path / "page.html", page, "light", 800) as tab:
        tab.locator(".inputs summary").first.click()
        tab.locator(".inputs .word").first.wait_for()
        tab.emulate_media(media="print")
        tab.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert tab.locator(".point .name").first.is_visible()
        assert tab.locator(".inputs figure").evaluate("e => e.scrollWidth <= e.clientWidth")


def test_a_deep_tree_fits_a_phone_and_gives_probabilities_by_keyboard(cli, browser, tmp_path):
    page = cli("predict", "--format=html", LONG).out
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:
        tab.locator(".inputs summary").focus()
        tab.keyboard.press("Enter")
        tab.locator(".word").first.wait_for()
        assert tab.locator("figure").evaluate("e => e.scrollWidth <= e.clientWidth")
        tab.keyboard.press("Tab")
        assert len(re.findall(r"\d+%", tab.locator(".readout").inner_text())) == 5
        tab.keyboard.press("Escape")
        assert tab.evaluate("document.activeElement.tagName") == "SUMMARY"
        assert not tab.locator(".inputs .word").first.is_visible()


def test_any_script_is_shown_as_written_and_in_its_own_direction(cli, browser, tmp_path):
    texts = ["Our 👨\u200d👩\u200d👧 loved it", "نمی\u200cخواهم", "good \u202e bad"]
    page = cli("predict", "--format=html", *texts).out
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:
        said = tab.locator(".inputs .said")
        assert said.all_text_contents() == [*texts[:2], "good \ufffd bad"]
        assert said.nth(1).evaluate("e => getComputedStyle(e).direction") == "rtl"


@pytest.fixture(scope="module")
def summary_page(tmp_path_factory):
    texts = ["Great battery."] * 30 + ["The battery is awful <b, and the sound is fine."] * 30
    frame = pd.DataFrame({"text": [*texts, "A lovely case.", ""], MARKUP: [MARKUP, "x" * 200] * 31})
    frame["day"] = pd.date_range("2026-01-05", periods=62)
    frame.to_csv(path := tmp_path_factory.mktemp("private") / "in.csv", index=False)
    report = jaxsent.summarise(path, by=MARKUP, period="week", themes=["battery", "case", MARKUP])
    return report.render("html")


def test_the_summary_on_a_phone_leads_from_a_theme_to_a_quote_to_a_tree(
    browser, tmp_path, summary_page
):
    with opened(browser, tmp_path / "page.html", summary_page, "dark", 360) as tab:
        theme, rare = tab.locator(".theme").first, tab.locator(".theme").nth(1)
        bars = theme.locator(".bar"), rare.locator(".bar")
        assert bars[0].get_attribute("aria-label") == "negative 50%, neutral 0%, positive 50%"
        assert bars[1].bounding_box()["width"] < bars[0].bounding_box()["width"] / 20
        assert not theme.locator("q").first.is_visible()
        theme.locator("summary").first.click()
        theme.locator("q").first.click()
        theme.locator(".word").first.wait_for()
        assert theme.locator("mark.word").all_text_contents()[:4] == [
            "The",
            "battery",
            "is",
            "awful",
        ]
        assert "sound" in theme.locator("span.word").all_text_contents()
        assert f"By {MARKUP}" in tab.locator("h2").all_text_contents()


def test_the_summary_opens_with_the_answer_and_prints_its_quotes(browser, tmp_path, summary_page):
    assert "private" not in summary_page
    with opened(browser, tmp_path / "page.html", summary_page, "light", 390) as tab:
        assert tab.locator("h1").inner_text() == "61 texts in in.csv"
        commonest, *_, risen, _ = tab.locator(".answer li").all_inner_texts()
        assert commonest.startswith("The commonest complaint is")
        assert "battery" in commonest
        assert risen.endswith("since the week of 2026-02-02.")
        assert "row 63" in tab.locator(".warnings").inner_text()
        assert tab.locator("#trend svg").first.locator(".band").count() == 2
        tab.emulate_media(media="print")
        assert tab.locator(".theme q").first.is_visible()
        assert tab.locator(".theme b").first.is_visible()


def test_long_and_right_to_left_names_keep_their_places_on_a_phone(browser, tmp_path):
    column, hebrew = "which_of_our_branches_did_you_visit_most_recently_" * 2, "\u202bחיפה\u202c"
    rows = [("The delivery was awfully slow.", hebrew), ("A lovely screen.", "1")] * 20
    frame = pd.DataFrame(rows, columns=["text", column])
    frame["day"] = [f"2026-{month:02}-01" for month in (1, 2, 3, 4, 6, 7, 8, 9) for _ in range(5)]
    page = jaxsent.summarise(frame, by=column, period="month").render("html")
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:
        finding = tab.locator("#groups li").first
        assert f"{column} חיפה" in finding.locator("bdi").all_text_contents()
        assert f"{column} 1" in tab.locator(".group .name").all_text_contents()
        assert "\\u" not in tab.locator("body").inner_text()
        assert tab.locator("#trend .across span:visible").count() == 3
        assert tab.locator("#trend .line").first.get_attribute("d").count("M") == 2  # May is empty.
        tab.locator(".group").first.get_by_text("Themes").click()
        assert tab.locator(".group .wide").first.evaluate("e => e.scrollWidth <= e.clientWidth")


BROKEN_WORDS = """() => {
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
  while (walker.nextNode()) {
    for (const { 0: word, index } of walker.currentNode.data.matchAll(/\\d[\\d,.%–-]+|\\p{L}+/gu)) {
      const range = new Range();
      range.setStart(walker.currentNode, index);
      range.setEnd(walker.currentNode, index + word.length);
      if (new Set([...range.getClientRects()].map((box) => box.top)).size > 1) broken.push(word);
    }
  }
  return broken;
}"""


def test_a_full_summary_breaks_no_word_on_a_phone_and_prints_what_it_says(browser, tmp_path):
    things = "battery screen delivery zip noise price manager parking refund software sofa coffee"
    rows = [
        (
            f"The {thing} is {'awful' if month > 5 or i % 3 else 'great'}.",
            f"2026-{month:02}-01",
            shop,
        )
        for month in range(1, 9)
        for i, thing in enumerate(things.split())
        for shop in ("Northampton", "Southampton") * 3
    ]
    frame = pd.DataFrame(rows, columns=["text", "day", "shop"])
    page = jaxsent.summarise(frame, by="shop", period="month").render("html")
    with opened(browser, tmp_path / "page.html", page, "light", 390) as tab:
        labels = tab.locator("#trend .chart").first.locator(".across span:visible")
        assert "2026-08" in labels.all_inner_texts()
        tab.emulate_media(media="print")
        assert tab.locator("#complaints .name:visible").count() == 10
        assert "These and 2 smaller complaints hold" in tab.locator("#complaints").inner_text()
        tab.emulate_media(media="screen")
        tab.locator("details:not([data-tree])").evaluate_all("all => all.map(e => e.open = true)")
        assert tab.evaluate(BROKEN_WORDS) == []
