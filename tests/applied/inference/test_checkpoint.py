import json
import os
import shutil

import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.inference import checkpoint
from jaxsent.applied.inference.upgrades import FORMAT_VERSION
from tests.samples import SAVED

# These models or their parsers misread one text's &amp;. This is what 9cca41f gave with & typed.
DECODED = json.loads((SAVED / "decoded_entity.json").read_text())


@pytest.fixture
def folder(phrase_run, tmp_path):
    return shutil.copytree(phrase_run, tmp_path / "run")


@pytest.mark.parametrize(
    "path", sorted(SAVED.glob("format-*/*")), ids=lambda p: f"{p.parent.name}/{p.name}"
)
def test_models_from_every_format_still_answer_the_same(path):
    """Never regenerate these: they stand for the models that users have saved."""
    expected = json.loads((path / "expected.json").read_text())
    parses = path.name == "parser"
    model = jaxsent.load(path.parent / "rnn", parser=path) if parses else jaxsent.load(path)
    [found] = model.predict(expected["input"])
    assert [p.label for p in found.phrases] == expected["labels"]
    np.testing.assert_allclose([p.score for p in found.phrases], expected["scores"], atol=1e-4)
    if "term" in expected:
        [[term]] = model.aspects("the plot is bad", [[(4, 8)]])
        np.testing.assert_allclose(term.probabilities, expected["term"], atol=1e-4)


def test_the_current_format_has_saved_samples():
    assert list(SAVED.glob(f"format-{FORMAT_VERSION}/*/checkpoint.json"))


def test_what_a_run_holds(folder):
    index = json.loads((folder / "checkpoint.json").read_text())
    assert index["labels"] == [0, 1, 2, 3, 4]
    assert {"jax", "numpy"} <= set(index["versions"])
    assert jaxsent.configure(folder / "flags.cfg") == jaxsent.load(folder).config
    with np.load(next(folder.glob("*.npz")), allow_pickle=False) as arrays:
        assert {arrays[name].dtype.name for name in arrays} == {"float32"}


@pytest.mark.parametrize("name", ["*.npz", "checkpoint.json"])
def test_a_truncated_file(folder, name):
    path = next(folder.glob(name))
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(JaxsentError, match="damaged"):
        jaxsent.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "upgrade jaxsent"),
        ({"format_version": None}, "not written by jaxsent"),
        ({"labels": [0, 1, 2, 3, 5]}, "have been altered"),
        ({"languages": ["fr"]}, "have been altered"),
        ({"labels": [0, 1]}, "damaged.*number of labels"),
        ({"vocabulary": {}}, "'entries' is missing"),
    ],
)
def test_a_foreign_index(folder, change, message):
    path = folder / "checkpoint.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(JaxsentError, match=message):
        jaxsent.load(folder)


@pytest.mark.parametrize("failing", [1, 2])
def test_a_full_disk_leaves_the_old_model(folder, tree_run, monkeypatch, failing):
    before, calls = jaxsent.load(folder).predict("not good"), []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == failing:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(JaxsentError, match="No space left"):
        checkpoint.save(jaxsent.load(tree_run), folder, finished=True)
    assert jaxsent.load(folder).predict("not good") == before
    assert not list(folder.glob("*.partial"))


@pytest.mark.parametrize(
    "path",
    [*sorted(SAVED.glob("format-*/*")), SAVED / "unfinished-3/run"],
    ids=lambda p: f"{p.parent.name}/{p.name}",
)
def test_models_from_every_format_read_raw_text_as_they_did(path):
    """This holds the tokeniser, the parser, its vectors and the join of sentences too."""
    parses = path.name == "parser"
    model = jaxsent.load(path.parent / "rnn", parser=path) if parses else jaxsent.load(path)
    found = model.predict(json.loads((SAVED / "texts.json").read_text(encoding="utf-8")))
    pinned = json.loads((path / "raw_text.json").read_text())
    pinned[3] = DECODED.get(f"{path.parent.name}/{path.name}", pinned[3])
    for ours, expected in zip(found, pinned, strict=True):
        assert [x for p in ours.phrases for x in (p.start, p.end)] == expected["spans"]
        scores = [p.score for p in ours.phrases]
        np.testing.assert_allclose(scores, expected["scores"], atol=1e-4, rtol=1e-3)


EMOJI = json.loads((SAVED / "emoji.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EMOJI["models"])
def test_old_models_keep_their_identity_their_names_of_emoji_and_their_polarities(name, tmp_path):
    expected = EMOJI["models"][name]
    jaxsent.load(SAVED / name).save(tmp_path)
    for model in jaxsent.load(SAVED / name), jaxsent.load(tmp_path):
        assert model.digest == expected["digest"]
        for ours, pinned in zip(model.predict(EMOJI["texts"]), expected["texts"], strict=True):
            assert [p.label for p in ours.phrases] == pinned["labels"]
            is_three_class = model.labels == ("negative", "neutral", "positive")
            polarities = pinned["labels" if is_three_class else "polarities"]
            assert [p.polarity for p in ours.phrases] == polarities
            np.testing.assert_allclose([p.score for p in ours.phrases], pinned["scores"], atol=1e-3)
