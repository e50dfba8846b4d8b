import gc
import ipaddress
import itertools
import re
import socket
import subprocess
import sys
import tempfile

import jax
import numpy as np
import pytest

import jaxsent
from jaxsent.applied.inference import scoring
from jaxsent.applied.inference.trained import scorer_of
from jaxsent.applied.text.examples import Example
from jaxsent.corpora.corpus import Corpus
from jaxsent.experiments import study
from jaxsent.gradients import cells
from jaxsent.model_types import IN_MINIBATCHES, MODEL_TYPES
from jaxsent.training import lbfgs, population, step
from jaxsent.training.compiling import Program
from jaxsent.training.fit import hyperparameters
from tests.samples import SMALL, as_flags, trees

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


def untrained(name, text="(1 (2 a) (3 b))", **settings):
    corpus = Corpus({"train": trees(text)}, tuple(range(5)), "")
    return jaxsent.initialise(model=name, data=corpus, dim=4, **settings), corpus


def programs_of_training(name, monkeypatch, **settings):
    """The text of the programs that train and judge a population of two, for CUDA and for TPU."""
    found, advance, judge = [], population.advance.jitted(), population.judge.jitted()

    def only_lowered(function):  # It is not compiled, and leaves the runs as they were.
        return lambda *a: (
            found.append(lowered(function, *a))
            or (a[3], a[6], jax.numpy.ones((len(a[6].state.steps), 2)))
        )

    for program in "advance", "advance_small_cell":
        monkeypatch.setattr(population, program, only_lowered(advance))
    monkeypatch.setattr(population, "judge", lambda *a: found.append(lowered(judge, *a)) or 1 / 0)
    forest = trees("(1 (2 not) (3 good)) (3 (2 not) (1 bad))")
    data = Corpus({"train": forest, "dev": forest}, tuple(range(5)), "")
    monkeypatch.setattr(study, "_cores", lambda: 1)
    settings |= {"workers": 2, "model": name, "data": data, "dim": 4}
    with tempfile.TemporaryDirectory() as folder, pytest.raises(ZeroDivisionError):
        jaxsent.sweep(None, {"seed": [0, 1]}, workdir=folder, **settings)
    return found[:2]


def lowered(function, *arguments):
    exported = jax.export.export(function, platforms=["cuda", "tpu"])(*arguments)
    assert exported.platforms == ("cuda", "tpu")
    return exported.mlir_module()


def test_a_step_only_gathers_from_and_scatters_to_the_vocabulary():
    words = ("".join(word) for word in itertools.product("bcdfghjklmnpqrstvwxz", repeat=3))
    model, corpus = untrained("rntn", " ".join(f"({i % 5} {next(words)})" for i in range(7918)))
    batch = next(model.batches(corpus))
    hyper, net = hyperparameters(vars(model.config)), model.architecture.network
    program = jax.jit(step.step, static_argnums=(0, 1), donate_argnums=3)
    state = step.first_state("adagrad", model.params)
    arguments = step.for_training(net, "hand", None), "adagrad", hyper, state, batch
    text = program.lower(*arguments, jax.random.key(0)).compile().as_text()
    operations = set(re.findall(r"= f32\[7919,4\]\S* ([\w-]+)\(", text))
    writes = {"scatter", "dynamic-update-slice"}  # XLA may turn a scatter into a loop over rows.
    assert operations & writes
    assert operations - writes <= {"parameter", "fusion", "get-tuple-element"}


@pytest.mark.parametrize("name", NEURAL)
def test_a_step_lowers_for_gpu_and_tpu(name, vectors_file, monkeypatch):
    training, judging = programs_of_training(name, monkeypatch, vectors=vectors_file)
    assert "scatter" in training
    assert "callback" not in training + judging


def test_a_step_over_an_encoder_lowers_for_gpu_and_tpu(tiny_encoder, monkeypatch):
    training, _ = programs_of_training("tree_lstm", monkeypatch, encoder=tiny_encoder)
    assert "erf" in training


def test_only_a_cpu_sums_the_tensor_s_gradient_in_a_loop():
    arguments = np.ones((6, 2), np.float32), np.arange(24, dtype=np.float32).reshape(6, 4)
    program = jax.jit(cells._weighted_squares)
    texts = (
        program.trace(*arguments).lower(lowering_platforms=(p,)).as_text() for p in ("cpu", "cuda")
    )
    assert ["while" in text for text in texts] == [True, False]
    expected = np.einsum("nk,ni,nj->kij", *arguments, arguments[1])
    for way in cells._at_once, cells._by_diagonals:
        np.testing.assert_allclose(way(*map(jax.numpy.asarray, arguments)), expected)


@pytest.mark.parametrize("name", MODEL_TYPES)
def test_a_predictor_lowers_for_gpu_and_tpu(name):
    scorer, [tree] = scorer_of(untrained(name)[0]), trees("(1 (2 a) (3 b))")
    if name == "parser":
        program, arguments = scoring.parse_batch, scorer.sentences([Example(tree.words)])
    else:
        [(shape, data)] = scorer.datasets([tree])
        program, arguments = scoring.predict_batch, (shape, scorer.params, data)
    assert "gather" in lowered(program.jitted(), scorer.network, *arguments)


@pytest.mark.parametrize("name", ["bag_of_words", "svm", "matrix_space"])
def test_the_solver_on_the_device_lowers_at_full_precision(name, monkeypatch):
    programs, runner = [], lbfgs._runner

    def lower_only(*options):
        def run(*arguments):
            programs.append(lowered(runner(*options), *arguments))
            raise KeyboardInterrupt

        return run

    monkeypatch.setattr(lbfgs, "_runner", lower_only)
    with pytest.raises(KeyboardInterrupt), jax.default_matmul_precision("bfloat16"):
        jaxsent.train(model=name, data="demo", solver="device", start="random")
    products = re.findall(r"stablehlo.dot_general.*", programs[0])
    assert products
    assert all("HIGHEST" in product for product in products)


def test_an_option_that_xla_lacks_is_left_out(monkeypatch):
    options, given, jit = {"xla_no_such_option": 1, "xla_cpu_enable_fast_math": False}, [], jax.jit
    monkeypatch.setattr(jax, "jit", lambda *a, **k: given.append(k) or jit(*a, **k))
    for backend, expected in ("cpu", {"xla_cpu_enable_fast_math": False}), ("tpu", {}):
        monkeypatch.setattr(jax, "default_backend", lambda backend=backend: backend)
        assert Program(lambda x: x + 1, 0, options)(1) == 2
        assert given[-1]["compiler_options"] == expected


def test_the_programs_of_old_shapes_are_freed():
    """Otherwise a process that trained on a hundred tables would run out of memory maps."""
    program, backend = Program(lambda x: x + 1, 0), jax.devices()[0].client
    counts = []
    for size in range(1, 41):
        program(np.ones(size))
        gc.collect(0)
        counts.append(len(backend.live_executables()))
    assert counts[10] > counts[0]
    assert counts[-1] <= counts[20]
