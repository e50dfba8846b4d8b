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
# Timing each matrix product on a GPU takes a minute, and makes prediction only a little faster.
UNTUNED: Options = {"xla_gpu_autotune_level": 0, "xla_gpu_enable_triton_gemm": False}
# A program takes hundreds of a process's 65,530 memory maps, so those of old shapes are dropped.
_SHAPES_KEPT = 16


class Program:
    """A function that is compiled for each of the last few shapes that it was called with.

    Args:
      function: its first `static` arguments are constants.
      static: how many.
      cpu: the compiler's options on a CPU.
      gpu: those on a GPU.
      donated: the places of any arguments that it may overwrite.
    """

    def __init__(
        self,
        function: Callable[..., Any],
        static: int,
        cpu: Options = ON_A_CPU,
        gpu: Options | None = None,
        donated: tuple[int, ...] = (),
    ) -> None:
        self._function, self._static, self._donated = function, static, donated
        self._options = {"cpu": cpu, "gpu": gpu}
        self.by_shape = functools.lru_cache(_SHAPES_KEPT)(lambda *shapes: self.jitted())

    def jitted(self) -> Any:
        """Return a new `jax.jit` of the function, whose programs last only as long as it does."""
        options = self._options.get(jax.default_backend()) or {}
        return jax.jit(
            functools.wraps(self._function)(lambda *arguments: self._function(*arguments)),
            static_argnums=range(self._static),
            donate_argnums=self._donated,
            compiler_options={name: x for name, x in options.items() if _is_known(name, x)},
        )

    def __call__(self, *arguments: Any) -> Any:
        shapes = (getattr(a, "shape", ()) for a in jax.tree.leaves(arguments[self._static :]))
        return self.by_shape(*arguments[: self._static], *shapes)(*arguments)


@functools.cache
def _is_known(name: str, value: str | int) -> bool:
    """Say whether this release of XLA has an option. They come and go without notice."""
    try:
        jax.jit(lambda: (), compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
