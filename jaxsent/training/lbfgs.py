"""Minimises under bounds with either of jaxopt's L-BFGS-B solvers, and checks the outcome.

Neither solver can be taken at its word: SciPy's reports success where it has merely stopped, and
`LBFGSB` returns NaN without complaint. So the projected gradient is measured here.
"""

import functools
import math
import warnings
from collections.abc import Callable
from typing import Literal, NamedTuple

import jax
import numpy as np
import threadpoolctl
from jaxtyping import Array, Float

from jaxsent.batching.batches import round_up
from jaxsent.errors import TrainingError
from jaxsent.models.parts import Arrays, Tree

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "JAXopt is no longer maintained", DeprecationWarning)
    import jaxopt

# A solver aims this far inside the tolerance, which is only what rounding may leave it with.
_AIM = 1e-3
_LARGE = 10_000  # Parameters.


class Solution(NamedTuple):
    """Where a solver stopped.

    Attributes:
      params: NumPy arrays in the precision that was asked for.
      loss: the function's value there.
      gradient: the largest entry of the projected gradient.
      status: "converged" if that is within the tolerance; else "limit" if the iterations were
        used up, and "stalled" if the solver stopped before they were.
    """

    params: Arrays
    loss: float
    gradient: float
    iterations: int
    status: Literal["converged", "limit", "stalled"]

    def __str__(self) -> str:
        return (
            f"L-BFGS-B stopped short of a minimum after {self.iterations} iterations, with a "
            f"projected gradient of {self.gradient:.3g}"
        )


class Solver(NamedTuple):
    """Which solver to use.

    Attributes:
      name: "scipy", "device" (`jaxopt.LBFGSB`), or "auto" for the one that suits the backend.
      float64: whether to work in double precision.
    """

    name: str = "auto"
    float64: bool = False


def on_device(arrays: Tree) -> Tree:
    """Move the result of a fit on the host to the device, in float32."""
    return jax.device_put(jax.tree.map(np.float32, arrays))


def tolerance_for(examples: int) -> float:
    """Return the size of gradient that float32 may leave in a sum of so many losses."""
    return 1e-3 * max(round_up(examples, 4), 100)  # Rounded, since a solver is compiled for it.


def minimise(
    function: Callable[..., Array],
    start: Tree,
    lower: Tree,
    data: Arrays,
    *,
    iterations: int,
    tolerance: float,
    solver: Solver,
) -> Solution:
    """Minimise `function(params, data)` subject to params ≥ lower.

    Args:
      function: a scalar function. Compiled programs are reused when it is the same object.
      start: a pytree of arrays.
      lower: the same tree with a number, or −inf, for each array.
      data: a pytree of arrays.
      iterations: the most that the solver may take.
      tolerance: the largest projected gradient that counts as converged.
      solver: which one, and in what precision.

    Raises:
      TrainingError: the loss, its gradient or the result is not finite.
    """
    name, float64 = solver
    if name == "auto":
        name = "scipy" if jax.default_backend() == "cpu" else "device"
    dtype = np.float64 if float64 else np.float32
    # Neither solver takes a scalar bound, and `LBFGSB` cannot leave a start that is out of bounds.
    lower = jax.tree.map(lambda a, bound: np.full(np.shape(a), bound, dtype), start, lower)
    upper = jax.tree.map(lambda a: np.full_like(a, np.inf), lower)
    start = jax.tree.map(lambda a, bound: np.maximum(np.asarray(a, dtype), bound), start, lower)
    floor = _flat(lower)
    # SciPy reads bounds one at a time in Python, which takes longer than a short solve does. So a
    # large problem is first tried without them, and that result stands if it kept within them.
    try_free = name == "scipy" and len(floor) >= _LARGE and (_flat(start) > floor).all()

    with (
        jax.enable_x64(float64),
        jax.default_matmul_precision("highest"),  # A line search needs more than bfloat16.
        threadpoolctl.threadpool_limits(1, user_api="blas"),  # Its threads fight with XLA's.
    ):
        data = jax.device_put(data)
        run = _runner(function, name, iterations, _AIM * tolerance)

        def solve(bounds: tuple[Tree, Tree] | None) -> Solution:
            params, state = run(start, bounds, data)
            params, (loss, gradient) = jax.device_get(
                (params, _value_and_grad(function)(params, data))
            )
            flat, slopes, taken = _flat(params), _flat(gradient), int(state.iter_num)
            finite = all(np.isfinite(a).all() for a in (loss, flat, slopes))
            size = float(np.abs(np.minimum(slopes, flat - floor)).max()) if finite else math.inf
            solution = Solution(params, float(loss), size, taken, "converged")
            if size <= tolerance:
                return solution
            spent = finite and taken >= iterations and (flat != _flat(start)).any()
            return solution._replace(status="limit" if spent else "stalled")

        if try_free:
            solution = solve(None)
            if solution.status != "stalled" and (_flat(solution.params) >= floor).all():
                return solution
        solution = solve((lower, upper))
    if solution.gradient == math.inf:
        raise TrainingError(f"L-BFGS-B ({name}) reached a loss or gradient that is not finite")
    return solution


def _flat(tree: Arrays) -> Float[np.ndarray, " entries"]:
    return np.concatenate([np.ravel(a) for a in jax.tree.leaves(tree)])


@functools.lru_cache(maxsize=32)
def _value_and_grad(function: Callable[..., Array]) -> Callable[..., tuple[Array, Arrays]]:
    return jax.jit(jax.value_and_grad(function))


@functools.lru_cache(maxsize=32)
def _runner(
    function: Callable[..., Array], solver: str, iterations: int, aim: float
) -> Callable[..., "jaxopt.OptStep"]:
    options = {
        "fun": _value_and_grad(function),
        "value_and_grad": True,
        "maxiter": iterations,
        "tol": aim,
    }
    if solver == "scipy":
        return jaxopt.ScipyBoundedMinimize(
            method="L-BFGS-B", options={"ftol": 1e-12}, jit=False, **options
        ).run
    return jax.jit(jaxopt.LBFGSB(stop_if_linesearch_fails=True, implicit_diff=False, **options).run)
