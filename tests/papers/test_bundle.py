"""The recipe of the bundled model, from end to end, on tiny made-up corpora."""

import csv
import itertools
import logging
import runpy
import shutil
import sys

import pytest

import jaxsent
from jaxsent.papers import everyday
from jaxsent.training import flagfiles

OPINIONS = {"bad": -1, "cold": -1, "hot": 0, "good": 1}
SENTENCES = [(f"The {a} was {b}.", b) for a, b in itertools.product(["tea", "soup"], OPINIONS)]


def write(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


@pytest.fixture
def data_dir(tmp_path, trees_dir):
    folder = tmp_path / "data"
    shutil.copytree(trees_dir, folder / "sst")
    for domain in everyday.SCALES:
        scale = everyday.SCALES[domain]
        rows = [
            (text, scale[(OPINIONS[word] + 1) * (len(scale) - 1) // 2]) for text, word in SENTENCES
        ]
        write(folder / f"domains/{domain}/train.csv", [("text", "label"), *rows])
    for name in ("dynasent", "support", "hotels_cars_gadgets", "subtitles"):
        write(folder / f"unlabelled/{name}.txt", [[text] for text, _ in SENTENCES])
    aspects = [(t, 4, t.index(" was"), OPINIONS[word]) for t, word in SENTENCES]
    for split in "train", "dev":
        write(folder / f"aspects/mams-{split}.csv", [("text", "start", "end", "label"), *aspects])
    return folder


def test_the_one_command_builds_a_whole_bundle_and_resumes(
    data_dir, tiny_encoder, tmp_path, monkeypatch, caplog
):
    caplog.set_level(logging.INFO, "jaxsent")  # The command sets it, and this puts it back.
    # The shipped configs, with small cells and few epochs.
    configs = dict(flagfiles.shipped_configs())
    for name in [name for name in configs if name.startswith("bundled_")]:
        text = (
            configs[name].read_text()
            + "--dim=8\n--epochs=2\n--batch_size=64\n--learning_rate=0.02\n"
        )
        configs[name] = tmp_path / f"{name}.cfg"
        configs[name].write_text(text)
    monkeypatch.setattr(flagfiles, "shipped_configs", lambda: configs)
    output = tmp_path / "bundled"

    def run():
        options = f"--teacher_base={tiny_encoder}", f"--data_dir={data_dir}", f"--output={output}"
        monkeypatch.setattr(sys, "argv", ["bundle", str(tmp_path / "work"), *options])
        runpy.run_module("jaxsent.papers.bundle", run_name="__main__")
        return jaxsent.load(output)

    model = run()
    bad, good = model.predict(["The tea was bad.", "The tea was good."])
    assert bad.score < good.score
    [[bad], [good]] = model.aspects([bad.text, good.text], [[(4, 7)]] * 2)
    assert bad.score < good.score
    assert {"tea", "soup"} <= set((output / "nouns.txt").read_text().split())
    assert model.parser.architecture.dim == 8
    # It has the same record as the model that ships, which names no path.
    shipped = jaxsent.load()
    assert (model.config.data, model.neutral_odds) == (shipped.config.data, shipped.neutral_odds)
    assert str(tmp_path) not in (output / "checkpoint.json").read_text()

    monkeypatch.setattr("jaxsent.papers.bundle.recipe.train", None)  # Every stage has finished.
    assert run().digest == model.digest
