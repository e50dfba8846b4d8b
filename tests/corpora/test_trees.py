import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.text.examples import MAX_DEPTH, flatten
from jaxsent.corpora.corpus import Corpus, binarised
from jaxsent.corpora.trees import format_tree, from_dependencies, is_tree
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


PENN = """
( (S
    (NP-SBJ-1 (DT The) (NN soup) )
    (VP (VBD was) (RB not)
      (S (NP-SBJ (-NONE- *-1) ))
      (ADJP (JJ hot) ))
    (. .) ))

(ROOT (S (NP (PRP We)) (, ,) (VP (VBD left))))
"""
BARE = "(((The) (soup)) (((was) ((not) (hot))) (.))) ((We) ((,) (left)))"


def conllu(words, heads, label=None):
    rows = [
        f"{i}\t{word}\t_\t_\t_\t_\t{head}\t_\t_\t_\n"
        for i, (word, head) in enumerate(zip(words.split(), heads, strict=True), start=1)
    ]
    return "# sent_id = a\n" + f"# label = {label}\n" * (label is not None) + "".join(rows) + "\n"


SENTENCES = conllu("not very good", [3, 3, 0], 1) + conllu("the soup rocks !", [2, 3, 0, 3], 4)


def shape(tree):
    return format_tree(tree).replace("_ ", "")


def test_penn_trees_lose_their_tags_and_traces():
    assert trees(PENN) == trees(BARE)
    assert trees("(3 (NP (DT a) (NN gem)))") == trees("(ROOT (3 (a) (gem)))")
    with pytest.raises(JaxsentError, match="must have a word"):
        trees("(S (NP (-NONE- *)))")


@pytest.mark.parametrize(
    "text",
    [
        *("(3 stars)", "(I (really) liked it)", "(S (UK 8)) was too small", "(WOW (I LOVE IT))"),
        *("(USA (NY))", "((hugs))", "(Update (May 3): broken)", "# label = bad", "1\tgood"),
    ],
)
def test_prose_that_opens_like_a_tree_is_prose(text):
    assert not is_tree(text)


@pytest.mark.parametrize(
    ("heads", "expected"),
    [
        ([2, 0, 4, 2, 2], "((((a) (b)) ((c) (d))) (e))"),
        ([4, 4, 4, 0, 4], "((a) ((b) (((c) (d)) (e))))"),
        ([2, 3, 0, 5, 2], "((((a) (b)) (c)) ((d) (e)))"),  # The arc from b to e crosses the root.
        ([0, 1, 0, 3, 3], "(((a) (b)) (((c) (d)) (e)))"),
    ],
)
def test_a_head_takes_its_nearest_dependents_first(heads, expected):
    assert shape(from_dependencies("abcde", heads)) == expected


@given(st.permutations(range(8)), st.randoms(use_true_random=False))
def test_any_dependency_tree_keeps_its_words_in_order(order, rng):
    heads = [0] * 8
    for at, word in enumerate(order[1:], start=1):
        heads[word] = rng.choice(order[:at]) + 1
    tree = from_dependencies("abcdefgh", heads, 3)
    spans = tree.spans()
    assert (len(spans), spans[-1], tree.label) == (15, (0, 8), 3)
    assert all(spans[left][1] == spans[right][0] for left, right in tree.children)


