"""Cuts a stream of requests into chunks."""

from collections.abc import Iterable, Iterator

from jaxsent.applied.inference.inputs import Input, Request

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
