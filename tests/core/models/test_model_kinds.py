"""What holds for every kind of model, and for the files of the first release."""

import json
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pytest

from poselets import SceneSettings, Settings, read_dataset
from poselets._utils.files import content_digest
from poselets.models import runs
from poselets.models.archive import model_kind
from poselets.models.poselet.kind import POSELETS
from poselets.models.registry import KINDS
from poselets.models.scene.kind import SCENES
from poselets.training.checkpoints import Checkpoints
from signs import write_signs

RELEASED = Path(__file__).parents[2] / "cases" / "released-models"  # written by commit 2df59fe


def test_kinds_and_planning_import_no_heavy_library():
    program = (
        "import sys, poselets.models.planning; print({'numba', 'scipy', 'sklearn', 'cv2'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"


@pytest.mark.parametrize("kind", KINDS.values(), ids=KINDS)
def test_a_kind_has_the_name_in_its_files_and_offers_only_its_own_settings(kind):
    assert {model_kind(path) for path in kind.shipped.values()} == {kind.name}
    assert kind.options <= set(kind.preset("quick").__struct_fields__)
    stored = json.loads(msgspec.json.encode(kind.preset("quick")))
    assert kind.settings("full", stored) == kind.preset("quick") != kind.preset("full")


def test_a_released_scene_model_opens_with_its_record(tmp_path):
    store = SCENES.store(tmp_path / "p.poselets")
    model = store.add(Path(shutil.copy(RELEASED / "sign-1.npz", tmp_path)), "sign")
    (store.folder / "records").mkdir()
    stored = Path(shutil.copy(RELEASED / "93f62dd366d3f57b.json", store.folder / "records"))
    record = json.loads(msgspec.json.encode(SCENES.record(store, model)))
    assert record == json.loads(stored.read_text()) | {"settings": None} and record["report"]["hits"]
    signs = read_dataset(write_signs(tmp_path / "signs", 1))
    found = SCENES.load(model).detect(signs.path(signs.photos[0]))
    assert found.box == pytest.approx(np.array([[12.93, 28.86, 87.32, 80.52]]), abs=1)


def test_a_released_poselet_record_opens_whole(tmp_path):
    store, model = POSELETS.store(tmp_path / "p.poselets"), POSELETS.shipped["person"]
    (store.folder / "records").mkdir(parents=True)
    stored = store.folder / "records" / f"{content_digest(model)}.json"
    shutil.copy(RELEASED / "poselet-record.json", stored)
    assert json.loads(msgspec.json.encode(POSELETS.record(store, model))) == json.loads(stored.read_text())


@pytest.mark.parametrize(
    ("kind", "settings"),
    [(POSELETS, Settings(poselets=4, selection_photos=700)), (SCENES, SceneSettings(rounds=3, windows=600))],
)
def test_a_released_unfinished_training_keeps_its_kind_and_settings(tmp_path, kind, settings):
    (folder := kind.store(tmp_path / "p.poselets").unfinished).mkdir(parents=True)
    shutil.copy(RELEASED / f"{kind.name}-snapshot.jsonl", folder / "snapshot.jsonl")
    snapshot = runs.unfinished(tmp_path / "p.poselets")
    assert (snapshot.kind, len(snapshot.photos)) == (kind.name, 2)
    assert kind.settings(snapshot.preset, snapshot.settings) == settings


@dataclass(frozen=True)
class Numbers:
    values: np.ndarray


def test_a_checkpoint_that_is_cut_or_altered_anywhere_gives_the_right_result(tmp_path):
    computed, wanted = [], np.arange(2000)

    def step():
        result = Checkpoints(tmp_path, "inputs").step(
            "a", Numbers, lambda: computed.append(1) or Numbers(wanted)
        )
        assert np.array_equal(result.values, wanted)

    step()
    step()
    (file,) = tmp_path.iterdir()
    whole = file.read_bytes()
    assert len(computed) == 1
    damaged = [whole[:length] for length in (0, 3, 100, len(whole) // 2, len(whole) - 1)]
    damaged += [whole.replace(b"(2000,)", b"(1000,)"), b"not a checkpoint"]
    for content in damaged:
        file.write_bytes(content)
        step()
    step()
    assert len(computed) == 1 + len(damaged)
    for at in (*range(0, 200, 5), 9000, *range(len(whole) - 90, len(whole), 2)):
        file.write_bytes(whole[:at] + bytes([whole[at] ^ 0x11]) + whole[at + 1 :])
        step()
