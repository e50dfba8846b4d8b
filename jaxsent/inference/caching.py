"""JAX's cache of compiled programs, in the user's own folder."""

import contextlib
import os
import warnings
from pathlib import Path

import jax

from jaxsent.files import cache_folder

_LARGEST = 500_000_000  # Bytes. Past this, the programs that were used longest ago are dropped.
_DAMAGED = "Error reading persistent compilation cache entry for '"


def keep_compiled_programs() -> None:
    """Turns on JAX's cache, unless the user has set it up or has nowhere to keep it."""
    folder = cache_folder() / "programs"
    if jax.config.values["jax_compilation_cache_dir"] is not None:
        return
    with contextlib.suppress(OSError):
        # Whoever can write to it can run code as its user, so nobody else may.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        return
    jax.config.update("jax_compilation_cache_dir", str(folder))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.02)
    jax.config.update("jax_compilation_cache_max_size", _LARGEST)
    warnings.filterwarnings("ignore", "Error writing persistent compilation cache")
    warnings.filterwarnings("always", _DAMAGED)
    show = warnings.showwarning

    def mend(message: Warning | str, *rest: object) -> None:
        """JAX never replaces an entry that a killed run left half written, unless it is gone."""
        if not str(message).startswith(_DAMAGED):
            return show(message, *rest)  # type: ignore[arg-type]
        _forget(folder, str(message).removeprefix(_DAMAGED).partition("'")[0])
        return None

    warnings.showwarning = mend  # type: ignore[assignment]


def _forget(folder: Path, program: str) -> None:
    for path in folder.iterdir():
        if path.name.startswith(f"{program}-"):
            path.unlink(missing_ok=True)
