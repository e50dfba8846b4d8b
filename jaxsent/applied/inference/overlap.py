"""Overlaps Python's work on one chunk of a stream with the device's work on another.

Left to the interpreter, threads share it evenly. They then all prepare batches while the device
idles, and all wait for it at once. So a thread runs only while it holds a lock, which it gives up
to wait for the device.
"""

import collections
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from typing import TypeVar

import jax

Chunk = TypeVar("Chunk")
Result = TypeVar("Result")

_THREADS = 3

_worker = threading.local()  # In a worker, it has its stream's `turn` and `stopping`.


def map_in_order(work: Callable[[Chunk], Result], chunks: Iterable[Chunk]) -> Iterator[Result]:
    """Apply `work` to each chunk and yield the results in order, up to the first failure.

    The next chunks run in threads while the caller handles this one. If the caller stops, they stop
    at their next `fetch`. A pool would refuse work once the main thread had ended.
    """
    turn, stopping = threading.Lock(), threading.Event()
    device = jax.config.values["jax_default_device"]  # JAX's settings are per thread.

    def run(chunk: Chunk, future: Future[Result]) -> None:
        _worker.turn, _worker.stopping = turn, stopping
        try:
            with turn, jax.default_device(device):
                future.set_result(work(chunk))
        except BaseException as error:
            future.set_exception(error)

    def read() -> Chunk | None:
        with turn:  # Reading a chunk tokenises it.
            return next(waiting, None)

    waiting = iter(chunks)
    started: collections.deque[Future[Result]] = collections.deque()
    try:
        for chunk in iter(read, None):
            threading.Thread(target=run, args=(chunk, future := Future[Result]())).start()
            started.append(future)
            if len(started) == _THREADS:
                yield started.popleft().result()
        yield from (future.result() for future in started)
    finally:
        stopping.set()


def fetch(result: Result) -> Result:
    """Wait for a program's result, and return it as NumPy arrays. A worker lets others run."""
    if not hasattr(_worker, "turn"):
        return jax.device_get(result)
    _worker.turn.release()
    try:
        result = jax.device_get(result)
    finally:
        _worker.turn.acquire()
    if _worker.stopping.is_set():
        raise CancelledError
    return result
