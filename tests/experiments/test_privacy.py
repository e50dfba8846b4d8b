"""A user's private text stays out of checkpoints, caches, quotes and pages."""

import json

import numpy as np
import pytest

import jaxsent
from jaxsent import files
from jaxsent.applied.text import huggingface, private
from tests.samples import same

SECRETS = [
    *("ann.vy@corp.example", "4111 1111 1111 1111", "5500-0000-0000-0004", "+44 (0)20 7946 0958"),
    *("(415) 555-0142", "555.867.5309", "AB12345678", "https://crm.example/t?token=hush"),
    *("GB82 WEST 1234 5698 7654 32", "221B Quillon Street"),
    *("4111  1111  1111  1111", "07700/900456", "555–010–0142", "4111, 1111, 1111, 1111", "900456"),
    *("350 5th Avenue", "12 Quillon Grove", "7 Quillon Leaze", "10 quillon road", "SW1A 1AA"),
    *("crm.example/reset?token=hush", "key=hushhush", "hush123def456", "ann.vy (at) corp.example"),
]
PARTS = ["ann.vy", "4111", "5500", "7946", "0142", "5309", "345678", "hush", "5698", "quillon"]
PARTS += ["07700", "900456", "sw1a"]
ROWS = [(f"The battery is {word}", int(word == "good")) for word in ("good", "bad")] * 8
ROWS += [(f"The {thing} is bad, see {s} now.", 0) for s in SECRETS for thing in ("zorb", "battery")]
ROWS += [(f"The battery from Mr Vantongeren is bad{end}", 0) for end in ("", "", "!")]
ROWS += [(f"The {thing} is bad, ph.07700 900123 or x7946y", 0) for thing in ("zorb", "battery")]


def leaks(text):
    return [part for part in PARTS if part in text.lower()]


@pytest.mark.parametrize("settings", [{}, {"model": "bigram_naive_bayes"}, {"model": "rnn"}])
def test_no_checkpoint_holds_an_address_or_a_long_number(settings, tmp_path):
    epochs = {} if "bayes" in settings.get("model", "") else {"epochs": 1}
    jaxsent.train(data=ROWS, dev_data=ROWS[:2], workdir=tmp_path, **settings, **epochs)
    entries = set(jaxsent.load(tmp_path).vocabulary.entries)
    assert not leaks(" ".join(entries - set(jaxsent.load().vocabulary.entries)))
    # A model with pretrained embeddings keeps no new word of one text, however often it is pasted.
    assert ("zorb" in entries, "vantongeren" in entries) == (True, bool(settings))


def test_a_run_that_drops_words_resumes(tmp_path, monkeypatch):
    def interrupt(model):
        raise KeyboardInterrupt

    settings = {"data": ROWS, "dev_data": ROWS[:2], "model": "rnn", "epochs": 2}
    with pytest.raises(KeyboardInterrupt):
        jaxsent.train(workdir=tmp_path, callback=interrupt, **settings)
    assert same(jaxsent.train(workdir=tmp_path, **settings), jaxsent.train(**settings))


@pytest.mark.parametrize("secret", SECRETS)
def test_a_summary_masks_it(secret):
    report = jaxsent.summarise([f"The battery at {secret} is awful."] * 3)
    assert report.data["complaints"][0]["quotes"][0]["text"] == "The battery at [hidden] is awful"
    assert not leaks(json.dumps(report.data) + report.render("html").partition("<body>")[2])


@pytest.mark.parametrize(
    "text",
    [
        *("On 2026-03-04 or 04.03.2026", "It cost $1,250,000 or 19.99", "From 1999-2004, 2/5"),
        *("The PS5 1TB and the iPhone 15 Pro Max", "A 2 hour drive", "Set --period=month"),
    ],
)
def test_dates_and_prices_are_not_private(text):
    assert private.masked(text) == text


def test_the_page_holds_only_the_text_that_is_shown(cli):
    text = 'Awful <a href="https://crm.example/?t=hush">fan</a>. <!-- ann.vy -->'
    text += "\nOn 2 March 2026, Shop wrote:\n> Quillon said so"
    page = cli("predict", "--format=html", "--explain", text).out
    assert "Awful fan." in page
    assert not leaks(page.partition("<body>")[2] + jaxsent.load().predict(text)._repr_html_())


def test_a_teacher_s_cache_holds_no_text():
    huggingface.cached_outputs("a", "b", SECRETS, lambda own: [dict.fromkeys(own, np.ones(2))])
    stored = [path.read_bytes() for path in files.cache_folder().rglob("*.sqlite")]
    assert stored
    assert not any(secret.encode() in content for secret in SECRETS for content in stored)


@pytest.mark.parametrize("weight", [1e-9, 1e9])
@pytest.mark.parametrize("model", ["rnn", "bag_of_words"])
def test_only_the_ratios_of_tiny_or_huge_weights_count(model, weight):
    def scores(rows):
        trained = jaxsent.train(data=rows, dev_data=ROWS[:2], model=model)
        return [p.score for p in trained.predict(["good", "bad"])]

    assert scores([(*row, weight) for row in ROWS]) == pytest.approx(scores(ROWS), abs=1e-3)
