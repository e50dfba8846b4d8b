import itertools
import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError, TrainingError, model_types
from jaxsent.applied.text.examples import all_labels
from jaxsent.applied.text.vocabulary import UNKNOWN
from jaxsent.experiments import configs, workdir
from jaxsent.experiments.plan import ignored_settings
from jaxsent.training import full_batch, lbfgs, population
from tests.samples import SMALL, history, same, trees

TREE = "(_ (_ film) (_ (_ is) (_ (_ not) (_ good))))"


@pytest.mark.parametrize("name", [name for name in model_types.MODEL_TYPES if name != "parser"])
def test_every_model_type_learns_saves_and_predicts(name, trees_dir, tmp_path):
    settings = SMALL | {"rounds": 4, "train_on": "nodes"} | ({"dim": 9} if name == "lifted" else {})
    model = jaxsent.train(model=name, data=trees_dir, workdir=tmp_path, **settings)
    loaded = jaxsent.load(tmp_path)
    assert same(model, loaded)
    assert model.predict(TREE, input_format="trees") == loaded.predict(TREE, input_format="trees")
    labels = all_labels(trees((trees_dir / "test.txt").read_text()))
    figures = jaxsent.evaluate(loaded, trees_dir)
    if name == "prank":  # A perceptron never settles on phrases that negation makes inseparable.
        assert figures["binary_all"] > 60
    else:
        assert figures["fine_all"] > 100 * np.mean(labels == 2)


def test_tree_models_learn_negation(trees_dir):
    model = jaxsent.train(model="rntn", data=trees_dir, **SMALL | {"dim": 16, "epochs": 20})
    assert jaxsent.evaluate(model, trees_dir)["fine_root"] > 80
    assert [p.label for p in model.predict(["(_ (_ not) (_ good))", "(_ (_ not) (_ bad))"])] == [
        1,
        3,
    ]


def test_algorithm_1_ends_affine_and_beats_its_start(phrase_run):
    model = jaxsent.load(phrase_run)
    assert (model.params.words[:, -1] == np.array([0, 0, 1])).all()
    start = jaxsent.train(model="bag_of_words", data="demo")
    ours, theirs = (jaxsent.evaluate(m, "demo")["ranking_loss"] for m in (model, start))
    assert ours < 0.2 < 0.5 < theirs


def test_algorithm_1_from_a_random_start():
    model = jaxsent.train(data="demo", start="random", shrink=0.9, dim=4)
    assert jaxsent.evaluate(model, "demo")["ranking_loss"] < 0.5


def test_the_seed_decides_the_model(trees_dir, tree_run):
    again, other = (jaxsent.train(model="rntn", data=trees_dir, seed=s, **SMALL) for s in (0, 1))
    assert same(again, jaxsent.load(tree_run))
    assert not same(again, other)


def test_hand_and_automatic_gradients_train_alike(trees_dir):
    settings = {"model": "rntn", "data": trees_dir, **SMALL, "epochs": 1}
    hand, auto = (jaxsent.train(gradients=g, **settings).params for g in ("hand", "auto"))
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-4), hand, auto)


def test_the_best_epoch_on_dev_is_kept(trees_dir, tmp_path):
    # Dev labels that contradict training make later epochs worse.
    contrary = re.sub(r"\d", lambda m: str(4 - int(m[0])), (trees_dir / "dev.txt").read_text())
    (tmp_path / "dev.txt").write_text(contrary)
    jaxsent.train(
        model="rntn", data=trees_dir, dev_data=tmp_path / "dev.txt", workdir=tmp_path, **SMALL
    )
    merits = [line["dev_fine_all"] + line["dev_fine_root"] for line in history(tmp_path)]
    figures = jaxsent.evaluate(jaxsent.load(tmp_path), tmp_path / "dev.txt")
    assert figures["fine_all"] + figures["fine_root"] == pytest.approx(max(merits))
    assert max(merits) > merits[-1]
    assert all(line["train_seconds"] > 0 for line in history(tmp_path))


