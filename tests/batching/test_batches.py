import functools
import itertools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxsent
from jaxsent.applied.inference import buckets
from jaxsent.applied.inference.reading import Reader
from jaxsent.applied.inference.scoring import outputs_of
from jaxsent.applied.text.examples import SHAPES, Example, reshaped
from jaxsent.applied.text.tokens import tokenise
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching import dealing
from jaxsent.batching.batches import PADDING, Shape, pack
from jaxsent.batching.dataset import NO_ROW, UNKNOWN, rows_needed
from jaxsent.batching.sequences import PHRASES
from jaxsent.batching.waves import TREES, waves_needed
from jaxsent.corpora.corpus import plain
from tests.samples import bracketed, chain, packed, trees

VOCABULARY = Vocabulary(("a", "b", "c"))
_pack = jax.jit(pack, static_argnums=(0, 3))


def dataset(layout, examples):
    return Reader(VOCABULARY, None, None).dataset(layout, examples, plain(5))


def in_shape(layout, examples, shape):
    """Pack up to 12 examples. Every call has arrays of the same sizes, and so one program."""
    data = dataset(layout, examples)
    padded = buckets.padded(data.examples, slice(0, len(examples)), 12, 1200)
    lexicon = data.lexicon._replace(rows=np.resize(data.lexicon.rows, 4))
    batch, sources = jax.device_get(
        _pack(layout, type(data)(padded, lexicon), np.arange(12), shape)
    )
    return batch, outputs_of(sources), data


