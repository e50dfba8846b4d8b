import contextlib
import html.parser
import itertools
import os
import re
import shutil

import pandas as pd
import pytest

import jaxsent
from jaxsent.corpora.scales import signs
from jaxsent.inference.prediction import Phrase, Prediction
from jaxsent.report import outline, terminal
from jaxsent.text.scored import POLARITIES

MARKUP = "<script>alert(1)</script> <img src=x onerror=alert(2)> \"good\" & 'bad' </svg>"
LONG = " ".join(["a strangely moving but finally rather overlong tale of love"] * 5)


def not_bad():
    def phrase(text, start, label):
        chances = tuple(0.6 if k == label else 0.1 for k in range(5))
        return Phrase(text, start, start + len(text), label, label - 2.0, chances)

    whole = phrase("not bad", 0, 3)
    parts = phrase("not", 0, 2), phrase("bad", 4, 0), whole
    return Prediction("not bad", 3, 1.0, whole.probabilities, parts, (whole,), tuple(range(5)))


def test_the_terminal_tree_needs_no_colour():
    lines = [
        "3 positive      +1.00  not bad",
        "2 neutral       +0.00  ├ not",
        "0 very negative -2.00  └ bad",
    ]
    assert str(not_bad()).splitlines() == lines
    assert "\x1b[1;31mbad\x1b[0m" in terminal.as_text(not_bad()._scored, colour=True)


@pytest.mark.parametrize(("names", "coloured"), [("", 0), ("FORCE", 1), ("FORCE NO", 0)])
def test_colour_follows_the_environment(cli, monkeypatch, names, coloured):
    for name in "FORCE", "NO":
        monkeypatch.setenv(f"{name}_COLOR", "1" * (name in names))
    assert ("\x1b[" in cli("predict", "good").out) == coloured


def test_the_phrases_that_turned_the_polarity():
    [turn] = outline.turns(not_bad()._scored)
    assert [not_bad().phrases[node].text for node in turn] == ["bad", "not bad"]


@pytest.mark.parametrize(("levels", "shades"), [(2, "13"), (3, "123"), (4, "0134"), (5, "01234")])
def test_any_scale_has_shades(levels, shades):
    polarities = [POLARITIES[sign + 1] for sign in signs(levels)]
    found = [outline.shade(range(levels), *pair) for pair in enumerate(polarities)]
    assert "".join(map(str, found)) == shades


def test_markup_stays_text_in_a_notebook():
    def tags(text):
        found, parser = set(), html.parser.HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
        parser.feed(jaxsent.load().predict(text)._repr_html_())
        return found

    assert "figure" in tags(MARKUP)
    assert not tags(MARKUP) & {"script", "img", "onerror", "src"}
    assert ">3 positive</b> not bad</h2>" in not_bad()._repr_html_()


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
    texts = ["😍 " + LONG, MARKUP, ""]
    page, [expected] = cli("predict", "--format=html", *texts).out, jaxsent.load().predict(texts[0])
    with opened(browser, tmp_path / "page.html", page, scheme, 1100) as tab:
        inputs = tab.locator(".inputs > details")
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


def test_a_report_is_a_page_of_tables_whose_cells_stay_text(cli, browser, tmp_path):
    rows = pd.DataFrame({"text": [f"Superb {MARKUP}", "Awful."], "label": ["negative", "positive"]})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    cli("evaluate", f"--data={tmp_path}/rows.csv", "--errors=2", f"--output={tmp_path}/made.html")
    page = (tmp_path / "made.html").read_text("utf-8")
    with opened(browser, tmp_path / "page.html", page, "dark", 360) as tab:
        assert "Awful." in tab.locator("table").last.locator("td").all_text_contents()


def test_the_summary_on_a_phone_leads_from_a_theme_to_a_quote_to_a_tree(browser, tmp_path):
    texts = ["The battery is awful <img src=x onerror=alert(2)>."] * 6 + ["Great battery."] * 6
    frame = pd.DataFrame({"text": texts, MARKUP: [MARKUP] * 6 + ["x" * 200] * 6})
    page = jaxsent.summarise(frame, by=MARKUP, themes=["battery", MARKUP]).render("html")
    with opened(browser, tmp_path / "page.html", page, "dark", 360) as tab:
        theme = tab.locator(".theme").first
        assert theme.locator(".bar").first.inner_text().split() == ["−", "50%", "+", "50%"]
        assert not theme.locator("q").first.is_visible()
        theme.locator("summary").first.click()
        theme.locator("q").first.click()
        theme.locator(".word").first.wait_for()
        assert "awful" in theme.locator(".word").all_text_contents()
        assert f"By {MARKUP}" in tab.locator("h2").all_text_contents()
