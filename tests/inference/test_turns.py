import threading

import pytest

from jaxsent.inference import chunking, turns


def test_a_later_chunk_runs_only_while_an_earlier_one_waits():
    events, is_prepared = [], threading.Event()

    def work(chunk):
        events.append(f"prepare {chunk}")
        if chunk == "a":
            with turns.waiting():
                assert is_prepared.wait(timeout=30)
        else:
            is_prepared.set()
        events.append(f"finish {chunk}")
        return chunk

    assert list(chunking.map_in_order(work, "ab")) == ["a", "b"]
    assert events == ["prepare a", "prepare b", "finish b", "finish a"]


def test_a_failure_gives_up_its_turn():
    results = chunking.map_in_order(lambda number: 1 / number, [1, 0, 2, 3, 4, 5])
    assert next(results) == 1
    with pytest.raises(ZeroDivisionError):
        next(results)
    assert not turns.has_turn()
