"""Clocks, and running work in a process of its own."""

import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

POSELETS = Path(sys.executable).with_name("poselets")


def timed(work, *arguments):
    """Its seconds and its result."""
    start = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - start, result


def command(*words, **environment):
    """The seconds and the output of a whole command, which keeps its bytecode as an installed one does."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | environment
    seconds, ended = timed(
        lambda: subprocess.run(list(map(str, words)), env=environment, capture_output=True, text=True)
    )
    if ended.returncode:
        sys.exit(ended.stderr)
    return seconds, ended.stdout


def apart(work, *arguments):
    """`work(*arguments)` in a new process."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()
