import csv
import io
import itertools
import json

import pytest

import jaxsent
from jaxsent import JaxsentError

WORDS = {
    "poor": ["awful", "cold", "rude"],
    "fair": ["average", "okay"],
    "top": ["superb", "lovely"],
}
ROWS = [
    (f"The {thing} was {word}. {end}", label)
    for thing, end in itertools.product(["soup", "staff", "room", "bread"], ["We left.", ""])
    for label, words in WORDS.items()
    for word in words
]


def write(path, rows, header=("Review", "Rating")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return write(tmp_path_factory.mktemp("table") / "reviews.csv", ROWS)


@pytest.fixture(scope="module")
def run(table):
    jaxsent.train(data=table, labels=list(WORDS), workdir=table.parent / "run")
    return table.parent / "run"


def test_the_default_starts_from_the_bundled_model_and_answers_in_the_user_s_labels(run, table):
    model = jaxsent.load(run)
    assert (model.config.init, model.labels) == ("bundled", ("poor", "fair", "top"))
    figures = jaxsent.evaluate(model, table)
    assert figures["accuracy"] > 85
    assert sum(map(sum, figures["confusion"])) == figures["count"] == len(ROWS)
    unseen = model.predict(["The wine was dreadful.", "The wine was wonderful."])
    assert [p.label for p in unseen] == ["poor", "top"]


def test_training_ends_with_dev_figures_beside_the_majority_class(cli, table, tmp_path):
    dev = write(tmp_path / "dev.csv", [("Cold soup", "POOR"), ("Okay", "fair"), ("Superb", "top")])
    flags = f"--data={table}", f"--dev_data={dev}", "--labels=poor,fair,top", "--model=naive_bayes"
    rows = {row.split()[0]: row.split()[1:] for row in cli("train", *flags).out.splitlines()}
    assert rows["dev"][-2:] == ["majority", "class"]
    assert (rows["accuracy"], rows["ranking_loss"]) == (["100.00", "33.33"], ["0.0000", "1.0000"])


@pytest.mark.parametrize("kind", ["rnn", "matrix_space", "svm"])
def test_two_labelled_sentences_train_any_kind(kind, tmp_path):
    (tmp_path / "two.csv").write_text("dull plot,1\nfine cast,3\n")
    model = jaxsent.train(model=kind, data=tmp_path / "two.csv", dim=4, rounds=2)
    assert [p.label for p in model.predict(["dull plot", "fine cast"])] == [1, 3]


def test_csv_keeps_the_input_s_columns_and_runs_no_formula(cli, run, tmp_path):
    rows = [("=1+1", "Superb,\nlovely", "-2"), ("@x", "", "\t=y"), ("7", "-rude", "+A1")]
    path = write(tmp_path / "new.csv", rows, ("=id", "text", "predicted_label"))
    result = cli("predict", f"--checkpoint={run}", f"--input={path}", "--format=csv")
    header, *found = csv.reader(io.StringIO(result.out))
    assert header[:4] == ["'=id", "text", "predicted_label", "new_predicted_label"]
    assert header[-5:] == ["new_probability_top", "polarity", "known", "unscored", "mixed"]
    assert found[0][:4] == ["'=1+1", "Superb,\nlovely", "-2", "top"]
    assert [row[:3] for row in found[1:]] == [["'@x", "", "'\t=y"], ["7", "'-rude", "'+A1"]]


def test_a_table_on_standard_input_and_a_row_that_has_shifted(cli, run):
    stdin = b"id,text\n1,The soup was superb.\n\n2,Cold, rude\n3,The soup was awful.\n"
    flags = f"--checkpoint={run}", "--input=-", "--input_format=table", "--format=json"
    result = cli("predict", *flags, stdin=stdin)
    answers = map(json.loads, result.out.splitlines())
    assert [answer.get("label") for answer in answers] == ["top", None, "poor"]
    assert (result.status, "standard input, row 4: found 3 cells" in result.err) == (1, True)


def test_a_label_that_the_model_does_not_know(run, tmp_path):
    with pytest.raises(JaxsentError, match="row 3: unknown label 'meh'; the labels are poor"):
        jaxsent.evaluate(jaxsent.load(run), write(tmp_path / "a.csv", [("a", "top"), ("b", "meh")]))


def test_the_bundled_model_on_other_scales(tmp_path):
    model, texts = jaxsent.load(), ("A dreadful, awful mess.", "A wonderful masterpiece.")
    stars = write(tmp_path / "stars.csv", zip(texts, (1, 5), strict=True))
    sides = write(tmp_path / "sides.csv", zip(texts, (0, 1), strict=True))
    assert jaxsent.evaluate(model, stars)["confusion"] == [[1, 0], [0, 1]]
    with pytest.raises(JaxsentError, match="--labels=0,1"):
        jaxsent.evaluate(model, sides)
    assert jaxsent.evaluate(model, stars, labels=range(1, 6))["ranking_loss"] <= 0.5
    assert jaxsent.evaluate(model, sides, labels="0,1")["confusion"] == [[1, 0], [0, 1]]


def test_a_run_starts_where_its_source_ended(tree_run, trees_dir):
    source = jaxsent.load(tree_run)
    model = jaxsent.train(data=trees_dir, init=tree_run, epochs=1, learning_rate=0)
    assert model.predict("not good")[0].score == pytest.approx(source.predict("not good")[0].score)


def test_with_three_labels_the_label_and_the_polarity_are_one_answer(run, table):
    model = jaxsent.load(run)
    predictions = model.predict([text for text, _ in ROWS])
    pairs = {(p.label, p.polarity) for whole in predictions for p in whole.phrases}
    assert pairs == {("poor", "negative"), ("fair", "neutral"), ("top", "positive")}


def test_the_accuracy_on_three_classes_is_that_of_the_polarity(tree_run):
    names = dict(zip(WORDS, ["negative", "neutral", "positive"], strict=True))
    texts = [f"{words} {text}" for text, _ in ROWS[:7] for words in ("not", "a bit", "good but")]
    rows = list(zip(texts, itertools.cycle(names.values())))
    for model in jaxsent.load(), jaxsent.load(tree_run):
        right = [
            p.polarity == label for p, (_, label) in zip(model.predict(texts), rows, strict=True)
        ]
        assert jaxsent.evaluate(model, rows)["accuracy"] == pytest.approx(
            100 * sum(right) / len(rows)
        )
