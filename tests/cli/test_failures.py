"""What the command does when the machine, and not the input, is at fault."""

import os
import resource
import signal
import stat
import subprocess
import sys
import tempfile
import time

import jax
import pytest

import jaxsent
from jaxsent import files
from jaxsent.applied.inference import attribution, caching, scoring
from jaxsent.applied.inference.trained import scorer_of
from jaxsent.applied.text.examples import Example

COMMAND = [sys.executable, "-m", "jaxsent"]


def test_sigterm_leaves_the_old_file_and_no_other(tmp_path, phrase_run):
    (tmp_path / "scratch").mkdir()
    (out := tmp_path / "out.xlsx").write_text("old")
    out.chmod(0o600)
    flags = f"--checkpoint={phrase_run}", "--text_column=text", f"--output={out}"
    environment = os.environ | {"TMPDIR": str(tmp_path / "scratch")}
    with subprocess.Popen([*COMMAND, "predict", *flags], stdin=-1, env=environment) as process:
        process.stdin.write(b"id,text\n" + b"1,not very good\n" * 50_000)
        process.stdin.close()
        while process.poll() is None and not list(tmp_path.glob("scratch/openpyxl*")):
            time.sleep(0.02)
        time.sleep(0.2)
        partial = list(tmp_path.glob(".*.partial"))
        assert stat.S_IMODE(partial[0].stat().st_mode) == 0o600
        assert list(tmp_path.glob("scratch/*/input.csv"))
        process.terminate()
    assert (process.returncode, out.read_text()) == (-signal.SIGTERM, "old")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["out.xlsx", "scratch"]


@pytest.mark.parametrize(
    ("flags", "limit", "blamed"),
    [
        (["--output=out.csv"], 1000, "out.csv"),
        (["--output=out.xlsx"], 1000, "TMPDIR"),
        (["--output=out.parquet"], 1000, "out.parquet"),
        (["--output=out.html"], 1000, "TMPDIR"),
        (["--output=out.csv", "--text_column=1"], 100, "TMPDIR"),
        (["--output=out.xlsx", "good"], 3000, "out.xlsx"),
    ],
)
def test_a_full_disk_is_one_message_with_its_place(
    cli, tmp_path, monkeypatch, flags, limit, blamed
):
    """A limit on the size of a file fails a write as a full disk does."""
    monkeypatch.chdir(tmp_path)
    tempfile.gettempdir()
    lines, usual = b"It is good.\n" * 200, resource.getrlimit(resource.RLIMIT_FSIZE)
    assert cli("predict", *flags, stdin=lines).status == 0  # It compiles, which writes files too.
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    try:
        result = cli("predict", *flags, stdin=lines)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    [message] = [line for line in result.err.splitlines() if line.startswith("error")]
    assert (result.status, blamed in message, "File too large" in message) == (1, True, True)
    assert not list(tmp_path.glob(".*.partial"))


def test_a_new_file_has_the_usual_permissions(tmp_path):
    files.write(tmp_path / "ours", b"")
    (tmp_path / "plain").touch()
    assert (tmp_path / "ours").stat().st_mode == (tmp_path / "plain").stat().st_mode


@pytest.mark.skipif(jax.default_backend() != "cpu", reason="needs a machine with no GPU")
def test_a_platform_that_is_absent():
    environment = os.environ | {"JAX_PLATFORMS": "cuda"}
    ended = subprocess.run(
        [*COMMAND, "predict", "a"], env=environment, capture_output=True, text=True
    )
    assert ended.stderr.startswith("error: JAX_PLATFORMS=cuda: JAX finds no such device")
    assert (ended.returncode, ended.stderr.count("\n")) == (1, 1)


def test_an_old_driver_is_named(cli, monkeypatch):
    def devices(backend):
        raise RuntimeError("CUDA driver version is insufficient")

    monkeypatch.setattr(jax, "devices", devices)
    assert "driver version is insufficient" in cli("predict", "--device=gpu", "good").err


def test_a_process_that_has_only_loaded_a_model_may_fork():
    script = """
import multiprocessing, jaxsent
model = jaxsent.load(languages="any")
def polarity(text):
    return model.predict(text)[0].polarity
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.map(polarity, ["Lovely."]), polarity("Awful."))
"""
    printed = subprocess.check_output([sys.executable, "-W", "error", "-c", script], timeout=200)
    assert printed.split() == [b"positive", b"negative"]


def test_explaining_a_steep_text_takes_a_bounded_number_of_passes(monkeypatch):
    passes, integrate = [], attribution.integrate
    monkeypatch.setattr(attribution, "TOLERANCE", 1e-12)
    monkeypatch.setattr(attribution, "integrate", lambda *a: passes.append(1) or integrate(*a))
    [words] = jaxsent.load().attribute("It is not at all bad, but it is far too long.")
    assert len(passes) == 13
    change = words.score - words.baseline
    assert sum(word.weight for word in words) == pytest.approx(change, abs=1e-6)  # In float32.


def test_prediction_asks_an_accelerator_for_full_precision(tree_run):
    model = jaxsent.load(tree_run)
    scorer, text = scorer_of(model), [Example(("a", "b", "c"))]
    bucket, sentences = scorer_of(model.parser).sentences(text)
    [(_, data)] = scorer.datasets(text, bucket)
    networks = model.parser.architecture.network, scorer.network
    with jax.default_matmul_precision("bfloat16"):
        traced = scoring.parse_and_predict_batch.jitted().trace(
            *networks, bucket, sentences, model.params, data
        )
    lines = traced.lower(lowering_platforms=("tpu",)).as_text().splitlines()
    products = [line for line in lines if "dot_general" in line]
    assert products
    assert all("HIGHEST" in line for line in products)


def test_a_cache_of_the_user_s_own_keeps_quick_programs_too(monkeypatch):
    monkeypatch.delenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS")
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 1)
    caching.keep_compiled_programs()
    assert jax.config.values["jax_persistent_cache_min_compile_time_secs"] < 0.1
