"""Training the aspect classifier."""

import io
import itertools
import json

import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError

THINGS = ["plot", "cast", "film"]


def table(things, negative=-1, positive=1):
    """Texts that praise one thing and blame another, in either order."""
    rows = []
    for a, b in itertools.permutations(things, 2):
        for first, second in itertools.permutations([("good", positive), ("bad", negative)]):
            text = f"{a} is {first[0]} but {b} is {second[0]}"
            for term, (_, label) in (a, first), (b, second):
                rows.append((text, text.index(term), text.index(term) + len(term), label))
    return pd.DataFrame(rows, columns=["text", "start", "end", "label"])


SETTINGS = {"epochs": 40, "learning_rate": 0.02, "dropout": 0, "rare_dropout": 0}


def test_each_aspect_learns_its_own_polarity_and_phrases_stay_as_they_were(tree_run, tmp_path):
    start, rows = jaxsent.load(tree_run), table(THINGS)
    unseen = rows.text.str.match("film .* cast")
    with pytest.raises(JaxsentError, match="has not learned"):
        jaxsent.evaluate(start, rows)
    jaxsent.train(
        data=rows[~unseen], dev_data=rows[~unseen], init=tree_run, workdir=tmp_path, **SETTINGS
    )
    model = jaxsent.load(tmp_path)
    # No rule that gives a whole text one polarity can pass 50.
    figures = jaxsent.evaluate(model, rows[unseen])
    assert (figures["accuracy"], figures["count"], figures["labels"]) == (100, 4, [-1, 0, 1])
    [[film, cast]] = model.aspects(
        "film is bad but cast is good", [zip([0, 16], [4, 20], strict=True)]
    )
    assert [(p.text, p.polarity) for p in (film, cast)] == [
        ("film", "negative"),
        ("cast", "positive"),
    ]
    after, before = ([p.score for p in m.predict(rows.text)] for m in (model, start))
    assert after == pytest.approx(before, abs=1e-5)


@pytest.mark.parametrize("labels", [(-1, 1), (0, 1), ("negative", "positive")])
def test_a_sweep_over_aspects_with_two_labels_gives_what_train_does(labels, tree_run, tmp_path):
    table(THINGS, *labels).to_csv(path := tmp_path / "aspects.csv", index=False)
    settings = {"data": path, "dev_data": path, "init": tree_run, **SETTINGS}
    [run] = jaxsent.sweep(None, {"seed": [1]}, workdir=tmp_path / "sweep", **settings)
    model = jaxsent.load(run["workdir"])
    assert model.digest == jaxsent.train(seed=1, **settings).digest
    assert jaxsent.evaluate(model, path)["accuracy"] == run["dev_accuracy"] == 100


def terms_read(frame):
    examples = jaxsent.read_corpus(frame).splits["train"]
    return [(example.words, example.aspects, example.labels) for example in examples]


@pytest.mark.parametrize("names", [("from", "to"), ("Begin", "End"), ("char_start", "char_end")])
def test_offsets_by_other_names(names):
    rows = table(THINGS)
    assert terms_read(rows.set_axis(["text", *names, "label"], axis=1)) == terms_read(rows)


@pytest.mark.parametrize("name", ["span", "term", "Aspect Term", "aspect", "target", "entity"])
def test_a_table_may_give_each_aspect_by_its_term(name):
    rows = table(THINGS)
    terms = [text[start:end].upper() for text, start, end, _ in rows.to_numpy()]
    assert terms_read(rows[["text", "label"]].assign(**{name: terms})) == terms_read(rows)


def test_a_term_that_recurs_or_is_absent(caplog):
    text = "good tea then bad tea"
    rows = pd.DataFrame({"text": text, "term": ["tea", "tea", "jam"], "label": [1, -1, 1]})
    assert terms_read(rows)[0][1] == ((1, 2), (4, 5))
    assert "(its aspect term is not in its text): row 3" in caplog.text
    assert terms_read(rows.assign(ordinal=[1, 0, 0]))[0][1] == ((4, 5), (1, 2))


def test_a_column_that_holds_no_terms():
    rows = pd.DataFrame({"text": ["good tea", "bad tea"], "term": "spring", "label": [1, -1]})
    assert [aspects for _, aspects, _ in terms_read(rows)] == [(), ()]
    categories = pd.DataFrame(
        {"text": "good but dear", "aspect": ["food", "price"], "label": [1, -1]}
    )
    with pytest.raises(JaxsentError, match="a label for each 'aspect'"):
        jaxsent.read_corpus(categories)


REVIEWS = ["The <b>Pay</b> is great, but the managers are awful.", "Payday came.", "N/A"]
TOWARDS = [{"pay": "positive", "manager": "negative"}, *[{"pay": None, "manager": None}] * 2]


def test_terms_as_words_in_python():
    model = jaxsent.load()
    [found, absent, _] = model.aspects(REVIEWS, [["pay", "manager"]] * 3)
    assert found == model.aspects(REVIEWS[:1], [[(7, 10), (33, 41)]])[0]
    assert [(p.text, p.start, p.polarity) for p in absent] == [
        ("pay", -1, None),
        ("manager", -1, None),
    ]
    predictions = model.predict(REVIEWS, aspects=["pay", "manager"], phrases=False)
    assert [p.aspects for p in predictions] == TOWARDS
    assert predictions.to_frame().aspect_manager[0] == "negative"
    with pytest.raises(JaxsentError, match="a list of terms"):
        model.aspects(REVIEWS[:1], ["pay"])


def test_terms_as_words_on_the_command_line(cli, tree_run):
    predict = "predict", "--aspects=pay, manager", *REVIEWS
    lines = cli(*predict, "--format=json").out.splitlines()
    assert [json.loads(line)["aspects"] for line in lines] == TOWARDS
    rows = pd.read_csv(io.StringIO(cli(*predict, "--format=csv").out), keep_default_na=False)
    assert list(rows.aspect_pay) == ["positive", "", ""]
    assert "towards manager: negative" in cli(*predict).out
    assert "has not learned" in cli(*predict, f"--checkpoint={tree_run}").err
