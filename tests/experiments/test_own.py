"""Training with what a researcher has: frames, soft labels, sets, an optimiser, a loss."""

import pickle

import jax
import numpy as np
import optax
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import jaxsent
from jaxsent import JaxsentError
from jaxsent.models import network, ordered_logit, softmax
from jaxsent.sklearn import SentimentClassifier
from tests.samples import same

PAIRS = [
    (f"{a} {w}", k)
    for a in ("so", "very", "it is")
    for w, k in [("bad", 1), ("okay", 2), ("good", 3)]
] * 3
FREE = {
    "model": "bag_of_words",
    "head": "softmax",
    "epochs": 150,
    "learning_rate": 0.1,
    "rare_dropout": 0,
}


def chances(data, text="word", **settings):
    model = jaxsent.train(data=data, dev_data=[(text, {0, 1})], **FREE | settings)
    return np.array(model.predict(text)[0].probabilities)


def test_a_frame_a_list_and_a_file_give_one_model(tmp_path):
    frame = pd.DataFrame(PAIRS, columns=["review", "stars"])
    frame.to_csv(tmp_path / "a.csv")
    first, *rest = (
        jaxsent.train(data=d, model="naive_bayes")
        for d in (frame, PAIRS, iter(PAIRS), tmp_path / "a.csv")
    )
    assert all(same(first, model) for model in rest)
    assert jaxsent.evaluate(first, frame)["accuracy"] == 100


@pytest.mark.parametrize(
    ("data", "settings", "expected"),
    [
        ([("word", [0.2, 0.5, 0.3])], {}, [0.2, 0.5, 0.3]),
        ([("word", {0: 0.25, 2: 0.75})], {"labels": range(3)}, [0.25, 0, 0.75]),
        ([("word", 0, 3), ("word", 1)], {}, [0.75, 0.25]),
        ([("word", 0), ("word", 1)], {"class_weights": [1, 4]}, [0.2, 0.8]),
        ([("word", 0), ("word", 1), ("word", 1)], {"balance": True}, [0.5, 0.5]),
        # A set asks nothing of the levels inside it, where a soft label would.
        ([("word", {0, 1}), ("word", {1, 2})], {}, [0, 1, 0]),
        (
            [("word", "negative", 2), ("word", 1), ("word", 4)],
            {"labels": range(5)},
            [0, 0.75, 0, 0, 0.25],
        ),
    ],
)
def test_what_each_kind_of_target_teaches(data, settings, expected):
    np.testing.assert_allclose(chances(data, **settings), expected, atol=0.02)


@pytest.mark.parametrize("head", [softmax.HEAD, ordered_logit.HEAD])
def test_the_loss_of_a_set(head):
    scores = np.float32([[0.3]] if head.ordinal else [[0.3, -1, 2, 0, 1]])
    p = np.exp(head.predict(head.init(5), jax.numpy.asarray(scores[0])).log_probabilities)
    targets = np.float32([[1.5, 1.5, 0, 0, 0]])
    [loss] = network.losses(
        head, head.init(5), jax.numpy.asarray(scores), targets, np.array([True])
    )
    assert loss == pytest.approx(-3 * np.log(p[:2].sum()), rel=1e-5)


def test_mixed_sources_and_one_with_its_own_conventions():
    ours, theirs = [("word", 0), ("other", 1)], [("word", 1), ("other", 1), ("third", 0)]
    mixed = [jaxsent.read_corpus(ours), jaxsent.read_corpus(theirs, weight=3)]
    assert chances(mixed)[1] == pytest.approx(0.75, abs=0.02)
    assert chances(mixed[0] + jaxsent.read_corpus(theirs, weight=3, own_conventions=True))[1] < 0.3
    wide = jaxsent.read_corpus([("a", "negative"), ("b", "positive")]) + jaxsent.read_corpus("demo")
    assert wide.targets.shares[wide.splits["train"][0].labels[0]].tolist() == [0.5, 0.5, 0, 0, 0]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ([("a", [0.5, 0.2])], "row 1: the probabilities add up to 0.7"),
        ([("a", 0), ("b", 1, -1)], "row 2: a weight must be"),
        ([("a", 0), ("b",)], "row 2 is not"),
        ([("a", [0.5, 0.5]), ("b", [1, 0, 0])], "row 2: found 3 numbers"),
    ],
)
def test_a_bad_target(data, message):
    with pytest.raises(JaxsentError, match=message):
        jaxsent.read_corpus(data)


def test_any_optimiser_loss_and_callback(tmp_path):
    bare = {
        "model": "rnn",
        "data": PAIRS,
        "dim": 4,
        "epochs": 3,
        "word_rate": 1,
        "l2_words": 0,
        "averaging": 0,
    }
    usual = jaxsent.train(**bare)
    own = jaxsent.train(optimizer=optax.adagrad(0.03), loss=optax.softmax_cross_entropy, **bare)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), usual.params, own.params)

    seen = []
    contrary = jaxsent.train(
        optimizer=optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(0.05)),
        loss=lambda log_p, target: -(target[::-1] * log_p).sum(),
        callback=lambda model: seen.append(model) or len(seen) == 20,
        workdir=tmp_path,
        **bare | {"epochs": 50},
    )
    assert [model.metrics["epoch"] for model in seen] == list(range(1, 21))
    assert [p.label for p in seen[-1].predict(["so bad", "so good"])] == [3, 1]
    assert same(jaxsent.load(tmp_path), contrary)


