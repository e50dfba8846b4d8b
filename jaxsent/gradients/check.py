"""Holds the hand-derived gradients against `jax.grad` and finite differences, in float64.

Both references are taken of the plain forward pass in `models/`, which has no `custom_vjp`.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array
from tqdm import tqdm

from jaxsent.batching.batches import Batch, Packing, with_targets, with_vectors
from jaxsent.config import Config
from jaxsent.corpora.brackets import parse_trees
from jaxsent.gradients.wrappers import with_gradients
from jaxsent.models import network
from jaxsent.models.kinds import KINDS, find_kind, kind_for
from jaxsent.models.network import Network, Penalty
from jaxsent.models.parts import Params
from jaxsent.text.examples import Example, flatten
from jaxsent.text.vocabulary import Vocabulary

TOLERANCE = 1e-6

_LEVELS, _DIM, _CAPACITY, _STEP = 5, 3, 4, 1e-5
_VOCABULARY = Vocabulary(tuple("abcde"))
_PENALTY = Penalty(0.3, 0.2, 0.1)
_AWKWARD = {
    "one word": "(3 a)",
    "repeats": "(1 (3 (2 a) (2 a)) (0 (4 b) (2 a))) (2 (1 b) (1 b))",
    "end classes": "(0 (4 a) (0 b)) (4 (4 c) (0 unseen))",
    "padding": "(_ (_ a) (_ b)) (2 (_ (1 c) (_ d)) (_ e)) (1 d)",
    "chains": "(1 (2 (3 (0 (2 a) (2 b)) (4 c)) (1 d)) (3 e)) "
    "(3 (2 e) (1 (0 d) (2 (4 c) (3 (2 b) (1 a)))))",
}


class Check(NamedTuple):
    """The relative errors of one gradient on one input."""

    model: str
    case: str
    parameter: str
    against_autodiff: float
    against_differences: float


def gradcheck(model: str | None = None) -> dict[str, Any]:
    """Checks the gradients of one kind of model, or of every distinct network.

    The parser, whose LSTM has no hand-derived gradient, is checked only when it is named.

    Returns:
      `max_relative_error`, whether it `passed` (is under 1e-6), and the `checks`.
    """
    configs: dict[tuple[Network, str], tuple[str, Config]] = {}
    for name in [model] if model else [name for name, kind in KINDS.items() if not kind.parses]:
        for title, config in _forms(name):
            configs.setdefault((kind_for(config).network, config.vectors), (title, config))
    with jax.enable_x64(True), jax.default_matmul_precision("highest"):
        progress = tqdm(configs.values(), "gradcheck", leave=False, disable=None)
        checks = [check for title, config in progress for check in _check_kind(title, config)]
    worst = max(max(check.against_autodiff, check.against_differences) for check in checks)
    return {
        "max_relative_error": worst,
        "passed": worst < TOLERANCE,
        "checks": [check._asdict() for check in checks],
    }


def relative_error(a: Array | np.ndarray, b: Array | np.ndarray) -> float:
    """‖a − b‖ / max(‖a‖, ‖b‖): 0 if both are zero, and its maximum, 2, if either is not finite."""
    a, b = np.asarray(a), np.asarray(b)
    size = float(max(np.linalg.norm(a), np.linalg.norm(b)))
    error = float(np.linalg.norm(a - b))
    return error / (size or 1) if math.isfinite(error) else 2.0


def finite_differences(function: Callable[..., Array], point: Any, *data: Any) -> Any:
    """The gradient of `function` in its first argument, by central differences."""
    flat, unravel = ravel_pytree(point)

    def slope(step: Array) -> Array:
        ahead, behind = (function(unravel(flat + s), *data) for s in (step, -step))
        return (ahead - behind) / (2 * _STEP)

    return unravel(jax.vmap(slope)(_STEP * jnp.eye(len(flat), dtype=flat.dtype)))


def _forms(name: str) -> Iterator[tuple[str, Config]]:
    """A kind as it comes and, if it can take them, with pretrained vectors and its other head."""
    kind = find_kind(name)
    yield name, Config(model=name)
    if (kind.neural or kind).fit == "minibatches" and not kind.parses:
        head = "softmax" if kind.network.head.ordinal else "ordered_logit"
        yield f"{name}+vectors+{head}", Config(model=name, head=head, vectors="random")


def _check_kind(name: str, config: Config) -> Iterator[Check]:
    kind = kind_for(config)
    rng = np.random.default_rng(0)
    hand = with_gradients(kind.network, "hand")
    vectors = rng.normal(size=(len(_VOCABULARY), _DIM)) if config.vectors else None
    sizes = _DIM, len(_VOCABULARY), _LEVELS, 0 if vectors is None else _DIM, 2
    start = network.init(kind.network, jax.random.key(0), *sizes)
    cases = {"random": [_random_tree(rng, size) for size in (2, 3, 4, 5)]} | {
        case: list(parse_trees(text, levels=_LEVELS, source=case))
        for case, text in _AWKWARD.items()
    }
    for case, trees in cases.items():
        whole = kind.reads_trees or kind.parses
        encoded = kind.layout.encode(_VOCABULARY, trees if whole else flatten(trees, "nodes"))
        packed = kind.layout.pack(
            encoded, Packing(len(_VOCABULARY), _CAPACITY * (1 if whole else 8))
        )
        batch = with_vectors(with_targets(packed, encoded, np.eye(_LEVELS)), vectors)
        local = start._replace(words=network.gather(start.words, batch.rows))
        local = jax.tree.map(lambda a: np.asarray(a) + rng.uniform(-0.7, 0.7, a.shape), local)
        yield from _compare(name, case, _gradients(_loss, kind.network, hand, local, batch))

    # The head alone, for its gradient in the score ξ or the logits.
    targets = np.vstack([np.eye(_LEVELS), rng.random(_LEVELS)])
    shape = (len(targets), 1 if kind.network.head.ordinal else _LEVELS)
    for case, size in {"every class": 2, "far scores": 60}.items():
        point = {"head": local.head, "scores": rng.uniform(-size, size, shape)}
        yield from _compare(name, case, _gradients(_head_loss, kind.network, hand, point, targets))


def _loss(net: Network, local: Params, batch: Batch) -> Array:
    return network.loss(net, local, batch, _PENALTY)


def _head_loss(net: Network, point: dict[str, Any], targets: Array) -> Array:
    return jax.vmap(net.head.loss, (None, 0, 0))(point["head"], point["scores"], targets).sum()


@functools.partial(jax.jit, static_argnums=(0, 1, 2))
def _gradients(
    loss: Callable[..., Array], plain: Network, hand: Network, point: Any, data: Any
) -> tuple[Any, Any, Any]:
    reference = functools.partial(loss, plain)
    return (
        jax.grad(loss, argnums=1)(hand, point, data),
        jax.grad(reference)(point, data),
        finite_differences(reference, point, data),
    )


def _compare(name: str, case: str, gradients: tuple[Any, Any, Any]) -> Iterator[Check]:
    hand, *references = gradients
    columns = (jax.tree.leaves_with_path(hand), *map(jax.tree.leaves, references))
    for (path, ours), automatic, differences in zip(*columns, strict=True):
        parameter = jax.tree_util.keystr(path, simple=True, separator=".")
        errors = relative_error(ours, automatic), relative_error(ours, differences)
        yield Check(name, case, parameter, *errors)


def _random_tree(rng: np.random.Generator, size: int) -> Example:
    nodes, children = list(range(size)), []
    for parent in range(size, 2 * size - 1):
        at = rng.integers(len(nodes) - 1)
        children.append((nodes[at], nodes[at + 1]))
        nodes[at : at + 2] = [parent]
    words = tuple(rng.choice(_VOCABULARY.entries, size).tolist())
    return Example(words, tuple(rng.integers(_LEVELS, size=2 * size - 1).tolist()), tuple(children))