def test_the_unknown_word_is_trained(trees_dir):
    def unknown(**settings):
        model = jaxsent.train(model="rntn", data=trees_dir, **SMALL, **settings)
        return np.abs(model.params.words[UNKNOWN]).max()

    assert unknown(rare_dropout=0) <= 0.01 < unknown()


def test_trees_labelled_only_at_the_root(trees_dir, tmp_path):
    (tmp_path / "roots.txt").write_text(
        re.sub(r" \(\d", " (_", (trees_dir / "train.txt").read_text())
    )
    model = jaxsent.train(model="rntn", data=tmp_path / "roots.txt", **SMALL | {"epochs": 30})
    assert jaxsent.evaluate(model, trees_dir)["binary_root"] > 75


@pytest.mark.parametrize(
    "settings",
    [{"model": "naive_bayes", "train_on": "nodes"}, {"model": "rnn", "half_neutral": True}],
)
def test_a_binary_model_reads_five_class_trees(trees_dir, settings):
    model = jaxsent.train(data=trees_dir, binary=True, **SMALL, **settings)
    figures = jaxsent.evaluate(model, trees_dir)
    assert model.labels == (0, 1)
    assert figures["fine_all"] is None
    assert figures["count"] < 60
    assert figures["binary_all"] > 60


def test_a_blurred_label_is_shared_with_its_neighbours(tmp_path):
    (tmp_path / "words.txt").write_text("(0 awful)\n(3 good)\n" * 50)
    settings = {"data": tmp_path / "words.txt", "label_blur": 0.1}
    exact = {"epochs": 100, "learning_rate": 0.1, "l2_words": 0, "rare_dropout": 0, "dropout": 0}
    model = jaxsent.train(model="bag_of_words", head="softmax", **settings | exact)
    awful, good = (p.probabilities for p in model.predict(["awful", "good"]))
    np.testing.assert_allclose(awful, [0.9, 0.1, 0, 0, 0], atol=0.02)
    np.testing.assert_allclose(good, [0, 0, 0.1, 0.8, 0.1], atol=0.02)
    with pytest.raises(JaxsentError, match="--label_blur"):
        jaxsent.train(model="prank", **settings)


def test_another_number_of_levels(tmp_path, trees_dir):
    (tmp_path / "stars.txt").write_text("(9 (5 very) (8 good))\n(0 (5 very) (1 bad))\n" * 10)
    model = jaxsent.train(
        model="bag_of_words", data=tmp_path / "stars.txt", levels=10, l2_words=0.01
    )
    assert [p.label for p in model.predict(["good", "bad"])] == [8, 1]
    with pytest.raises(JaxsentError, match="has 10 labels"):
        jaxsent.evaluate(model, "demo")


def test_a_huge_learning_rate_stops_with_a_reason(trees_dir, tmp_path):
    with pytest.raises(TrainingError, match=r"epoch 1: the loss diverged.*learning_rate"):
        jaxsent.train(model="rntn", data=trees_dir, workdir=tmp_path, learning_rate=1e6, **SMALL)
    assert not (tmp_path / "checkpoint.json").exists()


def test_a_wreck_in_an_epoch_s_last_step_is_not_saved(trees_dir, tmp_path):
    with pytest.raises(TrainingError, match="Nothing was saved"):
        jaxsent.train(
            model="rntn", data=trees_dir, workdir=tmp_path, learning_rate=1e6, dim=4, batch_size=320
        )
    assert not (tmp_path / "checkpoint.json").exists()


def test_a_nan_loss_keeps_the_last_good_model(trees_dir, tmp_path, monkeypatch, caplog):
    epochs, results = itertools.count(1), population.results

    def poisoned(progress, sums):
        return results(progress, [own * np.nan for own in sums] if next(epochs) == 3 else sums)

    settings = {"model": "rntn", "data": trees_dir, **SMALL}
    with monkeypatch.context() as patch:
        patch.setattr(population, "results", poisoned)
        with pytest.raises(TrainingError, match=r"epoch 3: the loss diverged to nan.*keeps epoch"):
            jaxsent.train(workdir=tmp_path, **settings)
    assert same(jaxsent.load(tmp_path), jaxsent.train(**settings | {"epochs": 2}))
    assert "did not finish" in caplog.text


