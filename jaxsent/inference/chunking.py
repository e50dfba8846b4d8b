"""Cuts a stream of requests into chunks, and works on a few of them at a time."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

import jax

from jaxsent.inference.inputs import Input, Request
from jaxsent.inference.scoring import Result

_THREADS = 2
_MOST_REQUESTS, _MOST_CHARACTERS = 4096, 300_000
_MOST_WORDS = 11_800  # Three full batches of trees.


def chunks(requests: Iterable[Request]) -> Iterator[list[Request]]:
    """Yield the requests in lists that are small enough to be scored together."""
    chunk: list[Request] = []
    characters = words = 0
    for request in requests:
        chunk.append(request)
        characters += sum(map(len, request.cells))
        words += len(request.given.offsets) if isinstance(request.given, Input) else 0
        if len(chunk) >= _MOST_REQUESTS or characters > _MOST_CHARACTERS or words > _MOST_WORDS:
            yield chunk
            chunk, characters, words = [], 0, 0
    yield chunk


def map_in_order(
    work: Callable[[list[Request]], Result], chunks: Iterable[list[Request]]
) -> Iterator[Result]:
    """Apply `work` to each chunk and yield the results in order, up to the first failure.

    The next chunks run in threads while the caller handles this one.
    """
    device = jax.config.values["jax_default_device"]  # A new thread would not inherit it.

    def work_on_device(chunk: list[Request]) -> Result:
        with jax.default_device(device):
            return work(chunk)

    started: collections.deque[Future[Result]] = collections.deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for chunk in chunks:
            started.append(pool.submit(work_on_device, chunk))
            if len(started) > _THREADS:
                yield started.popleft().result()
        yield from (future.result() for future in started)
