import ipaddress
import re
import socket
import subprocess
import sys

import jax
import numpy as np
import pytest

import jaxsent
from jaxsent.applied.inference import parsing, scoring
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.batching import shuffling
from jaxsent.batching.batches import Packing
from jaxsent.corpora.corpus import Corpus
from jaxsent.experiments.plan import Plan
from jaxsent.experiments.preparing import make_job
from jaxsent.experiments.start import initial_params
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.model_types import IN_MINIBATCHES, MODEL_TYPES
from jaxsent.training import compiling, full_batch, lbfgs, minibatches
from tests.samples import SMALL, architecture, as_flags, chain, trees

TRAIN = [sys.executable, "-m", "jaxsent", "train", "--device=cpu"]
NEURAL = [
    name
    for name, kind in MODEL_TYPES.items()
    if IN_MINIBATCHES.get(name, kind).fit == "minibatches"
]


def assert_alike(a, b):
    assert a.metrics["train_loss"] == pytest.approx(b.metrics["train_loss"], rel=1e-4)
    jax.tree.map(lambda x, y: np.testing.assert_allclose(x, y, atol=2e-4), a.params, b.params)


@pytest.mark.parametrize("kind", ["rntn", "vector_average"])
def test_several_devices_give_the_model_of_one(kind, trees_dir, tmp_path):
    settings = {"model": kind, "data": trees_dir, **SMALL, "epochs": 2}
    flags = as_flags(settings | {"cpu_devices": 3, "workdir": tmp_path})
    result = subprocess.run([*TRAIN, *flags], capture_output=True, text=True, check=True)
    assert "between 3 devices" in result.stderr
    assert_alike(jaxsent.load(tmp_path), jaxsent.train(**settings))


