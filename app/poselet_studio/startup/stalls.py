"""Keeps two things from stalling the window: collecting garbage, and loading PyTorch."""

import ctypes
import gc
import os
import sys
import time
from collections.abc import Sequence
from pathlib import Path

_MOST_NEW_OBJECTS = 20_000  # more come only from an import or a large project, and are not worth searching
_LONGEST_COLLECTION = 0.01  # seconds


def collect_garbage() -> None:
    """Call it on the UI thread. Once there are too many objects to search quickly, they are left out for good.

    They are still freed when nothing refers to them, unless they are in a cycle.
    """
    new, start = gc.get_count()[0], time.thread_time()
    if gc.get_threshold()[0] < new <= _MOST_NEW_OBJECTS:
        gc.collect()
    if new > _MOST_NEW_OBJECTS or time.thread_time() - start > _LONGEST_COLLECTION:
        gc.freeze()


class TorchPreloader:
    """An entry for `sys.meta_path` that finds nothing, but loads PyTorch's C++ library as its import begins.

    Python would hold the GIL for the 0.3 s that this takes, and a call through ctypes does not. On Windows there is no
    such file, and PyTorch itself loads its libraries in this way.
    """

    _loaded = False

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name.startswith("torch.") and path and not self._loaded:
            self._loaded = True
            for library in Path(path[0], "lib").glob("libtorch.*"):
                ctypes.CDLL(None).dlopen(os.fsencode(library), sys.getdlopenflags())
