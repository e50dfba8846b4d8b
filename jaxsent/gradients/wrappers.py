"""Puts the hand-derived gradients behind `jax.custom_vjp`, where `jax.grad` only chains them."""

import functools
from collections.abc import Callable
from typing import Any

import jax
from jaxtyping import Array, Float

from jaxsent.batching.waves import Waves
from jaxsent.errors import JaxsentError
from jaxsent.gradients import cells, heads, phrases, structure, top_down
from jaxsent.models import (
    bag_of_words,
    hinge,
    matrix_space,
    network,
    ordered_logit,
    softmax,
    vector_average,
)
from jaxsent.models.encoder import low_rank
from jaxsent.models.network import Network
from jaxsent.models.parts import Arrays, Cell, CellRule
from jaxsent.models.top_down import compose as up_and_down

_Forward = Callable[..., Array]
_Pass = Callable[..., tuple[Arrays, ...]]

# For each forward function: (∂L/∂result, its arguments…) → ∂L/∂(its leading arguments).
RULES: dict[_Forward, Callable[..., tuple[object, ...]]] = {
    ordered_logit.loss: heads.ordered_logit,
    softmax.loss: heads.softmax,
    hinge.loss: heads.hinge,
    network.linear: heads.linear,
    network.half_square: heads.half_square,
    low_rank: heads.low_rank,
    bag_of_words.compose: phrases.bag_of_words,
    vector_average.compose: phrases.vector_average,
    vector_average.compose_squashed: phrases.squashed_average,
}
# Those whose backward pass reuses the forward pass's work, as the two functions `defvjp` takes.
PASSES: dict[_Forward, tuple[_Pass, _Pass]] = {
    matrix_space.compose: (phrases.matrix_space_forward, phrases.matrix_space_backward),
    matrix_space.compose_free: (phrases.free_matrices_forward, phrases.products_backward),
}


@functools.cache
def with_gradients(plain: Network, gradients: str) -> Network:
    """Return the network to train with: `plain` for "auto", or its twin with rules for "hand".

    A part that has no rule is left to automatic differentiation.
    """
    if gradients == "auto":
        return plain
    if gradients != "hand":
        raise JaxsentError(f'gradients must be "auto" or "hand", not {gradients!r}')
    cell = plain.composition.cell
    compose = _wrap(plain.composition.compose) if cell is None else _wrap_cell(cell)
    if plain.composition.top_down:
        down = _join(top_down.forward, top_down.backward)
        compose = functools.partial(up_and_down, compose, down)
    return Network(
        plain.composition._replace(compose=compose),
        plain.head._replace(loss=_wrap(plain.head.loss)),
        _wrap(plain.linear),
        _wrap(plain.half_square),
        _wrap(plain.low_rank),
    )


def rule_of(cell: Cell) -> CellRule | None:
    return cell.rule or cells.RULES.get(cell)


def left_to_autodiff(plain: Network) -> list[str]:
    """Name the main parts of a network that have no hand-derived rule."""
    cell, compose = plain.composition.cell, plain.composition.compose
    has_rule = rule_of(cell) if cell else compose in RULES or compose in PASSES
    return [] if has_rule else ["the cell" if cell else "the composition"]


def _join(forward: _Pass, backward: _Pass) -> _Forward:
    """Make one differentiable function from a forward and a backward pass."""
    joined = jax.custom_vjp(lambda *arguments: forward(*arguments)[0])
    joined.defvjp(forward, backward)
    return joined


def _wrap(function: _Forward) -> _Forward:
    """Give a function its hand-derived gradient, if it has one."""
    if function in PASSES:
        return _join(*PASSES[function])
    if function not in RULES:
        return function
    rule = RULES[function]

    def backward(arguments: tuple[object, ...], g: Array) -> tuple[object, ...]:
        gradients = rule(g, *arguments)
        return gradients + (None,) * (len(arguments) - len(gradients))

    return _join(lambda *arguments: (function(*arguments), arguments), backward)


def _wrap_cell(cell: Cell) -> Callable[..., Array]:
    rule = rule_of(cell) or _automatic_rule(cell)
    over_trees = _join(
        functools.partial(structure.forward, rule), functools.partial(structure.backward, rule)
    )

    def compose(shared: Arrays, rows: Arrays, waves: Waves) -> Float[Array, "nodes d"]:
        return over_trees(shared, jax.vmap(cell.leaf, (None, 0))(shared, rows), waves)

    return compose


def _automatic_rule(cell: Cell) -> CellRule:
    """Differentiate one wave of a cell automatically, so that it keeps the fast walk over trees."""
    compose = jax.vmap(cell.compose, (None, 0, 0))

    def backward(shared: Arrays, left: Arrays, right: Arrays, kept: None, g: Arrays) -> Any:
        return jax.vjp(compose, shared, left, right)[1](structure.as_cotangents(g))

    return CellRule(lambda shared, left, right: (compose(shared, left, right), None), backward)
