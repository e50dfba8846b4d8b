import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from jaxsent import JaxsentError
from jaxsent.text.tokens import MAX_SENTENCE_WORDS, as_typed, split_text, tokenise

PIECES = ["a", "No", "n't", "N'T", "’s", "-", "_", ".", "...", " ", "\n", '"', "(", "é", "😀", "5"]
texts = st.text(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@given(texts)
@example("a\ud800b \x1c a\u200bb")
def test_offsets_cover_the_text_in_order_without_its_spaces(text):
    offsets, split = split_text(text, "test")
    assert split.words == tuple(text[a:b] for a, b in offsets)
    assert all(split.words)
    edges = [edge for span in offsets for edge in span]
    assert edges == sorted(edges)
    assert "".join(split.words).replace("\u200b", "") == "".join(text.replace("\u200b", "").split())
    assert all(start < end for start, end in split.sentence_spans()) or not offsets


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("I can't, and WON'T.", "I ca n't , and WO N'T ."),
        ("It’s “well-made” (mostly)", "It ’s “ well-made ” ( mostly )"),
        ("Mr. O'Neil of McDonald's", "Mr. O'Neil of McDonald 's"),
        ("good--but slow—and long...", "good -- but slow — and long ..."),
        ("see https://example.org/a_b-c?d=1!", "see https://example.org/a_b-c?d=1 !"),
        ("wow😀 👍🏽 3.5/5", "wow 😀 👍🏽 3.5/5"),
    ],
)
def test_tokens_are_the_treebank_s(text, tokens):
    assert tokenise(text) == tuple(tokens.split())


def test_sentences():
    _, split = split_text('Dr. Lee said "go." We went! no stop\n\nA new paragraph', "test")
    assert [split.words[start] for start, _ in split.sentence_spans()] == ["Dr.", "We", "no", "A"]


def test_an_overlong_sentence_is_split_at_a_pause():
    _, split = split_text("and so " * 20 + ", " + "on " * 5000, "test")
    sizes = [end - start for start, end in split.sentence_spans()]
    assert (sizes[0], max(sizes), sum(sizes)) == (41, MAX_SENTENCE_WORDS, 5041)


@pytest.mark.parametrize(("unit", "limit"), [("a ", "words"), ("aaaaaaaaaaa", "characters")])
def test_a_text_past_the_limits(unit, limit):
    with pytest.raises(JaxsentError, match=f"here: an input may have at most .* {limit}"):
        split_text(unit * 100_001, "here")


def test_a_typed_sentence_is_tokenised_as_it_was():
    words = ("It", "'s", "not", "bad", ",", "is", "n't", "it", "?")
    assert as_typed(words) == "It's not bad, isn't it?"
    assert tokenise(as_typed(words)) == words
