import gc
import weakref

from poselet_studio.startup.stalls import collect_garbage


class Cycle:
    def __init__(self):
        self.itself = self


def test_garbage_is_collected_but_a_large_project_is_not_searched():
    gc.disable()
    try:
        project = [[] for _ in range(30_000)]
        collect_garbage()
        assert not any(each is project for each in gc.get_objects())
        dropped = [weakref.ref(Cycle()) for _ in range(gc.get_threshold()[0] + 1)]
        collect_garbage()
        assert not any(each() for each in dropped)
    finally:
        gc.unfreeze()
        gc.enable()
