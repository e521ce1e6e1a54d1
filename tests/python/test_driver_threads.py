"""How PoCL's threads are placed on the cores."""

import os
import subprocess
import sys

import numpy as np
import pytest
from conftest import assert_close, command, expected_logits, normal

import topofuse as tf

CORES = os.cpu_count()
COUNT_PINNED_CORES = """
import os, topofuse
topofuse.devices()
allowed = [os.sched_getaffinity(int(thread)) for thread in os.listdir("/proc/self/task")]
print(len({min(cores) for cores in allowed if len(cores) == 1}))
"""


@pytest.mark.parametrize(
    ("settings", "pinned"),
    [
        ({}, CORES),
        ({"POCL_MAX_PTHREAD_COUNT": str(CORES)}, CORES),
        ({"POCL_MAX_PTHREAD_COUNT": "1"}, 0),
        ({"POCL_AFFINITY": "0"}, 0),
    ],
)
def test_threads_are_pinned_where_each_gets_a_core(settings, pinned):
    if CORES == 1 or not any("Portable" in found.platform and found.compute_units == CORES for found in tf.devices()):
        pytest.skip("needs PoCL on all of several cores")
    assert int(subprocess.check_output([sys.executable, "-c", COUNT_PINNED_CORES], env=os.environ | settings)) == pinned


@pytest.mark.parametrize("variable", ["POCL_MAX_PTHREAD_COUNT", "POCL_PTHREAD_MIN_THREADS"])
def test_it_runs_with_more_threads_than_cores(classifier, tmp_path, variable):
    images = normal(1, 3, 12, 10)
    np.save(tmp_path / "x.npy", images)
    crowded = os.environ | {variable: str(CORES + 3)}
    command("run", classifier, "-i", tmp_path / "x.npy", "--output-dir", tmp_path, env=crowded)
    assert_close(np.load(tmp_path / "logits.npy"), expected_logits(classifier, images))
