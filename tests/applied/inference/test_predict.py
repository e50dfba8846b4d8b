import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.inference import chunking
from jaxsent.applied.inference.inputs import line_requests
from jaxsent.applied.inference.model import pipeline_of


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
    monkeypatch.setattr(chunking, "_MOST_WORDS", 100)
    apart = model.predict(texts)
    assert [p.text for p in apart] == texts
    assert [p.score for p in apart] == pytest.approx([p.score for p in together], abs=1e-5)


def test_what_came_before_a_fault_is_answered(model, monkeypatch):
    def lines():
        yield from ["good"] * 95
        raise jaxsent.JaxsentError("a torn file")

    monkeypatch.setattr(chunking, "_MOST_REQUESTS", 20)
    answers = []
    with pytest.raises(jaxsent.JaxsentError, match="torn"):
        answers.extend(pipeline_of(model).answer(line_requests(lines(), None, "file", False)))
    assert [a.number for chunk in answers for a in chunk] == list(range(1, 96))


def test_a_typed_line_is_answered_before_the_next_is_read(model):
    lines = iter(["good", "bad"])
    answers = pipeline_of(model).answer(line_requests(lines, None, "", False), interactive=True)
    assert ([a.result.text for a in next(answers)], list(lines)) == (["good"], ["bad"])
