"""The recipes of both models that ship, from end to end, on tiny made-up corpora."""

import logging
import runpy
import sys
import tomllib
from pathlib import Path

import numpy as np
import pytest

import jaxsent
from jaxsent.applied.inference import checkpoint
from jaxsent.applied.text.vectors import Vectors
from jaxsent.corpora.loading import read_corpus
from jaxsent.experiments import configs
from jaxsent.recipe import everyday, stages
from tests.recipe import everyday_data


def test_the_commands_build_both_models_and_resume(tiny_encoder, tmp_path, monkeypatch, caplog):
    caplog.set_level(logging.INFO, "jaxsent")  # The command sets it, and this puts it back.
    data_dir = everyday_data.write_corpora(tmp_path / "data")
    monkeypatch.setattr("jaxsent.recipe.fast_data._FRAMED", {"plain": 4, "feedback": 1})
    monkeypatch.setattr("jaxsent.applied.text.emoji.every_form", lambda: ["😍"])
    monkeypatch.setattr("jaxsent.recipe.fast_data._TEXTS_A_FRAME", 1)
    monkeypatch.setattr("jaxsent.recipe.large._FRAMED", {"plain": 4, "feedback": 1})
    monkeypatch.setattr("jaxsent.recipe.large._FROM_AN_ASPECT_FRAME", 1)
    monkeypatch.setattr("jaxsent.recipe.large._ASPECT_SETTINGS", {"epochs": 1, "batch_size": 8})
    few_words = Vectors(("rice", "cake"), np.eye(2))
    monkeypatch.setattr("jaxsent.recipe.topic_embeddings.base_embeddings", lambda: few_words)
    monkeypatch.setattr("jaxsent.recipe.dictionary.base_embeddings", lambda: few_words)
    monkeypatch.setattr("jaxsent.recipe.dictionary._LEAST_SCORE", 0)
    monkeypatch.setattr("jaxsent.recipe.teaching._SHORT", 5)  # So that some are left for later.
    monkeypatch.setattr("jaxsent.recipe.teaching._SENTENCES_A_TEXT", 0)
    monkeypatch.setattr("jaxsent.recipe.teaching._LEAST_GAP", 0)
    # The shipped configs, with small cells and few epochs.
    paths = dict(configs.shipped_configs())
    for name in [name for name in paths if name.startswith(("bundled_", "large"))]:
        text = (
            paths[name].read_text()
            + "--dim=8\n--epochs=2\n--batch_size=64\n--learning_rate=0.02\n"
            + "--epochs=12\n--epochs_per_pass=1\n--averaging=1\n--learning_rate=0.005\n"
            * (name == "large")
        )
        paths[name] = tmp_path / f"{name}.cfg"
        paths[name].write_text(text)
    monkeypatch.setattr(configs, "shipped_configs", lambda: paths)
    output, large = tmp_path / "bundled", tmp_path / "large"
    (listed := tmp_path / "words.txt").write_text("Mary\nawful\ngood\nscrummy\n")

    def run(name, output, *options):
        options += f"--encoder={tiny_encoder}", f"--data_dir={data_dir}", f"--output={output}"
        monkeypatch.setattr(sys, "argv", ["recipe", name, str(tmp_path / "work" / name), *options])
        runpy.run_module("jaxsent.recipe", run_name="__main__")
        return jaxsent.load(output)

    teacher = run("large", large)
    bad, good = teacher.predict(["The tea was bad.", "The tea was good."])
    assert bad.score < good.score
    assert teacher.params.terms is not None
    with np.load(next(large.glob("params-*"))) as arrays:
        assert {arrays[name].dtype.name for name in arrays} == {"float16"}

    model = run("bundled", output, f"--teacher={large}", f"--word_list={listed}")
    bad, good = model.predict(["The tea was bad.", "The tea was good."])
    assert bad.score < good.score
    [[bad], [good]] = model.aspects([bad.text, good.text], [[(4, 7)]] * 2)
    assert bad.score < good.score
    mary, ahmed = model.predict(["Mary found the tea good.", "Ahmed found the tea good."])
    assert mary.score == pytest.approx(ahmed.score, abs=0.02)
    assert "scrummy" in model.vectors  # Only the list of words has it.
    assert "mary" not in model.vectors
    assert {"tea", "soup"} <= set((output / "nouns.txt").read_text().split())
    assert model.parser.digest == jaxsent.load().parser.digest
    topic_embeddings = checkpoint.read_vectors(output / "topic_embeddings.npz")
    assert topic_embeddings.lookup(["tea", "cake"]).any(axis=1).all()
    assert "tested" not in topic_embeddings  # Only the test set of support messages has it.
    against = checkpoint.read_vectors(output / "subjects.npz").lookup(["tea", "lovely"])[:, 0]
    assert against[0] < 0.5 < against[1]  # The chance that each names no subject.
    # It has the same record as the model that ships, which names no path.
    shipped = jaxsent.load()
    assert model.config.data == shipped.config.data
    assert str(tmp_path) not in (output / "checkpoint.json").read_text()

    monkeypatch.setattr("jaxsent.recipe.stages.train", None)  # Every stage has finished.
    assert run("large", large).digest == teacher.digest
    assert (
        run("bundled", output, f"--teacher={large}", f"--word_list={listed}").digest == model.digest
    )


def test_a_stage_is_run_again_if_its_settings_or_its_data_change(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "train", lambda *given, **settings: None)
    rows = [("good", 1), ("bad", 0)] * 5

    def folder(rows, **settings):
        return stages.trained(tmp_path, "stage", "bundled_tree_lstm", read_corpus(rows), **settings)

    others = folder(rows, epochs=1), folder([("fine", 1), *rows[1:]])
    assert folder(rows) == folder(list(rows))
    assert len({folder(rows), *others}) == 3


def test_a_missing_corpus_has_its_source_and_another_copy_is_pointed_out(tmp_path, caplog):
    with pytest.raises(jaxsent.JaxsentError, match=r"is missing; .*cardiffnlp/tweeteval"):
        everyday.rows(tmp_path, "tweets", "dev")
    everyday_data.write(tmp_path / "domains/tweets/dev.csv", [("text", "label"), ("Good", 1)])
    assert everyday.rows(tmp_path, "tweets", "dev") == [("Good", 1)]
    assert "dev.csv is not the copy that we used" in caplog.text


def test_the_listed_checksums_are_those_of_the_data_folder(sst_dir, caplog):
    listed = tomllib.loads(Path(everyday.__file__).with_name("corpora.toml").read_text())
    for name in (name for corpus in listed.values() for name in corpus["sha256"]):
        if (sst_dir / name).exists():
            everyday.find(sst_dir, name)
    assert not caplog.text


def test_all_that_ships_fits_in_40_megabytes():
    files = (path for path in Path(jaxsent.__file__).parent.rglob("*") if path.is_file())
    assert sum(path.stat().st_size for path in files if path.suffix != ".pyc") < 40_000_000
