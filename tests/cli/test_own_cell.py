import json
import subprocess
import sys

import pytest

import jaxsent

CELL = """
import jax, jax.numpy as jnp, jaxsent

def mixing(share=0.5, slip=0.0):
    def init(key, d, words):
        return jax.random.normal(key, (words, d)) / 9, jnp.eye(d)
    def compose(w, b, c):
        return jnp.tanh((share * b + (1 - share) * c) @ w)
    def backward(w, b, c, p, g):
        delta = g * (1 - p * p)
        x = share * b + (1 - share) * c
        return x.T @ delta, (share + slip) * delta @ w.T, (1 - share) * delta @ w.T
    rule = jaxsent.CellRule(lambda w, b, c: (compose(w, b, c),) * 2, backward)
    return jaxsent.Cell(init, compose, rule=rule)

jaxsent.register_cell("mixing", mixing)
"""


@pytest.fixture
def imported(tmp_path):
    (tmp_path / "cells.py").write_text(CELL)
    return f"--import={tmp_path / 'cells.py'}"


@pytest.mark.parametrize(("slip", "status"), [(0, 0), (0.001, 1)])
def test_its_rule_is_checked_at_any_size(cli, imported, slip, status):
    result = cli(
        "gradcheck", imported, "--model=mixing", "--dim=12", f"--cell=share=0.3,slip={slip}"
    )
    assert (result.status, "MISMATCH" in result.out) == (status, bool(status))


def test_the_help_lists_it(imported):
    command = [sys.executable, "-m", "jaxsent", "train", imported, "--help"]
    assert "parser, mixing." in " ".join(subprocess.check_output(command, text=True).split())


def test_it_is_a_row_and_its_checkpoint_imports_nothing(cli, imported, trees_dir, tmp_path):
    flags = f"--data={trees_dir}", f"--workdir={tmp_path}", "--seeds=1", "--epochs=1", "--dim=4"
    result = cli(
        "reproduce",
        "treebank",
        imported,
        "--rows=mixing",
        "--cell=share=0.2",
        "--format=json",
        *flags,
    )
    [run] = [m for m in tmp_path.glob("mixing-*") if not jaxsent.load(m).config.binary]
    figures = jaxsent.evaluate(jaxsent.load(run), trees_dir)
    assert json.loads(result.out)["rows"]["mixing"]["fine_all"] == figures["fine_all"]
    assert jaxsent.load(run).architecture.cell == "share=0.2,slip=0.0"

    command = [sys.executable, "-m", "jaxsent", "predict", f"--checkpoint={run}", "good"]
    assert "pass --import" in subprocess.run(command, capture_output=True, text=True).stderr
