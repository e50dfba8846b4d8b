import itertools
import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.experiments import configs, runs, workdir
from jaxsent.training import population
from tests.samples import SAVED, SMALL, as_flags, history, same, write_vectors

KILLED_IN_A_SAVE = """
import os, signal, sys
from jaxsent.cli.main import main
from pathlib import Path
fsync, folder = os.fsync, Path(sys.argv[1].removeprefix("--workdir="))
def dying(descriptor):  # In the first write after there is a state to resume from.
    os.kill(os.getpid(), signal.SIGKILL) if (folder / "resume.npz").exists() else fsync(descriptor)
os.fsync = dying
main(["train", *sys.argv[1:]])
"""


@pytest.fixture(autouse=True)
def save_every_epoch(monkeypatch):
    monkeypatch.setattr(runs, "_WORK_PER_SAVE", 0)


def figures(folder):
    return [line | {"train_seconds": 0} for line in history(folder)]


def interrupt(model):
    raise KeyboardInterrupt


def train_until_the_disk_is_full(writes, monkeypatch, **settings):
    """Let so many writes succeed, and say whether that was enough for the whole run."""
    done = itertools.count()

    def fsync(descriptor):
        if next(done) >= writes:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        try:
            jaxsent.train(**settings)
        except JaxsentError as error:
            if "No space left" not in str(error):
                raise
            return False
    return True


@pytest.mark.parametrize("kind", ["rntn", "matrix_space", "prank"])
def test_a_full_disk_at_any_write_loses_nothing(kind, trees_dir, tmp_path, monkeypatch):
    settings = {"model": kind, "data": trees_dir, **SMALL, "epochs": 3, "rounds": 3}
    unbroken, resumed = jaxsent.train(workdir=tmp_path / "whole", **settings), set()
    for writes in itertools.count(0, 1 if kind == "rntn" else 5):
        folder = tmp_path / str(writes)
        if train_until_the_disk_is_full(writes, monkeypatch, workdir=folder, **settings):
            break
        first = history(folder)[0] if (folder / "resume.npz").exists() else None
        jaxsent.train(workdir=folder, **settings)
        assert same(jaxsent.load(folder), unbroken)
        assert figures(folder) == figures(tmp_path / "whole")
        assert first in (None, history(folder)[0])  # With its time, so it was not done again.
        resumed.add(first is not None)
    assert resumed == {False, True}


def test_a_killed_run_ends_with_the_same_model(cli, trees_dir, tree_run, tmp_path):
    flags = as_flags({"workdir": tmp_path, "model": "rntn", "data": trees_dir, **SMALL})
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_A_SAVE, *flags], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert "Resuming" in cli("train", *flags).err
    assert same(jaxsent.load(tmp_path), jaxsent.load(tree_run))
    assert not [*tmp_path.glob(".*.partial"), *tmp_path.glob("resume.npz")]


@pytest.mark.parametrize("changed", ["settings", "data"])
def test_a_run_with_other_settings_or_data_starts_again(changed, trees_dir, tmp_path):
    data, lines = tmp_path / "trees.txt", (trees_dir / "train.txt").read_text()
    data.write_text(lines)
    settings = {"model": "prank", "data": data, "epochs": 4}
    with pytest.raises(KeyboardInterrupt):
        jaxsent.train(workdir=tmp_path / "run", callback=interrupt, **settings)
    data.write_text(lines.replace("plot", "story") if changed == "data" else lines)
    settings["seed"] = int(changed == "settings")
    assert same(jaxsent.train(workdir=tmp_path / "run", **settings), jaxsent.train(**settings))