def test_settings_that_do_nothing_are_named(caplog, trees_dir):
    jaxsent.train(model="naive_bayes", dropout=0.5, smoothing=2)
    assert caplog.messages == ["naive_bayes ignores --dropout"]
    jaxsent.train(jaxsent.Config(model="svm"))
    assert "jaxsent.configure(model='svm')" in caplog.text


def test_a_language_that_the_model_cannot_read(caplog):
    jaxsent.train(
        data=[(f"这个水壶很好{chr(0x4E00 + i)}", i % 2) for i in range(20)], model="naive_bayes"
    )
    assert "cannot read 100% of the words" in caplog.text
    assert "dev has only" in caplog.text


def test_cross_validation(cli, tmp_path):
    rows = [(f"{text} {i}", label) for i, (text, label) in enumerate([*PAIRS, ("so good", 1)])]
    pd.DataFrame(rows, columns=["text", "label"]).to_csv(tmp_path / "a.csv")
    result = cli(
        "train",
        f"--data={tmp_path / 'a.csv'}",
        "--model=naive_bayes",
        "--folds=4",
        f"--workdir={tmp_path}",
    )
    assert sorted(jaxsent.load(tmp_path).metrics["cv_runs"]["accuracy"]) == pytest.approx(
        [600 / 7, 100, 100, 100]
    )
    assert "96.429 ± 7.143" in result.out


def test_the_scikit_learn_estimator():
    texts = [text.upper() for text, _ in PAIRS]
    labels = [("negative", "neutral", "Positive")[k - 1] for _, k in PAIRS]
    lower = FunctionTransformer(np.char.lower)
    grid = {"sentimentclassifier__model": ["naive_bayes", "bigram_naive_bayes"]}
    search = GridSearchCV(
        make_pipeline(lower, SentimentClassifier()), grid, cv=3, error_score="raise"
    )
    fitted = pickle.loads(pickle.dumps(search.fit(texts, labels).best_estimator_[-1]))
    assert search.best_score_ == 1
    assert fitted.predict(pd.DataFrame({"a": ["so bad", "so good"]})).tolist() == [
        "negative",
        "Positive",
    ]
    assert fitted.classes_[fitted.predict_proba(["okay"]).argmax()] == "neutral"
    assert not hasattr(clone(fitted), "model_")


def test_the_estimator_takes_what_scikit_learn_may_pass():
    texts, labels = zip(*PAIRS, strict=True)
    found = [
        SentimentClassifier("rnn", dim=4, epochs=1, random_state=np.random.RandomState(0))
        .fit(texts, labels, np.full(len(texts), weight))
        .predict_proba(["good"])
        for weight in (1, True, 1e-6, 1e6)
    ]
    np.testing.assert_allclose(found, [found[0]] * 4, atol=1e-5)
    with pytest.raises(JaxsentError, match="the key 0, which is no label"):
        SentimentClassifier(class_weight={0: 50}).fit(texts, labels)


def test_one_class_in_dev_or_test_data_is_said(caplog):
    model = jaxsent.train(data=PAIRS, dev_data=[("good", 3)], model="naive_bayes")
    assert "dev has one class only" in caplog.text
    jaxsent.evaluate(model, [("good", 3)])
    assert "the data has one class only" in caplog.text


def test_a_phrase_has_no_word_vector():
    model = jaxsent.train(data=PAIRS, model="naive_bayes")
    with pytest.raises(JaxsentError, match="'not very' is not one word"):
        model.word_vectors(["not very"])


def test_the_estimator_scores_the_column_that_it_was_fitted_on():
    texts, labels = zip(*PAIRS, strict=True)
    fitted = SentimentClassifier("naive_bayes").fit(pd.DataFrame({"a": texts}), labels)
    later = pd.DataFrame({"text": ["it is good, so very good indeed"] * 2, "a": ["bad", "okay"]})
    assert fitted.predict(later).tolist() == [1, 2]
    with pytest.raises(JaxsentError, match="no single column 'a'"):
        fitted.predict(later[["text"]])


@pytest.mark.parametrize("labels", [[1, 3, None], [1, 3, np.nan], ["negative", "positive", None]])
def test_the_estimator_names_a_row_with_no_label(labels, caplog):
    fitted = SentimentClassifier("naive_bayes").fit(["bad", "good", "what"], labels)
    assert fitted.predict(["bad", "good"]).tolist() == fitted.classes_.tolist() == labels[:2]
    assert "(no label): row 3" in caplog.text
