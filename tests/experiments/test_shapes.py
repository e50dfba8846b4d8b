"""Trees of a fixed shape, in place of the gold or the parsed ones."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.text.examples import SHAPES, Example, reshaped
from jaxsent.corpora.trees import format_tree
from tests.samples import SMALL, same, trees

GOLD = "(4 (0 a) (3 (2 (1 b) (1 c)) (0 d)))"


@pytest.mark.parametrize(
    ("shape", "expected"),
    [
        ("left", "(4 (_ (_ (0 a) (1 b)) (1 c)) (0 d))"),
        ("right", "(4 (0 a) (3 (1 b) (_ (1 c) (0 d))))"),
        ("balanced", "(4 (_ (0 a) (1 b)) (_ (1 c) (0 d)))"),
    ],
)
def test_a_node_keeps_its_label_only_if_its_span_is_in_the_gold_tree(shape, expected):
    assert format_tree(reshaped(trees(GOLD)[0], shape), "01234") == expected


@given(st.integers(1, 30), st.sets(st.integers(1, 29)), st.sampled_from(list(SHAPES)))
def test_every_sentence_is_a_node_and_the_tree_is_always_the_same(size, breaks, shape):
    text = Example(tuple(map(str, range(size))), (3,), None, tuple(sorted(breaks & {*range(size)})))
    tree = reshaped(text, shape)
    spans = tree.spans()
    assert all(spans[left][1] == spans[right][0] for left, right in tree.children)
    assert set(text.sentence_spans()) <= set(spans)
    assert (spans[-1], tree.label, reshaped(tree, shape)) == ((0, size), 3, tree)


def test_the_shape_is_saved_and_used_for_every_input(trees_dir, tree_run, tmp_path):
    jaxsent.train(model="rntn", data=trees_dir, trees="left", workdir=tmp_path, **SMALL)
    model = jaxsent.load(tmp_path)
    typed, given = model.predict(["a b c d", GOLD])
    assert [p.text for p in typed.phrases[4:]] == ["a b", "a b c", "a b c d"]
    assert typed == given
    compared = jaxsent.compare([tree_run, tmp_path], trees_dir, metric="fine_all").data
    own = [jaxsent.evaluate(jaxsent.load(run), trees_dir) for run in (tree_run, tmp_path)]
    assert [group["mean"] for group in compared["groups"]] == pytest.approx(
        [x["fine_all"] for x in own]
    )
    assert compared["count"] == own[0]["count"]


def test_from_root_labels_and_a_fixed_shape_the_gold_tree_teaches_nothing(tmp_path):
    def trained(text):
        (tmp_path / "trees.txt").write_text(f"{text}\n(0 (1 b) (4 a))\n")
        settings = {"trees": "random", "train_on": "sentences", "dim": 4, "epochs": 1}
        return jaxsent.train(model="rnn", data=tmp_path / "trees.txt", **settings)

    assert same(trained(GOLD), trained("(4 (1 (3 a) (3 b)) (0 (2 c) (2 d)))"))


def test_a_model_with_no_tree_is_refused():
    with pytest.raises(JaxsentError, match="composes over a tree"):
        jaxsent.train(model="bag_of_words", trees="left")


def test_the_table_of_shapes(trees_dir, tmp_path):
    settings = {"data": trees_dir, "dim": 3, "epochs": 1, "seeds": 1, "rows": ["rntn_roots"]}
    rows = jaxsent.reproduce("trees", workdir=tmp_path, **settings).data["rows"]
    assert list(rows) == [f"rntn_roots, {shape}" for shape in ("parsed", *SHAPES)]
    assert [row["p_value"] is None for row in rows.values()] == [True, False, False, False, False]


def test_given_tokens_are_not_split_again(cli):
    line = "It 's -LRB- not -RRB- bad . <b>"
    [prediction] = jaxsent.load().predict(line, input_format="tokens")
    assert [phrase.text for phrase in prediction.phrases[:8]] == line.split()
    assert len(prediction.sentences) == 1
    printed = cli("predict", "--input_format=tokens", "--format=trees", line).out
    assert trees(printed)[0].words == tuple(line.split())
