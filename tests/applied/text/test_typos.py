"""Reading a typo as the word that it misspells."""

import dataclasses

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rapidfuzz.distance import OSA

import jaxsent
from jaxsent.applied.inference.checkpoint import base_embeddings
from jaxsent.applied.text.typos import Speller
from jaxsent.applied.text.vocabulary import RESPELT

words = st.text("abc", min_size=5, max_size=7)


@given(st.lists(words, max_size=60, unique=True), words)
def test_it_finds_what_a_search_of_every_word_does(known, typed):
    def is_typo_of(word):
        starts_alike = word[0] == typed[0] or word == typed[1] + typed[0] + typed[2:]
        return starts_alike and OSA.distance(word, typed) <= 1

    near = list(filter(is_typo_of, known))
    expected = [*(word for word in near if set(word) == set(typed)), *near, typed][0]
    assert Speller(known).corrected(typed) == expected


def test_a_short_word_is_corrected_only_to_its_own_letters():
    speller = Speller(["good", "bad"])
    assert [speller.corrected(word) for word in ("bda", "baad", "bap", "goop", "b4d")] == [
        *("bad", "bad"),
        *("bap", "goop", "b4d"),
    ]


def test_a_model_that_was_saved_without_it_guesses_as_before():
    vectors, correcting = base_embeddings(), dataclasses.replace(RESPELT, corrects_typos=True)
    [word], [guess] = (vectors.lookup([own], RESPELT) for own in ("terrible", "terrbile"))
    np.testing.assert_array_equal(vectors.lookup(["terrbile"], correcting)[0], word)
    assert guess.any()
    assert not np.allclose(guess, word)


def test_the_bundled_model_gives_a_typo_its_word_s_score():
    word, typo = jaxsent.load().predict(["horrible", "horirble"])
    assert typo.score == pytest.approx(word.score, abs=1e-5)
