import functools
import shutil

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.inference import parsing
from jaxsent.applied.inference.locations import (
    BASE_EMBEDDINGS,
    BUNDLED_FOLDER,
    FROZEN_PARSER,
    PARSERS,
)
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import AS_TYPED
from jaxsent.batching.sequences import SPANS
from jaxsent.models.parser import as_structure, best_splits, inner_nodes
from tests.samples import bracketed, packed, trees

_as_structure = jax.jit(as_structure)


@pytest.mark.parametrize("words", [2, 3, 5, 8])
def test_cky_finds_the_best_tree_whatever_the_padding(words):
    scores = np.random.default_rng(words).normal(size=(64, 64)).astype(np.float32)

    @functools.cache
    def best(i, j):
        return 0 if i == j else scores[i, j] + max(best(i, k) + best(k + 1, j) for k in range(i, j))

    batch, _ = packed(SPANS, AS_TYPED, trees(f"({'(a) ' * words})"))
    found = jax.jit(lambda: inner_nodes(best_splits(scores[None], np.array(words)), batch.layout))()
    starts, ends = np.array(found)[:, 1:words]
    assert scores[starts, ends - 1].sum() == pytest.approx(best(0, words - 1), abs=1e-5)


@given(st.lists(bracketed, min_size=1, max_size=3))
def test_the_nodes_that_split_at_each_word_give_the_trees_back(texts):
    forest, spans, first = trees(" ".join(texts)), np.arange(64)[:, None] + [0, 1], 0
    expected = []
    for tree in forest:  # The reader, too, numbers nodes by their ends and then the shorter first.
        own, depths = tree.spans(), [0] * len(tree.labels)
        for node, (left, right) in reversed(list(enumerate(tree.children, len(tree.words)))):
            spans[first + own[right][0]] = np.add(own[node], first)
            depths[left] = depths[right] = depths[node] + 1
        expected += [
            [*pair, d] for pair, d in zip(tree.children, depths[len(tree.words) :], strict=True)
        ]
        first += len(tree.words)
    assert _as_structure(*spans.T)[: len(expected)].tolist() == expected


def test_brackets_leave_out_words_and_the_whole(tmp_path):
    parser, words = jaxsent.load().parser, ("the", "film", "is", "dull")
    [parsed] = parsing.parse(parser, [Example(words)])
    assert parsed.spans()[4:] == [(0, 2), (2, 4), (0, 4)]
    (tmp_path / "gold.txt").write_text("((((the) (film)) (is)) (dull))")
    assert jaxsent.evaluate(parser, tmp_path / "gold.txt") == {"count": 1, "brackets": 50}


def test_a_parser_learns_unlabelled_brackets_and_can_be_used(trees_dir, tree_run, tmp_path):
    bare = (trees_dir / "train.txt").read_text().translate(str.maketrans("01234", "_____"))
    (tmp_path / "bare.txt").write_text(bare)
    settings = {"dim": 16, "epochs": 10, "batch_size": 8, "learning_rate": 0.01, "dropout": 0}
    jaxsent.train(model="parser", data=tmp_path / "bare.txt", workdir=tmp_path / "run", **settings)
    assert jaxsent.evaluate(jaxsent.load(tmp_path / "run"), trees_dir)["brackets"] > 95
    model = jaxsent.load(tree_run, parser=tmp_path / "run")
    [prediction] = model.predict("plot is dull but cast is not bad")
    assert "plot is dull but" in {phrase.text for phrase in prediction.phrases}


def test_a_parse_does_not_depend_on_its_neighbours():
    texts = [Example(tuple(("a warm and very funny film , " * n).split())) for n in (1, 4, 2, 1, 1)]
    parse = functools.partial(parsing.parse, jaxsent.load().parser)
    assert parse(texts) == [parse([text])[0] for text in texts]


def test_the_bundled_files_are_those_that_were_saved(tmp_path):
    copy = shutil.copytree(BUNDLED_FOLDER, tmp_path / "copy")  # Only elsewhere are they checked.
    assert jaxsent.load(copy).vectors.digest == jaxsent.load().vectors.digest
    assert jaxsent.load(copy / "parser").vectors.digest == BASE_EMBEDDINGS
    assert [jaxsent.load(copy / folder.name).digest for folder in PARSERS.values()] == list(PARSERS)


def test_the_bundle_is_small():
    everything = sum(path.stat().st_size for path in BUNDLED_FOLDER.rglob("*"))
    assert everything < 40_000_000


def test_the_bundled_models_on_the_dev_sentences(sst_dir):
    on_dev = functools.partial(jaxsent.evaluate, data="sst", split="dev", data_dir=sst_dir)
    assert on_dev(jaxsent.load(PARSERS[FROZEN_PARSER]))["brackets"] > 76
    assert on_dev(jaxsent.load(), from_text=True)["binary_root"] > 86


def test_negation_at_a_distance_is_learned():
    texts = ["It is {}a film that anyone could love", "The ending is {}dull."]
    loved, dull = jaxsent.load().predict([text.format("") for text in texts])
    unloved, not_dull = jaxsent.load().predict(map(str.format, texts, ["not ", "not at all "]))
    assert (loved.polarity, dull.polarity) == ("positive", "negative")
    assert unloved.score < 0 < not_dull.score
    assert unloved.label < 2 <= not_dull.label
