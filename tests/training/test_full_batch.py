"""Algorithm 1 with larger matrices, and side by side."""

import functools
import subprocess
import sys

import numpy as np

import jaxsent
from tests.samples import same

# In a process of its own, which can be ended if it hangs, and whose pool of threads is small.
_SIDE_BY_SIDE = """
import os
from concurrent.futures import ThreadPoolExecutor

if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])

import numpy as np
from jaxsent.training.full_batch import project_words

# It takes a large batch: 5,000 matrices of this size do not hang even without the lock.
words = np.random.default_rng(0).normal(size=(50_000, 3, 3)).astype(np.float32)
alone = project_words(words, 0.5)
with ThreadPoolExecutor(4) as pool:
    for projected in pool.map(project_words, [words] * 40, [0.5] * 40):
        np.testing.assert_array_equal(projected, alone)
"""


def test_projections_side_by_side_do_not_deadlock():
    result = subprocess.run(
        [sys.executable, "-c", _SIDE_BY_SIDE], capture_output=True, text=True, timeout=60
    )
    assert result.returncode == 0, result.stderr


def test_the_score_learns_to_read_every_axis_of_a_larger_matrix():
    words = np.asarray(jaxsent.train(dim=5, rounds=2).params.words)
    assert (np.abs(words[:, 0, 2:4]).max(axis=0) > 1e-3).all()


def test_algorithm_1_goes_on_from_a_saved_model(tmp_path):
    train = functools.partial(jaxsent.train, "demo_matrix_space")
    train(rounds=2, workdir=tmp_path)
    assert same(train(init=tmp_path, rounds=1), train(rounds=3))
