"""A model whose words are an encoder's states goes the way of every other."""

import json
import pickle
import shutil
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.models import rnn
from tests.samples import as_flags, history, same

ROWS = [
    (f"the {thing} was {'not ' * negated}{word}", int((word == "good") != negated))
    for thing in ("tea", "soup")
    for word in ("good", "bad")
    for negated in (False, True)
]
TEXTS, LABELS = map(list, zip(*ROWS, strict=True))
LONG = "The tea was good. The soup was not cold, the tea was badly hot. " * 30


@pytest.fixture(scope="module")
def settings(tiny_encoder):
    quick = {"dim": 8, "rank": 4, "learning_rate": 0.01, "dropout": 0, "epochs": 20}
    return {"data": ROWS * 8, "dev_data": ROWS, "encoder": tiny_encoder, **quick}


@pytest.fixture(scope="module")
def run(settings, tmp_path_factory):
    jaxsent.train(workdir=(folder := tmp_path_factory.mktemp("run")), **settings)
    return folder


def test_it_learns_and_saves_only_its_updates_and_what_lies_above(run):
    model = jaxsent.load(run)
    assert (model.config.model, jaxsent.evaluate(model, ROWS)["accuracy"]) == ("tree_lstm", 100)
    assert model.vocabulary.entries == ()
    assert all(update.b.any() for layer in model.params.updates for update in layer.values())
    with np.load(next(run.glob("params-*"))) as arrays:
        parts = {name.split(".")[0] for name in arrays}
    assert parts == {"words", "shared", "readout", "head", "projection", "updates"}


@pytest.mark.parametrize(
    "choice",
    [
        {"model": "mvrnn", "dim": 3, "head": "ordered_logit"},
        {"model": "vector_average"},
        {"model": "own"},
    ],
    ids=lambda choice: choice["model"],
)
def test_merged_weights_predict_what_training_computes(choice, settings, trees_dir):
    jaxsent.register_cell("own", rnn.CELL._replace(leaf=lambda shared, row: 2 * row))
    trees = {"data": trees_dir, "dev_data": None, "epochs": 1, "batch_size": 64}
    model, texts = jaxsent.train(**settings | trees | choice), [*TEXTS[:2], "a", LONG]
    batch = model.batch(texts)
    log_p = jax.jit(jaxsent.apply)(model.architecture, model.params, batch)[batch.roots]
    for phrases in True, False:
        found = [p.probabilities for p in model.predict(texts, phrases=phrases)]
        np.testing.assert_allclose(found, np.exp(log_p), atol=1e-4)


def test_a_word_is_read_in_its_text_and_never_with_its_neighbours(run):
    texts = [*TEXTS, LONG, "", "cold"]
    together = jaxsent.load(run).predict(texts * 3 + [f"{LONG} {text}" for text in TEXTS])
    for text, prediction in zip(texts, together, strict=False):
        assert jaxsent.load(run).predict(text)[0].score == pytest.approx(prediction.score, abs=1e-4)
    plain, negated = ([p.score for p in own.phrases if p.text == "good"] for own in together[:2])
    assert plain != pytest.approx(negated, abs=1e-3)


def test_the_rest_of_the_interface(run, cli):
    model = pickle.loads(pickle.dumps(jaxsent.load(run)))
    [words] = model.attribute(TEXTS[1])
    assert sum(w.weight for w in words) == pytest.approx(words.score - words.baseline, abs=0.01)
    assert model.word_vectors(["good", "bad"]).shape == (2, 8)
    assert [p.known for p in model.predict(["the tea", "the café"])] == [1, 0.5]
    [batch] = model.batches(ROWS)
    assert 0 < jax.jit(jaxsent.loss)(model.architecture, model.params, batch) < 0.2
    assert jaxsent.compare([run, run], ROWS).data["comparisons"][0]["difference"] == 0
    summary = json.loads(cli("summarise", f"--checkpoint={run}", "--format=json", *TEXTS).out)
    assert summary["polarity"]["positive"] == 0.5


