"""Arguments and names that could be taken for something else."""

import numpy as np
import pytest

from poselets import Detector, PoseletsError, SceneSettings, Segmenter, Settings, Tuning
from poselets.labels import Skeleton
from poselets.models.pose.estimator import PosePrompt
from poselets.models.poselet.derived import keep_model
from poselets.models.scene.evaluation import _eyes
from poselets.models.store import ModelRecord, ModelStore


@pytest.mark.parametrize("tuning", [Tuning(tau=-1), Tuning(torso_overlap=-0.1), Tuning(torso_overlap=np.nan)])
def test_a_setting_out_of_range_is_refused(figures_model, tuning):
    with pytest.raises(PoseletsError, match="must be"):
        tuning.applied_to(figures_model)


@pytest.mark.parametrize("settings", [Settings, SceneSettings])
def test_an_unknown_preset_is_refused(settings):
    with pytest.raises(PoseletsError, match="'Full'"):
        settings.preset("Full")


def test_an_unknown_mask_stage_is_refused():
    detector, image = Detector(), np.zeros((64, 64, 3), np.uint8)
    with pytest.raises(PoseletsError, match="refined, not True"):
        Segmenter(detector.model).masks(image, detector.trace(image), True)


def test_eyebrows_are_not_eyes():
    assert _eyes(Skeleton.from_names(["left_eyebrow", "right_eyebrow", "left_eye", "right_eye"])) == (2, 3)


def test_an_identical_model_leaves_the_first_ones_record(figures_model, tmp_path):
    store = ModelStore(tmp_path / "p.poselets")
    first = keep_model(store, figures_model, "updated")
    keep_model(store, figures_model, "tuned")
    assert store.record(first, ModelRecord).preset == "updated"


@pytest.mark.parametrize(("box", "allowed"), [(None, True), ((5, 5, 30, 30), True), ((20, 0, 30, 9), False)])
def test_a_box_elsewhere_rules_out_the_usual_place(box, allowed):
    prompt = PosePrompt(np.zeros((3, 3)), box=box and np.array(box))
    assert prompt.allows(np.array([0, 0, 10, 10])) == allowed
