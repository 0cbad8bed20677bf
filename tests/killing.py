"""Kills a child process, as kill -9 does, at a chosen moment of its work."""

import multiprocessing
import os
import sqlite3
import sys
from random import Random

from poselets.formats.importing import plan_import
from poselets.project.store import Project
from poselets.tracking import run

_CONTEXT = multiprocessing.get_context("spawn" if os.name == "nt" else "forkserver")
if os.name != "nt":  # so that each child starts at once
    _CONTEXT.set_forkserver_preload(["poselets.formats.importing", "poselets.tracking.run"])
_KILL = 9


def migrate(file):
    Project.open(file).close()


def merge(file, other):
    project = Project.open(file)
    project.apply(plan_import(project, other).edit())


def track(video, out, model):
    run._SAVE_SECONDS = 0
    run.track_video(video, out, model, count=2).close()


def run_until(moment, work, *arguments):
    """Do the work in a child that is killed at that moment, unless it ends first. Gives the moments that passed.

    A moment is the start of an SQL statement that is no query, or of renaming or deleting a file.
    """
    passed = _CONTEXT.RawValue("i")
    child = _CONTEXT.Process(target=_work, args=(moment, passed, work, arguments))
    child.start()
    child.join()
    assert abs(child.exitcode) == (_KILL if passed.value == moment else 0)
    return passed.value


def some_moments(total, count):
    """One from each of `count` equal parts of them."""
    random = Random(0)
    return [random.randint(total * n // count + 1, total * (n + 1) // count) for n in range(count)]


def _work(moment, passed, work, arguments):
    def tick(statement=""):
        if not statement.startswith("SELECT"):
            passed.value += 1
            if passed.value == moment:
                os.kill(os.getpid(), _KILL)

    def connect(*arguments, connect=sqlite3.connect, **options):
        sql = connect(*arguments, **options)
        sql.execute("PRAGMA cache_size = 1")  # so that pages reach the file before the commit
        sql.set_trace_callback(tick)
        return sql

    sqlite3.connect = connect
    sys.addaudithook(lambda event, _: event in ("os.rename", "os.remove") and tick())
    work(*arguments)
