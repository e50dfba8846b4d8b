"""A row with no text, or in a language that the model did not learn, has no answer."""

import csv
import io
import json

import numpy as np
import pandas as pd
import pyarrow
import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier
from sklearn.metrics import get_scorer

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.inference.languages import identifier
from jaxsent.sklearn import SentimentClassifier

BLANK = ["", "  ", "<p></p>", "-", "...", "N/A", "n/a.", "null", "None", "[deleted]", "<NA>"]
FOREIGN = [
    "La batterie ne tient pas et personne ne répond au téléphone.",
    "Das Zimmer war schmutzig und sehr laut.",
    "El pedido llegó tarde y la caja estaba rota.",
    "Sehr schlechter Service",
    "Ужас",
    "这个产品质量太差了",
]
ENGLISH = [
    *("meh", "ngl mid af", "sooo goood", "gr8 thx", "😍😍", ":(", "2/5", "Deleted.", "Gnocchi!"),
    *("The coq au vin was cold", "Terrible gnocchi al pesto", "Great bún bò Huế"),
    *("Stale croissant", "Gnocchi inedible", "Crème brûlée superb", "Käsespätzle soggy", ":(..."),
    *("Pho, banh mi, bun cha all superb", "Terrible. Ref AB12CD34 XK9921ZZ", "$CLVT $ZS $KWR"),
    *("haha me neither", "i miss yoooouuuu", "NO TAILGATING!!!!", "Moo shoo pork."),
]
FRENCH = [
    (f"{thing} {opinion}", label)
    for thing in ("Cette application est", "La montre était", "Votre service reste")
    for opinion, label in [("vraiment géniale et très agréable", 1), ("nulle, je suis déçu", 0)]
]
TEXTS = ["Great sound.", "N/A", FOREIGN[0], "The battery is awful."]
REASONS = [None, "blank", "language", None]


@pytest.fixture
def table(tmp_path):
    pd.DataFrame({"stars": [5, 1, 1, 1], "text": TEXTS}).to_csv(tmp_path / "in.csv", index=False)
    return f"--input={tmp_path / 'in.csv'}"


def test_which_texts_are_unscored(caplog):
    found = jaxsent.load().predict([*BLANK, *FOREIGN, *ENGLISH])
    expected = ["blank"] * len(BLANK) + ["language"] * len(FOREIGN) + [None] * len(ENGLISH)
    assert [p.unscored for p in found] == expected
    for p in found[: -len(ENGLISH)]:
        assert (p.label, p.score, p.probabilities, p.polarity, p.phrases) == (*[None] * 4, ())
    assert "did not score 6 with a language that the model did not learn: rows 12," in caplog.text
    assert list(found.to_frame().score.isna()) == [bool(reason) for reason in expected]


def test_the_unpacked_model_of_languages_is_the_library_s(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    expected = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True).rank(FOREIGN[0])
    assert identifier.__wrapped__().rank(FOREIGN[0]) == expected
    monkeypatch.setattr("py3langid.modelio.load_model", lambda path: pytest.fail("unpacked again"))
    assert identifier.__wrapped__().rank(FOREIGN[0]) == expected


def test_every_format_keeps_the_row_and_names_it(cli, table, tmp_path):
    result = cli("predict", table, "--format=json", "--explain")
    lines = [json.loads(line) for line in result.out.splitlines()]
    assert [(line["row"], line["unscored"]) for line in lines] == list(enumerate(REASONS, 2))
    assert lines[1].keys() == lines[0].keys()
    assert [lines[2][key] for key in ("label", "score", "probabilities", "polarity")] == [None] * 4
    assert (result.status, "no text: row 3" in result.err) == (0, True)

    rows = list(csv.DictReader(io.StringIO(cli("predict", table, "--format=csv").out)))
    assert [row["unscored"] or None for row in rows] == REASONS
    assert [bool(row["polarity"]) for row in rows] == [True, False, False, True]
    for suffix, read in ("xlsx", pd.read_excel), ("parquet", pd.read_parquet):
        cli("predict", table, f"--output={tmp_path}/out.{suffix}")
        assert list(read(tmp_path / f"out.{suffix}").predicted_score.isna()) == [0, 1, 1, 0]
    trees = cli("predict", table, "--format=trees").out.splitlines()
    assert list(map(bool, trees)) == [True, False, False, True]
    assert "unscored (no text)  N/A" in cli("predict", table).out
    assert cli("predict", table, "--format=html").out.count('data-polarity="unscored"') == 2
    assert jaxsent.load().predict(TEXTS)._repr_html_().count("Not scored") == 2


