"""The engine and the plotting library take a second to import, so jobs import them.

A lock makes them take turns. Without it, Python may give the second of two threads that import one package a
half-initialised module, or raise a deadlock error.
"""

import threading
from collections.abc import Callable, Hashable
from importlib import import_module
from types import ModuleType

from poselet_studio.state.jobs import Jobs

IMPORT_LOCK = threading.RLock()
_imported: dict[str, ModuleType] = {}  # unlike sys.modules, only those that are whole


def import_module_locked(name: str) -> ModuleType:
    if name not in _imported:
        with IMPORT_LOCK:
            _imported[name] = import_module(name)
    return _imported[name]


def is_imported(name: str) -> bool:
    return name in _imported


def import_then(jobs: Jobs, name: str, then: Callable[[], object], key: Hashable) -> None:
    """Import a module off the UI thread, and call `then` on it. A later job with the same key takes over."""
    jobs.run(lambda _: import_module_locked(name), lambda _: then(), key=key, lane="imports")
