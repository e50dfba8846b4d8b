"""The checker catches errors that small trees would hide, and a state may hold integers."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import pytest

import jaxsent
from jaxsent.gradients import phrases, wrappers
from jaxsent.models import bag_of_words


class State(NamedTuple):
    vector: jax.Array
    words: jax.Array
    height: jax.Array


def init(key, dim, size):
    words, matrix = map(jax.random.normal, jax.random.split(key), [(size, dim), (2 * dim, dim)])
    return words / 10, matrix / 4


def leaf(matrix, row):
    return State(row, jnp.int32(1), jnp.int32(0))


def compose(matrix, left, right):
    """This serves for one node and for many."""
    vector = jnp.tanh(jnp.concatenate([left.vector, right.vector], -1) @ matrix)
    return State(vector, left.words + right.words, 1 + jnp.maximum(left.height, right.height))


def cell(is_wrong=lambda left, right: jnp.zeros(len(left.words), bool)):
    """Return a cell whose rule sends the right child 1% too much, wherever `is_wrong`."""

    def backward(matrix, left, right, kept, g):
        delta = g.vector * (1 - compose(matrix, left, right).vector ** 2)
        g_left, g_right = jnp.split(delta @ matrix.T, 2, axis=1)
        g_right *= 1 + 0.01 * is_wrong(left, right)[:, None]
        inputs = jnp.concatenate([left.vector, right.vector], 1)
        return inputs.T @ delta, State(g_left, None, None), State(g_right, 0, 0)

    rule = jaxsent.CellRule(lambda *given: (compose(*given), None), backward)
    return jaxsent.Cell(init, compose, leaf, rule)


def failing_cases(name, **keywords):
    checks = jaxsent.gradcheck(name, **keywords)["checks"]
    return {check["case"] for check in checks if check["against_autodiff"] > 1e-6}


@pytest.mark.parametrize("has_rule", [False, True])
def test_a_state_with_integers_trains_and_is_checked(has_rule, trees_dir):
    jaxsent.register_cell("counting", cell() if has_rule else cell()._replace(rule=None))
    assert jaxsent.gradcheck("counting")["passed"]
    settings = {"model": "counting", "data": trees_dir, "dim": 4, "epochs": 1}
    pair = [jaxsent.train(**settings, gradients=way).params for way in ("hand", "auto")]
    assert jax.tree.all(jax.tree.map(lambda a, b: jnp.allclose(a, b, atol=1e-4), *pair))


@pytest.mark.parametrize(
    ("is_wrong", "cases"),
    [
        (lambda left, right: left.height > 28, {"long, left"}),
        (lambda left, right: right.height > 28, {"long, right"}),
        (lambda left, right: jnp.minimum(left.words, right.words) > 27, {"long, balanced"}),
    ],
    ids=["at depth", "in a deep right child", "between long phrases"],
)
def test_an_error_that_only_large_trees_show_is_caught(is_wrong, cases):
    jaxsent.register_cell("planted", cell(is_wrong))
    assert failing_cases("planted") == cases


def test_an_error_that_only_the_user_s_trees_show_is_caught(tmp_path):
    jaxsent.register_cell("planted", cell(lambda left, right: right.words > 60))
    (tmp_path / "trees.txt").write_text("(1 " + " ".join(f"(7 w{i})" for i in range(64)) + ")")
    found = failing_cases("planted", data=tmp_path / "trees.txt")
    assert found == {"your longest", "your tallest", "yours at random"}


def test_an_error_in_long_phrases_alone_is_caught(monkeypatch):
    def wrong(g, shared, rows, sequences):
        sizes = bag_of_words.compose(None, jnp.ones_like(rows[:, :1]), sequences)
        return phrases.bag_of_words(g * (1 + 0.01 * (sizes > 50)), shared, rows, sequences)

    monkeypatch.setitem(wrappers.RULES, bag_of_words.compose, wrong)
    monkeypatch.setattr(
        "jaxsent.experiments.gradcheck.with_gradients", wrappers.with_gradients.__wrapped__
    )
    assert {case.partition(",")[0] for case in failing_cases("svm")} == {"long"}
