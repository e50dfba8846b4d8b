import dataclasses
import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.inference import buckets, scoring
from jaxsent.applied.inference.inputs import line_requests
from jaxsent.applied.inference.model import pipeline_of
from tests.samples import chain


@pytest.fixture(scope="module")
def model(phrase_run):
    return jaxsent.load(phrase_run)


def test_the_phrases_of_a_text(model):
    [prediction] = model.predict(" Not  very good")
    spans = [(p.text, p.start, p.end) for p in prediction.phrases]
    assert [spans[2], spans[4]] == [("good", 11, 15), ("Not  very good", 1, 15)]
    assert prediction.score == prediction.phrases[-1].score
    assert prediction.phrases[3].score == pytest.approx(model.predict(spans[3][0])[0].score)


@given(st.lists(st.text(max_size=12), max_size=4))
def test_any_text_has_one_answer_with_true_offsets(model, texts):
    predictions = model.predict(texts)
    assert [p.text for p in predictions] == texts
    for prediction in predictions:
        assert prediction.unscored or sum(prediction.probabilities) == pytest.approx(1)
        assert all(prediction.text[p.start : p.end] == p.text != "" for p in prediction.phrases)


def test_unknown_words_are_all_one(model, tree_run):
    for own in model, jaxsent.load(tree_run):
        first, second = own.predict(["zxqv", "blorp"])
        assert first.probabilities == pytest.approx(second.probabilities)
        assert first.known == 0


def test_unknown_words_and_blank_lines(model, tree_run):
    for own in model, jaxsent.load(tree_run):
        unknown, *blanks = own.predict(["zxqv", "", " "])
        assert unknown.label in own.labels
        assert [(p.label, p.phrases, p.unscored) for p in blanks] == [(None, (), "blank")] * 2


def test_an_answer_does_not_depend_on_its_neighbours(tree_run):
    model, inputs = jaxsent.load(tree_run), [chain(n) for n in (9, 1, 4, 2)]
    alone = [model.predict(tree)[0].probabilities for tree in inputs]
    np.testing.assert_allclose([p.probabilities for p in model.predict(inputs)], alone, atol=1e-5)


def test_long_inputs_are_scored(model, tree_run):
    [flat], [deep] = model.predict("very " * 5000), jaxsent.load(tree_run).predict(chain(5000))
    for prediction in flat, deep:
        assert len(prediction.phrases) == 9999
        assert np.isfinite([p.probabilities for p in prediction.phrases]).all()


@pytest.fixture
def compiled():
    """Count the programs of prediction that have been compiled since the test began."""
    programs = scoring.predict_batch, scoring.parse_batch, scoring.parse_and_predict_batch
    for program in programs:
        program.by_shape.cache_clear()
    return lambda: sum(program.by_shape.cache_info().misses for program in programs)


def test_one_text_at_a_time_compiles_a_few_programs(compiled):
    model = jaxsent.load().replace(parser=dataclasses.replace(jaxsent.load().parser))
    for count in (rng := np.random.default_rng(0)).integers(1, 8, 300):
        model.predict("\n\n".join("good " * length for length in rng.integers(1, 60, count)))
    assert 0 < compiled() <= 6


def test_a_warm_model_has_nothing_left_to_compile(monkeypatch, compiled):
    monkeypatch.setattr("jaxsent.applied.inference.model.keep_compiled_programs", lambda: None)
    model = jaxsent.load().replace(parser=dataclasses.replace(jaxsent.load().parser)).warm_up()
    before = compiled()
    for count in 1, 9, 70, 900:
        model.predict([f"not {'so ' * (i % 50)}good unseen{count}" for i in range(count)])
    assert compiled() == before > 0


def test_a_text_of_sentences_has_one_prediction_and_each_one_s_phrases():
    texts = ["A warm, funny film.", "The ending drags.", "I loved it anyway!"]
    [whole], alone = jaxsent.load().predict("  ".join(texts)), jaxsent.load().predict(texts)
    assert [sentence.text for sentence in whole.sentences] == texts
    assert [s.score for s in whole.sentences] == pytest.approx([p.score for p in alone], abs=1e-4)
    assert {phrase.text for p in alone for phrase in p.phrases} < {p.text for p in whole.phrases}
    assert (whole.phrases[-1].text, whole.phrases[-1].score) == (whole.text, whole.score)


def test_a_line_is_a_tree_only_if_it_opens_like_one(model):
    lines = ["(3 (2 not) (1 bad))", "(3 stars)"]
    assert [p.text for p in model.predict(lines)] == ["not bad", "(3 stars)"]
    assert [p.text for p in model.predict(lines, input_format="text")] == lines


def test_something_that_is_not_text(model):
    with pytest.raises(jaxsent.JaxsentError, match="input 2 is a float"):
        model.predict(["good", 1.5])


def test_a_stream_is_answered_before_it_ends(model):
    requests = line_requests(itertools.repeat("good"), None, "endless", False)
    assert next(pipeline_of(model).answer(requests))[0].result.text == "good"


def test_embeddings_projected_in_blocks_give_what_their_vectors_do():
    model = jaxsent.load()
    many = " ".join(model.vocabulary.entries[2000:2300])
    for texts in ["Not baaad, quixotically", "a", "zxqv 🙂"], ["quixotically bad", many]:
        batch = model.batch(texts)
        plain = np.exp(jaxsent.apply(model.architecture, model.params, batch)[batch.roots])
        np.testing.assert_allclose(
            [p.probabilities for p in model.predict(texts)], plain, atol=1e-5
        )


def test_lists_scored_side_by_side_keep_their_order(monkeypatch, model):
    texts = [f"{'not ' * (i % 3)}{'very ' * (i % 5)}good" for i in range(203)]
    together = model.predict(texts)
    monkeypatch.setattr(buckets, "_MOST_CHARACTERS", 500)
    apart = model.predict(texts)
    assert [p.text for p in apart] == texts
    assert [p.score for p in apart] == pytest.approx([p.score for p in together], abs=1e-5)


def test_what_came_before_a_fault_is_answered(model, monkeypatch):
    def lines():
        yield from ["good"] * 95
        raise jaxsent.JaxsentError("a torn file")

    monkeypatch.setattr(buckets, "_MOST_CHARACTERS", 80)
    answers = []
    with pytest.raises(jaxsent.JaxsentError, match="torn"):
        answers.extend(pipeline_of(model).answer(line_requests(lines(), None, "file", False)))
    assert [a.number for chunk in answers for a in chunk] == list(range(1, 96))


def test_a_typed_line_is_answered_before_the_next_is_read(model):
    lines = iter(["good", "bad"])
    answers = pipeline_of(model).answer(line_requests(lines, None, "", False), interactive=True)
    assert ([a.result.text for a in next(answers)], list(lines)) == (["good"], ["bad"])
