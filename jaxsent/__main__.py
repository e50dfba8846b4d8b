"""Starts the `jaxsent` command, and `python -m jaxsent`."""

import gc
import os
import signal
import sys
import threading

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
        _unwind_on_termination()
        main.run()
    except KeyboardInterrupt:
        sys.exit(_INTERRUPTED)
    finally:
        gc.freeze()  # Python looks for garbage several times as it exits.


def _unwind_on_termination() -> None:
    """Let SIGTERM and SIGHUP end the command as Ctrl-C does, so that it removes its own files."""
    for name in "SIGTERM", "SIGHUP":
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), lambda number, _: sys.exit(128 + number))


def _end_if_interrupted(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python ignores Ctrl-C inside a callback, and JAX has one in every garbage collection.

    So the signal is sent again, once the callback has had time to end.
    """
    if unraisable.exc_type in (KeyboardInterrupt, SystemExit):
        number = getattr(unraisable.exc_value, "code", _INTERRUPTED) - 128
        threading.Timer(0.01, signal.raise_signal, [number]).start()
    else:
        sys.__unraisablehook__(unraisable)


if __name__ == "__main__":
    start()
