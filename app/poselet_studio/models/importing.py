"""The engine takes a second to import, so jobs import it. They take turns: Python may hand the second of two
threads that import one package a half-initialised module.
"""

import threading

IMPORTING = threading.Lock()
