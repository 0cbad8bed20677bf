import os
import shutil
import subprocess
import sys

import pytest
from msgspec.structs import replace

from figures import FIGURES, SMALL
from poselets._utils.errors import PoseletsError
from poselets._utils.progress import unwatched
from poselets.formats.reading import read_dataset
from poselets.models import runs, store
from poselets.models.poselet.kind import POSELETS
from poselets.models.poselet.model_file import load_model
from poselets.models.store import ModelStore
from poselets.training import process
from poselets.training.held_out import plan_split
from poselets.training.measuring import held_out_digest
from poselets.training.status import RecordingObserver, StepUpdate, TrainingStatus

TINY = replace(SMALL, candidates=8, poselets=4, shapes=((6, 5),))

pytestmark = pytest.mark.usefixtures("brief_pose_training")


@pytest.fixture
def few(tmp_path):
    dataset = read_dataset(FIGURES / "train.json")
    few = replace(dataset, root=tmp_path / "photos", photos=dataset.photos[:30])
    few.root.mkdir()
    for photo in few.photos:
        shutil.copy(dataset.path(photo), few.root)
    return plan_split(few, few.categories[0]).applied_to(few)


@pytest.fixture
def begun(few, tmp_path):
    """The file of a project whose training has begun."""
    runs.begin(POSELETS, tmp_path / "labels.poselets", few, few.categories[0], TINY, "quick")
    return tmp_path / "labels.poselets"


def record_of(project_file, model):
    return POSELETS.record(ModelStore(project_file), model)


class Watcher(RecordingObserver):
    wants_drafts = True

    def __init__(self, stop_at=None):
        super().__init__()
        self.stop_at, self.selections, self.patches = stop_at, [], []

    def progress(self, step, done):
        if step == self.stop_at:
            raise KeyboardInterrupt

    def candidate(self, index, patch):
        self.patches.append((index, patch.tobytes()))

    def selected(self, candidates, coverage, scanned):
        self.selections.append((scanned, coverage[-1], set(candidates)))


def test_a_run_grows_live_and_ends_in_a_measured_model(few, begun):
    watcher = Watcher()
    path = runs.finish(begun, few.root, watcher)
    model, record, category = load_model(path), record_of(begun, path), few.categories[0]
    assert (
        ModelStore(begun).models() == [path]
        and path.name == "figure-1.npz"
        and runs.unfinished(begun) is None
    )
    assert [model.trained_on(few.source(p)) for p in few.photos] == [not p.held_out for p in few.photos]
    assert record.measurement.photos == 6 and record.measurement.ap > 0.3
    assert record.measurement.held_out == held_out_digest(few, category)

    scanned, coverage, chosen = zip(*watcher.selections, strict=True)
    assert scanned.count(1) == 2 and len(scanned) >= 6 and coverage[0] < coverage[scanned.index(1)]
    assert coverage[-1] == pytest.approx(record.coverage, abs=1e-3)
    assert chosen[-1] <= chosen[scanned.index(1)]
    assert len({pixels for index, pixels in watcher.patches if index == 0}) > 2

    everything = replace(few, photos=tuple(replace(photo, held_out=True) for photo in few.photos))
    again = POSELETS.evaluate(POSELETS.load(path), everything, category, unwatched)
    assert (again.ap, again.photos, again.left_out) == (pytest.approx(record.measurement.ap), 6, 24)
    assert record_of(begun, path.rename(path.with_stem("best"))) == record


def test_a_model_that_repeats_an_earlier_one_says_so(few, begun):
    first = runs.finish(begun, few.root, Watcher())
    assert not record_of(begun, first).notes
    lost = next(photo for photo in few.photos if photo.held_out and photo.instances)
    edited = replace(few, photos=tuple(replace(p, instances=()) if p is lost else p for p in few.photos))
    runs.begin(POSELETS, begun, edited, few.categories[0], TINY, "quick")
    second = runs.finish(begun, few.root, Watcher())
    assert second.read_bytes() == first.read_bytes() and "same model" in record_of(begun, second).notes[0]


def test_a_snapshot_notices_only_edits_that_matter(few, begun):
    snapshot = runs.unfinished(begun)

    def changed(**fields):
        return replace(few, photos=(replace(few.photos[0], **fields), *few.photos[1:]))

    assert not snapshot.outdated_by(changed(note="look again"))
    assert snapshot.outdated_by(changed(instances=()))
    assert snapshot.outdated_by(changed(held_out=not few.photos[0].held_out))


def test_a_child_says_that_it_starts_over_if_a_photo_has_changed(few, begun, monkeypatch):
    monkeypatch.setattr(process, "NICENESS", 1)
    with pytest.raises(KeyboardInterrupt):
        runs.finish(begun, few.root, Watcher("Learning each part"))
    lost = next(photo for photo in few.photos if not photo.held_out)
    few.path(lost).unlink()
    child = runs.finish_in_child(POSELETS.steps, begun, few.root)
    if sys.platform != "win32":
        assert os.getpriority(os.PRIO_PROCESS, child.pid) > os.getpriority(os.PRIO_PROCESS, 0)
    status = child.wait()
    assert status.model.is_file() and status.fraction == pytest.approx(1) and len(status.patches) == 8
    assert lost.name in status.notes[0] and "started over" in status.notes[1]
    assert list(record_of(begun, status.model).notes) == status.notes


def test_the_child_ends_with_a_parent_that_is_killed(few, begun, monkeypatch):
    program = """
import sys, time, pathlib
from poselets.models import runs
from poselets.training import process
process.NICENESS = 0
child = runs.finish_in_child(runs.KINDS["poselets"].steps, *map(pathlib.Path, sys.argv[1:]))
while not child.poll().step:
    time.sleep(0.01)
print(flush=True)
time.sleep(60)
"""
    command = [sys.executable, "-c", program, begun, few.root]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        with monkeypatch.context() as patch, pytest.raises(PoseletsError, match="Another window"):
            patch.setattr(store, "_LOCK_SECONDS", 0)
            ModelStore(begun).discard_unfinished()
        parent.kill()
    with ModelStore(begun).locked():  # which the child holds for as long as it lives
        assert runs.unfinished(begun) and not ModelStore(begun).models()


def test_model_names_are_safe_and_count_up(tmp_path):
    store, model = ModelStore(tmp_path / "p.poselets"), tmp_path / "model.npz"
    model.touch()
    assert store.add(model, "../Cat: big?") == store.folder / "cat_big-1.npz"
    for path in model, store.folder / "model-9.npz":
        path.touch()
    assert store.add(model, "..").name == "model-10.npz"


def test_time_left_ignores_the_steps_that_were_resumed():
    status = TrainingStatus(POSELETS.steps)
    status.take(StepUpdate("Checking photos", 1, 0))
    status.take(StepUpdate("Testing the parts", 0, 1))
    start = status.fraction
    assert status.seconds_left is None
    status.take(StepUpdate("Testing the parts", 1, 11))
    assert status.seconds_left == pytest.approx(10 * (1 - status.fraction) / (status.fraction - start))
