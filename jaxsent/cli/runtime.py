"""Flags for where a command runs. They are applied before JAX starts its backend."""

import contextlib
import os
import warnings

import jax
from absl import flags

from jaxsent.errors import JaxsentError
from jaxsent.files import cache_folder


def define_flags(values: flags.FlagValues) -> None:
    text = "The kind of device. One that is absent is an error; auto takes the best that JAX finds."
    flags.DEFINE_enum("device", "auto", ["auto", "cpu", "gpu", "tpu"], text, values)


def keep_compiled_programs() -> None:
    """Turns on JAX's cache, unless the user has set it up or has nowhere to keep it."""
    folder = cache_folder() / "compiled"
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    with contextlib.suppress(OSError):
        # Whoever can write to it can run code as its user, so nobody else may.
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if os.access(folder, os.W_OK):
        jax.config.update("jax_compilation_cache_dir", str(folder))
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.05)
        # An entry that a killed run left half written is only compiled again.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")


def choose_device(values: flags.FlagValues) -> None:
    """JAX prefers an accelerator, so only the CPU has to be asked for."""
    if values.device == "cpu":
        jax.config.update("jax_platforms", "cpu")


def check_device(values: flags.FlagValues) -> None:
    """Starts the backend, and refuses to go on without the device that was asked for."""
    if values.device == "auto":
        return
    try:
        found = jax.default_backend()
    except RuntimeError:
        found = None
    if found != values.device:
        extra = {"gpu": "cuda", "tpu": "tpu"}.get(values.device)
        hint = f'; if there is one, pip install ".[{extra}]"' if extra else ""
        raise JaxsentError(f"--device={values.device}: JAX finds no such device{hint}")
