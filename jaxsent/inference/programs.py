"""Starts jitted programs on the device, and collects their results later."""

import collections
import functools
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import jax
import numpy as np

from jaxsent.batching.batches import Batch
from jaxsent.inference import turns
from jaxsent.models.network import Network
from jaxsent.models.parts import Params

Result = TypeVar("Result")
Program = Callable[[Network, Params, Batch], Result]

# The shapes that have been compiled, and a lock for each that is being compiled.
_compiled: set[Hashable] = set()
_compiling: dict[Hashable, threading.Lock] = collections.defaultdict(threading.Lock)


def start(
    program: Program[Result], net: Network, params: Params, batch: Batch
) -> Callable[[], Result]:
    """Start a program, and return a function that waits for its result as NumPy arrays.

    While a stream is scored, each new shape is compiled once, in a thread of its own. So the first
    file's programs compile side by side.
    """
    shape = program.__name__, net, *(array.shape for array in jax.tree.leaves(batch))
    if shape in _compiled or not turns.has_turn():
        return functools.partial(_finished, program(net, params, batch))

    def first_call() -> Result:
        with _compiling[shape]:
            result = program(net, params, batch)
        _compiled.add(shape)
        return result

    pool = ThreadPoolExecutor(1)
    future = pool.submit(on_this_device(first_call))
    pool.shutdown(wait=False)

    def finish() -> Result:
        with turns.waiting():
            result = future.result()
        return _finished(result)

    return finish


def on_this_device(function: Callable[..., Result]) -> Callable[..., Result]:
    """Return a function that keeps this thread's default device, which a new one would not."""
    device = jax.config.values["jax_default_device"]

    def on_device(*arguments: object) -> Result:
        with jax.default_device(device):
            return function(*arguments)

    return on_device


def _finished(result: Result) -> Result:
    if not all(array.is_ready() for array in jax.tree.leaves(result)):
        with turns.waiting():
            jax.block_until_ready(result)
    return jax.tree.map(np.asarray, result)
