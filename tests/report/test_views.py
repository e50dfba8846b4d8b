import contextlib
import html.parser
import itertools
import os
import shutil

import pytest

import jaxsent
from jaxsent.inference.prediction import Phrase, Prediction
from jaxsent.report import outline, terminal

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
    assert "\x1b[1;31mbad\x1b[0m" in terminal.as_text(not_bad(), colour=True)


@pytest.mark.parametrize(("names", "coloured"), [("", 0), ("FORCE", 1), ("FORCE NO", 0)])
def test_colour_follows_the_environment(cli, monkeypatch, names, coloured):
    for name in "FORCE", "NO":
        monkeypatch.setenv(f"{name}_COLOR", "1" * (name in names))
    assert ("\x1b[" in cli("predict", "good").out) == coloured


def test_the_phrases_that_turned_the_verdict():
    [turn] = outline.turns(not_bad(), outline.outline(not_bad()), 3)
    assert [not_bad().phrases[node].text for node in turn] == ["bad", "not bad"]


@pytest.mark.parametrize(("levels", "shades"), [(2, "13"), (3, "123"), (4, "0134"), (5, "01234")])
def test_any_scale_has_shades(levels, shades):
    assert (
        "".join(str(outline.shade(range(levels), level, "")) for level in range(levels)) == shades
    )


def test_markup_stays_text_in_a_notebook():
    def tags(text):
        found, parser = set(), html.parser.HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
        parser.feed(jaxsent.load().predict(text)._repr_html_())
        return found

    assert "svg" in tags(MARKUP)
    assert not tags(MARKUP) & {"script", "img", "onerror", "src"}
    assert ">3 positive</b> not bad</h2>" in not_bad()._repr_html_()


@contextlib.contextmanager
def browser_page(**options):
    playwright = pytest.importorskip("playwright.sync_api", reason="needs the dev extra")
    if not (chromium := shutil.which(os.environ.get("CHROMIUM", "chromium"))):
        pytest.skip("needs chromium on PATH, or its name in CHROMIUM")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        yield browser.new_page(offline=True, **options)
        browser.close()


@pytest.mark.parametrize(("scheme", "ink"), [("light", "0, 0, 0"), ("dark", "255, 255, 255")])
def test_the_page_in_a_browser(cli, tmp_path, scheme, ink):
    path = tmp_path / "page.html"
    path.write_text(cli("predict", "--format=html", LONG, MARKUP, "").out, encoding="utf-8")
    with browser_page(color_scheme=scheme, viewport={"width": 1100, "height": 800}) as tab:
        events = []
        for name in "request", "dialog", "pageerror":
            tab.on(name, lambda event, name=name: events.append(name))
        tab.goto(path.as_uri())
        assert events == ["request"]
        assert MARKUP in tab.locator("h2").nth(1).inner_text()
        assert tab.locator("script, img").count() == 0

        words = tab.locator("svg").first.locator(".word")
        assert words.all_text_contents() == LONG.split()
        assert words.first.evaluate("e => getComputedStyle(e).fill") == f"rgb({ink})"
        boxes = words.evaluate_all("all => all.map(e => e.getBoundingClientRect().toJSON())")
        assert all(a["bottom"] <= b["top"] for a, b in itertools.pairwise(boxes))
        assert all(box["right"] < 1100 and box["height"] > 12 for box in boxes)
        assert set(tab.locator(".node text").all_text_contents()) <= set("01234")

        assert tab.locator(".tip:visible").count() == 0
        tab.locator(".hit").nth(2).hover()
        phrase, chances = tab.locator(".tip:visible text").all_text_contents()
        assert (phrase, chances.count("%")) == ("moving", 5)