@given(st.lists(bracketed, min_size=1, max_size=8))
def test_waves_hold_every_node_after_its_children(texts):
    forest, leaves, width = trees(" ".join(texts)), 160, 4
    batch, positions, data = in_shape(TREES, forest, Shape(60, width, leaves, 400))
    layout = batch.layout
    assert len(set(positions)) == len(positions) == sum(len(tree.labels) for tree in forest)
    depths = data.examples.structure.values[: data.examples.structure.offsets[-1], 2]
    inner = np.cumsum(np.bincount(depths)[::-1])[::-1].tolist()
    assert max(1, (layout.children >= 0).any(axis=(1, 2)).sum()) == waves_needed(inner, width)
    positions = iter(positions)
    for tree in forest:
        at = np.array([next(positions) for _ in tree.labels])
        rows = batch.rows[layout.words[at[: len(tree.words)]]]
        assert list(rows) == list(VOCABULARY.encode(tree.words))
        for parent, pair in zip(at[len(tree.words) :] - leaves, tree.children, strict=True):
            children = at[list(pair)]
            assert list(layout.children.reshape(-1, 2)[parent]) == list(children)
            assert list(layout.mentions[children]) == [2 * parent, 2 * parent + 1]
            assert (children < leaves + parent // width * width).all()
        assert layout.mentions[at[-1]] == layout.children.size


@given(st.lists(st.text("abcz", min_size=1, max_size=90), min_size=1, max_size=12))
def test_lanes_hold_each_phrase_in_one_piece(texts):
    batch, _, _ = in_shape(
        PHRASES, [Example(tuple(text)) for text in texts], Shape(12, 96, 1152, 12)
    )
    assert (batch.layout.words >= 0).any(axis=1).sum() == rows_needed(map(len, texts), 96)
    for number, text in enumerate(texts):
        mine = batch.layout.phrases == number
        assert list(batch.rows[batch.layout.words[mine]]) == list(VOCABULARY.encode(text))
        assert mine.any(axis=1).sum() == 1
        assert list(np.flatnonzero(batch.layout.starts[mine])) == [0]
        assert batch.layout.ends[number] == np.flatnonzero(mine)[-1]


def test_only_labelled_nodes_have_targets():
    batch, positions = packed(TREES, VOCABULARY, trees("(4 (_ a) (0 b))"), labelled=True)
    assert batch.targets.sum() == 2
    assert batch.targets[positions].tolist() == [[0] * 5, [1, 0, 0, 0, 0], [0, 0, 0, 0, 1]]


def test_trees_of_every_size_make_few_shapes():
    found = {buckets.for_trees(dataset(TREES, trees(chain(n))).examples) for n in range(1, 65)}
    assert len(found) <= 2


def test_a_row_outside_the_vocabulary_is_refused(tree_run, trees_dir):
    """JAX would read zeros for it, and say nothing."""
    model = jaxsent.load(tree_run)
    fewer = model.params._replace(words=model.params.words[:3])
    with pytest.raises(jaxsent.JaxsentError, match="another vocabulary"):
        jaxsent.fit(model.architecture, fewer, model.dataset(trees_dir), jax.random.key(0))


def random_forest(seed, sizes):
    rng = np.random.default_rng(seed)
    texts = (Example(tuple(rng.choice(list("abcz"), size).tolist())) for size in sizes)
    forest = (reshaped(text, rng.choice(list(SHAPES))) for text in texts)
    return [Example(t.words, (1,) * len(t.labels), t.children) for t in forest]


@pytest.mark.parametrize(("layout", "shards"), [(TREES, 1), (TREES, 3), (PHRASES, 1)])
def test_no_batch_overflows_its_shape_however_it_is_dealt(layout, shards):
    sizes = [*np.random.default_rng(0).integers(1, 30, 400).tolist(), 300, 2000]
    forest = random_forest(0, sizes)
    data = dataset(layout, forest if layout is TREES else [Example(t.words, (1,)) for t in forest])
    deal = dealing.plan_deal(layout, data, data.sizes(), 7, shards)
    assert len(deal.buckets) > 1

    @jax.jit
    def placed(key):
        found = []
        for bucket, ids in zip(
            deal.buckets, dealing.deal_out(deal, jax.device_put(data), data.ids, key), strict=True
        ):
            one = functools.partial(
                dealing.pack_minibatch, layout, jax.device_put(data), bucket.shape, shards
            )
            every = jax.vmap(
                lambda _, one=one, ids=ids: jax.vmap(one)(ids), axis_name=dealing.SHARDS
            )
            batches, sources = every(np.arange(shards))
            found.append((sources.ravel(), (batches.layout.words >= 0).sum()))
        return found

    for seed in range(5):
        sources, words = zip(*placed(jax.random.key(seed)), strict=True)
        sources = np.concatenate(sources)
        assert sorted(sources[sources >= 0]) == list(range(len(data.examples.labels.values)))
        assert sum(words) == sum(sizes)


@given(st.lists(st.integers(1, 70), min_size=1, max_size=6), st.integers(0, 99))
@settings(max_examples=200)
def test_a_text_s_bucket_holds_whatever_trees_the_parser_finds(lengths, seed):
    copies, breaks = 1 + seed % 20, tuple(itertools.accumulate(min(n, 64) for n in lengths))
    bucket = buckets.for_texts([np.diff([0, *breaks]).tolist()] * copies)
    for shape in SHAPES:
        tree = reshaped(Example((str(seed),) * breaks[-1], breaks=breaks[:-1]), shape)
        [(size, _)] = dataset(TREES, [tree]).profile.sizes
        assert waves_needed([copies * n for n in size.inner], bucket.width) <= bucket.waves


def padded_words(sizes):
    data = dataset(PHRASES, [Example(("a",) * size, (1,)) for size in sizes])
    deal = dealing.plan_deal(TREES, data, data.sizes(), 25)
    return sum((end - start) * shape.words for start, end, shape in deal.buckets)


def test_a_few_very_long_texts_do_not_make_every_batch_large():
    usual = np.random.default_rng(0).integers(1, 40, 5000).tolist()
    for sizes in usual, usual * 10, [*usual, 3000, 9000, 30_000], [*usual * 10, 30_000]:
        assert padded_words(sizes) < 1.25 * sum(sizes)


def test_an_epoch_has_every_example_once_in_batches_of_like_size():
    sizes = np.random.default_rng(0).integers(1, 50, 1003)
    data = dataset(PHRASES, [Example(("a",) * size, (1,)) for size in sizes])
    deal = dealing.plan_deal(PHRASES, data, data.sizes(), 25)
    [dealt], [other] = (dealing.deal_out(deal, data, data.ids, jax.random.key(k)) for k in (0, 1))
    assert sorted(dealt[dealt >= 0].tolist()) == list(range(1003))
    totals = np.where(dealt >= 0, sizes[dealt], 0).sum(axis=1)
    assert np.ptp(totals) < 0.05 * totals.mean()
    assert not {frozenset(ids) for ids in dealt.tolist()} & {
        frozenset(ids) for ids in other.tolist()
    }


def test_no_padding_is_scattered_to_a_real_row():
    """Many equal indices make a GPU's scatter slow, so padding's are all out of range."""
    data = jax.device_put(dataset(TREES, trees("(1 (2 a) (3 (2 b) (2 a))) (2 zz)")))
    batch, _ = dealing.pack_minibatch(TREES, data, Shape(4, 2, 8, 16), 1, np.array([-1, 0, 1]))
    batch = jax.device_get(dealing.looked_up(batch, data))
    assert sorted(batch.rows.tolist()) == [UNKNOWN, 1, 2, *[NO_ROW] * (len(batch.rows) - 3)]
    assert (batch.layout.words == PADDING).tolist() == [False] * 4 + [True] * 4
    assert (batch.layout.children == PADDING).sum() == 2 * (8 - 2)
    read = jax.grad(lambda rows: rows[batch.layout.words].sum())(np.zeros(8, np.float32))
    assert read.sum() == 4


def test_typed_text_meets_the_treebank_s_spellings():
    vocabulary = Vocabulary().fit([Example(("-LRB-", "Is", "n't", "``", "café"))])
    assert UNKNOWN not in vocabulary.encode(tokenise("(“ISN’T cafe\u0301”"))


def test_lemmas_and_pairs():
    phrase = Example(("were", "criticized"))
    assert Vocabulary(lemmatise=True).fit([phrase]).entries == ("be", "criticize")
    assert Vocabulary(pairs=True).fit([phrase]).entries == ("criticized", "were", "were criticized")
