import pytest
import sentencex
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from jaxsent import JaxsentError
from jaxsent.applied.text import memo, tokens
from jaxsent.applied.text.informal import gloss, run_together
from jaxsent.applied.text.markup import without_markup
from jaxsent.applied.text.tokens import MAX_SENTENCE_WORDS, as_typed, split_text, tokenise
from jaxsent.applied.text.vocabulary import RESPELT

PIECES = ["a", "No", "n't", "N'T", "’s", "-", "_", ".", "...", " ", "\n", '"', "(", "é", "😀", "5"]
PIECES += ["&amp;", "&#39;", "´", "#", "@", ":", ")", "dont", "www."]
texts = st.text(max_size=60) | st.lists(st.sampled_from(PIECES), max_size=30).map("".join)


@settings(max_examples=300)
@given(texts, st.booleans())
@example("a\ud800b \x1c a\u200bb", True)
def test_offsets_cover_the_text_in_order_without_its_spaces(text, respell):
    assume(without_markup(text).text == text)  # test_markup.py has the offsets of the others.
    offsets, split, *_ = split_text(text, "test", respell)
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


@pytest.mark.parametrize(
    ("text", "forms"),
    [
        ("isnt isn´t ISN&#39;T isn&amp;#39;t want", "is n't " * 4 + "want"),
        ("late:( fine :-))) <3 (so: yes)", "late 🙁 fine 🙂 ❤ ( so : yes )"),
        ("😍😍👎🏽!", "😍 😍 👎 !"),
        ("#SoVeryLate @Some_One https://example.org/a?b=c.", "# so very late @user link ."),
        ("#neveragain #WORSTPURCHASEEVER", "# never again # worst purchase ever"),
        ("#scarcity #Mayweather #thingswritershear", "# scarcity # mayweather # thingswritershear"),
        ("loooooong &quot;𝐛𝐢𝐠&quot;", 'looong " big "'),
    ],
)
def test_text_as_people_type_it(text, forms):
    assert RESPELT.forms(tokenise(text, True)) == forms.split()


def test_an_unknown_form_is_glossed_by_known_words():
    known = {"so", "soo", "good", "god", "never", "again", "q"}
    found = [" ".join(gloss(form, known)) for form in ("sooo", "goood", "qqq", "👎", "zxqv")]
    assert found == ["so", "good", "qqq", "thumbs down", "zxqv"]
    assert run_together("neveragain", known.__contains__) == ["never", "again"]


def test_the_libraries_get_a_bounded_window_and_sentences_are_found_across_it(monkeypatch):
    sizes, find = [], sentencex.get_sentence_boundaries
    monkeypatch.setattr(
        sentencex, "get_sentence_boundaries", lambda *a: sizes.append(len(a[1])) or find(*a)
    )
    _, split, *_ = split_text("It was Dr. Lee's idea. " * 2000, "test")
    assert split.breaks == tuple(range(7, 14_000, 7))
    assert max(sizes) <= 10_000


def test_sentences():
    _, split, *_ = split_text('Dr. Lee said "go." We went! no stop\n\nA new paragraph', "test")
    assert [split.words[start] for start, _ in split.sentence_spans()] == ["Dr.", "We", "no", "A"]


def test_an_overlong_sentence_is_split_at_a_pause():
    _, split, *_ = split_text("and so " * 20 + ", " + "on " * 5000, "test")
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


PIECES = [*"aIXdDnsp3#\"().,!?:;…'’“”$%/-", "nt", "do", "Mr", "etc", "...", "'s", "n't", "www"]


@settings(max_examples=1500)
@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join), st.booleans())
def test_the_quick_way_to_split_a_chunk_agrees_with_the_full_one(chunk, respell):
    full = (tokens._split_informal if respell else tokens._split)(chunk)
    assert tokens._split_common(chunk, respell) in ((), tuple(chunk[a:b] for a, b in full))


def test_common_chunks_take_the_quick_way():
    chunks = "good.", "(well-made),", "isn't", "#SoGood…", "12:"
    assert [len(tokens._split_common(chunk, True)) for chunk in chunks] == [2, 4, 2, 4, 2]


def test_a_memo_stays_small(monkeypatch):
    monkeypatch.setattr(memo, "_MOST_WORDS", 3)
    lengths = memo.Memo(len)
    words = ["a" * size for size in (1, 2, 3, 4, 500, 1)]
    assert [lengths[word] for word in words] == [1, 2, 3, 4, 500, 1]
    assert list(lengths) == ["aaaa", "a"]
