"""Keeps JAX's compiled programs, and the traces that it finds them by, in the user's cache."""

import contextlib
import functools
import os
import types
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import filelock
import jax

from jaxsent import files
from jaxsent.errors import JaxsentError
from jaxsent.models.network import Network
from jaxsent.models.parts import HeadOutput

_LARGEST = 500_000_000  # Bytes. Past this, the programs that were used longest ago are dropped.

jax.export.register_namedtuple_serialization(HeadOutput, serialized_name="jaxsent.HeadOutput")


def keep_compiled_programs() -> None:
    """Turn on JAX's cache, unless the user has set it up or has nowhere to keep it."""
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:  # Ours compile quickly.
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)
    folder = files.cache_folder() / "programs"
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    with contextlib.suppress(OSError):
        # Whoever can write to it can run code as its user, so nobody else may.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        # JAX writes a program and then its time, under this lock. A program with no time was left
        # by a killed process. It may be cut short, and JAX would never replace it.
        with filelock.FileLock(folder / ".lockfile", timeout=10):
            names = {path.name for path in folder.iterdir()}
            for name in names:
                if name.endswith("-cache") and name.removesuffix("cache") + "atime" not in names:
                    (folder / name).unlink()
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_compilation_cache_max_size", _LARGEST)
        warnings.filterwarnings("ignore", "Error writing persistent compilation cache")


@functools.cache
def with_kept_trace(program: Callable[..., Any]) -> Callable[..., Any]:
    """Return a jitted program of a network and some arrays, whose trace is kept with the programs.

    JAX finds a compiled program by its trace, so every process would trace it again.
    """

    def run(network: Network, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(arguments)
        shapes = [jax.ShapeDtypeStruct(leaf.shape, leaf.dtype) for leaf in leaves]
        if not (path := _path_of(program, network, repr([structure, shapes]))):
            return program(network, *arguments)
        try:
            exported = jax.export.deserialize(bytearray(path.read_bytes()))
        except Exception:  # It is missing or damaged, and flatbuffers raises whatever it meets.
            flat = jax.jit(lambda *leaves: program(network, *jax.tree.unflatten(structure, leaves)))
            exported = jax.export.export(flat)(*shapes)
            with contextlib.suppress(OSError, JaxsentError):
                files.write(path, bytes(exported.serialize()))
        return exported.call(*leaves)

    return jax.jit(run, static_argnums=0)


def _path_of(program: Callable[..., Any], network: Network, arguments: str) -> Path | None:
    """Return where a trace belongs, unless there is no cache or it depends on a user's code."""
    folder, parts = jax.config.values["jax_compilation_cache_dir"], _described(network)
    is_on = folder and jax.config.values["jax_enable_compilation_cache"] and Path(folder).is_dir()
    if not is_on or parts is None or jax.default_backend() != "cpu":
        return None
    key = repr([program.__name__, parts, arguments, jax.config.values["jax_enable_x64"], _source()])
    return Path(folder, f"{files.checksum([key.encode()])[:32]}.trace")


def _described(part: object) -> str | None:
    """Return what identifies a network's part in any process, or None if nothing does."""
    if isinstance(part, functools.partial):
        return _described((part.func, part.args, tuple(part.keywords.items())))
    if isinstance(part, tuple):
        return None if None in (own := list(map(_described, part))) else repr(own)
    if isinstance(part, types.FunctionType):
        is_fixed = part.__module__.startswith(("jax.", "jaxsent.")) and not part.__closure__
        return f"{part.__module__}:{part.__code__.co_firstlineno}" if is_fixed else None
    return repr(part) if part is None or isinstance(part, int | float | str) else None


@functools.cache
def _source() -> str:
    """Return what changes when JAX does, or any code that a trace may come from."""
    package = Path(__file__).parent.parent
    paths = sorted([*package.glob("models/*.py"), *package.glob("inference/*.py")])
    return files.checksum([jax.__version__.encode(), *map(Path.read_bytes, paths)])
