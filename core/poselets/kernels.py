"""How hot loops are compiled."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numba
import numpy as np
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from poselets import compiling

Function = TypeVar("Function", bound=Callable)

if "NUMBA_CACHE_DIR" not in os.environ:  # Numba's default is to write into the install
    os.environ["NUMBA_CACHE_DIR"] = str(user_cache_path("poselet-studio") / "kernels")
    numba.core.config.reload_config()


class _Watcher(event.Listener):
    def on_start(self, _: event.Event) -> None:
        compiling.begun.set()

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Watcher())


class _QuickCache(FunctionCache):
    """Numba reads its cache only after importing all that it needs to compile. Running needs none of that."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh = partial(rtsys.initialize, context)  # under Numba's compiler lock
        try:
            return super().load_overload(signature, context)
        finally:
            del context.refresh


def kernel(function: Function) -> Function:
    """Compile on first use, cached on disk and free of the GIL. Sums may be reordered so that they vectorise."""
    fast = {"reassoc", "contract", "arcp", "nsz"}
    compiled = numba.njit(cache=True, nogil=True, fastmath=fast, error_model="numpy")(function)
    compiled._cache = _QuickCache(function)
    return compiled


@kernel
def pair_iou(a: np.ndarray, b: np.ndarray) -> float:
    """`boxes.iou` for two (4,) boxes, for use inside other kernels."""
    shared = max(min(a[2], b[2]) - max(a[0], b[0]), 0) * max(min(a[3], b[3]) - max(a[1], b[1]), 0)
    return shared / max((a[2] - a[0]) * (a[3] - a[1]) + (b[2] - b[0]) * (b[3] - b[1]) - shared, 1e-12)
