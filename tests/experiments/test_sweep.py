"""Sweeps, and the populations that train them."""

import json
from pathlib import Path

import jax
import numpy as np
import optax
import pytest

import jaxsent
from jaxsent import JaxsentError
from jaxsent.experiments import study, sweep
from jaxsent.training import population
from tests.samples import SMALL, as_flags, history


@pytest.fixture
def settings(trees_dir):
    return {"model": "rntn", "data": trees_dir, **SMALL, "epochs": 3}


@pytest.fixture
def dispatches(monkeypatch):
    """The number of runs in each dispatch of training, on one core or accelerator.

    None may move anything to or from the host.
    """
    found, advance = [], population.advance_small_cell

    def dispatch(*arguments):
        found.append(len(arguments[-2].state.steps))
        with jax.transfer_guard("disallow"):
            return advance(*arguments)

    monkeypatch.setattr(population, "advance_small_cell", dispatch)
    monkeypatch.setattr(study, "_cores", lambda: 1)
    first = jax.local_devices()[:1]
    monkeypatch.setattr(jax, "local_devices", lambda: first)
    return found


def assert_as_alone(run, settings):
    own = {name: run[name] for name in ("seed", "learning_rate", "dropout") if name in run}
    ours, alone = jaxsent.load(run["workdir"]), jaxsent.train(**settings | own)
    assert (ours.config, ours.metrics["epoch"]) == (alone.config, alone.metrics["epoch"])
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, atol=2e-4), ours.params, alone.params
    )
    assert ours.metrics["dev_log_loss"] == pytest.approx(alone.metrics["dev_log_loss"], rel=1e-3)


FOUR = [
    {"seed": 0, "learning_rate": 0.03, "dropout": 0.2},
    {"seed": 1, "learning_rate": 1e6, "dropout": 0.2},
    {"seed": 2, "learning_rate": 0.1, "dropout": 0.0},
    {"seed": 3, "learning_rate": 0.03, "dropout": 0.4},
]


def test_a_population_is_one_program_with_one_dispatch_an_epoch(settings, dispatches, tmp_path):
    traces = []
    with pytest.MonkeyPatch.context() as patch:
        advance = population.fit.advance
        patch.setattr(population.fit, "advance", lambda *a: traces.append(1) or advance(*a))
        jaxsent.sweep(None, FOUR, workdir=tmp_path, workers=4, **settings | {"dim": 7})
    assert (dispatches, traces) == ([4] * 3, [1])


def test_an_epoch_compiles_one_step(settings, dispatches, monkeypatch):
    traces, step = [], population.fit.step
    monkeypatch.setattr(population.fit, "step", lambda *a: traces.append(1) or step(*a))
    for seed in 0, 1:
        jaxsent.train(**settings | {"dim": 6, "seed": seed, "learning_rate": 0.01 + seed / 10})
    assert (dispatches, traces) == ([1] * 6, [1])


@pytest.mark.parametrize("workers", [1, 4])
def test_a_run_that_diverges_has_its_error_and_the_others_are_as_they_would_be_alone(
    workers, settings, dispatches, tmp_path
):
    runs = jaxsent.sweep(None, FOUR, workdir=tmp_path, workers=workers, **settings)
    assert [run["error"] is None for run in runs] == [True, False, True, True]
    assert "epoch 1: the loss diverged" in runs[1]["error"]
    assert runs[1]["dev_accuracy"] is None
    dispatches.clear()
    assert jaxsent.sweep(None, FOUR, workdir=tmp_path, workers=workers, **settings) == runs
    assert dispatches == []
    for run in runs[:1] + runs[2:]:
        assert_as_alone(run, settings)
    assert len(jaxsent.compare(tmp_path, settings["data"]).to_frame()) == 3


def test_an_interrupted_population_resumes(settings, dispatches, tmp_path):
    def interrupt(model):
        if (model.config.seed, model.metrics["epoch"]) == (3, 2):
            raise KeyboardInterrupt

    arguments = {"workdir": tmp_path, "workers": 4, **settings}
    with pytest.raises(KeyboardInterrupt):
        jaxsent.sweep(None, {"seed": range(4)}, callback=interrupt, **arguments)
    before = {folder: history(folder) for folder in tmp_path.glob("rntn-*")}
    runs = jaxsent.sweep(None, {"seed": range(4)}, **arguments)
    assert dispatches == [4] * 3
    assert [history(folder)[:2] for folder in before] == list(before.values())
    assert_as_alone(runs[1], settings)