def test_conllu_skips_multiword_tokens_and_empty_nodes():
    rest = "\t_" * 8 + "\n"
    text = conllu("ca n't go", [3, 3, 0], 1).replace("1\tca", f"1-2\tcan't{rest}1\tca")
    text = "# newdoc\n\n" + text.replace("3\tgo", f"2.1\tgo{rest}3\tgo") + conllu("ok", [0])
    assert list(map(format_tree, trees(text))) == ["(1 (_ ca) (_ (_ n't) (_ go)))", "(_ ok)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (conllu("a b", [2, 1]), "line 1: the heads make no tree"),
        (conllu("a b", [0, 9]), "line 1: the heads make no tree"),
        (conllu("a b", [0, "_"]), "line 3: expected word 2"),
        (conllu("a", [0], -1), "line 2: found '-1', expected a label from 0 to 4"),
        (SENTENCES.replace("\n\n", "\n"), "line 8: expected word 4"),
    ],
)
def test_a_fault_in_conllu_is_located(text, message):
    with pytest.raises(JaxsentError, match=message):
        trees(text)


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        (PENN, ["The soup was not hot .", "We , left"]),
        (SENTENCES, ["not very good", "the soup rocks !"]),
        (
            "(3\n  (2 not)\n  (1 bad)\n)\n(so good\n  (really)\n",
            ["not bad", "(so good", "  (really)"],
        ),
        ("(S (UK 8)) is small\n\nbad\n", ["(S (UK 8)) is small", "", "bad"]),
        ("# good\n\nbad\n", ["# good", "", "bad"]),
    ],
)
def test_predict_answers_each_tree_of_a_file(cli, phrase_run, content, texts):
    result = cli("predict", f"--checkpoint={phrase_run}", "--format=json", stdin=content.encode())
    assert [json.loads(line)["text"] for line in result.out.splitlines()] == texts


def test_a_folder_of_conllu_is_trained_on_and_measured(tmp_path):
    for name in "train", "dev", "test":
        (tmp_path / f"{name}.conllu").write_text(SENTENCES * 10)
    model = jaxsent.train(model="rnn", data=tmp_path, dim=4, epochs=20, batch_size=4)
    assert jaxsent.evaluate(model, tmp_path)["fine_root"] == 100
    assert jaxsent.evaluate(model, tmp_path / "dev.conllu")["count"] == 20


def test_a_list_of_trees_is_read_as_their_file_is(tmp_path):
    texts = ["(1 (2 not) (3 good))", "(4 superb)", "(S (NP (PRP It)) (VP (VBZ works)))"]
    (tmp_path / "trees.txt").write_text("\n".join(texts))
    expected = jaxsent.read_corpus(tmp_path / "trees.txt")
    assert jaxsent.read_corpus(texts) == jaxsent.read_corpus(iter(texts)) == expected
    assert jaxsent.read_corpus([texts, tmp_path / "trees.txt"]) == expected + expected


def test_a_tree_may_have_its_label_beside_it_among_texts():
    rows = [("(_ (_ not) (1 bad))", 3), ("so bad", 1), "(2 (_ a) (_ film))", ("(_ fun)", 3)]
    corpus = jaxsent.read_corpus(rows)
    assert corpus.labels == (1, 2, 3)
    assert [(e.words, e.labels, e.children) for e in corpus.splits["train"]] == [
        (("not", "bad"), (-1, 0, 2), ((0, 1),)),
        (("so", "bad"), (0,), None),
        (("a", "film"), (-1, -1, 1), ((0, 1),)),
        (("fun",), (2,), ()),
    ]
    with pytest.raises(JaxsentError, match="row 1 has the label 1, and its tree's root has 3"):
        jaxsent.read_corpus([("(3 (2 not) (1 bad))", 1)])


@pytest.mark.parametrize("name", ["rnn", "naive_bayes"])
def test_trees_and_texts_are_trained_on_together(name):
    rows = [("(_ (_ very) (_ fun))", "positive"), ("so very dull", "negative")] * 10
    model = jaxsent.train(model=name, data=rows, dim=4, epochs=20, batch_size=4)
    assert "(_" not in model.vocabulary
    figures = jaxsent.evaluate(model, [*rows, ("(_ (_ very) (_ fun))", "negative")], errors=5)
    assert [(row["row"], row["text"]) for row in figures["errors"]] == [(21, "very fun")]


def test_a_parser_learns_penn_trees_and_writes_trees(tmp_path):
    (tmp_path / "penn.mrg").write_text(PENN * 20)
    settings = {"dim": 16, "epochs": 10, "batch_size": 8, "learning_rate": 0.01, "dropout": 0}
    parser = jaxsent.train(model="parser", data=tmp_path / "penn.mrg", **settings)
    soup, blank, word = parser.parse(["The soup was not hot.", "", "("])
    assert (trees(soup), blank, word) == (trees(BARE)[:1], "", "(_ -LRB-)")
