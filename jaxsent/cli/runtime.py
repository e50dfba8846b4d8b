"""The flags of every command. They are applied before JAX starts its backend."""

import importlib
import runpy
import sys
import traceback
from pathlib import Path

import jax
from absl import flags

from jaxsent.errors import JaxsentError


def define_flags(values: flags.FlagValues) -> None:
    text = "The kind of device. One that is absent is an error; auto takes the best that JAX finds."
    flags.DEFINE_enum("device", "auto", ["auto", "cpu", "gpu", "tpu"], text, values)
    text = "A Python file or module that registers cells of your own"
    flags.DEFINE_multi_string("import", None, text, values)


def import_cells(argv: list[str]) -> None:
    """Runs each file or module that --import names."""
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
