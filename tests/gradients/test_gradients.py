import ast
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxsent
from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.experiments import gradcheck as check
from jaxsent.gradients import cells, heads, phrases, structure, top_down, wrappers
from jaxsent.model_types import MODEL_TYPES
from jaxsent.models import matrix_space, network, ordered_logit, rnn
from jaxsent.models.encoder import low_rank, matrix_shapes
from tests.samples import architecture, packed, trees

NETWORKS = list({architecture(name).network: name for name in reversed(MODEL_TYPES)}.values())
NETWORKS.remove("parser")


def loss_program(name, gradients):
    net, vocabulary = architecture(name).network, Vocabulary(("a",))
    batch, _ = packed(net.composition.layout, vocabulary, trees("(1 (2 a) (3 b))"), True)
    params = architecture(name, 4).init(jax.random.key(0), 2)
    net = wrappers.with_gradients(net, gradients)
    return str(
        jax.make_jaxpr(network.loss, static_argnums=0)(
            net, network.for_batch(params, batch), batch, network.Penalty()
        )
    )


@pytest.mark.parametrize("name", NETWORKS)
def test_gradients_match_autodiff_and_differences(name):
    result = jaxsent.gradcheck(name)
    assert result["max_relative_error"] < 1e-6
    cases = {"random", "one word", "repeats", "end classes", "padding", "long, left"}
    assert cases <= {entry["case"] for entry in result["checks"]}


@pytest.mark.parametrize("name", NETWORKS)
def test_the_reference_is_plain_and_every_part_has_a_rule(name):
    assert "custom_vjp" not in loss_program(name, "auto")
    assert "custom_vjp" in loss_program(name, "hand")
    net = architecture(name).network
    assert isinstance(wrappers.with_gradients(net, "hand").head.loss, jax.custom_vjp)
    assert wrappers.left_to_autodiff(net) == []


@pytest.mark.parametrize("module", [cells, heads, top_down, phrases, structure])
def test_the_rules_use_no_autodiff(module):
    nodes = ast.walk(ast.parse(Path(module.__file__).read_text(encoding="utf-8")))
    names = {getattr(node, "attr", getattr(node, "id", None)) for node in nodes}
    assert not names & {"grad", "value_and_grad", "vjp", "jvp", "jacfwd", "jacrev", "linearize"}


@pytest.fixture
def replant():
    wrappers.with_gradients.cache_clear()
    yield
    wrappers.with_gradients.cache_clear()


def failures(result):
    return {c["parameter"] for c in result["checks"] if c["against_autodiff"] > 1e-6} & {
        c["parameter"] for c in result["checks"] if c["against_differences"] > 1e-6
    }


def test_a_small_error_in_tau_is_caught(replant, monkeypatch, cli):
    def wrong(*arguments):
        thresholds, xi = heads.ordered_logit(*arguments)
        return thresholds._replace(tau=thresholds.tau * 1.0001), xi

    monkeypatch.setitem(wrappers.RULES, ordered_logit.loss, wrong)
    result = cli("gradcheck", "--model=bag_of_words", "--format=json")
    assert result.status == 1
    assert failures(json.loads(result.out)) == {"head.tau"}
    assert "MISMATCH" in cli("gradcheck", "--model=bag_of_words").out


def test_messages_sent_to_the_wrong_child_are_caught(replant, monkeypatch):
    def wrong(*arguments):
        weights, left, right = cells.rnn_backward(*arguments)
        return weights, right, left

    monkeypatch.setitem(cells.RULES, rnn.CELL, jaxsent.CellRule(cells.rnn_forward, wrong))
    below_the_classifier = {"words", "shared", "projection"}
    assert {
        name.split(".")[0] for name in failures(jaxsent.gradcheck("rnn"))
    } == below_the_classifier


def test_an_error_in_the_low_rank_update_is_caught(replant, monkeypatch):
    def wrong(*arguments):
        update, x = heads.low_rank(*arguments)
        return update._replace(a=update.a * 1.001), x

    monkeypatch.setitem(wrappers.RULES, low_rank, wrong)
    found = failures(jaxsent.gradcheck("vector_average"))
    assert found == {f"updates.0.{name}.a" for name in matrix_shapes(1, 1)}


def test_a_gradient_that_is_not_finite_is_a_mismatch():
    assert check.relative_error(np.array([np.nan]), np.array([1.0])) > check.TOLERANCE


def test_the_matrix_gradient_follows_the_guard_against_overflow():
    net = architecture("matrix_space").network
    batch, _ = packed(net.composition.layout, Vocabulary(("a",)), [Example(("a",) * 60)])
    rows = 5 * matrix_space.from_weights(jnp.array([0.5, 0.5]), 3)
    by_hand, automatic = (
        jax.grad(lambda r, net=net: net.composition.compose(None, r, batch.layout)[0, 0])(rows)
        for net in (wrappers.with_gradients(net, way) for way in ("hand", "auto"))
    )
    assert np.abs(by_hand).max() > 1e6
    assert check.relative_error(by_hand, automatic) < 1e-5
