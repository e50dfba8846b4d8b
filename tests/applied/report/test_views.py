import html.parser

import numpy as np
import pytest

import jaxsent
from jaxsent.applied.inference.prediction import Prediction
from jaxsent.applied.report import page, terminal
from jaxsent.applied.text.examples import from_spans
from jaxsent.applied.text.markup import Plain
from jaxsent.applied.text.scored import POLARITIES, ScoredText, Scores
from jaxsent.scales import signs
from tests.samples import MARKUP


def not_bad():
    levels = np.array([2, 0, 3])
    nodes = Scores(levels, levels - 2.0, 0.1 + 0.5 * np.eye(5)[levels], np.sign(levels - 2) + 1)
    tree, labels = from_spans(("not", "bad"), [], {}), tuple(range(5))
    whole, offsets = nodes.sentiments(labels)[-1], [(0, 3), (4, 7)]
    return Prediction(
        ScoredText("not bad", labels, whole, 1, False, tree, offsets, nodes, Plain("not bad"))
    )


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
    [turn] = page.turns(not_bad()._scored)
    assert [not_bad().phrases[node].text for node in turn] == ["bad", "not bad"]


@pytest.mark.parametrize(("levels", "shades"), [(2, "13"), (3, "123"), (4, "0134"), (5, "01234")])
def test_any_scale_has_shades(levels, shades):
    polarities = [POLARITIES[sign + 1] for sign in signs(levels)]
    found = [terminal.shade(range(levels), *pair) for pair in enumerate(polarities)]
    assert "".join(map(str, found)) == shades


def test_markup_stays_text_in_a_notebook():
    def tags(text):
        found, parser = set(), html.parser.HTMLParser()
        parser.handle_starttag = lambda tag, attributes: found.update([tag, *dict(attributes)])
        parser.feed(jaxsent.load().predict(text)._repr_html_())
        return found

    assert "figure" in tags(MARKUP)
    assert not tags(MARKUP) & {"script", "img", "onerror", "src"}
    assert '>3 positive</b> <bdi dir="auto">not bad</bdi></h2>' in not_bad()._repr_html_()
