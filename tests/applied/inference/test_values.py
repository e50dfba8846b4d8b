"""A model as a value, and its pure functions."""

import copy
import dataclasses
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.inference.inputs import open_stream
from jaxsent.applied.inference.upgrades import FORMAT_VERSION
from jaxsent.settings import TableSettings
from tests.samples import SAVED

MODEL_TYPES = [path for path in sorted(SAVED.glob("format-1/*")) if path.name != "parser"]
TEXTS = ["not very good. The plot is zxqv", "(_ (_ not) (_ bad))", "zxqv"]


@pytest.mark.parametrize("path", MODEL_TYPES, ids=lambda path: path.name)
def test_apply_and_encode_agree_with_predict_under_every_transformation(path, tmp_path):
    model = jaxsent.load(path)
    batch, predictions = model.batch(TEXTS), model.predict(TEXTS)

    @jax.jit
    def everything(architecture, params):
        def loss(params):
            return -jaxsent.apply(architecture, params, batch)[batch.roots, 0].sum()

        both = jax.tree.map(lambda a: jax.numpy.stack([a, a * 0.5]), params)
        stacked = jax.vmap(jaxsent.apply, (None, 0, None))(architecture, both, batch)
        return stacked, jaxsent.encode(architecture, params, batch), jax.grad(loss)(params)

    (log_p, halved), states, gradient = jax.device_get(everything(model.architecture, model.params))
    np.testing.assert_allclose(
        np.exp(log_p[batch.roots]), [p.probabilities for p in predictions], atol=1e-5
    )
    outputs = {tuple(span): i for i, span in enumerate(batch.spans.tolist())}
    for phrase in predictions[0].phrases:
        found = np.exp(log_p[outputs[0, phrase.start, phrase.end]])
        np.testing.assert_allclose(found, phrase.probabilities, atol=1e-5)
    assert not np.allclose(log_p, halved)
    assert len(states) == len(log_p)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient))
    assert any(leaf.any() for leaf in jax.tree.leaves(gradient.words))

    model.save(tmp_path)
    assert (
        json.loads((tmp_path / "checkpoint.json").read_text())["format_version"] == FORMAT_VERSION
    )
    for again in jaxsent.load(tmp_path), pickle.loads(pickle.dumps(model)):
        assert again.predict(TEXTS) == predictions


def test_words_as_the_model_holds_them():
    model = jaxsent.load(SAVED / "format-1/matrix_space")
    u, v = (np.array([1, sign * 2**0.5, 1]) for sign in (1, -1))
    negator, good = np.asarray(model.word_vectors(["Not", "good"]))
    assert u @ negator @ good @ v == pytest.approx(model.predict("not good")[0].score, abs=1e-4)
    model = jaxsent.load()
    batch = model.batch(["good", "zxqv"])
    states = jaxsent.encode(model.architecture, model.params, batch)[batch.roots]
    np.testing.assert_allclose(model.word_vectors(["good", "zxqv"]), states, atol=1e-5)


def test_an_edited_model(tree_run, tmp_path):
    model = jaxsent.load(tree_run)
    mirrored = model.params._replace(
        readout=model.params.readout[:, ::-1], head=model.params.head[::-1]
    )
    model.replace(params=mirrored).save(tmp_path / "new")
    assert jaxsent.load(tmp_path / "new").predict("good")[0].score == pytest.approx(
        -model.predict("good")[0].score
    )
    with pytest.raises(JaxsentError, match="shapes"):
        model.replace(params=mirrored._replace(head=np.zeros(3)))


@pytest.fixture
def edit(tree_run, tmp_path):
    def run(change):
        path = shutil.copytree(tree_run, tmp_path / "run") / "checkpoint.json"
        change(index := json.loads(path.read_text()))
        path.write_text(json.dumps(index))
        return jaxsent.load(path.parent)

    return run


def test_settings_that_this_release_does_not_know_do_not_stop_a_model_opening(edit, tree_run):
    model = edit(lambda index: index["config"].update(model="gone", dim=-1, new=3))
    assert model.predict(TEXTS) == jaxsent.load(tree_run).predict(TEXTS)


