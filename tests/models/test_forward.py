"""The forward passes against plain NumPy, which shares no code with them."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from jaxsent.applied.text.examples import Example
from jaxsent.applied.text.vocabulary import Vocabulary
from jaxsent.gradients.top_down import forward as outside_by_hand
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import matrix_space, network, top_down
from jaxsent.models.parts import Params
from tests.samples import architecture, chain, packed, trees

VOCABULARY = Vocabulary(("a", "b", "bad", "good"))
TREES = trees(f"(1 a) (2 (1 (3 b) (2 a)) (0 (4 a) (2 unseen))) {chain(7)}")
PHRASES = [Example(tuple(text)) for text in ("a", "ab", "ba", "abab", "b" * 40 + "z", "a" * 30)]
both_paths = pytest.mark.parametrize("gradients", ["auto", "hand"])


def random_params(name, dim, noise=0.4):
    rng = np.random.default_rng(1)
    params = architecture(name, dim).init(jax.random.key(0), len(VOCABULARY))
    return jax.tree.map(lambda a: np.float32(a + rng.normal(0, noise, a.shape)), params)


def outputs(name, params, examples, gradients="auto"):
    net = architecture(name).network
    batch, positions = packed(net.composition.layout, VOCABULARY, examples)
    local = params._replace(words=network.gather(params.words, batch.rows))
    run = jax.jit(functools.partial(network.outputs, with_gradients(net, gradients)))
    return np.asarray(run(local, batch))[positions]


def rnn(w, b, c):
    return np.tanh(w.matrix @ np.r_[b, c] + w.bias)


def rntn(w, b, c):
    x = np.r_[b, c]
    return np.tanh([x @ w.tensor[k] @ x + w.matrix[k] @ x + w.bias[k] for k in range(len(b))])


def mvrnn(w, left, right):
    (b, big_b), (c, big_c) = left, right
    return rnn(w, big_c @ b, big_b @ c), np.tanh(w.mixer @ np.vstack([big_b, big_c]))


def lstm_leaf(params, row):
    c, o = params.words[row].reshape(2, -1)
    return expit(o) * np.tanh(c), c


def lstm(w, left, right):
    i, f_left, f_right, o, u = (w.matrix @ np.r_[left[0], right[0]] + w.bias).reshape(5, -1)
    c = expit(i) * np.tanh(u) + expit(f_left) * left[1] + expit(f_right) * right[1]
    return expit(o) * np.tanh(c), c


def lifted(w, b, c):
    inner = np.tanh(w.matrix @ b.reshape(2, 2) + w.inner_bias.reshape(2, 2))
    return np.tanh(inner @ c.reshape(2, 2) + w.outer_bias.reshape(2, 2)).ravel()


ORACLES = {
    "lifted": (lambda p, row: np.tanh(p.words[row] + np.eye(2).ravel()), lifted),
    "tree_lstm": (lstm_leaf, lstm),
    "rnn": (lambda p, row: p.words[row], rnn),
    "rntn": (lambda p, row: p.words[row], rntn),
    "mvrnn": (lambda p, row: (p.words.vector[row], np.eye(4) + p.words.matrix[row]), mvrnn),
}


@both_paths
@pytest.mark.parametrize("name", ORACLES)
def test_tree_models(name, gradients):
    params, (leaf, compose), expected = random_params(name, 4), ORACLES[name], []
    for tree in TREES:
        nodes = [leaf(params, row) for row in VOCABULARY.encode(tree.words)]
        for left, right in tree.children:
            nodes.append(compose(params.shared, nodes[left], nodes[right]))
        expected += [(n[0] if isinstance(n, tuple) else n) @ params.readout for n in nodes]
    np.testing.assert_allclose(outputs(name, params, TREES, gradients), expected, atol=2e-5)


@pytest.mark.parametrize("states", [top_down.states, lambda *a: outside_by_hand(*a)[0]])
def test_the_pass_down_the_tree(states):
    rng, layout = np.random.default_rng(0), architecture("rnn").network.composition.layout
    batch, positions = packed(layout, VOCABULARY, TREES)
    count = len(batch.layout.mentions)
    matrix, bias, inside = (np.float32(rng.normal(size=s)) for s in [(8, 8), 8, (count, 3)])
    found = np.asarray(jax.jit(states)(top_down.Weights(matrix, bias), inside, batch.layout))
    for tree, at in zip(TREES, np.split(positions, [1, 8]), strict=True):
        expected = np.zeros((len(at), 2))
        for parent, pair in reversed(list(enumerate(tree.children, len(tree.words)))):
            o = expected[parent]
            z, u = (np.r_[o, inside[at[list(pair)]].ravel()] @ matrix + bias).reshape(2, 2, 2)
            expected[list(pair)] = (1 - expit(z)) * o + expit(z) * np.tanh(u)
        np.testing.assert_allclose(found[at], expected, atol=1e-5)


@both_paths
@pytest.mark.parametrize("m", [3, 5, 12])
def test_matrix_space(m, gradients):
    matrices = np.float32(np.eye(m) + np.random.default_rng(0).normal(0, 0.05, (5, m, m)))
    u, v = (np.r_[1, sign * np.sqrt(2), np.zeros(m - 3), 1] for sign in (1, -1))
    expected = [
        u @ functools.reduce(np.matmul, matrices[VOCABULARY.encode(p.words)]) @ v for p in PHRASES
    ]
    found = outputs("matrix_space", Params(matrices), PHRASES, gradients)[:, 0]
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
    assert abs(found[1] - found[2]) > 1e-3  # Order matters.


@pytest.mark.parametrize(
    ("name", "pool"),
    [
        ("bag_of_words", np.sum),
        ("vector_average", np.mean),
        ("vector_average_tanh", lambda rows, axis: np.tanh(rows.mean(axis))),
    ],
)
def test_order_blind_models(name, pool):
    params = random_params(name, 4)
    expected = np.array([pool(params.words[VOCABULARY.encode(p.words)], axis=0) for p in PHRASES])
    expected = expected if params.readout is None else expected @ params.readout
    np.testing.assert_allclose(outputs(name, params, PHRASES), expected, atol=1e-4)


@pytest.mark.parametrize("m", [3, 6])
def test_the_bag_of_words_start_scores_as_the_bag_of_words(m):
    bag = random_params("bag_of_words", m)
    start = Params(matrix_space.from_weights(jnp.asarray(bag.words[:, 0]), m))
    expected = outputs("bag_of_words", bag, PHRASES)
    np.testing.assert_allclose(outputs("matrix_space", start, PHRASES), expected, atol=1e-4)


@pytest.mark.parametrize("h", [0.0, 0.5, 1.0])
def test_projection(h):
    rotation = np.array([[0.6, -0.8], [0.8, 0.6]])
    matrix = np.array([[0, 0, 2], [0, 0, -3], [4, 5, 6]], np.float32)
    expected = np.array([[0, 0, 2], [0, 0, -3], [0, 0, 1]], np.float32)
    matrix[:2, :2], expected[:2, :2] = rotation * [9, 0.25], rotation * [9**h, 0.25**h]
    np.testing.assert_allclose(matrix_space.project(jnp.asarray(matrix), h), expected, atol=1e-5)


def test_a_long_product_keeps_its_sign_and_stays_finite():
    matrices = np.float32(5 * np.tile(np.eye(3), (5, 1, 1)))
    matrices[2, 0, 2] = -1
    scores = outputs("matrix_space", Params(matrices), [Example((w,) * 60) for w in "ab"])
    assert np.isfinite(scores).all()
    assert scores[1] < -1e6


def test_words_start_uniform_and_their_matrices_near_the_identity():
    kind = architecture("mvrnn").network
    params = architecture("mvrnn", 6).init(jax.random.key(0), 500)
    vector, matrix = jax.vmap(kind.composition.cell.leaf, (None, 0))(params.shared, params.words)
    assert np.std(vector) == pytest.approx(np.abs(vector).max() / np.sqrt(3), rel=0.05)
    assert np.std(np.asarray(matrix) - np.eye(6)) == pytest.approx(0.01, rel=0.05)