@pytest.mark.parametrize("changed", ["vectors", "init", "spelling"])
def test_a_run_is_known_by_what_it_read_and_not_by_its_paths(
    changed, trees_dir, tree_run, tmp_path, monkeypatch, caplog
):
    monkeypatch.chdir(tmp_path)
    shutil.copy(trees_dir / "dev.txt", "trees.txt")
    source = jaxsent.load(tree_run)
    source.save("source")
    settings = {"data": "trees.txt", "workdir": "run", "epochs": 3}
    settings |= (
        {"init": "source"}
        if changed == "init"
        else {"model": "rntn", "dim": 8, "vectors": write_vectors(Path("v.txt"))}
    )

    with pytest.raises(KeyboardInterrupt):
        jaxsent.train(callback=interrupt, **settings)
    first = history(Path("run"))[0]
    source.replace(params=source.params._replace(head=source.params.head + 1)).save("source")
    if changed == "vectors":
        Path("v.txt").write_text(Path("v.txt").read_text().replace("good 1", "good 2"))
    jaxsent.train(**settings | {"data": "./trees.txt"})
    assert (history(Path("run"))[0] == first) == (changed == "spelling")
    assert ("starting again" in caplog.text) == (changed != "spelling")


@pytest.fixture
def saved(tmp_path):
    return shutil.copytree(SAVED, tmp_path / "saved")


@pytest.mark.parametrize(
    ("version", "run"), [(1, "run"), (2, "run"), (2, "aspect_run"), (3, "run"), (4, "run")]
)
def test_an_unfinished_run_of_an_old_format_resumes(version, run, saved, monkeypatch):
    monkeypatch.chdir(saved / f"unfinished-{version}")
    expected, before = json.loads(Path("expected.json").read_text()), history(Path(run))
    expected = expected.get(run, expected)
    with np.load(Path(run, "resume.npz")) as stored:
        state, seen, place = list(stored.values()), [], population.replicated

    def replicated(mesh, arrays):
        seen.append((arrays[-1].state.steps, jax.tree.leaves(arrays[-1])))
        return place(mesh, arrays)

    monkeypatch.setattr(population, "replicated", replicated)
    jaxsent.train(workdir=run, **expected["settings"])
    assert history(Path(run))[:2] == before
    assert len(history(Path(run))) == len(expected["train_loss"])
    # Its later batches are dealt otherwise, but it goes on from every array that was saved.
    [(steps, resumed)] = seen
    assert steps > 0
    assert all(any(np.isin(ours, theirs).all() for theirs in state) for ours in resumed)
    losses = [line["train_loss"] for line in history(Path(run))]
    assert losses == pytest.approx(expected["train_loss"], rel=0.05)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_an_old_run_whose_data_has_changed_starts_again(version, saved, monkeypatch, caplog):
    monkeypatch.chdir(saved / f"unfinished-{version}")
    expected, table = json.loads(Path("expected.json").read_text()), Path("table.csv")
    table.write_text(table.read_text() + table.read_text().splitlines()[-1] + "\n")
    jaxsent.train(workdir="run", **expected.get("run", expected)["settings"])
    assert "starting again" in caplog.text


def test_a_run_resumes_although_its_starting_model_s_digest_gained_its_languages(
    tmp_path, monkeypatch, caplog
):
    start = SAVED / "format-4/tree_lstm_from_nothing"
    rows = [("good", 1), ("bad", 0)]
    settings = {"data": rows, "dev_data": rows, "init": start, "epochs": 2, "workdir": tmp_path}
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr(
            "jaxsent.experiments.identity.load",
            lambda path: jaxsent.load(path).replace(languages=None),
        )
        jaxsent.train(callback=interrupt, **settings)
    jaxsent.train(**settings)
    assert "starting again" not in caplog.text


def test_a_run_resumes_after_the_bundled_model_and_its_defaults_change(
    saved, tmp_path, monkeypatch
):
    """A model that was tuned from an earlier bundle has another size and parser."""
    earlier, rows = saved / "format-2/tuned_bundle", [("good", 1), ("bad", 0)] * 6
    settings = {"data": rows, "epochs": 2, "workdir": tmp_path / "run"}
    defaults = tmp_path / "table_tree_lstm.cfg"
    defaults.write_text("--init=bundled\n--learning_rate=0.007\n")
    with monkeypatch.context() as patch:
        patch.setattr("jaxsent.applied.inference.locations.BUNDLED_FOLDER", earlier)
        patch.setattr(configs, "shipped_configs", lambda: {defaults.stem: defaults})
        with pytest.raises(KeyboardInterrupt):
            jaxsent.train(callback=interrupt, **settings)
    before, model = history(tmp_path / "run"), jaxsent.train(**settings)
    assert (model.architecture.dim, model.config.learning_rate) == (100, 0.007)
    assert model.parser.digest == jaxsent.load(earlier).parser.digest
    assert history(tmp_path / "run")[:1] == before


