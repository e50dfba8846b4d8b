"""Compiles the large programs with the options of XLA that suit the backend."""

import functools
from collections.abc import Callable
from typing import Any

import jax

Options = dict[str, str | int]

# A CPU's older emitters compile these programs a third sooner, and they run as fast.
ON_A_CPU: Options = {"xla_cpu_use_fusion_emitters": False}
# With XLA's default library of matrix products, a small cell's step takes a quarter longer on a
# CPU. A large cell's is faster with it.
FOR_SMALL_CELLS: Options = {
    **ON_A_CPU,
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
}


class Program:
    """A function under `jax.jit`. It asks for the backend on first use, and not on import.

    Args:
      function: its first `static` arguments are constants.
      static: how many.
      cpu: the compiler's options on a CPU.
      gpu: those on a GPU.
      **jit: other arguments of `jax.jit`.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        static: int,
        cpu: Options = ON_A_CPU,
        gpu: Options | None = None,
        **jit: Any,
    ) -> None:
        self._jit = functools.partial(jax.jit, function, static_argnums=range(static), **jit)
        self._options = {"cpu": cpu, "gpu": gpu}

    @functools.cached_property
    def jitted(self) -> Any:
        options = self._options.get(jax.default_backend()) or {}
        return self._jit(compiler_options={k: x for k, x in options.items() if _is_known(k, x)})

    def __call__(self, *arguments: Any) -> Any:
        return self.jitted(*arguments)


@functools.cache
def _is_known(name: str, value: str | int) -> bool:
    """Say whether this release of XLA has an option. They come and go without notice."""
    try:
        jax.jit(lambda: (), compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