def test_of_the_training_settings_predicting_reads_only_the_text_column(tree_run, tmp_path):
    read = set()

    class Watched(jaxsent.Config):
        def __getattribute__(self, name):
            read.add(name)
            return super().__getattribute__(name)

    model = jaxsent.load(tree_run).replace(config=Watched(text_column="title"))
    (tmp_path / "t.csv").write_text("title,review\nbad,it is a good film\n")
    read.clear()
    model.predict(TEXTS), model.attribute(TEXTS)
    with open_stream(model, tmp_path / "t.csv", None, TableSettings(), ()) as stream:
        assert [request.given.text for request in stream.requests] == ["bad"]
    assert read == {"text_column"}


@pytest.mark.parametrize(
    "change",
    [
        lambda index: index["vocabulary"]["entries"].reverse(),
        lambda index: index["vocabulary"].update(lemmatise=True),
        lambda index: index["labels"].reverse(),
        lambda index: index["architecture"].update(head="hinge"),
    ],
)
def test_an_altered_checkpoint_is_refused(edit, change):
    with pytest.raises(JaxsentError, match="altered"):
        edit(change)


def test_a_checkpoint_carries_its_parser(tmp_path):
    parser = shutil.copytree(SAVED / "format-1/parser", tmp_path / "parser")
    model = jaxsent.load(SAVED / "format-1/rnn", parser=parser)
    model.save(tmp_path / "run")
    shutil.rmtree(parser)
    again = jaxsent.load(tmp_path / "run")
    assert (
        again.parser.digest
        == model.parser.digest
        != jaxsent.load(SAVED / "format-1/rnn").parser.digest
    )
    assert again.predict(TEXTS) == model.predict(TEXTS)


def test_a_folder_named_bundled_is_that_folder(tree_run, tmp_path, monkeypatch):
    shutil.copytree(tree_run, tmp_path / "bundled")
    monkeypatch.chdir(tmp_path)
    assert (
        jaxsent.load(Path("./bundled")).digest
        == jaxsent.load(tree_run).digest
        != jaxsent.load("bundled").digest
    )


def test_frames_and_missing_cells(phrase_run):
    model, texts = jaxsent.load(phrase_run), ["not very good", None, "so bad", float("nan")]
    expected = model.predict(["not very good", "", "so bad", ""])
    assert (
        model.predict(pd.DataFrame({"review": texts}))
        == model.predict(pd.Series(texts, dtype="string"))
        == expected
    )
    two = pd.DataFrame({"first": texts, "second": texts[::-1]})
    assert model.predict(two, text_column="first") == expected
    with pytest.raises(JaxsentError, match="text_column"):
        model.predict(two)
    frame = expected.to_frame()
    assert frame.score[::2].tolist() == [p.score for p in expected[::2]]
    assert frame.unscored[1::2].tolist() == ["blank", "blank"]
    assert frame.polarity[2] == "negative"


def test_a_prediction_is_still_a_plain_record(phrase_run):
    [p] = jaxsent.load(phrase_run).predict("Not bad. So good")
    assert "phrases" not in vars(p)
    assert pickle.loads(pickle.dumps(p)) == copy.deepcopy(p) == p
    assert dataclasses.asdict(p)["phrases"][0]["text"] == "Not"
    [bare] = jaxsent.load(phrase_run).predict(p.text, phrases=False)
    assert (bare.score, bare.phrases) == (pytest.approx(p.score, abs=1e-5), ())


FORKED = """
import multiprocessing, sys, jaxsent
model = jaxsent.train(model="rnn", data=sys.argv[1], dim=2, epochs=1)
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map(model.predict, ["good"])
"""


def test_another_prng_works_and_a_forked_worker_is_told_to_spawn(trees_dir, monkeypatch):
    monkeypatch.setenv("JAX_DEFAULT_PRNG_IMPL", "rbg")
    command = [sys.executable, "-c", FORKED, trees_dir]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert 'get_context("spawn")' in result.stderr.splitlines()[-1]


def test_a_frame_of_predictions_keeps_the_input_s_index(phrase_run):
    frame = pd.DataFrame({"text": ["so bad", "so good", "good"]}, index=[7, 3, 7])
    for texts in frame, frame.text:
        predictions = jaxsent.load(phrase_run).predict(texts)
        assert frame.assign(score=predictions.to_frame().score).score.tolist() == [
            p.score for p in predictions
        ]
        assert pickle.loads(pickle.dumps(predictions))[1:].to_frame().index.tolist() == [3, 7]
        predictions.sort(key=lambda p: p.text != "so good")
        assert predictions.to_frame().text[3] == "so good"
