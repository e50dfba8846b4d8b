import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.tokens import tokenise
from jaxsent.applied.text.vocabulary import UNKNOWN, Vocabulary
from jaxsent.batching import sequences, waves
from jaxsent.batching.batches import Packing, distinct_rows, with_targets
from jaxsent.corpora.targets import plain
from tests.samples import bracketed, chain, trees

VOCABULARY = Vocabulary(("a", "b", "c"))


@given(st.lists(bracketed, min_size=1, max_size=8))
def test_waves_hold_every_node_after_its_children(texts):
    forest = trees(" ".join(texts))
    encoded = waves.encode(VOCABULARY, forest)
    packed = waves.pack(encoded, Packing(len(VOCABULARY), 8, 4))
    layout, positions = packed.batch.layout, iter(packed.positions)
    leaves, width = len(layout.words), layout.children.shape[1]
    assert len(set(packed.positions)) == len(packed.positions)
    for tree, rows in zip(forest, encoded, strict=True):
        at = np.array([next(positions) for _ in tree.labels])
        assert list(packed.batch.rows[layout.words[at[: len(tree.words)]]]) == list(rows.rows)
        for parent, pair in zip(at[len(tree.words) :] - leaves, tree.children, strict=True):
            children = at[list(pair)]
            assert list(layout.children.reshape(-1, 2)[parent]) == list(children)
            assert list(layout.mentions[children]) == [2 * parent, 2 * parent + 1]
            assert (children < leaves + parent // width * width).all()
        assert layout.mentions[at[-1]] == layout.children.size


@given(st.lists(st.text("abcz", min_size=1, max_size=90), min_size=1, max_size=12))
def test_lanes_hold_each_phrase_in_one_piece(texts):
    encoded = sequences.encode(VOCABULARY, [Example(tuple(text)) for text in texts])
    batch = sequences.pack(encoded, Packing(len(VOCABULARY), 12, 4)).batch
    for number, phrase in enumerate(encoded):
        mine = batch.layout.phrases == number
        assert list(batch.rows[batch.layout.words[mine]]) == list(phrase.rows)
        assert mine.any(axis=1).sum() == 1
        assert list(np.flatnonzero(batch.layout.starts[mine])) == [0]
        assert batch.layout.ends[number] == np.flatnonzero(mine)[-1]


def test_only_labelled_nodes_have_targets():
    encoded = waves.encode(VOCABULARY, trees("(4 (_ a) (0 b))"))
    packed = waves.pack(encoded, Packing(len(VOCABULARY), 4, 4))
    targets = with_targets(packed, np.concatenate([e.labels for e in encoded]), plain(5)).targets
    assert targets.sum() == 2
    assert targets[packed.positions].tolist() == [[0] * 5, [1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]


def test_trees_of_every_size_make_few_shapes():
    encoded = waves.encode(VOCABULARY, trees(" ".join(chain(n) for n in range(1, 65))))
    layouts = [waves.pack([tree], Packing(len(VOCABULARY), 16, 1)).batch.layout for tree in encoded]
    assert len({tuple(array.shape for array in layout) for layout in layouts}) <= 6


@pytest.mark.parametrize("row", [-1, 4])
def test_a_row_outside_the_vocabulary_is_refused(row):
    with pytest.raises(IndexError):
        distinct_rows(np.array([1, row]), 8, Packing(4, 1))


def test_typed_text_meets_the_treebank_s_spellings():
    vocabulary = Vocabulary().fit([Example(("-LRB-", "Is", "n't", "``", "café"))])
    assert UNKNOWN not in vocabulary.encode(tokenise("(“ISN’T cafe\u0301”"))


def test_lemmas_and_pairs():
    phrase = Example(("were", "criticized"))
    assert Vocabulary(lemmatise=True).fit([phrase]).entries == ("be", "criticize")
    assert Vocabulary(pairs=True).fit([phrase]).entries == ("criticized", "were", "were criticized")
