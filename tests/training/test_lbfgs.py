import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxsent import TrainingError
from jaxsent.training.lbfgs import Solver, minimise

pytestmark = pytest.mark.parametrize("solver", ["scipy", "device"])


def bowl(x, centre):
    return jnp.sum(jnp.array([1.0, 30.0]) * (x - centre) ** 2 + (x - centre) ** 4)


@jax.custom_vjp
def misleading(x, centre):
    return bowl(x, centre)


misleading.defvjp(lambda x, c: (bowl(x, c), (x, c)), lambda r, g: (-g * jax.grad(bowl)(*r), None))


def solve(function, solver, centre=(2.0, -3.0), iterations=100):
    return minimise(
        function,
        np.array([-5.0, 4.0]),
        0.0,
        np.array(centre),
        iterations=iterations,
        tolerance=1e-4,
        solver=Solver(solver, float64=True),
    )


def test_a_start_out_of_bounds_and_an_active_bound(solver):
    solution = solve(bowl, solver)
    assert solution.status == "converged"
    np.testing.assert_allclose(solution.params, [2, 0], atol=1e-4)


def test_running_out_of_iterations_is_not_convergence(solver):
    assert solve(bowl, solver, centre=(2.0, 1.0), iterations=1).status == "limit"


def test_a_stall_is_reported(solver):
    assert solve(misleading, solver).status == "stalled"


def test_nan_is_reported(solver):
    with pytest.raises(TrainingError, match="not finite"):
        solve(bowl, solver, centre=(np.nan, 0.0))


@pytest.mark.parametrize("centre", [-1.0, 2.0])
def test_a_large_problem_keeps_its_bounds(solver, centre):
    def plain_bowl(x, centre):
        return ((x - centre) ** 2).sum()

    options = {"iterations": 20, "tolerance": 1e-3, "solver": Solver(solver, False)}
    solution = minimise(plain_bowl, np.ones(20_000), 0.0, centre, **options)
    assert solution.status == "converged"
    np.testing.assert_allclose(solution.params, max(centre, 0), atol=1e-3)