@pytest.mark.parametrize(("learning_rate", "goes_on"), [(0.03, True), (0.05, False)])
def test_a_run_of_a_config_resumes_after_a_search_has_changed_it(
    trees_dir, tmp_path, caplog, learning_rate, goes_on
):
    settings = {"data": trees_dir, "dim": 4, "epochs": 2, "workdir": tmp_path}
    released = {"word_rate": 10, "l2": 0.001, "l2_words": 0.001, "dropout": 0.2, "rare_dropout": 1}
    released |= {"tensor_rate": 0.1, "l2_tensor": 0.03, "learning_rate": learning_rate}
    with pytest.raises(KeyboardInterrupt):
        jaxsent.train("sst_rntn", callback=interrupt, **released, **settings)
    assert (jaxsent.train("sst_rntn", **settings).config.word_rate == 10) == goes_on
    assert ("starting again" in caplog.text) != goes_on


def test_a_setting_that_is_no_longer_given_starts_the_run_again(trees_dir, tmp_path, caplog):
    settings = {"model": "prank", "data": trees_dir, "epochs": 3, "workdir": tmp_path}
    with pytest.raises(KeyboardInterrupt):
        jaxsent.train(callback=interrupt, seed=5, **settings)
    assert jaxsent.train(**settings).config.seed == 0
    assert "starting again" in caplog.text


@pytest.mark.parametrize("shape", [{"dim": 100}, {"dim": 99}, {"components": 384}])
def test_a_shape_that_the_starting_model_lacks_is_refused(shape):
    with pytest.raises(JaxsentError, match="the model to start from"):
        jaxsent.configure(init="bundled", **shape)


def test_a_sweep_of_an_old_format_is_not_trained_again(saved, monkeypatch):
    monkeypatch.chdir(saved / "unfinished-2")
    before = sorted(map(str, Path("sweep").iterdir()))
    settings = {"model": "prank", "data": "table.csv", "epochs": 2}
    found = jaxsent.sweep(None, {"seed": [0, 1]}, workdir="sweep", **settings)
    assert sorted(run["workdir"] for run in found) == before


def test_an_unfinished_sweep_of_format_4_goes_on(saved, monkeypatch):
    """Its first run had finished, its second had done two epochs, and its third had not begun."""
    monkeypatch.chdir(saved / "unfinished-4")
    before = {str(folder): history(folder) for folder in Path("sweep").glob("rntn-*")}
    settings = json.loads(Path("expected.json").read_text())["settings"]
    found = jaxsent.sweep(None, {"seed": range(3)}, workdir="sweep", **settings)
    assert [len(before.get(run["workdir"], ())) for run in found] == [4, 2, 0]
    for run in found:
        lines, old = history(Path(run["workdir"])), before.get(run["workdir"], [])
        assert (len(lines), lines[: len(old)]) == (4, old)


def test_a_closed_pipe_does_not_end_training(tmp_path):
    command = [
        sys.executable,
        "-m",
        "jaxsent",
        "train",
        "--model=prank",
        "--data=demo",
        f"--workdir={tmp_path}",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        process.stdout.close()
    assert (process.returncode, workdir.is_finished(tmp_path), len(history(tmp_path))) == (
        0,
        True,
        50,
    )


def test_training_curves(tree_run):
    pytest.importorskip("matplotlib", reason="needs the notebooks extra")
    [line] = jaxsent.plot_training(tree_run).axes[0].lines
    assert list(line.get_ydata()) == [epoch["train_loss"] for epoch in history(tree_run)]
