import json

import jax
import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.corpora import demo
from jaxsent.models import ordered_logit
from tests.samples import SMALL, outputs, write_vectors


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "rnn", "head": "ordered_logit"},
        {"model": "mvrnn"},
        {"model": "rntn"},
        {"model": "tree_lstm", "head": "ordered_logit"},
        {"model": "vector_average", "learning_rate": 0.02, "word_rate": 0},
        {"model": "bag_of_words"},
        {"model": "matrix_space", "head": "softmax", "hidden": 8},
    ],
    ids=lambda settings: settings["model"],
)
def test_words_never_trained_on_take_their_sentiment_from_vectors(settings, trees_dir, tmp_path):
    path = write_vectors(tmp_path / "vectors.txt")
    settings = SMALL | {"train_on": "nodes", "dropout": 0} | settings
    trained = jaxsent.train(data=trees_dir, vectors=path, workdir=tmp_path / "run", **settings)
    path.unlink()
    model = jaxsent.load(tmp_path / "run")
    # The last two are not in the file either.
    inputs = ["(excellent)", "(terrible)", "(excelent)", "(terribly)"]
    assert not {word.strip("()") for word in inputs} & set(model.vocabulary.entries)
    predictions = model.predict(inputs, input_format="trees")
    assert predictions == trained.predict(inputs, input_format="trees")
    excellent, terrible, misspelt, inflected = (p.score for p in predictions)
    assert min(excellent, misspelt) > max(terrible, inflected) + 0.3


def test_matrices_from_vectors_use_word_order(vectors_file):
    ours, blind = (
        jaxsent.evaluate(jaxsent.train(model=m, vectors=vectors_file, epochs=30), "demo")[
            "ranking_loss"
        ]
        for m in ("matrix_space", "bag_of_words")
    )
    assert ours < 0.3 < 0.45 < blind


def test_the_thresholds_are_refitted_on_the_training_scores():
    model = jaxsent.train(model="matrix_space", minibatches=True, epochs=2)
    phrases = demo.splits()["train"]
    scores, targets = (
        outputs(model, phrases).score[:, None],
        np.eye(5)[[p.labels[0] for p in phrases]],
    )
    gradient = jax.grad(
        lambda t: jax.vmap(ordered_logit.loss, (None, 0, 0))(t, scores, targets).mean()
    )
    assert max(np.abs(g).max() for g in gradient(model.params.head)) < 1e-3
    assert (model.params.head.tau > 0).all()


def test_an_absent_class_cannot_push_a_gap_below_zero(tmp_path):
    (tmp_path / "ends.txt").write_text("(0 (0 a) (4 b))\n(4 (4 b) (0 c))\n" * 20)
    settings = {"head": "ordered_logit", "learning_rate": 1, "dim": 4}
    model = jaxsent.train(model="rnn", data=tmp_path / "ends.txt", **settings)
    assert (model.params.head.tau > 0).all()
    assert sum(model.predict("b")[0].probabilities[1:4]) < 1e-3


@pytest.mark.parametrize(
    "settings", [{"model": "svm", "head": "softmax"}, {"model": "prank", "vectors": "v"}]
)
def test_counting_models_refuse_neural_settings(settings):
    with pytest.raises(JaxsentError, match="not for"):
        jaxsent.train(**settings)


def test_the_tables_mark_their_pretrained_rows(cli, trees_dir, mpqa_sample, vectors_file, tmp_path):
    flags = (
        f"--workdir={tmp_path}",
        f"--vectors={vectors_file}",
        "--epochs=1",
        "--dim=4",
        "--workers=1",
    )
    rows = "--rows=naive_bayes,tree_lstm_ordinal", "--seeds=1", f"--data={trees_dir}"
    for table in "treebank", "composition":
        text = cli("reproduce", table, *rows, *flags).out
        assert "tree_lstm_ordinal †" in text
        assert "naive_bayes †" not in text
    rows = "--rows=prank", "--pretrained", "--folds=2", f"--data={mpqa_sample}", "--format=json"
    result = json.loads(cli("reproduce", "matrix_space", *rows, *flags).out)
    assert [row["vectors"] for row in result["rows"].values()] == ["", *[str(vectors_file)] * 2]
    assert result["comparisons"]["bag_of_words_vectors"]["model"] == "matrix_space_vectors"