def in_two_processes(*flags_of_each, meanwhile=lambda processes: None):
    # The processes' own connections listen wherever the host's name leads.
    if not ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback:
        pytest.skip("needs a host name that resolves to loopback")
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        shared = [f"--coordinator=127.0.0.1:{probe.getsockname()[1]}", "--processes=2"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    processes = [
        subprocess.Popen([*TRAIN, *shared, f"--process_id={i}", *flags], **pipes)
        for i, flags in enumerate(flags_of_each)
    ]
    try:
        meanwhile(processes)
        return [(*process.communicate(timeout=150), process.returncode) for process in processes]
    finally:
        for process in processes:
            process.kill()


def test_two_processes_give_the_model_of_one_and_only_one_writes(trees_dir, tmp_path):
    settings = {"model": "rntn", "data": trees_dir, **SMALL, "epochs": 2}
    flags = [as_flags(settings | {"workdir": tmp_path / name}) for name in ("first", "second")]
    (out, err, status), (other_out, _, other_status) = in_two_processes(*flags)
    assert (status, other_status) == (0, 0), err
    assert "between 2 devices" in err
    assert ("accuracy" in out, "accuracy" in other_out) == (True, False)
    assert [path.name for path in tmp_path.iterdir()] == ["first"]
    assert_alike(jaxsent.load(tmp_path / "first"), jaxsent.train(**settings))

    (_, err, status), (_, other_err, other_status) = in_two_processes(*flags)
    assert (status, other_status) == (1, 1)
    assert "holds a finished run" in err
    assert "process 0 could not start" in other_err


def test_a_peer_that_is_told_to_end_does_and_the_other_gives_one_message(trees_dir):
    def end_the_second(processes):
        while not processes[0].stderr.readline().startswith("epoch"):
            assert processes[0].poll() is None
        processes[1].terminate()

    flags = as_flags({"model": "rnn", "data": trees_dir, **SMALL, "epochs": 10_000})
    (_, err, status), (*_, other_status) = in_two_processes(flags, flags, meanwhile=end_the_second)
    assert (status, other_status) == (1, -15)
    assert "Traceback" not in err
    assert "error: another process has died" in err


def small_job(name, text="(1 (2 a) (3 b))", **settings):
    config = jaxsent.configure(model=name, data="trees", dim=4, **settings)
    return make_job(Plan(config, Corpus({"train": trees(text)}, tuple(range(5)), "")))


def step_arguments(job):
    recipe = minibatches.Recipe(with_gradients(job.network, "hand"), job.settings.optimizer)
    state = jax.eval_shape(lambda: minibatches.init(recipe.optimizer, initial_params(job)))
    return (
        recipe,
        state,
        job.data.first(4, 4),
        minibatches.hyperparameters_of(job.settings),
    )


def lowered(function, *arguments):
    exported = jax.export.export(function, platforms=["cuda", "tpu"])(*arguments)
    assert exported.platforms == ("cuda", "tpu")
    return exported.mlir_module()


def test_a_step_only_gathers_from_and_scatters_to_the_vocabulary():
    job = small_job("rntn")._replace(vocabulary=Vocabulary(("",) * 7918))
    program = minibatches.jitted_step().lower(*step_arguments(job)).compile().as_text()
    operations = set(re.findall(r"= f32\[7919,4\]\S* ([\w-]+)\(", program))
    writes = {"scatter", "dynamic-update-slice"}  # XLA may turn a scatter into a loop over rows.
    assert operations & writes
    assert operations - writes <= {"parameter", "fusion", "get-tuple-element"}


@pytest.mark.parametrize("name", NEURAL)
def test_a_step_lowers_for_gpu_and_tpu(name, vectors_file):
    job = small_job(name, "(1 (2 not) (3 good))", vectors=vectors_file)
    assert "scatter" in lowered(minibatches.jitted_step(), *step_arguments(job))


def test_a_step_over_an_encoder_lowers_for_gpu_and_tpu(tiny_encoder):
    job = small_job("tree_lstm", encoder=tiny_encoder)
    assert "erf" in lowered(minibatches.jitted_step(), *step_arguments(job))


@pytest.mark.parametrize("name", MODEL_TYPES)
def test_a_predictor_lowers_for_gpu_and_tpu(name):
    job = small_job(name)
    predictor = parsing.decode_batch if name == "parser" else scoring.predict_batch
    params, batch = (
        jax.eval_shape(lambda: initial_params(job)),
        job.data.first(4, 1),
    )
    assert "gather" in lowered(predictor, job.network, params, batch)


@pytest.mark.parametrize("name", ["bag_of_words", "svm", "matrix_space"])
def test_the_solver_on_the_device_lowers_at_full_precision(name, monkeypatch):
    programs, runner = [], lbfgs._runner

    def lower_only(*options):
        def run(*arguments):
            programs.append(lowered(runner(*options), *arguments))
            raise KeyboardInterrupt

        return run

    monkeypatch.setattr(lbfgs, "_runner", lower_only)
    job = small_job(name, solver="device", start="random")
    with pytest.raises(KeyboardInterrupt):
        next((full_batch.fit_algorithm_1 if name == "matrix_space" else full_batch.fit_convex)(job))
    products = re.findall(r"stablehlo.dot_general.*", programs[0])
    assert products
    assert all("HIGHEST" in product for product in products)


def test_an_epoch_has_every_example_once_in_batches_of_like_size():
    sizes = np.random.default_rng(0).integers(1, 50, 1003)
    dealt = shuffling._deal(sizes, 25, False, np.random.default_rng(0))
    assert sorted(dealt[dealt >= 0]) == list(range(1003))
    totals = np.where(dealt >= 0, sizes[dealt], 0).sum(axis=1)
    assert np.ptp(totals) < 0.05 * totals.mean()


def test_an_accelerator_gets_fewer_and_wider_waves():
    job = small_job("rnn", " ".join(chain(6) for _ in range(32)))
    narrow, wide = (
        job.network.composition.layout.pack(job.examples, Packing(9, 32, 8, w))
        for w in (False, True)
    )
    assert (narrow.shape, wide.shape) == ((10, 16), (8, 64))


def test_an_epoch_compiles_one_step(trees_dir):
    step = minibatches.jitted_step(compiling.options_for(architecture("rntn")))
    before = step._cache_size()
    jaxsent.train(model="rnn", data=trees_dir, dim=7, epochs=3, batch_size=32)
    assert step._cache_size() - before == 1


def test_an_option_that_xla_lacks_is_left_out(monkeypatch):
    options = {"xla_no_such_option": 1, "xla_cpu_enable_fast_math": False}
    monkeypatch.setattr(compiling, "_FOR_SMALL_CELLS", options)
    assert compiling.options_for(architecture("rntn")) == (("xla_cpu_enable_fast_math", False),)
    assert compiling.options_for(architecture("tree_lstm", 150)) == ()