def test_aspects_are_learned_on_top_and_change_no_phrase(run, tmp_path):
    rows = "".join(f"{text},4,7,{2 * label - 1}\n" for text, label in ROWS[:4])
    (tmp_path / "aspects.csv").write_text("text,start,end,label\n" + rows)
    model = jaxsent.train(data=tmp_path / "aspects.csv", init=run, epochs=40, learning_rate=0.01)
    assert model.predict(TEXTS) == jaxsent.load(run).predict(TEXTS)
    found = model.aspects(TEXTS[:4], [[(4, 7)]] * 4)
    assert [term.label for (term,) in found] == [2 * label - 1 for label in LABELS[:4]]


def test_a_pass_in_several_epochs_resumes_within_it(settings, tmp_path, monkeypatch):
    def interrupt(model):
        if model.metrics["epoch"] == 3:
            raise KeyboardInterrupt

    settings = settings | {"epochs": 2, "epochs_per_pass": 2}
    with pytest.raises(KeyboardInterrupt):
        jaxsent.train(workdir=tmp_path, callback=interrupt, **settings)
    before = history(tmp_path)
    assert same(jaxsent.train(workdir=tmp_path, **settings), jaxsent.train(**settings))
    assert (history(tmp_path)[:3], len(history(tmp_path))) == (before, 4)


def test_mixed_precision_learns_nearly_the_same_model(run, settings):
    exact, mixed = jaxsent.load(run), jaxsent.train(**settings, bfloat16=True)
    assert {a.dtype for a in jax.tree.leaves(mixed.params)} == {np.dtype("float32")}
    first, second = (
        np.concatenate([np.ravel(a) for a in jax.tree.leaves(model.params.updates[0])])
        for model in (exact, mixed)
    )
    assert 0 < np.linalg.norm(first - second) < 0.1 * np.linalg.norm(first)
    assert jaxsent.evaluate(mixed, ROWS)["accuracy"] == 100


def test_several_devices_give_the_model_of_one(tiny_encoder, trees_dir, tmp_path):
    settings = {"encoder": tiny_encoder, "data": trees_dir, "dim": 8, "epochs": 1, "dropout": 0}
    settings |= {"optimizer": "adagrad", "batch_size": 160}
    flags = as_flags(settings | {"cpu_devices": 2, "workdir": tmp_path})
    subprocess.run([sys.executable, "-m", "jaxsent", "train", *flags], check=True)
    pair = jaxsent.load(tmp_path).params, jaxsent.train(**settings).params
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, atol=1e-5), *pair)


def test_an_encoder_that_has_moved_or_changed(run, tiny_encoder, tmp_path, cli):
    expected = cli("predict", f"--checkpoint={run}", "good").out
    jaxsent.load(run, encoder=tmp_path / "moved").save(tmp_path / "run")
    predict = "predict", f"--checkpoint={tmp_path / 'run'}", "good"
    assert "is missing; give its place as --encoder" in cli(*predict).err
    assert cli(*predict, f"--encoder={tiny_encoder}").out == expected
    tuned = jaxsent.train(data=ROWS, init=tmp_path / "run", encoder=tiny_encoder, epochs=1)
    assert tuned.encoder == jaxsent.load(run).encoder

    weights = shutil.copytree(tiny_encoder, tmp_path / "moved") / "model.safetensors"
    assert cli(*predict).out == expected
    arrays = pytest.importorskip("safetensors.numpy").load_file(weights)
    arrays["embeddings.LayerNorm.bias"] = arrays["embeddings.LayerNorm.bias"] + 1
    pytest.importorskip("safetensors.numpy").save_file(arrays, weights)
    assert "not the one that this model was trained with" in cli(*predict).err


def test_without_the_extra_or_the_network_one_message_says_what_to_do(run, monkeypatch):
    model = jaxsent.load(run, encoder="absent/encoder")
    with pytest.raises(JaxsentError, match=r"could not download.*give their folder"):
        model.predict("good")
    monkeypatch.setitem(sys.modules, "tokenizers", None)
    with pytest.raises(JaxsentError, match=r"\[large\]"):
        model.predict("good")
