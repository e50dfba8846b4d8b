import pytest

import jaxsent
from jaxsent.corpora.demo import written_pairs
from jaxsent.corpora.trees import format_tree
from jaxsent.experiments.evaluation import probes
from tests.samples import trees


def found(text, name):
    forest = trees(f"(2 first) {text}")
    texts = [" ".join(phrase.words) for tree in forest for phrase in tree.phrases()]
    return [[texts[node] for node in case] for case in probes.find_cases(forest, 5)[name].nodes]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "(3 (3 (1 (1 (1 dull) (2 ,)) (2 but)) (3 fun)) (2 .))",
            [["dull ,", "fun", "dull , but fun"]],
        ),
        ("(3 (1 dull) (3 (2 ,) (3 (2 but) (3 fun))))", [["dull", "fun", "dull , but fun"]]),
        ("(3 (3 (3 good) (2 but)) (4 superb))", []),
        ("(3 (2 But) (3 fun))", []),
        ("(_ (1 (1 dull) (2 but)) (3 fun))", []),
    ],
)
def test_which_contrasts_count(text, expected):
    assert found(text, "but") == expected


def test_which_negations_count():
    text = "(2 (1 (2 (2 is) (2 n't)) (3 good)) (2 (2 (2 not) (1 bad)) (3 (2 never) (4 better))))"
    assert found(text, "treebank_negated_positives") == [["good", "is n't good"]]
    assert found(text, "treebank_negated_negatives") == [["bad", "not bad"]]


@pytest.mark.parametrize("name", ["negated_positives", "negated_negatives"])
def test_the_written_pairs(name):
    pairs = written_pairs(name)
    assert len(set(pairs)) >= 100
    assert all(plain != negated for plain, negated in pairs)
    bare = format_tree(pairs[0][1]).replace("_ ", "")
    assert bare.startswith("(((The) (acting)) ((((is) (not)) (")


def test_only_a_model_with_word_order_handles_both_negations(tree_run, trees_dir):
    cases = probes.find_cases(trees((trees_dir / "test.txt").read_text()), 5)
    names = ("treebank_negated_positives", "treebank_negated_negatives")
    tree, bag = (
        probes.probe(model, cases, 5)
        for model in (jaxsent.load(tree_run), jaxsent.train(model="bag_of_words", data=trees_dir))
    )
    assert [tree[name] for name in names] == [100, 100]
    assert min(bag[name] for name in names) == 0
    assert tree["but"] > bag["but"]
