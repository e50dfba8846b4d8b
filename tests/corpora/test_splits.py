"""Copies of a text stay on one side of every split, so no figure flatters."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent import JaxsentError
from jaxsent.corpora.splits import folds_of, with_dev

COPIES = [
    "Tea {} came.",
    "TEA {}  came!!",
    "<p>tea {} came</p>",
    "@ann Tea {} came http://a.example",
]


def numbers(examples):
    return {word for example in examples for word in example.words if word.isdigit()}


@given(st.lists(st.tuples(st.integers(0, 30), st.sampled_from(COPIES), st.booleans()), max_size=80))
def test_no_text_is_on_both_sides(drawn):
    rows = [(copy.format(number), int(label)) for number, copy, label in drawn]
    corpus = jaxsent.read_corpus([*rows, *((COPIES[0].format(n), n % 2) for n in range(20))])
    folds = list(folds_of(corpus, 4))
    for train, held in (own.splits.values() for own in [with_dev(corpus), *folds]):
        assert not numbers(train) & numbers(held)
        assert len(train) + len(held) == len(rows) + 20
    assert sum(len(fold.splits["test"]) for fold in folds) == len(rows) + 20


def test_copies_of_coin_flips_are_predicted_by_chance():
    flips = np.random.default_rng(0).integers(2, size=90).tolist()
    rows = [(f"Tea {number} came.", label) for number, label in enumerate(flips)] * 4
    assert jaxsent.train(data=rows, model="naive_bayes", folds=4).metrics["cv_accuracy"] < 65


def test_there_are_no_more_folds_than_texts():
    with pytest.raises(JaxsentError, match="from 2 to 2, the number of different texts"):
        jaxsent.train(data=[("good", 1), ("bad", 0)] * 9, model="naive_bayes", folds=3)
