import gc
import subprocess
import sys
import threading

import pytest

import jaxsent
from jaxsent.applied.inference import overlap

AFTER_THE_MAIN_THREAD = """
import sys, threading, jaxsent
model = jaxsent.load(sys.argv[1])
def late():
    threading.main_thread().join()
    print(model.predict("not good")[0].text)
threading.Thread(target=late).start()
"""


def test_work_stops_at_the_chunk_that_fails():
    def work(chunk):
        if chunk == 2:
            raise jaxsent.JaxsentError("this chunk")
        return chunk

    results = []
    with pytest.raises(jaxsent.JaxsentError, match="this chunk"):
        results.extend(overlap.map_in_order(work, range(10)))
    assert results == [0, 1]


def test_a_chunk_runs_while_an_earlier_one_waits_for_the_device():
    second_ran = threading.Event()

    class Slow:
        def __array__(self):
            return second_ran.wait(60)

    def work(chunk):
        return second_ran.set() if chunk else overlap.fetch(Slow())

    assert list(overlap.map_in_order(work, range(2))) == [True, None]


def test_an_interrupt_ends_the_chunks_that_are_running():
    workers, is_running = [], threading.Event()

    def endless(chunk):
        workers.append(threading.current_thread())
        is_running.set()
        while True:
            overlap.fetch(chunk)

    def interrupted():
        yield 0
        while not is_running.is_set():
            yield 1
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(overlap, "_THREADS", -1)  # The reader never waits for a result.
        with pytest.raises(KeyboardInterrupt):
            list(overlap.map_in_order(endless, interrupted()))
    workers[0].join(60)
    assert not workers[0].is_alive()


def test_a_thread_that_outlives_the_main_one_can_predict(phrase_run):
    command = [sys.executable, "-c", AFTER_THE_MAIN_THREAD, phrase_run]
    assert subprocess.check_output(command, text=True, timeout=120) == "not good\n"


@pytest.mark.parametrize("is_on", [True, False])
def test_the_garbage_collector_is_left_as_it_was_even_by_a_refusal(phrase_run, is_on, request):
    request.addfinalizer(gc.enable)
    (gc.enable if is_on else gc.disable)()
    with pytest.raises(jaxsent.JaxsentError):
        jaxsent.load(phrase_run).predict(["not good", "(3 (2 unclosed"])
    assert gc.isenabled() == is_on
