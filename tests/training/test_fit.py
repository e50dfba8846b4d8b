"""`jaxsent.initialise`, `Model.dataset` and `jaxsent.fit`: training as a pure function."""

import functools

import jax
import numpy as np
import optax
import pytest

import jaxsent
from jaxsent import JaxsentError
from tests.samples import SMALL, history

KEY = jax.random.key(0)


@pytest.fixture(scope="module")
def model(trees_dir):
    return jaxsent.initialise(model="rntn", data=trees_dir, **SMALL)


@pytest.fixture(scope="module")
def fit(model, trees_dir):
    return functools.partial(
        jaxsent.fit, model.architecture, model.params, model.dataset(trees_dir)
    )


def assert_close(a, b, atol=1e-4):
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=atol), a, b)


def test_an_initialised_model_is_whole_and_untrained(model, trees_dir, tree_run, tmp_path):
    model.save(tmp_path)
    assert (jaxsent.load(tmp_path).digest, model.metrics) == (model.digest, {})
    assert model.vocabulary == jaxsent.load(tree_run).vocabulary
    assert jaxsent.evaluate(model, trees_dir)["fine_all"] < 60
    assert_close(model.params, model.architecture.init(KEY, len(model.vocabulary)), 1e-7)


def test_train_draws_the_same_batches(fit, model, trees_dir, tree_run):
    """With the seed's key, `fit` is `train` without its choice of epoch."""
    params, losses = fit(KEY)
    lines = history(tree_run)
    np.testing.assert_allclose(losses, [line["train_loss"] for line in lines], rtol=1e-4)
    figures = jaxsent.evaluate(model.replace(params=params), trees_dir, split="dev")
    assert figures["log_loss"] == pytest.approx(lines[-1]["dev_log_loss"], rel=1e-3)


def test_it_is_vmapped_over_keys_and_numbers_and_each_run_is_what_it_would_be_alone(fit):
    def run(key, rate, dropout):
        return fit(key, epochs=2, learning_rate=rate, dropout=dropout, clip=dropout)

    each = jax.random.split(KEY, 3), np.float32([0.03, 0.1, 0.1]), np.float32([0.2, 0.5, 0])
    params, losses = jax.jit(jax.vmap(run))(*each)
    assert losses.shape == (3, 2)
    assert len(set(losses[:, 1].tolist())) == 3
    alone = run(each[0][2], 0.1, 0)
    assert_close(jax.tree.map(lambda a: a[2], (params, losses)), alone)


def test_it_moves_nothing_to_or_from_the_host_and_takes_its_data_as_an_argument(model, trees_dir):
    data = model.dataset(trees_dir)
    assert all(isinstance(leaf, jax.Array) for leaf in jax.tree.leaves(data))
    run = jax.jit(functools.partial(jaxsent.fit, model.architecture, epochs=1, batch_size=7))
    program = run.lower(model.params, data, KEY).compile()
    assert "callback" not in program.as_text()
    with jax.transfer_guard("disallow"):
        _, losses = program(model.params, data, KEY)
    assert np.isfinite(losses).all()


def test_an_optimiser_a_loss_and_automatic_gradients_of_one_s_own(fit):
    bare = {"epochs": 1, "word_rate": 1, "tensor_rate": 1, "l2_words": 0, "averaging": 0}
    own = {"optimizer": optax.adagrad(0.03), "loss": optax.softmax_cross_entropy}
    assert_close(fit(KEY, **bare), fit(KEY, gradients="auto", **own, **bare))


@pytest.mark.parametrize(
    "settings",
    [
        {"model": "tree_lstm", "head": "ordered_logit", "vectors": True},
        {"model": "matrix_space", "minibatches": True},
        {"model": "vector_average", "train_on": "nodes"},
    ],
    ids=lambda settings: settings["model"],
)
def test_other_models_learn_and_give_parameters_to_predict_with(settings, trees_dir, vectors_file):
    settings |= {"vectors": vectors_file} if "vectors" in settings else {}
    model = jaxsent.initialise(data=trees_dir, dim=4, batch_size=16, **settings)
    data = model.dataset(trees_dir)
    params, losses = jaxsent.fit(model.architecture, model.params, data, KEY, learning_rate=0.02)
    assert len(losses) == model.config.epochs
    assert losses[-1] < losses[0]
    assert jaxsent.evaluate(model.replace(params=params), trees_dir)["binary_all"] > 65


def test_no_epochs_change_nothing_not_even_an_ordered_logit_or_an_aspect_classifier():
    model = jaxsent.load()
    data = model.dataset([("a splendiferous kettle", 4), ("grotty", 0)])
    params, losses = jaxsent.fit(model.architecture, model.params, data, KEY, epochs=0)
    assert losses.shape == (0,)
    assert_close(params, model.params, 0)
    model = jaxsent.initialise(model="bag_of_words", minibatches=True)
    params, _ = jaxsent.fit(model.architecture, model.params, model.dataset("demo"), KEY, epochs=0)
    assert_close(params, model.params, 1e-6)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rate": 1}, "no setting 'rate'"),
        ({"batch_size": 0}, "at least 1"),
        ({"optimizer": "sgd"}, "optimizer must be"),
        ({"gradients": "none"}, "gradients must be"),
    ],
)
def test_a_bad_setting(fit, settings, message):
    with pytest.raises(JaxsentError, match=message):
        fit(KEY, **settings)


def test_a_corpus_is_no_dataset(model):
    with pytest.raises(JaxsentError, match=r"model\.dataset"):
        jaxsent.fit(model.architecture, model.params, jaxsent.read_corpus("demo"), KEY)
