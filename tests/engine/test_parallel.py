import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from poselets.detection import detector
from poselets.parallel import one_blas_thread, parallel_map


def numpy_threads(_=None):
    return [each["num_threads"] for each in threadpool_info() if "numpy" in each["filepath"]]


@pytest.fixture
def two_threads():
    with threadpool_limits(2, "blas"):
        if numpy_threads() != [2]:
            pytest.skip("this NumPy has no BLAS threads of its own")
        yield


def test_results_come_in_order_from_nested_calls():
    found = parallel_map(lambda n: sum(parallel_map(abs, range(n))), range(30))
    assert list(found) == [n * (n - 1) // 2 for n in range(30)]


def test_overlapping_work_holds_blas_to_one_thread_until_the_last_ends(two_threads):
    first, second = parallel_map(numpy_threads, range(2)), parallel_map(numpy_threads, range(1))
    assert next(first) == next(second) == [1]
    assert list(first) == [[1]] and numpy_threads() == [1]
    assert list(second) == [] and numpy_threads() == [2]
    with pytest.raises(ZeroDivisionError), one_blas_thread:
        _ = 1 / 0
    assert numpy_threads() == [2]


def test_a_detection_holds_it_after_the_scan_too(two_threads, monkeypatch):
    monkeypatch.setattr(detector, "interpret", lambda *_: numpy_threads())
    assert detector.Detector().trace(np.zeros((40, 40, 3), np.uint8)) == [1]
    assert numpy_threads() == [2]