def test_a_stalled_solver_is_never_taken_for_success(monkeypatch, caplog):
    minimise = lbfgs.minimise
    monkeypatch.setattr(
        full_batch.lbfgs, "minimise", lambda *a, **k: minimise(*a, **k)._replace(status="stalled")
    )
    with pytest.raises(TrainingError, match="stopped short of a minimum"):
        jaxsent.train(model="bag_of_words")
    assert jaxsent.train(start="random", rounds=1).metrics["solver_status"] == "stalled"
    assert "round 1: L-BFGS-B stopped short" in caplog.text


def test_a_finished_run_is_replaced_only_when_asked(tmp_path):
    first = jaxsent.train(model="naive_bayes", workdir=tmp_path)
    with pytest.raises(JaxsentError, match="--overwrite"):
        jaxsent.train(model="prank", workdir=tmp_path)
    with pytest.raises(JaxsentError, match="--data"):
        jaxsent.train(data=tmp_path / "absent", workdir=tmp_path, overwrite=True)
    assert same(jaxsent.load(tmp_path), first)
    jaxsent.train(model="prank", epochs=2, workdir=tmp_path, overwrite=True)
    assert jaxsent.load(tmp_path).config.model == "prank"
    assert len(list(tmp_path.glob("*.npz"))) == 1


def test_two_runs_cannot_share_a_folder(tmp_path):
    with workdir.locked(tmp_path), pytest.raises(JaxsentError, match="another run"):
        jaxsent.train(workdir=tmp_path)


def test_a_new_cell_needs_no_gradient(trees_dir, tmp_path, monkeypatch):
    def init(key, dim, words):
        return 0.1 * jax.random.normal(key, (words, dim)), jnp.tile(jnp.eye(dim), 3) / 2

    def compose(matrix, b, c):
        return jnp.tanh(matrix @ jnp.concatenate([b, c, b * c]))

    monkeypatch.setitem(model_types.MODEL_TYPES, "product", None)  # To be removed afterwards.
    jaxsent.register_cell("product", jaxsent.Cell(init, compose))
    jaxsent.train(model="product", data=trees_dir, workdir=tmp_path, **SMALL)
    assert jaxsent.evaluate(jaxsent.load(tmp_path), trees_dir)["fine_all"] > 85
    result = jaxsent.gradcheck("product")
    assert result["passed"]
    assert result["unchecked"] == [
        "product: the cell has no hand-derived rule, so none was checked"
    ]
    with pytest.raises(JaxsentError, match="built-in"):
        jaxsent.register_cell("rnn", jaxsent.Cell(init, compose))


@pytest.mark.parametrize("name", configs.shipped_configs())
def test_shipped_configs_are_named_for_their_corpus_and_type(name, tmp_path):
    config = jaxsent.configure(name)
    model = config.model.removesuffix("_tanh")  # That is the paper's vector average.
    assert name.startswith((f"{config.data}_{model}", "table_", "bundled_", "large"))
    assert ignored_settings(config) == []
    (tmp_path / "flags.cfg").write_text(configs.format_flagfile(config))
    assert jaxsent.configure(tmp_path / "flags.cfg") == config


@pytest.mark.parametrize(("train_on", "ignored"), [("between", ["train_on"]), ("sentences", [])])
def test_an_encoder_is_said_to_ignore_the_weighting_of_phrases(train_on, ignored):
    config = jaxsent.configure("sst_vector_average_encoder", train_on=train_on)
    assert ignored_settings(config) == ignored


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--epoch=3", "line 2: Unknown"),
        ("epochs=3", "line 2: expected --name"),
        ("--dim=0", "--dim must"),
    ],
)
def test_a_bad_flagfile(tmp_path, line, message):
    (tmp_path / "mine.cfg").write_text(f"# Mine\n{line}\n")
    with pytest.raises(JaxsentError, match=message):
        jaxsent.configure(tmp_path / "mine.cfg")
