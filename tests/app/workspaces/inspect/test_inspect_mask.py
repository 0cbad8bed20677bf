"""Inspect's Mask view, and the proposals that it makes."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from inspect_helpers import PHOTOS, detected, on_sample
from poselet_studio.workspaces.inspect.mask_pictures import PICTURES
from poselets.features.pyramid import ImagePyramid
from poselets.labels.masks import decode_mask
from poselets.models.poselet.detector import Detector
from poselets.models.poselet.model_file import save_model
from poselets.models.poselet.segmenter import Segmenter
from scan_helpers import tap


@pytest.fixture
def studio(open_studio):
    return on_sample(open_studio)


def test_the_mask_view_follows_its_sliders(studio):
    state, trace = studio.workspace.state, detected(studio)
    studio.press("8")
    studio.settle(120)
    view, segmenter = studio.workspace.view, Segmenter(state.models.model)
    studio.wait(lambda: len(view.stages.images) == len(PICTURES))
    assert view.picture == "Final"
    assert len({bytes(each.constBits()) for each in view.stages.images.values()}) == len(PICTURES)
    pictures = set()
    for _ in PICTURES:
        studio.press("Right" if pictures else "Home")
        pictures.add(bytes(studio.canvas.grab().toImage().constBits()))
    tap(view.stages, list(PICTURES).index("Aligned"))
    view.levels.slider.setValue(0)
    pictures.add(bytes(studio.canvas.grab().toImage().constBits()))
    assert len(pictures) == len(PICTURES) + 1 and view.levels.text.text().startswith("Level 1,")

    first = view.result.final.shape
    for tick in (20, 40, 60):
        view.alpha.handle.setValue(tick)
        view.threshold.handle.setValue(tick)
    studio.settle()
    settings = {"alpha": view.alpha.value, "threshold": view.threshold.value}
    expected = segmenter.shape(
        ImagePyramid(studio.session.current.pixels), trace, view.hypothesis, **settings
    )
    np.testing.assert_allclose(view.result.final.shape.refined, expected.refined, atol=1e-4)
    assert (expected.belief("prior") > 0.5).sum() > (first.belief("prior") > 0.5).sum()
    studio.press("R")
    studio.settle()
    np.testing.assert_allclose(view.result.final.shape.refined, first.refined, atol=1e-4)


def test_one_key_takes_the_mask_into_annotate(studio):
    session, space, trace = studio.session, studio.workspace, detected(studio)
    studio.press("8")
    for _ in range(2):  # the second replaces the first
        studio.settle(120)
        mask = space.view.result.final.mask
        studio.press("M")
        assert session.navigation.workspace == "Annotate" and not session.current.photo.instances
        assert (
            session.current.photo.proposals == (session.current.instance,)
            and session.current.instance.mask == mask
        )
        assert session.current.instance.box.corners == pytest.approx(trace.detections.box[0], abs=0.1)
        studio.press("Alt+Left")

    studio.press("M", "Return", "Alt+Left")  # accepted, it is now the true mask
    studio.settle()
    prior, _, final = (row.value for row in space.view.overlaps.rows)
    assert 0 < prior < final == 1

    space.view.threshold.handle.setValue(20)
    studio.settle()
    studio.press("M")
    studio.push("Give It the Proposed Mask")
    (labelled,) = session.current.photo.instances
    assert labelled.mask != mask and not session.current.photo.proposals


def test_the_final_mask_is_the_exported_one_also_in_a_crowd(open_studio, tmp_path):
    person, pair = Image.open(PHOTOS / "grace_hopper.jpg").resize((200, 234)), Image.new("RGB", (300, 234))
    pair.paste(person.crop((25, 0, 175, 234)), (0, 0))
    pair.paste(person.crop((25, 0, 175, 234)), (150, 0))
    pair.save(tmp_path / "pair.png")
    studio = open_studio(tmp_path, workspace="Inspect")
    state, trace = studio.workspace.state, detected(studio)
    exported = Segmenter(state.models.model).masks(tmp_path / "pair.png", trace)
    pixels = dict(
        zip(trace.detections.hypothesis, (decode_mask(m, 234, 300) for m in exported), strict=False)
    )
    studio.press("8")
    view, said = studio.workspace.view, []
    for hypothesis, mask in zip(pixels, exported, strict=True):
        state.pick(int(hypothesis))
        studio.settle(120)
        final = view.result.final
        assert final.mask == mask
        alone = decode_mask(final.shape.mask("refined", trace.photo_size), 234, 300)
        for other in pixels.keys() - {hypothesis}:
            share = (alone & pixels[other]).sum() / alone.sum()
            assert final.taken.get(other, 0) == pytest.approx(share)
            if other in view.found.hypothesis:
                said.append(f"{share:.0%} went to {view.name(other).lower()}" in view.taken.text())
                assert said[-1] == (share >= 0.01)
            elif share >= 0.01:
                assert "went to detections under the threshold" in view.taken.text()
        lost = alone & np.any([pixels[other] for other in pixels.keys() - {hypothesis}], axis=0)
        assert (decode_mask(final.lost, 234, 300) == lost).all() if lost.any() else final.lost is None
    assert any(said)


def test_a_proposal_brings_its_category(open_studio, tmp_path):
    shutil.copy(PHOTOS / "astronaut.jpg", tmp_path)
    photo = '{"id": 1, "file_name": "astronaut.jpg", "width": 512, "height": 512}'
    labels = f'{{"images": [{photo}], "annotations": [], "categories": [{{"id": 1, "name": "cat"}}]}}'
    (tmp_path / "cats.json").write_text(labels)
    studio = open_studio(tmp_path / "cats.json", workspace="Inspect")
    detected(studio)
    studio.press("8")
    studio.settle(120)
    studio.press("M")
    assert [each.name for each in studio.session.project.categories] == ["cat", "person"]
    assert studio.session.current.instance.has_keypoints
    studio.press("Ctrl+Z")
    assert len(studio.session.project.categories) == 1 and not studio.session.current.photo.proposals


def test_a_model_without_masks_says_so(open_studio, tmp_path):
    save_model(replace(Detector().model, shapes=None), tmp_path / "plain.npz")
    studio = open_studio(None, tmp_path / "plain.npz")
    detected(studio)
    studio.press("8", "M")
    assert studio.canvas.caption == "This model cannot segment" and not studio.session.current.photo.proposals
