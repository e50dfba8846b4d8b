"""Reading a typo as the word that it misspells."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.text.informal import common_words, is_ordinary, without_typo
from jaxsent.applied.text.vocabulary import RESPELT

LONG_WORDS = sorted(word for word in common_words() if len(word) > 8 and word.isalpha())
REAL = [
    *("soiled", "tatty", "scrummy", "grotty", "wurst", "dined", "puny", "scarcity", "beginner"),
    *("spotless", "Nastya", "nastya", "Hatem", "Anker", "Lovell", "Holliday", "VALLIANT"),
    *("Mayweather", "Goodfellow", "Killingsworth", "QQQ"),
]


@given(st.sampled_from(LONG_WORDS), st.integers(1, 7))
def test_a_slip_is_read_as_its_own_word_or_left(word, at):
    head, letter, tail = word[:at], word[at], word[at + 1 :]
    for typed in head + 2 * letter + tail, head + tail[0] + letter + tail[1:]:
        is_real = typed in common_words() or is_ordinary(typed)
        assert without_typo(typed) in ({typed} if is_real else {typed, word})


@pytest.mark.parametrize("word", REAL)
def test_a_real_word_or_a_name_is_never_read_as_another(word):
    correcting = dataclasses.replace(RESPELT, corrects_typos=True)
    form, vectors = correcting.form(word), base_embeddings()
    assert form.lower() == word.lower()
    assert form in vectors or not vectors.lookup([form], correcting).any()


def test_names_that_the_model_does_not_know_have_one_score():
    names = ["Zxqvik", "Nastyaa", "Hatemm", "Valliant"]
    other, *found = jaxsent.load().predict([f"I spoke to {name}." for name in names])
    assert [p.score for p in found] == pytest.approx([other.score] * len(found), abs=1e-5)


def test_a_model_that_was_saved_without_it_guesses_as_before():
    vectors, correcting = base_embeddings(), dataclasses.replace(RESPELT, corrects_typos=True)
    [word], [guess] = (vectors.lookup([own], RESPELT) for own in ("terrible", "terrbile"))
    np.testing.assert_array_equal(vectors.lookup(["terrbile"], correcting)[0], word)
    assert guess.any()
    assert not np.allclose(guess, word)


def test_the_bundled_model_gives_a_typo_its_word_s_score():
    word, typo = jaxsent.load().predict(["horrible", "horirble"])
    assert typo.score == pytest.approx(word.score, abs=1e-5)
