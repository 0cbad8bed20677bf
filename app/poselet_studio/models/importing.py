"""The engine takes a second to import, so jobs import it. They take turns: Python may hand the second of two
threads that import one package a half-initialised module.
"""

import gc
import threading
from functools import cache

IMPORTING = threading.Lock()


@cache
def exempt_from_collection() -> None:
    """Once the engine is imported: going through its libraries' objects would stall the window for 0.1 s."""
    gc.freeze()
