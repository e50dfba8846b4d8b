"""Lets threads take turns at running Python, so that the device always has work.

Left to the interpreter, threads share it evenly. Then they all prepare batches at once while the
device idles, and all wait for it at once. With turns, the earliest chunk gets to the device first,
and the next is prepared while that one is computed.
"""

import contextlib
import threading
from collections.abc import Iterator

_own = threading.local()  # Its `turn` is the `Turns` and the number that this thread holds.


class Turns:
    """A lock that goes to the lowest of the numbers that are waiting for it."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: set[int] = set()
        self._is_taken = False

    def reserve(self, number: int) -> None:
        """Keep a place for a thread that is about to ask."""
        with self._changed:
            self._waiting.add(number)

    @contextlib.contextmanager
    def taken(self, number: int) -> Iterator[None]:
        """Hold the turn, except within `waiting`."""
        self._acquire(number)
        earlier, _own.turn = getattr(_own, "turn", None), (self, number)
        try:
            yield
        finally:
            _own.turn = earlier
            self._release()

    def _acquire(self, number: int) -> None:
        with self._changed:
            self._waiting.add(number)
            try:
                self._changed.wait_for(lambda: not self._is_taken and min(self._waiting) == number)
                self._is_taken = True
            finally:
                self._waiting.remove(number)

    def _release(self) -> None:
        with self._changed:
            self._is_taken = False
            self._changed.notify_all()


def has_turn() -> bool:
    """Say whether this thread is taking turns with others."""
    return getattr(_own, "turn", None) is not None


@contextlib.contextmanager
def waiting() -> Iterator[None]:
    """Give up this thread's turn, if it has one, while it waits for something else."""
    if not has_turn():
        yield
        return
    turns, number = _own.turn
    turns._release()
    try:
        yield
    finally:
        turns._acquire(number)
