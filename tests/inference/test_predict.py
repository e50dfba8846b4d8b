import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.inference import scoring
from tests.samples import chain


@pytest.fixture(scope="module")
def model(phrase_run):
    return jaxsent.load(phrase_run)


def test_the_phrases_of_a_text(model):
    [prediction] = model.predict(" Not  very good")
    spans = [(p.text, p.start, p.end) for p in prediction.phrases]
    assert spans[2:] == [("good", 11, 15), ("very good", 6, 15), ("Not  very good", 1, 15)]
    assert prediction.score == prediction.phrases[-1].score
    assert prediction.phrases[3].score == pytest.approx(model.predict("very good")[0].score)


@given(st.lists(st.text(max_size=12), max_size=4))
def test_any_text_has_one_answer_with_true_offsets(model, texts):
    predictions = model.predict(texts)
    assert [p.text for p in predictions] == texts
    for prediction in predictions:
        assert sum(prediction.probabilities) == pytest.approx(1)
        assert all(prediction.text[p.start : p.end] == p.text != "" for p in prediction.phrases)


def test_unknown_words_and_blank_lines(model, tree_run):
    unknown, blank = model.predict(["zxqv blorp", ""])
    assert (unknown.label, blank.phrases) == (blank.label, ())
    unknown, blank = jaxsent.load(tree_run).predict(["(9 zxqv)", " "])
    assert unknown.probabilities == pytest.approx(blank.probabilities)


def test_an_answer_does_not_depend_on_its_neighbours(tree_run):
    model, inputs = jaxsent.load(tree_run), [chain(n) for n in (9, 1, 4, 2)]
    alone = [model.predict(tree)[0].probabilities for tree in inputs]
    np.testing.assert_allclose([p.probabilities for p in model.predict(inputs)], alone, atol=1e-5)


def test_long_inputs_are_scored(model, tree_run):
    [flat], [deep] = model.predict("very " * 5000), jaxsent.load(tree_run).predict(chain(5000))
    for prediction in flat, deep:
        assert len(prediction.phrases) == 9999
        assert np.isfinite([p.probabilities for p in prediction.phrases]).all()


def test_one_phrase_at_a_time_compiles_a_few_programs(model):
    before = scoring._predict._cache_size()
    for length in np.random.default_rng(0).integers(1, 30, 200):
        model.predict("good " * length)
    assert scoring._predict._cache_size() - before <= 8
