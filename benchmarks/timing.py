"""Times one side of a benchmark.

Each side runs in a process of its own, so that its peak memory is its own. A side that compiles
does its work once before it is timed, and what that took beyond the usual is shown as compiling.
"""

import concurrent.futures
import functools
import multiprocessing
import resource
import statistics
import sys
import time
from typing import Any, NamedTuple

from benchmarks import predicting, work

Side = tuple[Any, ...]  # A function that returns `Work`, and its arguments.


class Timing(NamedTuple):
    seconds: float
    compiling: float
    megabytes: float
    loss: float | None


def _time(side: Side) -> Timing:
    job = side[0](*side[1:])
    times, result = [], None
    for _ in range(job.warms_up + job.repeats):
        started = time.perf_counter()
        result = job.run()
        times.append(time.perf_counter() - started)
    usual = statistics.median(times[job.warms_up :])
    spawns = side[0] in (work.process, predicting.command, predicting.reviews)
    who = resource.RUSAGE_CHILDREN if spawns else resource.RUSAGE_SELF
    peak = resource.getrusage(who).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    loss = result if isinstance(result, float) else job.loss
    return Timing(usual / job.share, max(0, times[0] - usual) * job.warms_up, peak, loss)


@functools.cache
def measure(side: Side) -> Timing:
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_time, side).result()
