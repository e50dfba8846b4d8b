import gc
import importlib.metadata
import io
import os
import socket
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import hypothesis
import jax
import pytest

import jaxsent
from jaxsent.cli.main import main
from jaxsent.model_types import MODEL_TYPES
from tests import samples

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=50
)
hypothesis.settings.load_profile("seeded")

# Most of a test's time would go on optimising programs that then run for a millisecond.
_QUICK = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if importlib.metadata.version("jaxlib").startswith("0.10."):  # XLA aborts on a flag that it lacks.
    _QUICK += " --xla_cpu_use_fusion_emitters=false"
# The tests compare models bit for bit, so a GPU must add in a fixed order, as a CPU does.
os.environ.setdefault("XLA_FLAGS", _QUICK + " --xla_gpu_exclude_nondeterministic_ops=true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Several processes share a GPU.

# Read before `isolated` hides it.
CORPORA = Path(os.environ["JAXSENT_DATA"]).resolve() if os.environ.get("JAXSENT_DATA") else None


def pytest_addoption(parser):
    parser.addoption("--list-skipped", type=Path, help="A file for the tests that were skipped.")


def pytest_terminal_summary(terminalreporter, config):
    """`pytest @FILE` then runs those tests, in an environment that has more installed."""
    if path := config.getoption("--list-skipped"):
        skipped = {report.nodeid.split("[")[0] for report in terminalreporter.getreports("skipped")}
        path.write_text("".join(f"{name}\n" for name in sorted(skipped)))


def pytest_configure(config):
    """The workers and all their subprocesses share compiled programs, for this one run."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        config.add_cleanup(folder.cleanup)
        os.environ["JAX_COMPILATION_CACHE_DIR"] = folder.name
        os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0.02"
        jax.config.update("jax_compilation_cache_dir", folder.name)
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)
    if jax.default_backend() != "cpu":  # Their tolerances are those of full float32.
        os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
        jax.config.update("jax_default_matmul_precision", "highest")
    # One process may read a program that another is still writing. It then compiles its own.
    config.addinivalue_line("filterwarnings", "ignore:Error reading persistent compilation cache")
    gc.set_threshold(100_000)  # JAX keeps millions of objects, which each collection would visit.


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test sees the user's cache or data, and a download meets a local port that refuses it."""
    with pytest.MonkeyPatch.context() as patch, socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        patch.setenv("JAXSENT_SST_URL", f"http://127.0.0.1:{refusing.getsockname()[1]}/trees.zip")
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("no_proxy", "127.0.0.1")
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        patch.delenv("JAXSENT_DATA", raising=False)
        yield


def _corpus_folder(member):
    if CORPORA is None or not (CORPORA / member).exists():
        pytest.skip(f"needs {member} in the folder that JAXSENT_DATA names")
    return CORPORA


@pytest.fixture
def sst_dir():
    return _corpus_folder("sst/train.txt")


@pytest.fixture
def mpqa_dir():
    return _corpus_folder("database.mpqa.1.2.tar.gz")


@pytest.fixture(scope="session")
def trees_dir(tmp_path_factory):
    return samples.write_treebank(tmp_path_factory.mktemp("trees"))


@pytest.fixture(scope="session")
def mpqa_sample(tmp_path_factory):
    return samples.write_mpqa(tmp_path_factory.mktemp("mpqa") / "database.mpqa.1.2")


@pytest.fixture(scope="session")
def vectors_file(tmp_path_factory):
    return samples.write_vectors(tmp_path_factory.mktemp("vectors") / "vectors.txt")


@pytest.fixture(scope="session")
def tree_run(tmp_path_factory, trees_dir):
    folder = tmp_path_factory.mktemp("rntn")
    jaxsent.train(model="rntn", data=trees_dir, workdir=folder, **samples.SMALL)
    return folder


@pytest.fixture(scope="session")
def phrase_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("matrix")
    jaxsent.train(workdir=folder)
    return folder


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """The folder of a tiny BERT with random weights."""
    transformers = pytest.importorskip("transformers", reason="needs the encoders extra")
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *samples.ENCODER_WORDS, "##ly"]
    tokenizer = transformers.BertTokenizer(vocab={token: i for i, token in enumerate(tokens)})
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    sizes["initializer_range"] = 0.3  # With less, attention starts too flat to tell words apart.
    transformers.set_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokens), num_hidden_layers=2, **sizes)
    folder = tmp_path_factory.mktemp("encoder")
    for part in tokenizer, transformers.BertModel(config):
        part.save_pretrained(folder)
    return str(folder)


@pytest.fixture(autouse=True)
def forgets_cells():
    """A cell that one test registers is no model type in the next."""
    before = dict(MODEL_TYPES)
    yield
    MODEL_TYPES.clear()
    MODEL_TYPES.update(before)


class Result(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*argv, stdin=b""):
        capsys.readouterr()
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        return Result(main([str(argument) for argument in argv]), *capsys.readouterr())

    return run
