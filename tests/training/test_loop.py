"""`Model.batch`, `Model.batches` and `jaxsent.loss`, from which users make loops of their own."""

import jax
import numpy as np
import optax
import pytest

import jaxsent
from jaxsent import JaxsentError
from tests.samples import SMALL, history

TREE = "(1 (2 not) (3 good))"


@pytest.fixture(scope="module")
def model(tree_run):
    return jaxsent.load(tree_run)


def loss_of(model, batch, **options):
    return float(jaxsent.loss(model.architecture, model.params, batch, **options))


def by_hand(model, tree, levels):
    """The mean of −log p over a tree's labelled nodes, from `predict`."""
    [prediction] = model.predict([tree])
    pairs = zip(prediction.phrases, levels, strict=True)
    return -np.mean([np.log(phrase.probabilities[k]) for phrase, k in pairs if k is not None])


@pytest.mark.parametrize("which", ["tree_run", "phrase_run", None])
def test_the_loss_is_the_mean_cross_entropy_of_the_labelled_nodes(which, request):
    model = jaxsent.load(which and request.getfixturevalue(which))
    assert loss_of(model, model.batch([TREE])) == pytest.approx(
        by_hand(model, TREE, [2, 3, 1]), rel=1e-4
    )
    partly = model.batch(["(1 (_ not) (ADJ good))", "raw text has no label"])
    assert loss_of(model, partly) == pytest.approx(by_hand(model, TREE, [None, None, 1]), rel=1e-4)


def test_it_is_the_loss_that_train_reports(trees_dir, tmp_path):
    """One step sees all the data, and its loss is taken before the update."""
    still = {"l2": 0, "l2_words": 0, "l2_tensor": 0, "dropout": 0, "rare_dropout": 0}
    settings = {"model": "rntn", "dim": 8, "batch_size": 320, "averaging": 0, **still}
    first = jaxsent.train(data=trees_dir, epochs=1, **settings)
    jaxsent.train(data=trees_dir, epochs=2, workdir=tmp_path, **settings)
    [batch] = first.batches(trees_dir, batch_size=320)
    assert loss_of(first, batch) == pytest.approx(history(tmp_path)[1]["train_loss"], rel=1e-5)


def test_the_hand_derived_gradients_are_those_of_jax(model):
    auto, hand = (
        jax.grad(jaxsent.loss, 1)(model.architecture, model.params, model.batch(TREE), gradients=g)
        for g in ("auto", "hand")
    )
    assert np.abs(auto.words).max() > 0
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), auto, hand)


def test_dropout_needs_a_key_and_a_batch_needs_labels(model):
    batch = model.batch(TREE)
    assert loss_of(model, batch, dropout=0.5, key=jax.random.key(0)) != loss_of(model, batch)
    with pytest.raises(JaxsentError, match="needs a key"):
        loss_of(model, batch, dropout=0.5)
    with pytest.raises(JaxsentError, match="no labels"):
        loss_of(model, model.batch("not good"))


def test_a_label_off_the_scale_is_left_out_aloud(model, caplog):
    assert np.sum(model.batch("(7 (2 not) (3 good))").targets) == 2
    assert "labels above 4" in caplog.text


def test_a_two_class_model_takes_the_treebanks_labels_by_polarity(trees_dir):
    model = jaxsent.train(model="rnn", data=trees_dir, binary=True, **SMALL | {"epochs": 1})
    assert loss_of(model, model.batch(TREE)) == pytest.approx(
        by_hand(model, TREE, [None, 1, 0]), rel=1e-4
    )
    labels = [k for tree in jaxsent.read_corpus(trees_dir).splits["dev"] for k in tree.labels]
    total = sum(batch.targets.sum(0) for batch in model.batches(trees_dir, split="dev"))
    assert list(total) == [sum(k < 2 for k in labels), sum(k > 2 for k in labels)]


@pytest.mark.parametrize("which", ["tree_run", "phrase_run"])
def test_an_epoch_has_every_label_once_in_a_seeded_order(which, request, trees_dir):
    model, corpus = jaxsent.load(request.getfixturevalue(which)), jaxsent.read_corpus(trees_dir)
    first, again, other = (
        np.array([b.targets.sum(0) for b in model.batches(corpus, 30, seed)]) for seed in (0, 0, 1)
    )
    counts = np.bincount([k for tree in corpus.splits["train"] for k in tree.labels])
    assert list(first.sum(0)) == list(other.sum(0)) == list(counts)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_rows_of_text_keep_their_weights_and_their_new_words():
    model, rows = (
        jaxsent.load(),
        [("A splendiferous kettle.", 4, 3), ("It was grottily made", 0, 1)],
    )
    [batch] = model.batches(jaxsent.read_corpus(rows, labels="0,1,2,3,4"))
    good, bad = model.predict([text for text, _, _ in rows])
    expected = -(3 * np.log(good.probabilities[4]) + np.log(bad.probabilities[0])) / 4
    assert loss_of(model, batch) == pytest.approx(expected, rel=1e-4)


