"""Keeps JAX's compiled programs in the user's cache."""

import contextlib
import os
import warnings

import filelock
import jax

from jaxsent import files

_LARGEST = 500_000_000  # Bytes. Past this, the programs that were used longest ago are dropped.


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
