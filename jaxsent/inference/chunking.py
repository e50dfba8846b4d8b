"""Cuts a stream of requests into chunks, and works on a few of them at a time."""

import collections
import itertools
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from jaxsent.inference.inputs import Input, Request
from jaxsent.inference.programs import Result, on_this_device
from jaxsent.inference.turns import Turns

_THREADS = 3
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
    turns, waiting = Turns(), iter(chunks)

    @on_this_device
    def in_turn(number: int, chunk: list[Request]) -> Result:
        with turns.taken(number):
            return work(chunk)

    started: collections.deque[Future[Result]] = collections.deque()
    with ThreadPoolExecutor(_THREADS) as pool:
        for number in itertools.count():
            if len(started) == _THREADS:
                yield started.popleft().result()
            with turns.taken(number):  # Reading a chunk tokenises it.
                chunk = next(waiting, None)
            if chunk is None:
                break
            turns.reserve(number)
            started.append(pool.submit(in_turn, number, chunk))
        yield from (future.result() for future in started)
