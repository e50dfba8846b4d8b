import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.inference import mixed
from jaxsent.applied.text.examples import Example, reshaped
from jaxsent.corpora.encoding import children_of

MIXED = [
    "The food was delicious, but the service was terrible.",
    "Great screen, awful battery.",
    "I love the design. We got it on Monday. The strap is horrible. It came in a box.",
]
PLAIN = ["It is not very good.", "Lovely staff, and a great view.", "Slow, dirty and rude.", "Bad"]


@pytest.mark.parametrize("phrases", [True, False])
def test_a_text_is_mixed_if_it_has_clauses_of_both_polarities(phrases):
    found = jaxsent.load().predict([*MIXED, *PLAIN, ""], phrases=phrases)
    assert [p.mixed for p in found] == [True] * len(MIXED) + [False] * len(PLAIN) + [None]
    assert list(found.to_frame()["mixed"]) == [p.mixed for p in found]


def test_the_formats_have_it(cli):
    lines = cli("predict", "--format=json", "--nophrases", MIXED[0], PLAIN[0], "N/A").out
    assert [json.loads(line)["mixed"] for line in lines.splitlines()] == [True, False, None]
    rows = csv.DictReader(io.StringIO(cli("predict", "--format=csv", MIXED[0], PLAIN[0]).out))
    assert [row["mixed"] for row in rows] == ["True", "False"]


def test_a_model_without_a_tree_has_it_and_one_without_an_order_does_not():
    rows = [("very good", 1), ("very bad", -1)] * 20
    texts = ["very good, very bad", "very good, very good"]
    bag = jaxsent.train(data=rows, model="bag_of_words")
    assert [p.mixed for p in bag.predict(texts, phrases=False)] == [True, False]
    classes = jaxsent.train(data=rows, model="naive_bayes", unordered=True)
    assert [p.mixed for p in classes.predict(texts)] == [None, None]


@given(st.lists(st.lists(st.sampled_from(["a", "b", "c", ",", "But"]), min_size=1), min_size=1))
def test_it_is_what_a_walk_over_each_tree_finds(texts):
    rng = np.random.default_rng(0)
    with_breaks = (Example(tuple(own), breaks=tuple(range(5, len(own), 5))) for own in texts)
    trees = [reshaped(text, "random") for text in with_breaks]
    leanings = [rng.choice([-0.9, 0.9, 0, 0, 0.1], len(tree.labels)) for tree in trees]

    def walked(tree, own):
        clauses = set()
        for left, right in tree.children:
            at = tree.spans()[right][0]
            if at in tree.breaks or {",", "But"} & set(tree.words[at - 1 : at + 1]):
                clauses |= {own[left], own[right]}
        return {-0.9, 0.9} <= clauses

    found = mixed.are_mixed(trees, children_of(trees), np.concatenate(leanings))
    assert found.tolist() == list(map(walked, trees, leanings))
