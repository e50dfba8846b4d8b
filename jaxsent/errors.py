"""The errors and the messages that users are meant to read."""

import contextlib
import logging
import threading
from collections.abc import Iterator

log = logging.getLogger("jaxsent")  # The command prints its messages to standard error.

_KEPT = 100


class JaxsentError(Exception):
    """The user can put this right. The command line prints it without a traceback."""


class TrainingError(JaxsentError):
    """An optimiser diverged or stalled."""


class InvalidModelError(JaxsentError, ValueError):
    """The parts of a model do not fit together, or cannot be saved."""


class PeerError(JaxsentError):
    """Another training process was lost. This one must exit at once, or JAX would wait for it."""


@contextlib.contextmanager
def keeping_warnings() -> Iterator[list[str]]:
    """Collect the first warnings and errors that this thread logs. They are still logged."""
    kept: list[str] = []
    thread = threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and record.thread == thread and len(kept) < _KEPT:
            kept.append(record.getMessage())
        return True

    log.addFilter(keep)
    try:
        yield kept
    finally:
        log.removeFilter(keep)


@contextlib.contextmanager
def needing_extra(what: str, extra: str, error: type[Exception] = JaxsentError) -> Iterator[None]:
    """Turn a failed import of an optional dependency into an error that says what to install."""
    try:
        yield
    except ImportError:
        raise error(
            f'{what} needs an extra: in jaxsent\'s source folder, run pip install ".[{extra}]"'
        ) from None
