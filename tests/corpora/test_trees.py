import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxsent import JaxsentError
from jaxsent.applied.text.examples import MAX_DEPTH, flatten
from jaxsent.corpora.corpus import Corpus, binarised
from jaxsent.corpora.trees import format_tree
from tests.samples import bracketed, chain, trees


def test_nodes_are_words_first_then_each_after_its_children():
    [tree] = trees("(4 (2 a) (3 (1 b) (0 c)))")
    assert tree.words == ("a", "b", "c")
    assert tree.labels == (2, 1, 0, 3, 4)
    assert tree.children == ((1, 2), (0, 3))
    assert tree.spans() == [(0, 1), (1, 2), (2, 3), (1, 3), (0, 3)]


@given(bracketed)
def test_writing_undoes_reading(text):
    assert [format_tree(tree) for tree in trees(text)] == [text]


@given(st.text("() 3a_\n", max_size=30))
def test_any_text_gives_whole_trees_or_a_message(text):
    with contextlib.suppress(JaxsentError):
        assert all(len(tree.labels) == 2 * len(tree.words) - 1 for tree in trees(text))


def test_a_no_break_space_stays_in_its_word():
    assert trees("(2 (2 café) (2 8\xa01\\/2))")[0].words == ("café", "8\xa01\\/2")


@pytest.mark.parametrize(
    "text",
    [
        "\n\n(3 (_ not) (1 bad))\r\n\r\n",
        "(3\n  (? not)\n\t(1 bad)\n)",
        "(3.0(-1 not)(1 bad))",
        "( (3 (not) (1 (0 bad))))",
    ],
)
def test_other_spellings_of_one_tree(text):
    assert trees(text) == trees("(3 (_ not) (1 bad))")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(3 (Great film) (2 .))", "line 1, column 5: found 'Great', expected a label from 0 to 4"),
        ("(2 a)\n(7 (2 a) (4 gem))", "line 2, column 2: found '7', expected a label from 0 to 4"),
        ("(2 (2 a)\n(2 b) c)", r"line 2, column 7: .* \(the tree opens on line 1\)"),
        ("(2 (2 a) (2 b)", "line 1, column 1: expected a '\\)'"),
        ("(2 a))", "column 6: found '\\)'"),
        ("(2 New York)", "column 8: found 'York'"),
        ("()", "expected a word or a node"),
        ("(2.5 a)", "found '2.5'"),
        ("My trees\n(2 a)", "line 1, column 1: found 'My'"),
    ],
)
def test_a_fault_is_located(text, message):
    with pytest.raises(JaxsentError, match=message):
        trees(text)


def test_depth_is_limited_only_by_the_stated_limit():
    words = MAX_DEPTH + 1  # A lone word has depth 0.
    assert len(trees(chain(words))[0].words) == words
    with pytest.raises(JaxsentError, match="at most 10,000"):
        trees(chain(words + 1))


def test_more_than_two_children_branch_to_the_right():
    assert trees("(4 (1 a) (2 b) (3 c) (0 d))") == trees("(4 (1 a) (_ (2 b) (_ (3 c) (0 d))))")


def test_binary_labels_drop_the_middle():
    def to_binary(examples, levels):
        return binarised(Corpus({"all": examples}, tuple(range(levels)), "")).splits["all"]

    assert to_binary(trees("(4 (2 a) (3 (1 b) (_ c)))"), 5)[0].labels == (-1, 0, -1, 1, 1)
    assert to_binary(trees("(2 (1 a) (3 b))"), 4)[0].labels == (0, 1, 1)


@pytest.mark.parametrize(("unit", "count"), [("sentences", 1), ("phrases", 3), ("nodes", 4)])
def test_flattening_keeps_labelled_phrases(unit, count):
    assert len(flatten(trees("(4 (2 a) (3 (2 a) (_ c)))"), unit)) == count
