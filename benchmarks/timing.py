"""Times one side of a benchmark.

Each side runs in a process of its own, so that its peak memory is its own. A side that compiles
does its work once before it is timed, and what that took beyond the usual is shown as compiling.
"""

import concurrent.futures
import multiprocessing
import resource
import statistics
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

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
    who = resource.RUSAGE_CHILDREN if job.spawns else resource.RUSAGE_SELF
    peak = resource.getrusage(who).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    loss = result if isinstance(result, float) else job.loss
    return Timing(usual / job.share, max(0, times[0] - usual) * job.warms_up, peak, loss)


def median(timings: Sequence[Timing]) -> Timing:
    """Return the timing in the middle, by seconds."""
    return sorted(timings)[len(timings) // 2]


def measure(side: Side) -> Timing:
    """Time a side in a new process."""
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_time, side).result()
