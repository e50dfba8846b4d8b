"""The traces that are kept beside the compiled programs."""

import os
import subprocess
import sys

import jax
import jax.numpy as jnp
import pytest

from jaxsent.inference import caching


@pytest.fixture
def run(tmp_path):
    """Applies a stand-in for a network as a new process would, and says whether it was traced."""
    before = jax.config.values["jax_compilation_cache_dir"]
    jax.config.update("jax_compilation_cache_dir", str(tmp_path))

    def run(function, size=2):
        traced = []

        def program(network, x):
            traced.append(True)
            return network[0](x)

        kept = caching.with_kept_trace.__wrapped__(program)
        return kept((function,), jnp.full(size, 5)).tolist(), bool(traced)

    yield run
    jax.config.update("jax_compilation_cache_dir", before)


def test_a_trace_is_reused_only_for_the_same_code_and_shapes(run, tmp_path, monkeypatch):
    assert [run(jnp.zeros_like), run(jnp.zeros_like)] == [([0, 0], True), ([0, 0], False)]
    assert [run(jnp.ones_like), run(jnp.ones_like, 1)] == [([1, 1], True), ([1], True)]
    for path in tmp_path.glob("*.trace"):
        path.write_bytes(path.read_bytes()[:100])
    assert [run(jnp.ones_like), run(jnp.ones_like)] == [([1, 1], True), ([1, 1], False)]
    monkeypatch.setattr(caching, "_source", lambda: "another release")
    assert run(jnp.ones_like) == ([1, 1], True)


def test_a_user_s_code_is_always_traced(run):
    assert [run(lambda x, n=n: n * x) for n in (1, 2)] == [([5, 5], True), ([10, 10], True)]


def test_the_command_keeps_those_of_the_model_and_its_parser(tmp_path):
    command = sys.executable, "-m", "jaxsent", "predict", "It is not bad."
    subprocess.run(
        command, env=os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}, check=True
    )
    assert len(list(tmp_path.glob("*.trace"))) == 2
