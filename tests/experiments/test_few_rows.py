"""Tuning on a small table: the classifier first, and then as many epochs as the folds allow."""

import itertools

import jax
import numpy as np
import pytest

import jaxsent
from jaxsent.corpora.loading import read_corpus
from jaxsent.corpora.splits import folds_of
from jaxsent.experiments import tuning
from tests import samples

# These labellers are hard to please, so the untuned model is wrong about all but the first.
WORDS = {-1: ["awful", "rude", "fine"], 0: ["good", "nice"], 1: ["outstanding", "perfect"]}
ROWS = [
    (f"The {thing} was {word}.", label)
    for thing, (label, words) in itertools.product(["soup", "staff", "room", "bed"], WORDS.items())
    for word in words
]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    jaxsent.train(data=ROWS, epochs=2, workdir=(folder := tmp_path_factory.mktemp("few")))
    return folder


def test_no_row_is_held_out_and_the_figures_are_the_folds(run):
    metrics = jaxsent.load(run).metrics
    assert metrics["dev_count"] == len(ROWS)
    assert metrics["dev_accuracy"] > metrics["untuned_accuracy"]
    assert metrics["untuned_accuracy"] == jaxsent.evaluate(jaxsent.load(), ROWS)["accuracy"]
    losses = [line["dev_log_loss"] for line in samples.history(run)]
    assert [line["epoch"] for line in samples.history(run)] == list(range(len(losses)))
    assert metrics["dev_log_loss"] == min(losses)


def test_epoch_0_changes_the_classifier_alone():
    start, model = jaxsent.load(), jaxsent.train(data=ROWS, dev_data=ROWS, callback=lambda _: True)
    assert model.metrics["epoch"] == 0
    assert model.metrics["dev_log_loss"] < model.metrics["untuned_log_loss"]
    assert all(
        jax.tree.leaves(jax.tree.map(np.array_equal, start.params.shared, model.params.shared))
    )


def test_an_interrupted_run_goes_on_from_epoch_0(run, tmp_path):
    def interrupt(model):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        jaxsent.train(data=ROWS, epochs=2, workdir=tmp_path, callback=interrupt)
    assert samples.same(jaxsent.train(data=ROWS, epochs=2, workdir=tmp_path), jaxsent.load(run))


def test_each_row_is_tested_in_one_fold_which_did_not_learn_it():
    folds = list(folds_of(corpus := read_corpus(ROWS), 4))
    tested = [example for fold in folds for example in fold.splits["test"]]
    assert sorted(e.words for e in tested) == sorted(e.words for e in corpus.splits["train"])
    for fold in folds:
        assert not set(fold.splits["test"]) & set(fold.splits["train"])
        assert len({example.label for example in fold.splits["test"]}) == 3


def test_three_labels_start_from_the_polarities_of_the_five():
    model = jaxsent.train(data=ROWS, dev_data=ROWS, head_first=False, epochs=1, learning_rate=1e-9)
    found = model.predict(["The soup was awful.", "The soup is on the table.", "It was perfect."])
    assert [own.probabilities[i] > 0.6 for i, own in enumerate(found)] == [True] * 3


def test_the_folds_are_one_population_in_which_no_run_learns_the_rows_that_test_it(monkeypatch):
    calls, train = [], tuning.in_minibatches
    monkeypatch.setattr(tuning, "in_minibatches", lambda *a: calls.append(a) or train(*a))
    rows = [
        (f"item {a}{b} was here", i % 2)
        for i, (a, b) in enumerate(itertools.product("bcdfg", "aeiouy"))
    ]
    model = jaxsent.train(
        data=rows, model="rnn", dim=4, head_first=True, epochs=6, learning_rate=0.3
    )
    [(_, plans, _, subsets)] = calls
    assert (len(plans), np.bincount(np.concatenate(subsets)).tolist()) == (4, [3] * len(rows))
    assert model.metrics["dev_accuracy"] < 75  # Only a leak could tell these labels.
