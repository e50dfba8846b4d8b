"""A saved model outlives its encoder's next commit. The hub here is a stand-in, with no network."""

import dataclasses
import json
import os
import shutil

import huggingface_hub.constants
import numpy as np
import pytest
import safetensors.numpy

import jaxsent
from jaxsent import JaxsentError
from jaxsent.applied.text import encoders, huggingface
from jaxsent.experiments.word_vectors import encoder_vectors
from tests.samples import SAVED

NAME, OLD, NEW = "someone/tiny", "a" * 40, "b" * 40


class Hub:
    """Two commits of an encoder, and a cache in the library's layout."""

    def __init__(self, folder):
        self.main, self.cache = OLD, folder / "cache/models--someone--tiny"
        self.commits = {
            commit: shutil.copytree(SAVED / "encoder-4/encoder", folder / commit)
            for commit in (OLD, NEW)
        }
        arrays = safetensors.numpy.load_file(weights := self.commits[NEW] / "model.safetensors")
        safetensors.numpy.save_file({name: 2 * a for name, a in arrays.items()}, weights)

    def download(self, name, file, revision=None):
        (snapshot := self.cache / "snapshots" / (revision or self.main)).mkdir(0o700, True, True)
        if not revision:
            (self.cache / "refs").mkdir(exist_ok=True)
            (self.cache / "refs/main").write_text(self.main)
        return shutil.copy(self.commits[snapshot.name] / file, str(snapshot / file))

    def commit(self):
        """Move main, and have another tool fetch the new config."""
        self.main = NEW
        self.download(NAME, "config.json")
        encoders._read.cache_clear()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    made = Hub(tmp_path)
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(made.cache.parent))
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", made.download)
    encoders._read.cache_clear()
    return made


def test_the_recorded_commit_is_the_one_that_is_downloaded(hub, tmp_path):
    saved = jaxsent.load(SAVED / "encoder-4/model")
    saved.replace(encoder=encoders.open_encoder(NAME)).save(tmp_path / "run")
    before = jaxsent.load(tmp_path / "run").predict("good")
    shutil.rmtree(hub.cache)
    hub.commit()
    model = jaxsent.load(tmp_path / "run")
    assert (model.encoder.revision, model.predict("good")) == (OLD, before)
    assert encoders.open_encoder(NAME).digest != model.encoder.digest


def test_a_model_with_no_record_finds_its_commit_in_the_cache(hub, monkeypatch):
    encoder = dataclasses.replace(encoders.open_encoder(NAME), revision="")
    hub.commit()
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", None)
    assert encoder.load().digest == encoder.digest


def test_large_and_what_was_tuned_from_it_have_their_commit(tmp_path):
    large = jaxsent.load("large")
    large.replace(languages=None).save(tmp_path)
    index = json.loads((path := tmp_path / "checkpoint.json").read_text())
    del index["encoder"]["revision"]
    path.write_text(json.dumps(index | {"format_version": 4, "languages": ["en"]}))
    assert jaxsent.load(tmp_path).encoder == large.encoder
    assert large.encoder.revision.startswith("f52bf8ec")


def test_cached_outputs_are_of_one_commit(hub):
    _, before = encoder_vectors(NAME, ["good"])
    hub.commit()
    assert not np.allclose(encoder_vectors(NAME, ["good"])[1], before)


def test_a_folder_is_known_by_its_contents(hub):
    old, new = hub.commits.values()
    copy = shutil.copytree(old, old.with_name("copy"), copy_function=shutil.copy)
    assert huggingface.version(str(copy)) == huggingface.version(str(old))
    status = (weights := copy / "model.safetensors").stat()
    shutil.copy(new / weights.name, weights)
    os.utime(weights, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert huggingface.version(str(copy)) != huggingface.version(str(old))


def test_a_file_that_is_known_to_be_absent_is_not_asked_for(hub):
    hub.download(NAME, "config.json")
    (absent := hub.cache / ".no_exist" / OLD).mkdir(parents=True)
    (absent / "model.safetensors").touch()
    with pytest.raises(encoders.UnsupportedEncoderError, match=r"has no model\.safetensors"):
        encoders.open_encoder(NAME)


@pytest.mark.parametrize("cause", ["403 Client Error.\n\nThis repo is gated", "429 Too Many"])
def test_the_hub_s_own_reason_is_passed_on(hub, monkeypatch, cause):
    def refuse(*arguments, **keywords):
        raise OSError("Please check your connection") from OSError(cause)

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", refuse)
    with pytest.raises(JaxsentError, match=" ".join(cause.split())) as raised:
        encoders.open_encoder(NAME)
    assert "connection" not in str(raised.value)


@pytest.mark.parametrize(
    ("file", "key"), [("config.json", "layer_norm_eps"), ("tokenizer.json", "post_processor")]
)
def test_what_a_file_may_leave_out(hub, file, key):
    folder = hub.commits[OLD]
    model = jaxsent.load(SAVED / "encoder-4/model", encoder=folder)
    before, fields = model.predict("not good"), json.loads((folder / file).read_text())
    del fields[key]
    (folder / file).write_text(json.dumps(fields))
    assert model.replace(encoder=encoders.open_encoder(str(folder))).predict("not good") == before
