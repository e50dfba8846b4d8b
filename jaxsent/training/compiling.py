"""Chooses XLA's options for a training step."""

import functools

import jax

from jaxsent.models.architecture import Architecture, reads_trees

# With XLA's default library of matrix products, a small cell's step takes a quarter longer. A large
# cell's is faster with it.
_FOR_SMALL_CELLS: dict[str, str | int] = {
    "xla_cpu_experimental_ynn_fusion_type": "",
    "xla_cpu_prefer_vector_width": 512,
}
_LARGEST_SMALL = 50

Options = tuple[tuple[str, str | int], ...]


def options_for(architecture: Architecture) -> Options:
    """Return the compiler's options for training a model on the default backend."""
    is_small = reads_trees(architecture) and architecture.dim <= _LARGEST_SMALL
    if jax.default_backend() != "cpu" or not is_small or architecture.vector_size:
        return ()
    return tuple(option for option in _FOR_SMALL_CELLS.items() if _is_known(*option))


@functools.cache
def _is_known(name: str, value: str | int) -> bool:
    """Say whether this release of XLA has an option. They come and go without notice."""
    try:
        jax.jit(lambda: (), compiler_options={name: value}).lower().compile()
    except jax.errors.JaxRuntimeError:
        return False
    return True
