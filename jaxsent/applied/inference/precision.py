"""Makes prediction on an accelerator agree with the CPU's."""

import functools
from collections.abc import Callable
from typing import ParamSpec, TypeVar

import jax

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def precise(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Return the function with its matrix products in full float32.

    A GPU or a TPU would round their factors, which can move a score by a tenth or change a parse.
    """

    @functools.wraps(function)
    def wrapped(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
        with jax.default_matmul_precision("highest"):
            return function(*arguments, **keywords)

    return wrapped
