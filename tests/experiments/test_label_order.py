"""What labels mean is never guessed against the evidence."""

import itertools

import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.experiments.plan import make_plan
from jaxsent.sklearn import SentimentClassifier

THINGS = ["soup", "room", "bed", "film", "staff", "view", "wine", "tour"]
BAD, PLAIN, GOOD = ["awful", "dreadful"], ["upstairs", "on Monday"], ["lovely", "superb"]
MIXED = ["terrible", "wonderful"]


def rows(*groups):
    return [
        (f"The {thing} was {word}.", label)
        for (label, words), thing in itertools.product(groups, THINGS)
        for word in words
    ]


def scale(data, **settings):
    return make_plan(None, {"data": data, **settings}, None).corpus.labels


@pytest.mark.parametrize(
    ("groups", "offered"),
    [
        ([(0, PLAIN), (1, GOOD), (2, BAD)], "2,0,1"),
        ([(0, GOOD), (1, BAD)], "1,0"),
        ([(False, GOOD), (True, BAD)], "true,false"),
        ([(-1, MIXED), (0, BAD), (1, GOOD)], "0,-1,1"),
    ],
)
def test_an_order_that_the_model_contradicts_is_refused_until_it_is_stated(groups, offered):
    with pytest.raises(JaxsentError, match=f"--labels={offered}, or pass --unordered"):
        scale(rows(*groups))
    assert ",".join(map(str, scale(rows(*groups), labels=offered))) == offered
    assert len(scale(rows(*groups), unordered=True)) == len(groups)


def test_a_true_order_and_labels_that_are_not_of_sentiment_pass():
    assert scale(rows((-1, BAD), (0, PLAIN), (1, GOOD))) == (-1, 0, 1)
    assert scale(rows((0, BAD[:1] + GOOD[:1]), (1, BAD[1:] + GOOD[1:]))) == (0, 1)


def test_one_and_two_may_be_two_classes():
    pairs = rows((1, BAD), (2, GOOD))
    with pytest.raises(JaxsentError, match="--labels=1,2 or"):
        jaxsent.evaluate(jaxsent.load(), pairs)
    assert jaxsent.evaluate(jaxsent.load(), pairs, labels=[1, 2])["accuracy"] == 100


def test_ordered_categories_are_the_scale(tmp_path):
    order = ("poor", "fair", "great")
    frame = pd.DataFrame(rows(("great", GOOD), ("poor", BAD)), columns=["text", "label"])
    frame["label"] = pd.Categorical(frame.label, order, ordered=True)
    frame.to_parquet(path := tmp_path / "rows.parquet")
    assert scale(frame) == scale(path) == order
    assert jaxsent.evaluate(jaxsent.load(), frame)["accuracy"] == 100
    assert SentimentClassifier("naive_bayes").fit(frame.text, frame.label).model_.labels == order
    with pytest.raises(JaxsentError, match="whose order is not known"):
        scale(frame.assign(label=frame.label.cat.as_unordered()))


@pytest.mark.parametrize("name", ["None", "NA", "null"])
def test_a_class_with_no_order_may_have_any_name(name):
    pairs = rows((name, PLAIN), ("Food", GOOD), ("", BAD))
    corpus = jaxsent.read_corpus(pairs, unordered=True)
    assert (corpus.labels, len(corpus.splits["train"])) == (("Food", name), 32)
    classifier = SentimentClassifier("naive_bayes", settings={"unordered": True})
    assert list(classifier.fit(*map(list, zip(*pairs, strict=True))).classes_) == ["Food", name]