def test_a_population_that_runs_out_of_memory_is_cut_up(
    settings, dispatches, tmp_path, monkeypatch
):
    begin = population.begin

    def small_device(recipe, data, runs, params):
        if len(runs.key) > 1:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return begin(recipe, data, runs, params)

    monkeypatch.setattr(population, "begin", small_device)
    runs = jaxsent.sweep(None, {"seed": "0..2"}, workdir=tmp_path, workers=3, **settings)
    assert dispatches == [1] * 9
    assert_as_alone(runs[2], settings)


def test_a_population_is_cut_to_the_memory_beforehand(settings, dispatches, tmp_path, monkeypatch):
    monkeypatch.setattr(study, "_MORE_BYTES", 10**15)
    jaxsent.sweep(None, {"seed": [0, 1]}, workdir=tmp_path, workers=2, **settings)
    assert dispatches == [1] * 6


def test_it_takes_what_train_does(settings, tmp_path):
    seen = []
    settings |= {"data": jaxsent.read_corpus(settings["data"]), "optimizer": optax.adam(0.02)}
    settings |= {"loss": lambda log_p, target: -(target[::-1] * log_p).sum()}

    def callback(model):
        seen.append((model.config.seed, model.metrics["epoch"]))
        return model.metrics["epoch"] > model.config.seed

    runs = jaxsent.sweep(None, {"seed": [0, 1]}, workdir=tmp_path, callback=callback, **settings)
    assert sorted(seen) == [(0, 1), (1, 1), (1, 2)]
    assert_as_alone(runs[0], settings | {"callback": callback})


def test_ranges_lists_and_a_seeded_random_search():
    assert sweep._points({"seed": "0..2,7", "binary": "true"}, 0, 0) == [
        {"seed": seed, "binary": True} for seed in (0, 1, 2, 7)
    ]
    over = {"learning_rate": "0.001~10", "dim": "10~40", "seed": [0, 1]}
    points = sweep._points(over, 400, 0)
    assert points[:20] == sweep._points(over, 10, 0) != sweep._points(over, 10, 1)
    assert [point["seed"] for point in points[:4]] == [0, 1, 0, 1]
    assert points[0] | {"seed": 1} == points[1]
    decades, _ = np.histogram([np.log10(p["learning_rate"]) for p in points], range(-3, 2))
    assert (decades.sum(), decades.min() > 150) == (800, True)
    assert {point["dim"] for point in points} == set(range(10, 41))


@pytest.mark.parametrize(
    ("over", "trials", "message"),
    [
        ({"l2": "0.1~1"}, 0, "needs --trials"),
        ({"l2": "0.1,1"}, 3, "needs --trials"),
        ({"l2": "0~1"}, 3, "above 0"),
        ({"seed": "5..2"}, 0, "runs upwards"),
        ({"seed": "0..99999999999"}, 0, "at most 100,000 runs"),
        ({"seed": "one"}, 0, "seed=one"),
        ({"seed": 3}, 0, "a list of values"),
        ({"seed": []}, 0, "at least one value"),
        ({"sede": [1]}, 0, "no setting 'sede'"),
        ({"dropout": [0.1, 7]}, 0, "--dropout must be"),
        ([1, 2], 0, "a list of dicts"),
    ],
)
def test_a_bad_sweep_is_refused_before_any_work(over, trials, message, tmp_path):
    with pytest.raises(JaxsentError, match=message):
        jaxsent.sweep(None, over, workdir=tmp_path, trials=trials, model="naive_bayes")
    assert not list(tmp_path.iterdir())


def test_the_table_ends_with_each_setting_over_its_seeds_best_first(cli, settings, tmp_path):
    flags = "--sweep=learning_rate=1e6,0.00001,0.03", "--sweep=seed=0..1", f"--workdir={tmp_path}"
    result = cli("train", *as_flags(settings), *flags, f"--output={tmp_path / 'all.json'}")
    found = json.loads(Path(tmp_path, "all.json").read_text())
    best, slow, wrecked = cli("train", *as_flags(settings), *flags).out.splitlines()[-3:]
    assert result.status == 0
    accuracies = [run["dev_accuracy"] for run in found["runs"][4:]]
    spread = f"{np.mean(accuracies):.2f} ± {np.std(accuracies, ddof=1):.2f}"
    assert (best.split()[:2], spread in best) == (["learning_rate=0.03", "2"], True)
    assert slow.startswith("learning_rate=1e-05")
    assert wrecked.split() == ["learning_rate=1000000.0", "0", "of", "2"]
    assert cli("train", *as_flags(settings), "--sweep=learning_rate=1e6", flags[2]).status == 1