def test_it_counts_in_no_share():
    summary = jaxsent.summarise(TEXTS).data
    assert (summary["count"], summary["blank_rows"], summary["unread_rows"]) == (2, [2], [3])
    assert summary["polarity"]["negative"] == 0.5
    figures = jaxsent.evaluate(jaxsent.load(), list(zip(TEXTS, [1, 1, 1, -1], strict=True)))
    assert (figures["count"], figures["accuracy"], figures["unread_rows"]) == (2, 100, [3])
    with pytest.raises(JaxsentError, match="in a language that the model learned"):
        jaxsent.summarise(FOREIGN)


def test_nor_has_it_shares_or_aspects():
    model = jaxsent.load()
    assert [(list(own), own.score) for own in model.attribute(TEXTS[1:3])] == [([], None)] * 2
    found = model.aspects(TEXTS[2:], [[(3, 11)], [(4, 11)]])
    assert [term.polarity for (term,) in found] == [None, "negative"]


@pytest.mark.parametrize("labels", [[1, 0], ["positive", "negative"]])
def test_the_estimator(labels):
    texts = ["great sound", "awful battery", "awful case"] * 6
    classifier = SentimentClassifier("bag_of_words").fit(texts, [*labels, labels[1]] * 6)
    assert list(classifier.predict(TEXTS)) == [labels[0], *[labels[1]] * 3]
    np.testing.assert_allclose(classifier.predict_proba(TEXTS[1:3]), [[2 / 3, 1 / 3]] * 2)
    assert classifier.score(TEXTS, [*[labels[0]] * 2, *[labels[1]] * 2]) == 0.75
    for scoring in "f1_macro", "neg_log_loss", "roc_auc", "balanced_accuracy":
        assert np.isfinite(get_scorer(scoring)(classifier, TEXTS, labels * 2))


def test_a_model_that_learned_french_scores_french(tmp_path):
    jaxsent.train(data=FRENCH * 3, model="bag_of_words", workdir=tmp_path)
    model = jaxsent.load(tmp_path)
    assert [p.unscored for p in model.predict(FOREIGN[:2])] == [None, "language"]
    # A model that has no record of its languages, as older ones have none, goes by its words.
    assert model.replace(languages=None).predict(FOREIGN[0])[0].unscored is None


def test_the_user_may_name_the_languages(cli):
    def reasons(languages):
        lines = cli("predict", f"--languages={languages}", "--format=json", *FOREIGN[:2]).out
        return [json.loads(line)["unscored"] for line in lines.splitlines()]

    assert (reasons("any"), reasons("en,de")) == ([None, None], ["language", None])
    assert "not 'german'" in cli("predict", "--languages=german", "gut").err


def test_the_column_that_was_trained_on_is_the_one_that_is_read():
    frame = pd.DataFrame({"title": ["good", "bad"] * 6, "review": "It came.", "label": [1, 0] * 6})
    model = jaxsent.train(data=frame, text_column="title", model="bag_of_words")
    assert [p.text for p in model.predict(frame)] == list(frame.title)


class Dataset:
    """What jaxsent uses of a Hugging Face dataset."""

    num_rows = 2

    def with_format(self, format):
        return {"arrow": pyarrow.table({"id": [1, 2], "text": ["Lovely.", "Awful."]})}[format]


class DatasetDict(dict):
    num_rows, with_format = {}, None


def test_a_dataset_is_a_table_and_a_dict_of_them_is_refused():
    assert [p.text for p in jaxsent.load().predict(Dataset())] == ["Lovely.", "Awful."]
    with pytest.raises(JaxsentError, match="one of its splits, 'train', 'test'"):
        jaxsent.load().predict(DatasetDict(train=Dataset(), test=Dataset()))
    with pytest.raises(JaxsentError, match="not dict"):
        jaxsent.load().predict({"first": "Lovely."})


@pytest.mark.parametrize("flag", ["--text_column=body", "--header", "--skip_rows=0"])
def test_a_flag_that_only_a_table_can_use_means_a_table(cli, flag):
    result = cli("predict", flag, "--format=json", stdin=b"id,body\n7,It is lovely.\n")
    assert json.loads(result.out)["text"] == "It is lovely."


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,text\n1,Lovely.\n", "looks like a table"),
        ("WEBVTT\n\n00:00.000 --> 00:04.500\nHello\n", "subtitles"),
        ("1\n00:00:00,000 --> 00:00:04,500\nHello\n", "subtitles"),
        ("[12/03/2026, 09:02:11] Joy: The lift is broken\n", "chat log"),
    ],
)
def test_lines_that_are_not_texts_are_refused(cli, content, message):
    result = cli("predict", stdin=content.encode())
    assert (result.status, result.out, message in result.err) == (1, "", True)
    assert cli("predict", "--input_format=text", stdin=content.encode()).status == 0


def test_subtitles_are_refused_by_name(cli, tmp_path):
    (tmp_path / "call.SRT").write_text("Hello\n")
    assert "subtitles" in cli("predict", f"--input={tmp_path / 'call.SRT'}").err
