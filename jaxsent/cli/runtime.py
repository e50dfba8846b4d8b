"""The flags of every command. They are applied before JAX starts its backend."""

import importlib
import importlib.util
import os
import runpy
import sys
import traceback
from pathlib import Path

import jax
from absl import flags

from jaxsent.errors import JaxsentError
from jaxsent.flags import Flag, define


def define_flags(values: flags.FlagValues) -> None:
    define(
        values,
        {
            "device": Flag(
                str,
                "auto",
                "One that is absent is an error; auto takes the best that JAX finds.",
                ("auto", "cpu", "gpu", "tpu"),
            ),
            "import": Flag(list, None, "A Python file or module that registers cells of your own"),
        },
    )


def import_cells(argv: list[str]) -> None:
    """Run each file or module that --import names."""
    values = flags.FlagValues()
    define_flags(values)
    values(["jaxsent", *argv], known_only=True)
    for name in values["import"].value or ():
        try:
            if (path := Path(name).expanduser()).suffix == ".py" or path.is_file():
                sys.path.insert(0, str(path.parent.resolve()))  # As for a script.
                runpy.run_path(str(path), run_name=path.stem)
            else:
                sys.path.append(str(Path.cwd()))
                importlib.import_module(name)
        except Exception as error:  # Whatever the user's code raises.
            frames = [
                f for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
            ]
            line = f", line {frames[-1].lineno}" if frames else ""
            raise JaxsentError(f"--import={name}{line}: {type(error).__name__}: {error}") from None


def choose_device(device: str) -> None:
    """Start the backend, and refuse to go on without the device that was asked for."""
    if device == "cpu":  # JAX prefers an accelerator, so only the CPU has to be asked for.
        jax.config.update("jax_platforms", "cpu")
    try:
        jax.devices(None if device == "auto" else device)
    except (RuntimeError, AssertionError) as error:  # It asserts if it skipped every platform.
        platforms = os.environ.get("JAX_PLATFORMS")
        asked = (
            f"JAX_PLATFORMS={platforms}" if device == "auto" and platforms else f"--device={device}"
        )
        # JAX's own message tells a missing build from an old driver.
        cause = str(error).partition("\n")[0]
        extra = {"gpu": "cuda", "tpu": "tpu"}.get(device)
        lacks_build = extra and not any(map(importlib.util.find_spec, ("jax_plugins", "libtpu")))
        raise JaxsentError(
            f"{asked}: JAX finds no such device"
            + (f" ({cause})" if cause else "")
            + (f'; if there is one, pip install ".[{extra}]"' if lacks_build else "")
        ) from None
