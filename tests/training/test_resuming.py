import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.inference import upgrades
from jaxsent.training import workdir
from tests.samples import SMALL, as_flags, history, same, write_vectors

KILLED_IN_A_SAVE = """
import os, signal, sys
from jaxsent.cli.main import main
calls, fsync = [], os.fsync
def dying(descriptor):
    calls.append(descriptor)
    os.kill(os.getpid(), signal.SIGKILL) if len(calls) == 14 else fsync(descriptor)
os.fsync = dying
main(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def save_every_epoch(monkeypatch):
    monkeypatch.setattr(workdir, "_WORK_PER_SAVE", 0)


def figures(folder):
    return [line | {"train_seconds": 0} for line in history(folder)]


def fail_at_write(number, monkeypatch, **settings):
    calls = []

    def fsync(descriptor):
        calls.append(descriptor)
        if len(calls) == number:
            raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        with pytest.raises(JaxsentError, match="No space left"):
            jaxsent.train(**settings)


@pytest.mark.parametrize("kind", ["rntn", "matrix_space", "prank"])
def test_a_full_disk_at_any_write_loses_nothing(kind, trees_dir, tmp_path, monkeypatch):
    settings = {"model": kind, "data": trees_dir, **SMALL, "epochs": 4, "rounds": 4}
    unbroken = jaxsent.train(workdir=tmp_path / "whole", **settings)
    for number in range(1, 16, 1 if kind == "rntn" else 8):
        folder = tmp_path / str(number)
        fail_at_write(number, monkeypatch, workdir=folder, **settings)
        first = history(folder)[0] if (folder / "resume.npz").exists() else None
        jaxsent.train(workdir=folder, **settings)
        assert same(jaxsent.load(folder), unbroken)
        assert figures(folder) == figures(tmp_path / "whole")
        assert first in (None, history(folder)[0])  # With its time, so it was not done again.
        assert (first is None) == (number <= 7)  # The first epoch's files, with the parser's two.


def test_a_killed_run_ends_with_the_same_model(cli, trees_dir, tree_run, tmp_path):
    flags = as_flags({"model": "rntn", "data": trees_dir, "workdir": tmp_path, **SMALL})
    killed = subprocess.run([sys.executable, "-c", KILLED_IN_A_SAVE, "train", *flags], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert "Resuming" in cli("train", *flags).err
    assert same(jaxsent.load(tmp_path), jaxsent.load(tree_run))
    assert not [*tmp_path.glob(".*.partial"), *tmp_path.glob("resume.npz")]


@pytest.mark.parametrize("changed", ["settings", "data"])
def test_a_run_with_other_settings_or_data_starts_again(changed, trees_dir, tmp_path, monkeypatch):
    data, lines = tmp_path / "trees.txt", (trees_dir / "train.txt").read_text()
    data.write_text(lines)
    settings = {"model": "prank", "data": data, "epochs": 4}
    fail_at_write(11, monkeypatch, workdir=tmp_path / "run", **settings)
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

    def interrupt(model):
        raise KeyboardInterrupt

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
    return shutil.copytree(Path(__file__).parents[1] / "inference/saved", tmp_path / "saved")


@pytest.mark.parametrize(("version", "run"), [(1, "run"), (2, "run"), (2, "aspect_run")])
def test_an_unfinished_run_of_an_old_format_resumes(version, run, saved, monkeypatch):
    monkeypatch.chdir(saved / f"unfinished-{version}")
    expected, before = json.loads(Path("expected.json").read_text()), history(Path(run))
    expected = expected.get(run, expected)
    jaxsent.train(workdir=run, **expected["settings"])
    assert history(Path(run))[:2] == before
    losses = [line["train_loss"] for line in history(Path(run))]
    assert losses == pytest.approx(expected["train_loss"], rel=1e-4)


def test_a_run_that_was_tuning_the_earlier_bundle_resumes(saved, tmp_path, monkeypatch):
    """The model that was tuned from that bundle has its size and its parser, and stands for it."""
    earlier, rows = saved / "format-2/tuned_bundle", [("good", 1), ("bad", 0)] * 6
    bundle = upgrades.EARLIER_BUNDLE._replace(model=jaxsent.load(earlier).digest)
    monkeypatch.setattr("jaxsent.training.epochs.EARLIER_BUNDLE", bundle)

    def interrupt(model):
        raise KeyboardInterrupt

    settings = {"data": rows, "epochs": 2, "workdir": tmp_path / "run"}
    with monkeypatch.context() as patch:
        patch.setattr("jaxsent.inference.locations.BUNDLED_FOLDER", earlier)
        with pytest.raises(KeyboardInterrupt):
            jaxsent.train(callback=interrupt, **settings)
    before = history(tmp_path / "run")
    assert jaxsent.train(**settings).architecture.dim == bundle.dim
    assert history(tmp_path / "run")[:1] == before
    assert jaxsent.configure(init="bundled", dim=bundle.dim).dim == jaxsent.load().architecture.dim


def test_a_sweep_of_an_old_format_is_not_trained_again(saved, monkeypatch):
    monkeypatch.chdir(saved / "unfinished-2")
    before = sorted(map(str, Path("sweep").iterdir()))
    settings = {"model": "prank", "data": "table.csv", "epochs": 2}
    runs = jaxsent.sweep(None, {"seed": [0, 1]}, workdir="sweep", **settings)
    assert sorted(run["workdir"] for run in runs) == before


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
