import functools
import gc
import subprocess
import sys
import threading

import jax
import pytest

import jaxsent
from jaxsent.applied.inference import parsing, pipeline, scoring
from jaxsent.applied.inference.inputs import line_requests
from jaxsent.applied.inference.model import pipeline_of

AFTER_THE_MAIN_THREAD = """
import sys, threading, jaxsent
model = jaxsent.load(sys.argv[1])
def late():
    threading.main_thread().join()
    print(model.predict("not good")[0].text)
threading.Thread(target=late).start()
"""


def test_work_stops_at_the_chunk_that_fails():
    def finish(chunk):
        if chunk == 2:
            raise jaxsent.JaxsentError("this chunk")
        return chunk

    results = []
    with pytest.raises(jaxsent.JaxsentError, match="this chunk"):
        results.extend(parsing.one_behind(functools.partial(finish, i) for i in range(10)))
    assert results == [0, 1]


@pytest.fixture
def events(monkeypatch):
    """Each dispatch of a program of prediction, and each fetch, in order."""
    found = []

    def record(module, name, event):
        function = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a: found.append(event) or function(*a))

    record(pipeline, "parse_and_predict_batch", "dispatch")
    record(scoring, "predict_batch", "another program")
    record(parsing, "parse_batch", "another program")
    record(jax, "device_get", "fetch")
    return found


@pytest.mark.parametrize("phrases", [True, False])
def test_a_chunk_is_one_dispatch_and_one_fetch_and_starts_while_the_last_one_runs(events, phrases):
    texts, threads = ["It is not bad at all. I would come back."] * 1000, threading.active_count()
    predictions = jaxsent.load().predict(texts, phrases=phrases)
    assert events == ["dispatch", "dispatch", "fetch", "dispatch", "fetch", "fetch"]
    assert len(predictions) == 1000
    assert threading.active_count() <= threads + 1  # That of the progress bars.


def test_an_interrupt_ends_the_chunks_that_are_running(events):
    def interrupted():
        yield from ["It is not bad at all. I would come back."] * 400
        raise KeyboardInterrupt

    requests = line_requests(interrupted(), None, "file", True)
    with pytest.raises(KeyboardInterrupt):
        list(pipeline_of(jaxsent.load()).answer(requests))
    assert events == ["dispatch"]  # Nothing waits for it, and nothing more is started.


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
