"""Classes with no order have no polarity and no score."""

import json

import pytest

import jaxsent
from jaxsent import JaxsentError

ASKED = {"where is": "place", "who is": "person", "when was": "time", "how many of": "count"}
ROWS = [(f"{a} the {b}", kind) for a, kind in ASKED.items() for b in ("cat", "war", "tea")] * 3
TEXTS, LABELS = map(list, zip(*ROWS[:12], strict=True))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unordered")
    jaxsent.train(data=ROWS, dev_data=ROWS, unordered=True, workdir=folder)
    return folder


def test_it_predicts_and_is_measured_with_no_order(run):
    model = jaxsent.load(run)
    assert model.labels == ("count", "person", "place", "time")
    found = model.predict(TEXTS)
    assert [p.label for p in found] == LABELS
    assert {(p.score, p.polarity) for own in found for p in (own, *own.phrases)} == {(None, None)}
    figures = jaxsent.evaluate(model, ROWS[:6])
    assert figures["accuracy"] == 100
    assert [figures[name] for name in ("ranking_loss", "spearman", "binary_root")] == [None] * 3


@pytest.mark.parametrize("model", ["bag_of_words", "naive_bayes"])
def test_any_model_with_a_softmax_takes_them(model):
    [found] = jaxsent.train(data=ROWS, unordered=True, model=model).predict(TEXTS[0])
    assert (found.label, found.polarity) == ("place", None)


@pytest.mark.parametrize("format", ["text", "csv", "json"])
def test_no_format_shows_a_polarity(run, cli, format):
    out = cli("predict", f"--checkpoint={run}", f"--format={format}", TEXTS[0]).out
    assert "place" in out
    assert not any(word in out for word in ("negative", "neutral", "positive", "nan", "None"))
    if format == "json":
        assert {phrase["score"] for phrase in json.loads(out)["phrases"]} == {None}


def test_the_page_has_no_summary(run, cli):
    page = cli("predict", f"--checkpoint={run}", "--format=html", TEXTS[0]).out
    assert '<b class="s2">place</b>' in page
    assert "Complaints" not in page


def test_what_needs_an_order_is_refused(run):
    model = jaxsent.load(run)
    for call, message in [
        (lambda: model.attribute(TEXTS), "no score"),
        (lambda: jaxsent.summarise(TEXTS, model=model), "no order"),
        (lambda: jaxsent.evaluate(model, [("a", "positive")]), "unknown label 'positive'"),
        (lambda: jaxsent.train(data=ROWS, unordered=True, head="ordered_logit"), "softmax"),
        (lambda: jaxsent.train(data=ROWS, unordered=True, binary=True), "an order"),
    ]:
        with pytest.raises(JaxsentError, match=message):
            call()