def test_polarities_allow_either_of_their_levels(model):
    [batch] = model.batches([("good", "positive"), ("bad", "negative")])
    good, bad = (p.probabilities for p in model.predict(["good", "bad"]))
    expected = -(np.log(sum(good[3:])) + np.log(sum(bad[:2]))) / 2
    assert loss_of(model, batch) == pytest.approx(expected, rel=1e-3)


def test_a_short_loop_trains_a_fresh_model_and_compiles_little(model, trees_dir):
    optimizer, traces = optax.adam(0.01), []

    @jax.jit
    def step(params, state, batch):
        traces.append(1)
        gradient = jax.grad(jaxsent.loss, 1)(model.architecture, params, batch)
        updates, state = optimizer.update(gradient, state)
        return optax.apply_updates(params, updates), state

    corpus = jaxsent.read_corpus(trees_dir)
    params = model.architecture.init(jax.random.key(0), len(model.vocabulary))
    state = optimizer.init(params)
    for epoch in range(20):
        for batch in model.batches(corpus, batch_size=16, seed=epoch):
            params, state = step(params, state, batch)
    figures = jaxsent.evaluate(model.replace(params=params), corpus, split="dev")
    assert figures["fine_all"] >= model.metrics["dev_fine_all"] - 1
    assert len(traces) <= 2


@pytest.mark.parametrize("which", ["tree_run", "phrase_run"])
def test_batches_say_where_each_input_and_each_phrase_is(which, request, trees_dir):
    model, corpus = jaxsent.load(request.getfixturevalue(which)), jaxsent.read_corpus(trees_dir)
    inputs = corpus.splits["dev"]
    inputs = inputs if which == "tree_run" else [p for tree in inputs for p in tree.phrases()]
    found = []
    for batch in model.batches(corpus, 30, split="dev"):
        spans, targets = np.asarray(batch.spans), np.asarray(batch.targets)
        assert spans[batch.roots, 0].tolist() == list(range(len(batch.roots)))
        assert ((spans[:, 0] >= 0) == targets.any(axis=1)).all()
        found += zip(spans[batch.roots, 2].tolist(), targets[batch.roots].argmax(1), strict=True)
    assert sorted(found) == sorted((len(" ".join(own.words)), own.label) for own in inputs)


@pytest.mark.parametrize(
    ("options", "message"), [({"split": "all"}, "split must"), ({"batch_size": 0}, "at least 1")]
)
def test_a_bad_argument_is_refused_at_the_call(model, trees_dir, options, message):
    with pytest.raises(JaxsentError, match=message):
        model.batches(trees_dir, **options)


@pytest.mark.parametrize("values", [[0.1, 10, 1], [1, 0.1, 10], [10, 1, 0.1]])
def test_a_sweep_keeps_its_order_in_compare(values, tmp_path):
    jaxsent.sweep(None, {"smoothing": values}, model="naive_bayes", workdir=tmp_path)
    frame = jaxsent.compare(tmp_path, "demo", split="dev").to_frame()
    assert [float(name.partition("=")[2]) for name in frame.name] == values
    assert list(frame.p_value.isna()) == [True, False, False]


def test_a_sweep_is_plotted_from_its_folder(tmp_path):
    pytest.importorskip("matplotlib", reason="needs the notebooks extra")
    jaxsent.sweep(None, {"seed": [1, 0]}, model="prank", epochs=2, workdir=tmp_path)
    figure = jaxsent.plot_training(tmp_path)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["seed=1", "seed=0"]
    assert [len(line.get_xdata()) for line in figure.axes[0].lines] == [2, 2]


def test_a_traced_dropout_needs_a_key(tree_run):
    model = jaxsent.load(tree_run)
    with pytest.raises(jaxsent.JaxsentError, match="needs a key"):
        jax.jit(jaxsent.loss)(
            model.architecture, model.params, model.batch("(1 (2 a) (1 b))"), dropout=0.5
        )
