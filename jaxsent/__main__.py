"""Starts the `jaxsent` command, and `python -m jaxsent`."""

import gc
import os
import signal
import sys

_INTERRUPTED = 130
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def start() -> None:
    """Run the command. Ctrl-C ends it quietly, even while JAX is being imported."""
    # An extension that is being imported may swallow the exception, or turn it into another.
    usual = signal.getsignal(signal.SIGINT)
    if usual is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda *_: os._exit(_INTERRUPTED))
    # Importing makes many objects and no garbage, so looking for some only takes time.
    gc.disable()
    from jaxsent.cli import main

    if sys.argv[1:] and sys.argv[1] in main.COMMANDS:
        main.command_module(sys.argv[1])
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    sys.unraisablehook = _end_if_interrupted
    try:
        signal.signal(signal.SIGINT, usual)
        main.run()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # Python looks for garbage several times as it exits.


def _end_if_interrupted(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python ignores Ctrl-C inside a callback, and JAX has one in every garbage collection."""
    if unraisable.exc_type is KeyboardInterrupt:
        os._exit(_INTERRUPTED)
    sys.__unraisablehook__(unraisable)


if __name__ == "__main__":
    start()
