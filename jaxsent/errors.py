"""The errors and the messages that users are meant to read."""

import contextlib
import logging
from collections.abc import Iterator

log = logging.getLogger("jaxsent")  # The command prints its messages to standard error.


class JaxsentError(Exception):
    """The user can put this right. The command line prints it without a traceback."""


class TrainingError(JaxsentError):
    """An optimiser diverged or stalled."""


class InvalidModelError(JaxsentError, ValueError):
    """The parts of a model do not fit together, or cannot be saved."""


class PeerError(JaxsentError):
    """Another training process was lost. This one must exit at once, or JAX would wait for it."""


@contextlib.contextmanager
def needing_extra(what: str, extra: str, error: type[Exception] = JaxsentError) -> Iterator[None]:
    """Turn a failed import of an optional dependency into an error that says what to install."""
    try:
        yield
    except ImportError:
        raise error(
            f'{what} needs an extra: in jaxsent\'s source folder, run pip install ".[{extra}]"'
        ) from None
